// The paired kernels against `reference`, on random layers and at the edges of the conditions that
// packing proves.
#include <algorithm>

#include "random_trial.hpp"

namespace {

using namespace convkit;
using firmware::between;
using std::int32_t;
using std::int8_t;
using wide = std::int64_t;

enum engine { pairs, dense, winograd_tiles, planes, words, engine_count };

// The paired engines as one policy, of which `selected` picks one.
int selected = 0;

template <engine Index>
struct rule {
  static constexpr const char* name = "paired";
  static status check(const detail::resolved_layer& /*layer*/,
                      const detail::option_fields& /*all*/) {
    return Index == selected ? status{} : detail::unsupported("another is selected");
  }
};

struct engines {
  template <class Format>
  using algorithms = detail::joined<
      detail::algorithms_of<rule<pairs>, detail::paired_gemm_engine<Format>>,
      detail::algorithms_of<rule<dense>, detail::paired_dense_engine<Format>>,
      detail::algorithms_of<rule<winograd_tiles>, detail::paired_winograd_engine<Format>>,
      detail::algorithms_of<rule<planes>, detail::planes_window<Format, 3, 1, 3>,
                            detail::planes_window<Format, 3, 2, 3>,
                            detail::planes_window<Format, 5, 1>,
                            detail::planes_window<Format, 7, 2>>,
      detail::algorithms_of<rule<words>, detail::paired_words_engine<Format>>>;
};

bool is_depthwise() { return selected >= planes; }

// A padded layer of four filters and nine taps, which for `words` are in a line.
struct problem {
  static constexpr int side = 4, pixels = side * side, filters = 4, most_channels = 64;

  int channels = 4;  // Of a filter, unless the engine is depthwise.
  int8_t input[pixels * most_channels]{}, weights[filters * 9 * most_channels]{};
  int32_t bias[filters]{}, multipliers[filters]{}, shifts[filters]{};
  int input_zero = 0, output_zero = 0;
  bool rectifies = false;
  float residual_scale = 0;  // For none.

  [[nodiscard]] int depth() const { return is_depthwise() ? 1 : channels; }
  int8_t& weight(int filter, int k) { return weights[filter * 9 * depth() + k]; }

