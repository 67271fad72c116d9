// What the checker must know of the flags that the subjects were compiled with.
#include <convkit/simd/vec.hpp>

#include "subject.hpp"

bool test::has_native_half() { return convkit::detail::has_native_half; }

bool test::assumes_finite_math() { return __FINITE_MATH_ONLY__ != 0; }
