// What a stream's state holds: a header, and a ring of the last steps of the signal.
#pragma once

#include <cstddef>
#include <cstdint>

#include "buffers.hpp"
#include "ring.hpp"
#include "timeline.hpp"

CONVKIT_BEGIN_DETAIL

struct stream_header {
  stream_position at;
  std::int32_t head;
  std::uint32_t offset;  // Of the steps, in bytes.
  std::uint32_t seal;    // Of the plan and the fields above. A finished stream has its complement.

  [[nodiscard]] CONVKIT_INLINE std::uint32_t seal_for(std::uint32_t tag) const {
    return tag + static_cast<std::uint32_t>(at.seen) * 0x9e3779b1U +
           static_cast<std::uint32_t>(at.next) * 0x85ebca6bU +
           static_cast<std::uint32_t>(head) * 0xc2b2ae35U + offset * 0x27d4eb2fU;
  }
};

// What a stream asks of its state.
struct state_needs {
  std::size_t bytes;
  std::uint32_t tag;
};

inline constexpr std::size_t history_alignment = lesser(alignment, 32);

constexpr state_needs state_needs_of(const plan& p, const timeline& t) {
  if (!p.verdict().ok()) return {};
  const isize steps = t.history == 0 ? 0 : 2 * t.history + t.most_in;
  return {sizeof(stream_header) + history_alignment - 1 +
              static_cast<std::size_t>(steps * t.step_size()) * p.facts.needs.input_element,
          fingerprint("stream", p.facts.needs.tag, t.window, t.stride, t.before, t.tail, t.history,
                      t.most_in, t.pixels, p.layer.pad_mode, p.layer.is_transposed)};
}

inline constexpr buffer_messages about_state{"the state is null",
                                             "the state is shorter than state_bytes()"};

CONVKIT_INLINE void write_header(stream_state state, stream_header header, std::uint32_t tag) {
  header.seal = header.seal_for(tag);
  // Field by field, so that the next push's loads find these stores.
  auto* const to = static_cast<unsigned char*>(state.data());
  const std::int32_t words[] = {header.at.seen, header.at.next, header.head,
                                static_cast<std::int32_t>(header.offset),
                                static_cast<std::int32_t>(header.seal)};
  repeat<5>([&](int i) CONVKIT_INLINE_LAMBDA { store_word(to + 4 * i, words[i]); });
}

CONVKIT_INLINE status read_header(stream_state state, state_needs needs, std::size_t element_bytes,
                                  stream_header& header) {
  const status fit = check_buffer(state, static_cast<wide>(needs.bytes), about_state);
  if (!fit.ok()) return fit;
  header = load_word<stream_header>(state.data());
  const std::uint32_t seal = header.seal_for(needs.tag);
  if (header.seal != seal) {
    return {status_code::invalid_argument,
            header.seal == ~seal ? "the stream has finished: reset its state"
                                 : "the state was never reset, or belongs to another plan"};
  }
  if ((reinterpret_cast<std::uintptr_t>(state.data()) + header.offset) % element_bytes != 0)
    return {status_code::invalid_argument, "the state was misaligned by a move"};
  return {};
}

template <class T>
class history : public ring<T> {
 public:
  CONVKIT_INLINE history(const timeline& t, stream_state state, const stream_header& header)
      : ring<T>(reinterpret_cast<T*>(static_cast<unsigned char*>(state.data()) + header.offset),
                t.history, t.step_size(), header.head),
        t_(t) {}

  // The steps lie as the stream's input does.
  CONVKIT_INLINE void append(const T* from, isize steps) const {
    if (t_.is_dense()) {
      ring<T>::append(from, steps);
      return;
    }
    T* const to = this->last(0);
    for (isize i = 0; i < steps; ++i) {
      copy_rows(matrix<const T>{from + i * t_.in.pitch, t_.pixel_pitch, 1},
                matrix<T>{to + i * t_.step_size(), t_.channels, 1}, t_.pixels, t_.channels);
    }
  }

 private:
  const timeline& t_;
};

CONVKIT_END_DETAIL
