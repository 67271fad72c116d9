// What `automatic` and `one_of` choose, and the budgets that they keep to.
#include "support/catch.hpp"
#include "support/trial.hpp"

using namespace test;
using convkit::options;

namespace {

plan_facts facts_of(const std::string& name, const problem& p, const options& limits = {}) {
  return subject_named(name).make(p.layer(), limits)->facts();
}

bool chooses(const problem& p, const std::string& stem, const options& limits = {}) {
  return facts_of("float automatic", p, limits.max_packed(SIZE_MAX)).name.rfind(stem, 0) == 0;
}

}  // namespace

TEST_CASE("automatic picks the algorithm that suits the layer", "[float]") {
  problem depthwise = square_problem(56, 64, 64, 3, 1);
  depthwise.groups = 64;
  CHECK(chooses(square_problem(56, 64, 64, 3, 1), "winograd"));
  CHECK(chooses(square_problem(35, 48, 64, 5, 2), "winograd"));
  CHECK(chooses(depthwise, "depthwise"));
  CHECK(facts_of("float automatic", square_problem(56, 64, 64, 1)).workspace_bytes == 0);
  CHECK(facts_of("float one_of", square_problem(56, 64, 64, 3, 1)).name == "winograd<4,4,3,3>");
  CHECK(facts_of("float one_of", square_problem(56, 64, 64, 2, 1)).name == "gemm");
}

TEST_CASE("a name with angle brackets is a policy that takes the layer", "[float_and_int8]") {
  for (const int kernel : {3, 5, 7}) {
    problem p = square_problem(224, 16, 64, kernel, kernel / 2);
    p.y.stride = p.x.stride = 2;
    CHECK(facts_of("float automatic", p).name.find('<') == std::string::npos);
  }
  for (const subject& s : all_subjects()) {
    INFO(s.name);
    if (!s.is_public && s.wanted.stride > 1) CHECK(s.name.find("winograd<") == std::string::npos);
  }
}

TEST_CASE("the largest tiles need fast_math", "[float]") {
  for (const int channels : {1, 16, 64, 256}) {
    CHECK_FALSE(chooses(square_problem(96, channels, 256, 3, 1), "winograd<6,6"));
    CHECK_FALSE(chooses(square_problem(96, channels, 256, 5, 2), "winograd<4,4"));
  }
  CHECK(chooses(square_problem(96, 32, 64, 5, 2), "winograd<4,4", options{}.fast_math()));
}

TEST_CASE("the default workspace is bounded, whatever the image", "[any_type]") {
  for (const bool planar : {false, true}) {
    for (const int channels : {3, 64, 512, 2048}) {
      for (const int size : {7, 224, 2240}) {
        problem p = square_problem(size, channels, 64, 3, 1);
        p.planar = planar;
        if (1.0 * size * size * std::max(channels, 64) > (sizeof(void*) == 4 ? 2e8 : 1e9)) continue;
        for (const subject& s : subjects_for(p)) {
          const plan_facts facts = s.make(p.layer(), {})->facts();
          INFO(s.name << " on " << p.describe() << ": " << facts.verdict.message());
          CHECK((facts.verdict.ok() || may_refuse(s, p, {}, facts.verdict)));
          CHECK(facts.workspace_bytes <= 512 << 10);
        }
      }
    }
  }
}

TEST_CASE("blocks shrink to fit the budget before the algorithm changes", "[float]") {
  const problem p = square_problem(56, 64, 64, 3, 1);
  std::size_t last = SIZE_MAX;
  for (const std::size_t budget : {512U << 10, 100U << 10, 60U << 10, 24U << 10}) {
    const plan_facts facts =
        facts_of("float winograd<4,4,3,3>", p, options{}.max_workspace(budget));
    CHECK(facts.verdict.ok());
    CHECK(facts.workspace_bytes <= std::min(budget, last));
    last = facts.workspace_bytes;
  }
  CHECK(chooses(p, "winograd", options{}.max_workspace(120 << 10)));
  CHECK(facts_of("float automatic", p, options{}.max_workspace(0)).verdict.ok());
  CHECK(facts_of("float winograd<4,4,3,3>", p, options{}.max_workspace(1000)).verdict.code() ==
        convkit::status_code::over_budget);
}

TEST_CASE("a budget of exactly the stated size is enough, and one byte less is not used",
          "[any_type]") {
  const problem p = square_problem(9, 24, 20, 3, 1);
  for (const subject& s : subjects_for(p)) {
    const plan_facts roomy = s.make(p.layer(), {})->facts();
    INFO(s.name);
    CHECK(s.make(p.layer(),
                 options{}.max_workspace(roomy.workspace_bytes).max_packed(roomy.packed_bytes))
              ->facts()
              .verdict.ok());
    CHECK(s.make(p.layer(), options{}.max_packed(roomy.packed_bytes - 1))->facts().packed_bytes <
          roomy.packed_bytes);
    if (roomy.workspace_bytes == 0) continue;
    const std::size_t less = roomy.workspace_bytes - 1;
    CHECK(s.make(p.layer(), options{}.max_workspace(less))->facts().workspace_bytes <= less);
    CHECK(s.make(p.layer(), options{}.workers(3))->facts().workspace_bytes <=
          3 * roomy.workspace_bytes);
  }
}

TEST_CASE("direct in NHWC and pointwise gemm need no workspace") {
  for (const char* types :
       {"float ", "half ", "bfloat16 ", "int8 ", "uint8 ", "int16 ", "qs16<10> "}) {
    CHECK(facts_of(types + std::string("direct<3,1>"), square_problem(20, 7, 9, 3, 1))
              .workspace_bytes == 0);
    CHECK(facts_of(types + std::string("gemm"), square_problem(20, 7, 9, 1)).workspace_bytes == 0);
  }
}

TEST_CASE("deep layers are right in slabs, under any budget", "[float_and_int8][large]") {
  for (const std::size_t budget : {24U << 10, 80U << 10, 512U << 10}) {
    for (const bool planar : {false, true}) {
      problem p = square_problem(5, 2 * 135, 2 * 35, 3, 1);
      p.groups = planar ? 2 : 1;
      p.planar = planar;
      CHECK(failure_of(subject_named("float winograd<2,2,3,3>"), p, {budget}) == no_fault);
      CHECK(failure_of(subject_named("int8 winograd<2,2,3,3>"), p, {budget}) == no_fault);
    }
  }
  CHECK(failure_of(subject_named("float automatic"), square_problem(10, 600, 20, 3, 1)) ==
        no_fault);
}

TEST_CASE("layers of many blocks are right", "[float_and_int8][large]") {
  for (const bool planar : {false, true}) {
    for (const int kernel : {1, 3}) {
      problem p = square_problem(30, 2, 2, kernel, kernel / 2);
      p.x.input = kernel == 1 ? 150 : 4200;
      p.y.input = kernel == 1 ? 30 : 5;
      p.groups = 2;
      p.planar = planar;
      for (const char* types : {"float", "int8 d", "int8 g"}) {
        for (const subject& s : subjects_for(p, types)) CHECK(failure_of(s, p) == no_fault);
      }
    }
  }
}

TEST_CASE("gemm takes a window larger than the default workspace", "[float_and_int8]") {
  problem p = square_problem(3, 16000, 2, 3);
  p.y.after = 1;
  CHECK(failure_of(subject_named("float gemm"), p) == no_fault);
  CHECK(failure_of(subject_named("float gemm"), p, {std::size_t{512} << 10}) == no_fault);
}
