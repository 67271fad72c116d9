// Runs some layers in turns, a band of rows each, so that the tensors between them are never whole.
//
//   for each round:  for each layer:  slide its old rows down;  compute the rows that are now due
//
// The model compiler sets each layer's pace so that its inputs are there in time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../simd/square.hpp"
#include "arena.hpp"

CONVKIT_BEGIN_OPERATORS

// As memmove, which a small C library does a byte at a time.
CONVKIT_NOINLINE inline void shift_bytes(const unsigned char* from, unsigned char* to,
                                         isize count) {
  constexpr isize size = 16;
  // All its loads come before its stores. Without vectors, GCC keeps only words in registers.
  const auto shift_block = [](const unsigned char* source, unsigned char* target) {
    using word = std::conditional_t<(vec<float>::lanes > 1), sixteen_bytes, std::uint32_t>;
    word words[size / sizeof(word)];
    CONVKIT_UNROLL
    for (word& next : words) next = load_word<word>(std::exchange(source, source + sizeof(word)));
    CONVKIT_UNROLL
    for (const word& next : words) store_word(std::exchange(target, target + sizeof(word)), next);
  };
  if (from == to) return;
  const isize whole = count & -size;
  if (to < from) {
    for (isize i = 0; i < whole; i += size) shift_block(from + i, to + i);
    for (isize i = whole; i < count; ++i) to[i] = from[i];
  } else {
    for (isize i = count; i-- > whole;) to[i] = from[i];
    for (isize i = whole; i > 0; i -= size) shift_block(from + i - size, to + i - size);
  }
}

// The elements of a tensor that are in memory.
template <class T>
struct resident {
  span<const T> elements;
  isize first = 0;  // The index in the tensor of the first of them.

  // Empty unless they are all there, so that an operator then refuses to run.
  [[nodiscard]] CONVKIT_INLINE span<const T> part(isize from, isize count) const {
    const isize start = from - first;
    if (start < 0 || static_cast<std::size_t>(start + count) > elements.size()) return {};
    return {elements.data() + start, static_cast<std::size_t>(count)};
  }
};

template <class Number, class T>
CONVKIT_INLINE resident<Number> retyped(resident<T> values) {
  return {retyped<Number>(values.elements), values.first};
}

class band;

struct banded_layer {
  status (*call)(const band&, arena);
  // Its output: where it lies, and how many of its latest rows are there. That may be all of them.
  std::size_t offset;
  isize row_bytes, rows, kept;
  // It works in the rounds from `start` through `stop`, at `step / period` rows in each.
  isize start, stop, lead, step, period;

  // The rows in memory once a round is over.
  [[nodiscard]] CONVKIT_NOINLINE range kept_after(isize round) const {
    if (round < start) return {0, 0};
    const isize done = lesser((lead + (lesser(round, stop) - start) * step) / period, rows);
    return {greater(done - kept, 0), done};
  }
};

// One layer's turn.
class band {
 public:
  range rows;  // Those to compute. There are some.

  band(arena memory, range due, span<unsigned char> output, const banded_layer* layers, isize round)
      : rows(due), at_(memory), output_(output), layers_(layers), round_(round) {}

  // The output of an earlier layer.
  template <class T>
  [[nodiscard]] CONVKIT_INLINE resident<T> source(isize index) const {
    const banded_layer& writer = layers_[index];
    const range kept = writer.kept_after(round_);
    const isize row = writer.row_bytes / bytes_of<T>;
    return {at_.source<T>(writer.offset, static_cast<std::size_t>(kept.size() * row)),
            kept.first * row};
  }

  template <class T>
  [[nodiscard]] CONVKIT_INLINE span<T> target() const {
    return {reinterpret_cast<T*>(output_.data()), output_.size() / sizeof(T)};
  }

 private:
  arena at_;
  span<unsigned char> output_;
  const banded_layer* layers_;
  isize round_;
};

// An input that moves first, to where the last layer's output will overwrite only rows that have
// been read.
struct lift {
  std::size_t from, to;
  isize bytes;
};

template <class... Watch>
CONVKIT_NOINLINE status run_bands(arena at, span<const banded_layer> layers, isize rounds,
                                  lift input, const Watch&... watch) {
  unsigned char* const memory = at.tensor<unsigned char>(0, 0).data();
  shift_bytes(memory + input.from, memory + input.to, input.bytes);
  for (isize round = 0; round < rounds; ++round) {
    for (const banded_layer& layer : layers) {
      const range before = layer.kept_after(round - 1);
      const range after = layer.kept_after(round);
      if (before.last == after.last) continue;
      unsigned char* const first = memory + layer.offset;
      const isize old_bytes = (before.last - after.first) * layer.row_bytes;
      const range due{before.last, after.last};
      const auto new_bytes = static_cast<std::size_t>(due.size() * layer.row_bytes);
      const auto turn = [&] {
        shift_bytes(first + (after.first - before.first) * layer.row_bytes, first, old_bytes);
        asm volatile("" : : : "memory");  // It moves words, whatever the rows' type.
        return layer.call({at, due, {first + old_bytes, new_bytes}, layers.data(), round}, at);
      };
      const status result = take_turn(&layer - layers.data(), turn, watch...);
      if (!result.ok()) return result;
    }
  }
  return {};
}

CONVKIT_END_OPERATORS
