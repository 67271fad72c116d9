// On Cortex-M: each number type, with every kind of layer and the residual.
#include "random_trial.hpp"

namespace {

using namespace convkit;

template <class T, class Policy>
int check(int rounds) {
  return firmware::random_trial<T, Policy>::failures(rounds, true, 3072);
}

}  // namespace

int firmware_main() {
  using mixed = one_of<direct<3, 1>, depthwise<3, 1>, compact>;
  return check<std::int8_t, mixed>(120) + check<std::uint8_t, mixed>(120) +
         check<std::int16_t, mixed>(80) + check<half, compact>(40) + check<bfloat16, compact>(40);
}
