// The subjects of a build that tests only how the engines and the packer suit a target's kernels:
// each engine once, for the types in CONVKIT_TYPES.
#include "erase.hpp"
#include "type_names.hpp"

namespace test {
namespace {

using namespace convkit;

// Those that no public policy names.
template <class Format>
using unnamed_engines =
    detail::joined<detail::special_algorithm<Format, detail::narrow_loop>,
                   detail::special_algorithm<Format, detail::row_loop>,
                   detail::algorithms_if<(Format::lanes > 1), detail::grouped_rule,
                                         detail::grouped_window<Format, 3, 1>>,
                   detail::rows_algorithms<Format>,
                   detail::tile_algorithm<Format, detail::tiling<4, 3>>>;

template <class T, class... More>
void enrol_plain_policies_and(std::vector<subject>& all) {
  enrol_with_engines<T, gemm, direct<3, 1>, depthwise<3, 1>, More...>(
      all, detail::number<T>::name, unnamed_engines<detail::format_of<T, T>>{});
}

template <class T>
void enrol_type(std::vector<subject>& all) {
  using small_tile = winograd<2, 2, 3, 3>;
  using large_tile = winograd<4, 4, 3, 3>;
  if constexpr (std::is_same_v<T, float>) {
    enrol_plain_policies_and<T, automatic, direct<1, 1>, small_tile, large_tile,
                             one_of<large_tile, depthwise<3, 1>, gemm>>(all);
  } else if constexpr (std::is_same_v<T, int8>) {
    enrol_plain_policies_and<T, automatic, direct<1, 1>, small_tile>(all);
  } else if constexpr (std::is_same_v<T, uint8>) {
    enrol_plain_policies_and<T, small_tile>(all);
  } else if constexpr (detail::number<T>::kind == detail::meaning::real) {
    enrol_plain_policies_and<T, large_tile>(all);
  } else {
    enrol_plain_policies_and<T>(all);
  }
}

template <class... Types>
std::vector<subject> subjects_of() {
  std::vector<subject> all;
  (enrol_type<Types>(all), ...);
  return all;
}

}  // namespace

std::vector<subject> enrolled_subjects() { return subjects_of<CONVKIT_TYPES>(); }

}  // namespace test
