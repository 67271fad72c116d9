// The caller's memory for workspaces and packed weights: views of it, and static forms.
#pragma once

#include <cstddef>

#include "config.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

template <class Void>
class byte_view {
 public:
  CONVKIT_ALWAYS_INLINE constexpr byte_view(Void* pointer, std::size_t bytes)
      : data_(pointer), size_(bytes) {}

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr Void* data() const { return data_; }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::size_t size() const { return size_; }

 private:
  Void* data_;
  std::size_t size_;
};

}  // namespace detail

// Scratch memory for `run`. It may start at any address and hold garbage.
struct workspace : detail::byte_view<void> {
  CONVKIT_ALWAYS_INLINE constexpr workspace() : byte_view(nullptr, 0) {}
  CONVKIT_ALWAYS_INLINE constexpr workspace(void* pointer, std::size_t bytes)
      : byte_view(pointer, bytes) {}
};

// What `run` reads. Every form of packed weights converts to it.
struct const_packed_weights : detail::byte_view<const void> {
  CONVKIT_ALWAYS_INLINE constexpr const_packed_weights() : byte_view(nullptr, 0) {}
  CONVKIT_ALWAYS_INLINE constexpr const_packed_weights(const void* pointer, std::size_t bytes)
      : byte_view(pointer, bytes) {}
};

// What `pack` fills. It may start at any address.
struct packed_weights : detail::byte_view<void> {
  CONVKIT_ALWAYS_INLINE constexpr packed_weights() : byte_view(nullptr, 0) {}
  CONVKIT_ALWAYS_INLINE constexpr packed_weights(void* pointer, std::size_t bytes)
      : byte_view(pointer, bytes) {}

  CONVKIT_ALWAYS_INLINE constexpr operator const_packed_weights() const { return {data(), size()}; }
};

template <std::size_t Bytes>
struct static_workspace {
  static constexpr std::size_t static_bytes = Bytes;
  unsigned char bytes[Bytes == 0 ? 1 : Bytes];

  CONVKIT_ALWAYS_INLINE constexpr operator workspace() { return {bytes, Bytes}; }
};

template <std::size_t Bytes>
struct static_packed_weights {
  static constexpr std::size_t static_bytes = Bytes;
  unsigned char bytes[Bytes == 0 ? 1 : Bytes];

  CONVKIT_ALWAYS_INLINE constexpr operator packed_weights() { return {bytes, Bytes}; }
  CONVKIT_ALWAYS_INLINE constexpr operator const_packed_weights() const { return {bytes, Bytes}; }
};

// The size of one workspace that serves all these plans, run one after another.
template <class... Plans>
[[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::size_t shared_workspace_bytes(
    const Plans&... plans) {
  std::size_t bytes = 0;
  ((bytes = plans.workspace_bytes() > bytes ? plans.workspace_bytes() : bytes), ...);
  return bytes;
}

CONVKIT_END_CORE
