// The output of a run: where it lies, what must happen to a sum on its way there, and how much of
// that a kernel's own store can do.
#pragma once

#include <cstdint>

#include "requantize.hpp"

CONVKIT_BEGIN_DETAIL

// Where a block of results goes. Its columns are filters from `slot` on, except in planar kernels.
struct place {
  isize offset, row_step, column_step;
  isize slot;
};

template <class Format>
struct run_output {
  using sum = typename Format::sum;
  using store = store_of<Format>;

  // Whether a store can add a residual, and leaves sums unrounded for an activation to follow.
  static constexpr bool keeps_sums = store::can_add && !Format::is_integer && !machine::small_code;

  typename Format::output* output;
  const typename Format::output* residual;  // Null, or laid out like the output.
  activation_fields function;
  activator activate;  // Of real and 16-bit values. Null for none.
  integer_recipe recipe;
  const rare_recipe* rare;
  filter_parameters filters;
  const std::uint8_t* table;

  [[nodiscard]] CONVKIT_INLINE bool needs_wide_totals() const {
    return Format::has_wide_totals && filters.wide_start != nullptr;
  }
  [[nodiscard]] CONVKIT_INLINE bool has_residual() const {
    return Format::takes_residual && residual != nullptr;
  }
  [[nodiscard]] CONVKIT_INLINE bool adds_quantized() const {
    return has_residual() && rare->has_residual;
  }

  // Whether a store could add the residual to every panel of so many filters.
  static constexpr bool may_add(isize filters) {
    return store::adds_partly || filters % Format::lanes == 0;
  }

  // Half precision has one activation of its own. The others go through float.
  [[nodiscard]] CONVKIT_INLINE bool activates_in_place() const {
    return Format::has_table ||
           (keeps_sums && (Format::sums_floats || function.kind == activation_kind::hard_swish));
  }

  // Whether kernels can store straight into the output, if their sums are whole.
  [[nodiscard]] CONVKIT_INLINE bool is_direct(isize column_step, bool adds = false) const {
    return Format::scales != scaling::shift && column_step == 1 &&
           (!has_residual() || (adds && keeps_sums)) &&
           (activates_in_place() || function.is_clamp()) && !needs_wide_totals();
  }

  // Whether whole sums need nothing before they are requantised.
  [[nodiscard]] CONVKIT_INLINE bool may_requantize() const {
    return Format::requantizes && (!has_residual() || rare->has_residual) &&
           (Format::has_table || function.is_clamp());
  }

  [[nodiscard]] CONVKIT_INLINE bounds<sum> limits() const {
    return {static_cast<sum>(function.a), static_cast<sum>(function.b), function.has_low(),
            function.has_high()};
  }

  [[nodiscard]] CONVKIT_INLINE store direct_store([[maybe_unused]] place to,
                                                  [[maybe_unused]] isize columns) const {
    if constexpr (Format::scales == scaling::shift) {
      return {};
    } else if constexpr (Format::requantizes) {
      return {output + to.offset,
              nullptr,
              to.row_step,
              columns,
              filters.multipliers + to.slot,
              filters.shifts + to.slot,
              recipe.range,
              recipe.ties_away,
              recipe.vectorised || all_shift_right(filters.shifts + to.slot, columns)};
    } else {
      return {output + to.offset,
              nullptr,
              to.row_step,
              columns,
              limits(),
              keeps_sums && has_residual(),
              keeps_sums ? bytes_between(output, residual) : 0};
    }
  }
};

CONVKIT_END_DETAIL
