// The last steps of a signal, as one run of memory that is never shifted.
//
// The first `size` steps are a ring, whose oldest step is at `head`. The steps before the head are
// repeated after the ring, so the history is one run, which a push extends. So no push copies more
// than three times its own steps. It needs room for twice its size, and for a push.
#pragma once

#include <cstddef>

#include "../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

template <class T>
class ring {
 public:
  CONVKIT_INLINE ring(T* steps, isize size, isize step_size, isize head)
      : steps_(steps), size_(size), step_size_(step_size), head_(head) {}

  // The oldest of the `held` newest steps.
  [[nodiscard]] CONVKIT_INLINE T* last(isize held) const { return step(head_ + size_ - held); }

  // Puts steps after the history.
  CONVKIT_INLINE void append(const T* from, isize steps) const { copy(from, last(0), steps); }

  // Makes the last of some steps the whole history, and returns the new head.
  [[nodiscard]] CONVKIT_INLINE isize replace(const T* from, isize steps) const {
    copy(from + (steps - size_) * step_size_, steps_, size_);
    return 0;
  }

  // Makes the appended steps history, and returns the new head.
  [[nodiscard]] CONVKIT_INLINE isize advance(isize steps) const {
    if (steps >= size_) return replace(last(0), steps);
    // The head is within the ring, which GCC cannot know when it checks these copies.
    const isize beyond = lesser(head_ + steps - size_, steps - 1);
    if (beyond <= 0) {
      copy(last(0), step(head_), steps);
      return beyond == 0 ? 0 : head_ + steps;
    }
    copy(last(0), step(head_), steps - beyond);
    copy(step(2 * size_), steps_, beyond);
    copy(step(2 * size_), step(size_), beyond);
    return beyond;
  }

 private:
  [[nodiscard]] CONVKIT_INLINE T* step(isize index) const { return steps_ + index * step_size_; }

  CONVKIT_INLINE void copy(const T* from, T* to, isize steps) const {
    __builtin_memcpy(static_cast<void*>(to), from,
                     static_cast<std::size_t>(steps * step_size_) * sizeof(T));
  }

  T* steps_;
  isize size_, step_size_, head_;
};

CONVKIT_END_DETAIL