  // So that a sum of this size is still within the outputs' range.
  void scale_for(int bits) {
    std::fill_n(multipliers, filters, (1 << 30) + between(0, 1 << 22) * 129);
    std::fill_n(shifts, filters, 6 - bits);
  }
};

problem p;
int failures = 0;

void start(int engine, bool rectifies) {
  selected = engine;
  p = {};
  p.rectifies = rectifies;
  p.output_zero = rectifies && between(0, 1) == 0 ? -128 : between(-100, 50);
}

// Returns whether the matrix kernels' panel was quick.
bool compare(const char* what) {
  const int rows = selected == words ? 1 : p.side;
  const layer l = layer{}
                      .input(1, rows, p.pixels / rows, is_depthwise() ? p.filters : p.channels)
                      .filters(p.filters, rows == 1 ? 1 : 3, rows == 1 ? 9 : 3)
                      .groups(is_depthwise() ? p.filters : 1)
                      .pad_same()
                      .activation(p.rectifies ? relu() : activation());
  auto scales =
      quantization{}.input(1, 0).output(1.37F, 0).zero_points(p.input_zero, p.output_zero);
  const bool adds = p.residual_scale > 0;
  if (adds)
    scales =
        scales.preactivation(1, between(-128, 127)).residual(p.residual_scale, between(-128, 127));
  scales = scales.multipliers(p.multipliers, p.shifts);
  int8_t outputs[2][problem::pixels * problem::filters];
  const auto run = [&](const auto& plan, auto& output) {
    for (std::size_t i = 0; i < sizeof output; ++i)
      output[i] = static_cast<int8_t>(4 * i + (p.multipliers[0] & 3));
    return plan.pack(p.weights, p.bias, scales, firmware::packed).ok() &&
           plan.run(p.input, firmware::packed, output, firmware::scratch,
                    span<const int8_t>{output, adds ? sizeof output : 0})
               .ok();
  };
  if (!run(convolution<int8_t, reference>{l}, outputs[0]) ||
      !run(convolution<int8_t, engines>{l}, outputs[1]) ||
      !std::equal(outputs[0], outputs[0] + sizeof outputs[0], outputs[1])) {
    board::print("WRONG: ", what, ", engine ", long{selected}, "\n");
    ++failures;
  }
  const void* const packed = static_cast<packed_weights>(firmware::packed).data();
  return !reinterpret_cast<const detail::packed_header*>(detail::header_of(packed))
              ->rare.has_plain_panels;
}

void compare(const char* what, bool is_quick) {
  if (compare(what) == is_quick || selected > dense) return;
  board::print("WRONG PATH: ", what, ", engine ", long{selected}, "\n");
  ++failures;
}

void draw(int8_t* values, int count, int most) {
  std::generate_n(values, count, [&] { return static_cast<int8_t>(between(-most, most)); });
}

// Each filter's sums are consecutive, and lie around a step of its output. A multiplier that ends
// in zeros also ties the first rounding.
void check_ties(int engine, bool rectifies, int right_shift) {
  start(engine, rectifies);
  for (int f = 0; f < p.filters; ++f) {
    for (int i = 0; i < p.pixels; ++i) p.input[i * p.filters + f] = static_cast<int8_t>(i - 8);
    p.weight(f, 4 * p.depth()) = 1;
    p.multipliers[f] = (between(0, (1 << 15) - 1) << 15 | between(0, 1 << 15) | 1 << 30) &
                       -(1 << (between(0, 1) == 0 ? between(26, 30) : between(0, 25)));
    p.shifts[f] = -right_shift;
    const wide halves = 2 * between(rectifies ? 0 : -20, 20) + 1;
    const wide sum = halves * (wide{1} << (30 + std::min(right_shift, 24))) / p.multipliers[f];
    p.bias[f] = static_cast<int32_t>(sum);
  }
  if (right_shift >= 1 && right_shift <= 16) {
    compare("ties", true);
  } else {
    compare("ties at a rare shift");
  }
}

// The upper filter of a halfword has -128 beside these weights of the lower.
void check_lowest_weight(int engine, bool rectifies, std::initializer_list<int8_t> beside,
                         bool is_quick) {
  start(engine, rectifies);
  draw(p.input, sizeof p.input, 127);
  draw(p.weights, sizeof p.weights, 127);
  p.scale_for(16);
  int k = 0;
  for (const int8_t lower : beside) {
    p.weight(2, k) = lower;
    p.weight(3, k++) = -128;
  }
  compare("a weight of -128", is_quick);
}

// One filter's sum reaches `extreme`, and can go no further.
void check_largest_sum(int engine, bool rectifies, int filter, wide extreme, int bits,
                       bool is_quick) {
  start(engine, rectifies);
  p.channels = 24;
  p.input_zero = -128;
  std::fill_n(p.input, sizeof p.input, 127);
  draw(p.input, p.channels, 127);
  const int weight = extreme > 0 ? 127 : -127;
  std::fill_n(&p.weight(filter, 0), 9 * p.depth(), weight);
  p.bias[filter] = static_cast<int32_t>(extreme - wide{255} * weight * 9 * p.depth());
  p.scale_for(bits - 1);
  p.output_zero = rectifies ? -128 : 0;
  // An output that never changes is quick at any size.
  const bool varies = bits < 24 && (extreme > 0 || !rectifies);
  if (varies) {
    compare("the largest sum", is_quick);
  } else {
    compare("the largest sum");
  }
}

// The outputs and the residual each take a quarter of all bytes.
void check_residual(int engine, bool rectifies, float scale) {
  start(engine, rectifies);
  draw(p.input, sizeof p.input, 127);
  draw(p.weights, sizeof p.weights, 127);
  p.scale_for(14);
  p.residual_scale = scale;
  compare("a residual");
}

// Whatever an engine takes at one size, it takes at others, and within the same budget.
void check_resizing(int engine) {
  selected = engine;
  const int groups = is_depthwise() ? 16 : 1;
  const auto check = [&](const layer& first, std::size_t budget) {
    const convolution<int8_t, engines> plan{first.groups(groups), options{}.max_workspace(budget)};
    if (!plan.validate().ok() || plan.resized(1, 4, 64, 64).validate().ok()) return;
    board::print("WRONG: resizing, engine ", long{engine}, "\n");
    ++failures;
  };
  for (std::size_t budget = 0; budget < 2000; budget += 8)
    check(layer{}.input(1, 3, 3, 16).filters(16, engine == words ? 1 : 3, 3), budget);
  check(layer{}.input(1, 3, 8, 8, 16).filters(16, 1, 3, 3).stride(2, 1, 1).ceil_mode(), 9000);
}

template <int Side>
constexpr convolution<int8_t, winograd<2, 2, 3, 3>> named_tile{
    layer{}.input(1, Side, Side, 16).filters(8, 3, 3).pad_same()};
static_assert(named_tile<1>.packed_bytes() == named_tile<16>.packed_bytes());

// Its blocks would overflow, if each subgrid had one.
constexpr layer sparse =
    layer{}.input(1, 4, 4, 4).filters(4, 3, 3).groups(4).dilation(50000, 50000);
static_assert(convolution<int8_t>{sparse.pad_same()}.validate().ok());

void check_engine(int engine, bool rectifies) {
  for (int round = 0; round < 8; ++round) {
    for (int shift = -2; shift <= 31; ++shift) check_ties(engine, rectifies, shift);
    for (const float scale : {1e-7F, 0.013F, 0.5F, 0.75F, 0.99F, 1.0F, 1.7F, 2.0F, 300.0F})
      check_residual(engine, rectifies, scale);
  }
  check_lowest_weight(engine, rectifies, {0, 127}, true);
  check_lowest_weight(engine, rectifies, {-1, -128}, true);
  check_lowest_weight(engine, rectifies, {-1, 0}, false);
  for (const int sign : {1, -1}) {
    for (const int bits : {23, 30, 31}) {
      for (int filter = 0; filter < 2; ++filter) {
        const wide limit = (wide{1} << bits) - (bits == 31 ? 1 : 0);
        check_largest_sum(engine, rectifies, filter, sign * (limit - 1), bits, true);
        check_largest_sum(engine, rectifies, filter, sign * limit, bits, filter == 0);
      }
    }
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the compiler's names.
extern "C" {
std::uintptr_t __stack_chk_guard = 0x600dba5e;
[[noreturn]] void __stack_chk_fail() { __builtin_trap(); }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

int firmware_main() {
  if (!detail::has_all_registers()) {
    board::print("WRONG: no register is reserved, but the assembly would not run\n");
    ++failures;
  }
  for (int engine = 0; engine < engine_count; ++engine) {
    check_engine(engine, true);
    check_engine(engine, false);
    check_resizing(engine);
    failures += firmware::random_trial<int8_t, engines>::failures(100, true, 3072);
  }
  return failures == 0 ? 0 : 1;
}
