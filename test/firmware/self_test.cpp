// On bare metal: each policy against a plain loop, and the stack that it uses.
#include "random_trial.hpp"

namespace {

using namespace convkit;
using firmware::shape;

// The second limit is for Winograd, and for plans made at run time.
#ifdef __aarch64__
constexpr long stack_limits[] = {8192, 8192};
#else
constexpr long stack_limits[] = {1024, 2048};
#endif

constexpr shape odd{7, 6, 19, 7, 3, 3, 1, 1, 1, 1, 1, 1, 1};
constexpr shape whole{6, 5, 16, 8, 3, 3, 1, 1, 1, 1, 1, 1, 1};
constexpr shape separable{7, 6, 10, 10, 3, 3, 1, 1, 4, 1, 1, 1, 10};
constexpr shape strided{5, 9, 8, 8, 3, 3, 2, 0, 1, 1, 1, 1, 8};

template <class T, const shape& Shape, class Policy>
int check_fixed() {
  using plan = fixed_convolution<T, firmware::layer<Shape>, Policy>;
  using trial = firmware::trial<T, Shape, plan>;
  const bool is_right = trial::prepare(-128, -128) && trial::run() && trial::is_right() &&
                        trial::prepare(5, -9) && trial::run() && trial::is_right();
  const long stack = firmware::stack_bytes(trial::run);
  board::print(sizeof(T) == 1 ? "int8 " : "float ", plan{}.name(), ": ", stack, " bytes of stack",
               is_right ? "\n" : ", WRONG\n");
  return is_right && stack < stack_limits[plan{}.name()[0] == 'w' ? 1 : 0] ? 0 : 1;
}

constexpr shape deep{8, 8, 32, 32, 3, 3, 1, 1, 1, 1, 1, 1, 1};
constexpr options roomy = options{}.max_packed(1 << 20).max_workspace(1 << 16);

int check_wild() {
  using plan = fixed_convolution<float, firmware::layer<deep>, automatic, float, roomy>;
  using trial = firmware::trial<float, deep, plan>;
  static_assert(plan{}.name()[0] == 'w');
  const bool is_ready = trial::prepare(0, 0);
  trial::add_wild_value();
  const long stack = firmware::stack_bytes(trial::run);
  const bool is_right = is_ready && trial::is_right();
  board::print("a wild value: ", stack, " bytes of stack", is_right ? "\n" : ", WRONG\n");
  return is_right && stack < stack_limits[1] ? 0 : 1;
}

template <class T, class Policy>
int check_random(int rounds) {
  return firmware::random_trial<T, Policy>::failures(rounds, false, stack_limits[1]);
}

}  // namespace

int firmware_main() {
  using std::int8_t;
  using in_place = one_of<direct<1, 1>, direct<3, 1>, direct<3, 2>, direct<5, 1>>;
  using sliding = one_of<depthwise<3, 1>, depthwise<3, 2>, depthwise<5, 1>>;
  board::print(backend(), "\n");
  return check_fixed<int8_t, odd, gemm>() + check_fixed<int8_t, whole, direct<3, 1>>() +
         check_fixed<int8_t, odd, winograd<2, 2, 3, 3>>() +
         check_fixed<int8_t, separable, depthwise<3, 1>>() +
         check_fixed<int8_t, strided, automatic>() + check_fixed<float, odd, automatic>() +
         check_fixed<float, whole, winograd<4, 4, 3, 3>>() +
         check_fixed<float, separable, depthwise<3, 1>>() + check_wild() +
         check_random<int8_t, gemm>(150) + check_random<int8_t, in_place>(150) +
         check_random<int8_t, sliding>(150) + check_random<float, gemm>(100) +
         check_random<float, in_place>(100) + check_random<float, sliding>(100);
}
