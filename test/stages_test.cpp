// Winograd's four public stages, in guarded buffers and in pieces.
#include <algorithm>
#include <cmath>
#include <convkit/convkit.hpp>

#include "support/catch.hpp"
#include "support/guarded.hpp"
#include "support/oracle.hpp"

using namespace convkit;
using test::guarded;

namespace {

struct floats : guarded {
  explicit floats(std::size_t count) : guarded(count * sizeof(float)) {}
  [[nodiscard]] span<float> all() const {
    return {reinterpret_cast<float*>(data()), size() / sizeof(float)};
  }
};

// The later piece first.
template <class Stage>
void in_two_pieces(test::dice& d, work_range all, Stage stage) {
  const auto middle = static_cast<std::size_t>(d.between(0, static_cast<int>(all.last)));
  REQUIRE(stage(work_range{middle, all.last}).ok());
  REQUIRE(stage(work_range{0, middle}).ok());
}

template <class Position>
std::vector<double> randomize(test::dice& d, std::size_t count, span<float> to, Position position) {
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = to[position(i)] = static_cast<float>(d.real());
  return values;
}

template <class Policy>
void check_stages(const test::demands& wanted) {
  test::dice d("stages");
  for (int round = 0; round < 60; ++round) {
    test::problem p = test::random_plain_problem(d, wanted, 4e5);
    p.groups = 1;
    INFO(p.describe());
    const winograd_stages<float, Policy> stages{p.layer()};
    const floats input(p.input().extent());
    const floats weights(p.weight_count());
    const floats bias(d.one_in(3) ? 0 : static_cast<std::size_t>(p.filters));
    const floats output(p.output().extent());
    const floats a(stages.input_matrices().size());
    const floats b(stages.weight_matrices().size());
    const floats c(stages.product_matrices().size());
    const guarded memory(stages.workspace_bytes());
    const workspace scratch{memory.data(), memory.size()};
    test::sample v;
    v.input = randomize(d, p.input().count(), input.all(),
                        [&](std::size_t i) { return p.input().position(i); });
    v.weights = randomize(d, p.weight_count(), weights.all(),
                          [&](std::size_t i) { return p.weight_position(i); });
    v.bias = randomize(d, bias.all().size(), bias.all(), [](std::size_t i) { return i; });

    in_two_pieces(d, stages.all_filters(), [&](work_range r) {
      return stages.transform_weights(weights.all(), b.all(), r);
    });
    in_two_pieces(d, stages.all_tiles(), [&](work_range r) {
      return stages.transform_input(input.all(), a.all(), scratch, r);
    });
    in_two_pieces(d, stages.all_points(),
                  [&](work_range r) { return stages.multiply(a.all(), b.all(), c.all(), r); });
    c.freeze();
    in_two_pieces(d, stages.all_tiles(), [&](work_range r) {
      return stages.transform_output(c.all(), bias.all(), output.all(), scratch, r);
    });

    const test::number_type real = test::type_of<float>();
    std::size_t i = 0;
    const auto is_met = [&](const test::interval& e) {
      const double actual = output.all()[p.output().position(i++)];
      return std::isnan(actual) ? e.may_be_nan : actual >= e.low && actual <= e.high;
    };
    const auto expected = test::expected_outputs({"", real, real, real, {}, true, {}}, p, v, 1e-5);
    REQUIRE(std::all_of(expected.begin(), expected.end(), is_met));
    REQUIRE((a.has_clean_margins() && b.has_clean_margins() && c.has_clean_margins() &&
             memory.has_clean_margins()));
  }
}

}  // namespace

TEST_CASE("the stages together are the convolution") {
  check_stages<winograd<4, 4, 3, 3>>({3, 3, 1});
  check_stages<winograd<4, 1, 5, 1>>({5, 1, 1});
}

TEST_CASE("the stages refuse bad layers and buffers") {
  using stages_type = winograd_stages<float, winograd<4, 4, 3, 3>>;
  constexpr layer good = layer{}.input(1, 6, 6, 4).filters(4, 3, 3);
  CHECK(stages_type{good.groups(2)}.validate().code() == status_code::unsupported);
  CHECK(stages_type{good.stride(2, 2)}.input_matrices().size() == 0);
  CHECK(stages_type{layer{}}.multiply({}, {}, {}, {0, 0}).code() == status_code::invalid_layer);

  const stages_type stages{good};
  const floats input(144);
  const floats to(stages.input_matrices().size());
  const guarded memory(stages.workspace_bytes());
  const workspace scratch{memory.data(), memory.size()};
  CHECK(stages.transform_input({input.all().data(), 143}, to.all(), scratch, {0, 1}).code() ==
        status_code::short_buffer);
  CHECK(stages.transform_input(input.all(), {to.all().data(), to.all().size() - 1}, scratch, {0, 1})
            .code() == status_code::short_buffer);
  CHECK(std::string(stages.multiply(to.all(), {}, {}, {0, 1}).message()) ==
        "the weight matrices are null");
  CHECK(stages.transform_input(input.all(), to.all(), {}, {0, 1}).code() ==
        status_code::null_buffer);
  CHECK(stages.transform_input(input.all(), to.all(), scratch, {0, 2}).code() ==
        status_code::invalid_argument);
  CHECK(stages.transform_input(input.all(), to.all(), scratch, {1, 0}).code() ==
        status_code::invalid_argument);
  CHECK(stages.transform_input(to.all(), to.all(), scratch, {0, 1}).code() ==
        status_code::overlapping_buffers);
  CHECK(to.is_untouched());
}
