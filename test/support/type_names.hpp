// The words of CONVKIT_TYPES, which lists the types that a build tests.
#pragma once

#include <convkit/core/number.hpp>
#include <cstdint>

namespace test {

using convkit::bfloat16;
using convkit::half;
using int8 = std::int8_t;
using uint8 = std::uint8_t;
using int16 = std::int16_t;
using fixed16 = convkit::qs16<10>;

}  // namespace test
