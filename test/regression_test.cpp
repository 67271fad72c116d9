// Kinds of layer that other libraries have got wrong, on every policy, type and layout.
#include "support/expect.hpp"

using namespace test;

namespace {

problem depthwise_3x3(int size, int channels, int pad) {
  problem p = square_problem(size, channels, channels, 3, pad);
  p.groups = channels;
  return p;
}

}  // namespace

TEST_CASE("even kernels are right in the last column", "[any_type]") {
  for (const int size : {4, 5}) {
    for (const int kernel : {2, 4}) check_everywhere(square_problem(size, 1, 1, kernel));
  }
}

TEST_CASE("one filter over a few channels", "[any_type]") {
  for (const int channels : {1, 2, 3}) check_everywhere(square_problem(32, channels, 1, 1));
}

TEST_CASE("depthwise on an image one pixel wide or high", "[any_type]") {
  for (const auto& [height, width] : {std::pair{2, 1}, {1, 2}, {1, 1}, {15, 1}}) {
    problem p = depthwise_3x3(1, 128, 1);
    p.y.input = height;
    p.x.input = width;
    check_everywhere(p);
  }
}

TEST_CASE("dilated depthwise writes every output", "[any_type]") {
  for (const int dilation : {2, 3, 6}) {
    problem p = depthwise_3x3(5, 4, dilation);
    p.y.dilation = p.x.dilation = dilation;
    check_everywhere(p);
  }
}

TEST_CASE("padding wider than a register tile", "[any_type]") {
  problem p = square_problem(1, 64, 1, 1);
  p.x = {33, 24, 1, 1, 23, 0};
  check_everywhere(p);
  std::swap(p.y, p.x);
  check_everywhere(p);
  check_everywhere(depthwise_3x3(2, 5, 12));
}

TEST_CASE("small 3x3 layers, in half precision too", "[any_type]") {
  check_everywhere(square_problem(4, 8, 16, 3, 1));
}

TEST_CASE("one output pixel is a matrix-vector product", "[any_type]") {
  for (const int channels : {1, 7, 130}) {
    check_everywhere(square_problem(1, channels, 75, 1));
    check_everywhere(square_problem(3, channels, 10, 3));
  }
}

TEST_CASE("a depthwise slice that lies wholly in the padding gets all its rows", "[any_type]") {
  problem p = depthwise_3x3(8, 8, 1);
  p.z = {2, 1, 1, 1, 1, 1};
  check_everywhere(p);
}

TEST_CASE("workers that cut one depthwise row change no bit, whatever its ends hold", "[float]") {
  for (const auto mode : {convkit::zeros, convkit::replicate}) {
    for (int width = 200; width < 206; ++width) {
      problem p = depthwise_3x3(1, 4, 1);
      p.x = {width, 3, 1, 1, 2, 2};
      p.pad_mode = mode;
      CHECK(failure_of(subject_named("float depthwise<3,1>"), p) == no_fault);
    }
  }
}

TEST_CASE("a long signal and a one-channel image") {
  for (const int stride : {1, 2, 3}) {
    problem p;
    p.x = {65536, 5, stride, 1, 2, 2};
    CHECK(failure_of(subject_named("float automatic"), p) == no_fault);
    p.x = {400, 3, stride, 1, 1, 1};
    p.y = {4, 3, stride, 1, 1, 1};
    p.filters = 5;
    check_everywhere(p);
  }
}

TEST_CASE("tensors at addresses that are 4 mod 16, and a null workspace where none is needed",
          "[any_type]") {
  for (const problem& p : {square_problem(7, 16, 16, 3, 1), depthwise_3x3(7, 16, 1)}) {
    for (const subject& s : subjects_for(p)) {
      dice d(s.name);
      const sample v = random_sample(d, s, p);
      const auto conv = s.make(p.layer(), budget{}.options());
      const bench b(s, p, v, conv->facts(), false, 4);
      INFO(s.name);
      REQUIRE(reinterpret_cast<std::uintptr_t>(b.output.data()) % 16 == 4);
      REQUIRE((b.buffers().scratch.data() == nullptr) == (conv->facts().workspace_bytes == 0));
      REQUIRE(conv->pack(b.weights(), b.bias(), v.quantization(), b.packed_target()).ok());
      REQUIRE(conv->run(b.buffers()).ok());
      CHECK(b.outputs() == outputs_of(s, p, v));
    }
  }
}
