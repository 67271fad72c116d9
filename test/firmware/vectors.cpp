// On RISC-V and WebAssembly: xsimd's vectors, with every kind of layer and the residual.
#include "random_trial.hpp"

namespace {

using namespace convkit;

static_assert(detail::vec<float>::lanes == 4 && detail::vec<std::int32_t>::lanes == 4);

template <class T, class Policy>
int check(int rounds) {
  return firmware::random_trial<T, Policy>::failures(rounds, true, 12288);
}

}  // namespace

int firmware_main() {
  using mixed = one_of<direct<3, 1>, depthwise<3, 1>, winograd<2, 2, 3, 3>, compact>;
  board::print(backend(), "\n");
  return check<float, mixed>(300) + check<std::int8_t, mixed>(300) +
         check<std::uint8_t, compact>(80) + check<std::int16_t, compact>(80);
}
