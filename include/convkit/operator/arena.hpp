// A model's one piece of memory, and the loop over its calls.
#pragma once

#include <cstddef>
#include <type_traits>

#include "../engine/engine.hpp"
#include "../machine/embed.hpp"
#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

// Offsets are in bytes, from the first aligned address.
class arena {
 public:
  explicit arena(void* memory) : first_(aligned(memory)) {}

  template <class T>
  [[nodiscard]] span<T> tensor(std::size_t offset, std::size_t count) const {
    return {reinterpret_cast<T*>(first_ + offset), count};
  }

  template <class T>
  [[nodiscard]] span<const T> source(std::size_t offset, std::size_t count) const {
    return tensor<const T>(offset, count);
  }

  // The tensors that outlast a step. A model that has some keeps their address in its first bytes.
  [[nodiscard]] arena state() const { return arena(load_word<void*>(first_)); }

  template <class View>
  [[nodiscard]] View bytes(std::size_t offset, std::size_t count) const {
    return {first_ + offset, count};
  }

 private:
  unsigned char* first_;
};

template <class T>
CONVKIT_INLINE span<T> slice(span<T> whole, isize first, std::size_t count) {
  return {whole.data() + first, count};
}

// As one of the types in core/model_numbers.hpp.
template <class Number, class T>
CONVKIT_INLINE auto retyped(span<T> values) {
  using element = std::conditional_t<std::is_const_v<T>, const Number, Number>;
  return span<element>{reinterpret_cast<element*>(values.data()), values.size()};
}

// Runs one operator, or some in bands or in a loop.
using call = status (*)(arena);

// Returns a status code.
CONVKIT_INLINE int run_in_order(span<const call> calls, void* memory) {
  for (const call next : calls) {
    // Calls use the same bytes as different types, so no access may move from one to another.
    asm volatile("" : : : "memory");
    const status result = next(arena(memory));
    if (!result.ok()) return static_cast<int>(result.code());
  }
  asm volatile("" : : : "memory");
  return 0;
}

// Runs one of some calls that take turns. A profile gives its stopwatch.
template <class Call, class... Watch>
CONVKIT_INLINE status take_turn([[maybe_unused]] isize index, Call turn, const Watch&... watch) {
  asm volatile("" : : : "memory");  // As in `run_in_order`.
  if constexpr (sizeof...(Watch) == 0) {
    return turn();
  } else {
    return (watch(index, turn), ...);
  }
}

// Returns a status code. A model with workers gives their crew.
template <class Calls, class... Crew>
inline int run_calls(void* memory, const Calls& calls, Crew... crew) {
  if (memory == nullptr) return static_cast<int>(status_code::null_buffer);
  if (const status fit = check_vector_length(); !fit.ok()) return static_cast<int>(fit.code());
  (crew.join(memory), ...);
  return run_in_order(calls, memory);
}

// Null for an index that has no offset.
inline void* tensor_at(void* memory, span<const std::size_t> offsets, int index) {
  if (memory == nullptr || static_cast<std::size_t>(index) >= offsets.size()) return nullptr;
  return aligned(memory) + offsets[static_cast<std::size_t>(index)];
}

CONVKIT_END_OPERATORS
