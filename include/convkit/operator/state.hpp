// What a model keeps from one step to the next: a header, and then its tensors, aligned.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../front/ring.hpp"
#include "bands.hpp"

CONVKIT_BEGIN_OPERATORS

struct state_header {
  std::uint32_t offset;  // Of the tensors, in bytes.
  std::uint32_t seal;

  static constexpr std::uint32_t seal_of(std::uint32_t tag, std::uint32_t offset) {
    return tag + offset * 0x9e3779b1U;
  }
};

// Some of the tensors' bytes at the start of a signal. All the rest are zeros.
struct initial_bytes {
  std::size_t offset, count;
  const void* values;  // Or null, if each is `fill`.
  unsigned char fill;
};

struct state_layout {
  std::uint32_t tag;  // It sets this model's states apart.
  std::size_t tensor_bytes, arena_bytes;

  [[nodiscard]] constexpr std::size_t bytes() const {
    return sizeof(state_header) + alignment - 1 + tensor_bytes;
  }

  // Writes the header, and returns where the tensors must then lie.
  unsigned char* seal(unsigned char* state) const {
    unsigned char* const tensors = aligned(state + sizeof(state_header));
    const auto offset = static_cast<std::uint32_t>(tensors - state);
    store_word(state, state_header{offset, state_header::seal_of(tag, offset)});
    return tensors;
  }
};

// These two return a status code.
inline int reset_state(void* state, const state_layout& layout, span<const initial_bytes> initial) {
  if (state == nullptr) return static_cast<int>(status_code::null_buffer);
  __builtin_memset(state, 0, layout.bytes());
  unsigned char* const tensors = layout.seal(static_cast<unsigned char*>(state));
  for (const initial_bytes& some : initial) {
    if (some.values == nullptr) {
      __builtin_memset(tensors + some.offset, some.fill, some.count);
    } else {
      __builtin_memcpy(tensors + some.offset, some.values, some.count);
    }
  }
  return 0;
}

template <class Calls, class... Crew>
inline int step_calls(void* memory, void* state, const state_layout& layout, const Calls& calls,
                      Crew... crew) {
  if (memory == nullptr || state == nullptr) return static_cast<int>(status_code::null_buffer);
  if (region{memory, layout.arena_bytes}.overlaps({state, layout.bytes()}))
    return static_cast<int>(status_code::overlapping_buffers);
  const auto header = load_word<state_header>(state);
  if (header.seal != state_header::seal_of(layout.tag, header.offset) ||
      header.offset - sizeof header >= alignment)
    return static_cast<int>(status_code::invalid_argument);
  // A copy of a state may have another alignment.
  auto* const bytes = static_cast<unsigned char*>(state);
  unsigned char* const tensors = layout.seal(bytes);
  shift_bytes(bytes + header.offset, tensors, static_cast<isize>(layout.tensor_bytes));
  store_word(aligned(memory), tensors);
  return run_calls(memory, calls, crew...);
}

// The latest bytes of a signal, in a stream's ring. The ring's head comes just before it.
struct window {
  std::size_t offset;  // Of the ring.
  isize old_bytes, new_bytes;

  template <class T>
  [[nodiscard]] CONVKIT_INLINE span<const T> in(arena state) const {
    return state.source<T>(offset + static_cast<std::size_t>(head(state)),
                           static_cast<std::size_t>(old_bytes + new_bytes) / sizeof(T));
  }

  [[nodiscard]] CONVKIT_INLINE std::int32_t& head(arena state) const {
    return state.tensor<std::int32_t>(offset - sizeof(std::int32_t), 1)[0];
  }
};

// The last step's bytes become history only now, since its layers read what that overwrites.
CONVKIT_NOINLINE inline status slide(arena state, const window& w, const void* newest) {
  std::int32_t& head = w.head(state);
  if (!range{0, w.new_bytes < w.old_bytes ? w.old_bytes : 1}.contains(head))
    return {status_code::invalid_argument, "the state is damaged"};
  unsigned char* const bytes = state.tensor<unsigned char>(w.offset, 0).data();
  head = static_cast<std::int32_t>(ring(bytes, w.old_bytes, 1, head).advance(w.new_bytes));
  ring(bytes, w.old_bytes, 1, head).append(static_cast<const unsigned char*>(newest), w.new_bytes);
  return {};
}

CONVKIT_END_OPERATORS
