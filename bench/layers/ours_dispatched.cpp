// The contenders of convkit::dispatch.
#include <convkit/dispatch.hpp>

#include "ours.hpp"

namespace {

using namespace convkit;

const bool entered = bench::enter({
    bench::our_entry<float, automatic, any_convolution<float>>("dispatched"),
    bench::our_entry<std::int8_t, automatic, any_convolution<std::int8_t>>("dispatched_int8"),
});

}  // namespace
