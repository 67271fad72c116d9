// Plans that are resized, and run on the weights that the first plan packed.
#include "support/expect.hpp"

using namespace test;

namespace {

problem signal(int length, int channels, int filters) {
  problem p = square_problem(1, channels, filters, 1);
  p.x = {length, 3, 1, 1, 1, 1};
  return p;
}

}  // namespace

// A fresh plan for this layer changes its algorithm several times over these lengths.
TEST_CASE("a resized plan keeps its packed size at every length", "[any_type]") {
  for (const subject& s : subjects_for(signal(1, 192, 768))) {
    for (const int first : {1, 31, 38, 45, 64}) {
      const auto conv = s.make(signal(first, 192, 768).layer(), budget{}.options());
      for (int length = 1; length <= 64; ++length) {
        const plan_facts facts = conv->resized({1, 1, 1, length})->facts();
        INFO(s.name << " from " << first << " to " << length << ": " << facts.verdict.message());
        REQUIRE((facts.verdict.ok() && facts.output_shape.width == length &&
                 facts.packed_bytes == conv->facts().packed_bytes));
      }
    }
  }
}

TEST_CASE("one packing of a wide layer serves short and long signals", "[float_and_int8][large]") {
  for (const auto& [first, length] : {std::pair{1, 37}, {31, 2}, {45, 5}, {64, 1}}) {
    CHECK(failure_of(subject_named("float automatic"), signal(length, 192, 768), {},
                     image_size{1, 1, 1, first}) == no_fault);
  }
}

TEST_CASE("a resized plan is right at every length", "[large]") {
  for (const char* name : {"float automatic", "float gemm", "float winograd<1,6,1,3>",
                           "int8 automatic", "int8 compact"}) {
    for (int length = 1; length <= 64; ++length) {
      for (const int first : {1, 64}) {
        CHECK(failure_of(subject_named(name), signal(length, 16, 24), {},
                         image_size{1, 1, 1, first}) == no_fault);
      }
    }
  }
}

TEST_CASE("every policy resizes between one pixel and many, in either layout", "[any_type]") {
  for (const int kind : {0, 1, 2, 3}) {
    problem p = square_problem(9, 6, 6, 3, 1);
    p.batch = 2;
    p.groups = kind % 2 == 0 ? 1 : 6;
    p.planar = kind >= 2;
    problem pixel = p;
    pixel.batch = pixel.y.input = pixel.x.input = 1;
    for (const subject& s : subjects_for(p)) {
      CHECK(failure_of(s, p, {}, pixel.size()) == no_fault);
      CHECK(failure_of(s, pixel, {}, image_size{1, 1, 100, 100}) == no_fault);
    }
  }
}

TEST_CASE("resizing works out SAME padding again, and can be repeated", "[float_and_int8]") {
  problem p = square_problem(8, 3, 5, 3);
  p.y = {7, 3, 2, 1, 1, 1};
  p.x = {10, 3, 2, 1, 0, 1};
  const subject& s = subject_named("int8 automatic");
  dice d("same");
  const sample v = random_sample(d, s, p);
  const auto first = s.make(p.layer_at({1, 1, 8, 9}).pad_same(), {});
  const auto last = first->resized({3, 1, 40, 1})->resized(p.size());
  const bench b(s, p, v, last->facts());
  REQUIRE(first->pack(b.weights(), b.bias(), v.quantization(), b.packed_target()).ok());
  REQUIRE(last->run(b.buffers()).ok());
  CHECK(b.outputs() == outputs_of(s, p, v));
}

TEST_CASE("a size that the layer cannot have is refused", "[float_and_int8]") {
  using convkit::status_code;
  const problem p = square_problem(8, 4, 4, 3);
  for (const subject& s : subjects_for(p)) {
    const auto verdict_at = [&](const convkit::layer& l, const image_size& size) {
      return s.make(l, {})->resized(size)->facts().verdict;
    };
    INFO(s.name);
    expect_status(verdict_at(p.layer(), {0, 1, 8, 8}), status_code::invalid_layer, "batch");
    expect_status(verdict_at(p.layer(), {1, 1, 2, 8}), status_code::invalid_layer,
                  "larger than the padded input");
    expect_status(verdict_at(p.layer().input_pitch(32), {1, 1, 8, 9}), status_code::invalid_layer,
                  "row pitch");
    expect_status(verdict_at(p.layer(), {1 << 30, 1, 1 << 30, 8}), status_code::size_overflow,
                  "overflows");
    expect_status(verdict_at(p.layer().groups(3), p.size()), status_code::invalid_layer, "group");
  }
}
