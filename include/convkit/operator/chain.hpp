// Elementwise operators in one pass over memory. Each block of the output goes through every stage
// on the stack, so a stage is an ordinary loop, which all chains share.
//
// A stage is a type with apply(inputs..., output, count). Its output may be exactly an input.
#pragma once

#include <cstddef>

#include "bands.hpp"

CONVKIT_BEGIN_OPERATORS

// The elements in a block, given the widest of them.
template <class Widest>
inline constexpr isize block_of = (machine::small_code ? 128 : 1024) / bytes_of<Widest>;

// It works on a copy of the stage, which no output can alias.
template <class Stage, class To, class... From>
CONVKIT_NOINLINE void stage(const Stage& given, isize count, To* to, const From*... from) {
  Stage(given).apply(from..., to, count);
}

// Cuts the output into blocks: parts of a long line, or several short lines.
//
// `axes` has a row for each of at least two loops, the outermost first. A row is a count, and then
// each operand's pitch. The outermost loop takes only `rows`.
class blocks {
 public:
  isize lines = 0, length = 0;

  CONVKIT_NOINLINE blocks(const isize* axes, isize rank, isize width, range rows, isize capacity)
      : axes_(axes), rank_(rank), width_(width), rows_(rows), capacity_(capacity) {
    for (isize axis = 0; axis < rank - 2; ++axis) planes_ *= count(axis);
  }

  [[nodiscard]] isize size() const { return planes_ * count(rank_ - 2) * count(rank_ - 1); }

  // Moves to the next block, if there is one.
  CONVKIT_NOINLINE bool next() {
    const isize height = count(rank_ - 2);
    const isize whole = count(rank_ - 1);
    first_ += length;
    if (first_ == whole) first_ = 0, line_ += lines;
    if (line_ == height) line_ = 0, ++plane_;
    length = lesser(whole - first_, capacity_);
    lines = 2 * whole > capacity_ ? 1 : lesser(height - line_, capacity_ / whole);
    return plane_ < planes_;
  }

  [[nodiscard]] isize line_pitch(isize operand) const { return pitch(rank_ - 2, operand); }
  [[nodiscard]] isize element_pitch(isize operand) const { return pitch(rank_ - 1, operand); }

  // Of this block's first element, from an operand's origin.
  [[nodiscard]] CONVKIT_NOINLINE isize offset(isize operand) const {
    isize total = rows_.first * pitch(0, operand) + line_ * line_pitch(operand) +
                  first_ * element_pitch(operand);
    for (isize axis = rank_ - 3, rest = plane_; rest > 0; rest /= count(axis--))
      total += rest % count(axis) * pitch(axis, operand);
    return total;
  }

  // The offsets that all the blocks reach.
  [[nodiscard]] CONVKIT_NOINLINE range reach(isize operand, isize origin) const {
    origin += rows_.first * pitch(0, operand);
    range all{origin, origin + 1};
    for (isize axis = 0; axis < rank_; ++axis)
      (pitch(axis, operand) < 0 ? all.first : all.last) += (count(axis) - 1) * pitch(axis, operand);
    return all;
  }

 private:
  [[nodiscard]] isize count(isize axis) const {
    return axis == 0 ? rows_.size() : axes_[axis * width_];
  }
  [[nodiscard]] isize pitch(isize axis, isize operand) const {
    return axes_[axis * width_ + 1 + operand];
  }

  const isize* axes_;
  isize rank_, width_;
  range rows_;
  isize capacity_, planes_ = 1, plane_ = 0, line_ = 0, first_ = 0;
};

// One input of a chain. Unless it is dense, it has a buffer to gather a block in.
template <class T, isize Buffer = 0>
class operand {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `read` fills the buffer.
  CONVKIT_INLINE operand(resident<T> from, isize index, isize origin)
      : from_(from), index_(index), origin_(origin) {}

  template <class To>
  CONVKIT_NOINLINE status check(const blocks& all, span<To> to) const {
    const range read = all.reach(index_, origin_);
    const span<const T> from = from_.part(read.first, read.size());
    // As in `map`, bytes may start where a wider input does.
    if (Buffer == 0 && is_byte<To> && static_cast<const void*>(from.data()) == to.data())
      return check_buffer(to, all.size(), about_output);
    return check_tensors(from, read.size(), to, all.size(),
                         Buffer == 0 ? in_place::allowed : in_place::never);
  }

  // A block that repeats the one before it, as a constant's does, is not gathered again.
  CONVKIT_NOINLINE const T* read(const blocks& block) {
    const T* const first = from_.elements.data() + (origin_ - from_.first + block.offset(index_));
    if constexpr (Buffer > 0) {
      const matrix<const T> source{first, block.line_pitch(index_), block.element_pitch(index_)};
      if (source.column_step == 1 && block.lines == 1) return first;
      const isize count = block.lines * block.length;
      if (first != gathered_ || count > gathered_count_) {
        gather(source, block.lines, block.length);
        gathered_ = first, gathered_count_ = count;
      }
      return buffer_;
    } else {
      return first;
    }
  }

 private:
  CONVKIT_INLINE void gather(matrix<const T> source, isize lines, isize length) {
    if (source.column_step != 0) {
      copy_block(source, matrix<T>{buffer_, length, 1}, lines, length);
      return;
    }
    // Whole vectors may run on into the next line, or into the buffer's spare end.
    for (isize line = 0; line < lines; ++line) {
      const T value = *source.at(line, 0);
      for (isize i = 0; i < length; i += spare + 1)
        repeat<spare + 1>([&](int j)
                              CONVKIT_INLINE_LAMBDA { buffer_[line * length + i + j] = value; });
    }
  }

  static constexpr int spare = machine::small_code ? 0 : 32 / sizeof(T) - 1;

  resident<T> from_;
  isize index_, origin_;
  const T* gathered_ = nullptr;
  isize gathered_count_ = 0;
  T buffer_[Buffer > 0 ? Buffer + spare : 1];
};

// Calls body(count, output, inputs...) for each block. The output is dense, and holds only `rows`.
template <isize Block, std::size_t Rank, std::size_t Width, class Body, class To, class... Operands>
CONVKIT_INLINE status chain(const isize (&axes)[Rank][Width], range rows, Body body, span<To> to,
                            Operands&&... from) {
  static_assert(Rank >= 2 && Width == 1 + sizeof...(Operands));
  blocks block(&axes[0][0], Rank, Width, rows, Block);
  const status result = first_refusal(from.check(block, to)...);
  for (To* next = to.data(); result.ok() && block.next(); next += block.lines * block.length)
    body(block.lines * block.length, next, from.read(block)...);
  return result;
}

CONVKIT_END_OPERATORS
