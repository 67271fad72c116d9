// The heap buffers of hosted benchmarks.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace bench {

// Aligned to a cache line, with the slack that XNNPACK may read past the end.
template <class T>
struct tensor_allocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  T* allocate(std::size_t count) {
    return static_cast<T*>(operator new(count * sizeof(T) + 64, alignment));
  }
  void deallocate(T* data, std::size_t /*count*/) { operator delete(data, alignment); }
  bool operator==(tensor_allocator /*other*/) const { return true; }
  bool operator!=(tensor_allocator /*other*/) const { return false; }
};

template <class T>
using tensor = std::vector<T, tensor_allocator<T>>;

inline std::size_t size(int count) { return static_cast<std::size_t>(count); }

}  // namespace bench
