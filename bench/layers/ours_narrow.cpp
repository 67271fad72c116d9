// convkit's int8 and 16-bit contenders.
#include "ours.hpp"

namespace {

using namespace convkit;

const bool entered = bench::enter({
    bench::our_entry<std::int8_t>("convkit_int8"),
    bench::our_entry<bfloat16, direct<3, 1>>("bfloat16_direct"),
    bench::our_entry<half, direct<3, 1>>("half_direct"),
    bench::our_entry<half, direct<3, 1>>("half_fast", {options{}.fast_math()}),
});

}  // namespace
