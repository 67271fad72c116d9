// The measures of Winograd's screen, with one large value at each place in runs of each length.
#pragma once

#include <convkit/kernel/winograd/magnitudes.hpp>

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

// The size that they must find is that of `largest`, or above every finite one.
template <class Input>
bool measures_right(const Input* run, isize count, isize step, float largest) {
  const size_bits size = size_of(largest);
  const size_bits found = largest_size(run, count, step);
  size_bound bound;
  bound.add(run, (count - 1) * step + 1);
  if (size >= infinite_size) {
    return found >= infinite_size && bound.size() >= infinite_size &&
           any_reaches(run, count, step, infinite_size);
  }
  // The other values add less than an octave, and the last vector may be counted twice.
  return found == size && bound.size() + octave / 8 >= size && bound.size() <= size + octave &&
         any_reaches(run, count, step, size) && !any_reaches(run, count, step, size + 1);
}

template <class Input>
void check_magnitudes(const char* type) {
  report check(type, " magnitudes");
  for (isize count = 1; count <= 9 * vec<float>::lanes + 1; ++count) {
    for (isize place = 0; place < count; ++place) {
      const isize step = rolls.one_in(4) ? 2 : 1;
      const buffer run(element_of<Input>, (count - 1) * step + 1, {-3, 3});
      const bool is_finite = __FINITE_MATH_ONLY__ != 0 || !rolls.one_in(3);
      const float large = is_finite ? rolls.pick({-200.0F, 129.0F})
                                    : float_from_bits(rolls.pick({0xff800000U, 0x7fc00000U}));
      run.data<Input>()[place * step] = Input(large);
      check.expect(measures_right(run.data<Input>(), count, step, large), "value ", place, " of ",
                   count);
    }
  }
}

}  // namespace test
