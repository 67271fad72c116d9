// convkit's float contenders: the default plan, its variations, and the yardstick of bfloat16.
#include "ours.hpp"

namespace {

using namespace convkit;
using bench::our_entry;

std::vector<bench::entry> budgets() {
  std::vector<bench::entry> all;
  for (const std::size_t kibibytes : {0U, 16U, 32U, 64U, 128U, 256U}) {
    all.push_back(our_entry<float>("budget_" + std::to_string(kibibytes),
                                   {options{}.max_workspace(kibibytes << 10)}));
  }
  return all;
}

const bool entered = bench::enter({
                         our_entry<float>("convkit"),
                         our_entry<float>("fast_math", {options{}.fast_math()}),
                         our_entry<float>("nchw", {{}, true}),
                         our_entry<float>("two_threads", {options{}.workers(2), false, 2}),
                         our_entry<float, direct<3, 1>>("float_direct"),
                     }) &&
                     bench::enter(budgets());

}  // namespace
