// The one way to the output. It gives a kernel either the output itself to store into, or a block
// on the stack that it then finishes.
#pragma once

#include <cstdint>

#include "flush.hpp"

CONVKIT_BEGIN_DETAIL

// Whether an engine has room for only one call of its kernel, which then serves direct stores too.
template <class Format>
inline constexpr bool has_one_route = machine::small_code && (Format::is_fixed || wants_least_code);

template <class Format>
struct epilogue : run_output<Format> {
  using block = stack_block<Format>;

  // Has compute(store, first, count, pass) produce each pass of all the rows. Only one of the
  // passes may hold the start of the sums.
  template <class Compute>
  CONVKIT_INLINE void write(place to, block_shape shape, bool direct, Compute compute) const {
    if (direct && !has_one_route<Format>) {
      write_direct(to, shape.rows, shape.columns, [&](const auto& target) CONVKIT_INLINE_LAMBDA {
        compute(target, 0, shape.rows, 0);
      });
    } else {
      write_in_blocks(to, shape, direct && has_one_route<Format>, compute);
      look_up(to, shape.rows, shape.columns);
    }
  }

  // Has compute(store) produce all the rows in one pass. It needs `is_direct`.
  template <class Compute>
  CONVKIT_INLINE void write_direct(place to, isize rows, isize columns, Compute compute) const {
    compute(this->direct_store(to, columns));
    revisit(to, rows, columns);
  }

  // Applies what a direct store leaves undone: a table, or an activation beyond a clamp.
  CONVKIT_INLINE void revisit(place to, isize rows, isize columns) const {
    look_up(to, rows, columns);
    if constexpr (Format::sums_halves) {
      if (!this->function.is_clamp())
        hard_swish_in_place(matrix<half>{this->output + to.offset, to.row_step, 1}, rows, columns);
    } else if constexpr (run_output<Format>::keeps_sums) {
      if (!this->function.is_clamp())
        call_inlined_if<Format::is_fixed, activate_in_place>(
            matrix<float>{this->output + to.offset, to.row_step, 1}, rows, columns, this->activate,
            this->function.a, this->function.b);
    }
  }

  // Writes one result, from its whole sum.
  CONVKIT_INLINE void write_one(place to, typename block::total value) const {
    typename block::total totals[greater(Format::lanes, vec<float>::lanes)]{value};
    typename block::raw sums[greater(Format::lanes, vec<float>::lanes)]{};
    flush({{}, sums, totals, 1, Format::lanes, false, this->activate}, to, 1, 1);
    look_up(to, 1, 1);
  }

 private:
  template <class Compute>
  CONVKIT_INLINE void write_in_blocks(place to, block_shape shape, bool direct,
                                      Compute& compute) const {
    typename block::raw sums[block::capacity + Format::lanes];
    wide wide_totals[Format::has_wide_totals ? block::capacity : 1];
    constexpr bool inlines = Format::is_fixed || !wants_least_code;
    block held =
        direct ? block::none(out(), to, shape)
               : call_inlined_if<inlines, block::over>(
                     +sums, Format::has_wide_totals ? wide_totals : nullptr, out(), to, shape);
    for (isize first = 0; first < shape.rows; first += held.rows) {
      const isize count = lesser(held.rows, shape.rows - first);
      for (isize pass = 0; pass < shape.passes; ++pass) {
        compute(held.target, first, count, pass);
        held.end_pass(count, pass == 0);
      }
      if (direct) break;
      flush(held, {to.offset + first * to.row_step, to.row_step, to.column_step, to.slot}, count,
            shape.columns);
    }
  }

  [[nodiscard]] CONVKIT_INLINE const run_output<Format>& out() const { return *this; }

  CONVKIT_INLINE void flush(const block& held, place to, isize rows, isize columns) const {
    constexpr bool copies = Format::is_fixed && wants_least_code;
    call_inlined_if<Format::is_fixed && !wants_least_code, flush_block<Format>>(
        passed<block, copies>(held), passed<run_output<Format>, copies>(out()), to, rows, columns);
  }

  CONVKIT_INLINE void look_up([[maybe_unused]] place to, [[maybe_unused]] isize rows,
                              [[maybe_unused]] isize columns) const {
    if constexpr (Format::has_table) {
      if (__builtin_expect(long{this->recipe.has_table}, 0) == 0) return;
      auto* const first = reinterpret_cast<std::uint8_t*>(this->output + to.offset);
      look_up_block({first, to.row_step, to.column_step}, rows, columns, this->table);
    }
  }
};

CONVKIT_END_DETAIL
