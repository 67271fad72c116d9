// convkit's float contenders: the default plan, its variations, and the named policies.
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

const bool entered =
    bench::enter({
        our_entry<float>("convkit"),
        our_entry<float>("fast_math", {options{}.fast_math()}),
        our_entry<float>("nchw", {{}, true}),
        our_entry<float>("two_threads", {options{}.workers(2), false, 2}),
        our_entry<float, gemm>("policy_plain_gemm"),
        our_entry<float, one_of<direct<1, 1>, direct<1, 2>, direct<3, 1>, direct<3, 2>,
                                direct<3, 3>, direct<5, 1>, direct<7, 2>, direct<11, 4>>>(
            "policy_plain_direct"),
        our_entry<float,
                  one_of<depthwise<3, 1>, depthwise<3, 2>, depthwise<5, 1>, depthwise<7, 1>>>(
            "policy_depthwise"),
        our_entry<float, one_of<winograd<2, 2, 3, 3>, winograd<2, 2, 5, 5>, winograd<1, 2, 1, 7>,
                                winograd<2, 1, 7, 1>>>("policy_winograd2"),
        our_entry<float, one_of<winograd<4, 4, 3, 3>, winograd<1, 4, 1, 5>, winograd<4, 1, 5, 1>>>(
            "policy_winograd4"),
        our_entry<float, one_of<winograd<1, 6, 1, 3>, winograd<6, 1, 3, 1>>>("policy_winograd6"),
    }) &&
    bench::enter(budgets());

}  // namespace
