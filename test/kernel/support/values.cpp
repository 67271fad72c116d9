#include "values.hpp"

namespace test {

using convkit::detail::greater;
using convkit::detail::lesser;

isize roll(isize low, isize high) {
  return rolls.between(static_cast<int>(low), static_cast<int>(high));
}

values::values(wide low, wide high)
    : low_(static_cast<int>(low)), high_(static_cast<int>(high)), takes_ends_(rolls.one_in(4)) {
  if (takes_ends_ && rolls.one_in(3)) low_ = high_ = draw();
}

std::int32_t values::draw() const {
  return takes_ends_ ? rolls.pick({low_, high_}) : rolls.between(low_, high_);
}

operand_values operand_values::within(const element_type& input, const element_type& weight,
                                      isize terms, wide largest_sum) {
  wide sizes[] = {input.highest + 1, weight.highest + 1};
  const int yields = rolls.between(0, 1);
  while (sizes[0] * sizes[1] > largest_sum / 4 * 3 / greater(terms, 1))
    sizes[sizes[yields] > 2 || sizes[1 - yields] == 1 ? yields : 1 - yields] /= 2;
  const auto limited = [](const element_type& type, wide size) {
    return values{greater(type.lowest, -size), lesser(type.highest, size)};
  };
  const wide start = lesser(sizes[0] * sizes[1], largest_sum / 8);
  return {limited(input, sizes[0]), limited(weight, sizes[1]), {-start, start}};
}

}  // namespace test
