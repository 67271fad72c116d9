// Plans with their types erased, so that one compiled checker serves every type and policy.
#pragma once

#include <convkit/core/options.hpp>
#include <convkit/core/quantization.hpp>
#include <convkit/core/status.hpp>
#include <convkit/core/stream_state.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "number_type.hpp"
#include "problem.hpp"

namespace test {

// Counted in elements.
struct array {
  void* data = nullptr;
  std::size_t size = 0;
  // Where `pack` takes two types, whether these are of the second: int8 weights or an int32 bias.
  bool is_second_type = false;
};

struct run_buffers {
  array input;
  convkit::const_packed_weights packed;
  array output;
  convkit::workspace scratch;
  array residual;
};

struct plan_facts {
  convkit::status verdict;
  std::string name;
  convkit::shape output_shape;
  int output_depth;
  std::size_t input_size, output_size, weights_size, packed_bytes, workspace_bytes, parts;
};

class plan {
 public:
  virtual ~plan() = default;
  [[nodiscard]] virtual plan_facts facts() const = 0;
  // Call it before any other subject makes a plan.
  [[nodiscard]] virtual std::unique_ptr<plan> resized(const image_size& size) const = 0;
  virtual convkit::status pack(array weights, array bias, const convkit::quantization& scales,
                               convkit::packed_weights to) const = 0;
  virtual convkit::status run(const run_buffers& with) const = 0;
  virtual convkit::status run_part(std::size_t part, std::size_t worker,
                                   const run_buffers& with) const = 0;
};

struct stream_facts : plan_facts {
  std::size_t state_bytes;
};

class stream {
 public:
  virtual ~stream() = default;
  [[nodiscard]] virtual stream_facts facts() const = 0;
  virtual convkit::status pack(array weights, array bias, const convkit::quantization& scales,
                               convkit::packed_weights to) const = 0;
  virtual convkit::status reset(convkit::stream_state state) const = 0;
  [[nodiscard]] virtual std::size_t steps_for(convkit::stream_state state,
                                              std::size_t steps) const = 0;
  [[nodiscard]] virtual std::size_t steps_left(convkit::stream_state state) const = 0;
  virtual convkit::progress push(const run_buffers& with, convkit::stream_state state) const = 0;
  virtual convkit::progress finish(const run_buffers& with, convkit::stream_state state) const = 0;
};

// One policy at one pair of types.
struct subject {
  std::string name;
  number_type input, bias, output;
  demands wanted;
  // A public policy takes all that meets its demands. A lone engine of `automatic` may refuse more.
  bool is_public;
  std::function<std::unique_ptr<plan>(const convkit::layer&, const convkit::options&)> make;
  std::function<std::unique_ptr<stream>(const convkit::layer&, const convkit::options&)>
      make_stream{};

  [[nodiscard]] bool is(const char* policy) const { return name.find(policy) != std::string::npos; }
  // Whether it has the Winograd tiles of `automatic`, which keep wild values to their windows.
  [[nodiscard]] bool screens() const {
    return input.kind == number_kind::real && (is("automatic") || (is("winograd") && !is_public));
  }
  [[nodiscard]] bool is_16x8() const {
    return input.kind == number_kind::integer && input.bytes == 2;
  }
  [[nodiscard]] bool has_raw_output() const {
    return output.kind == number_kind::integer && output.bytes == 4;
  }
  [[nodiscard]] bool has_quantized_output() const {
    return output.kind == number_kind::integer && output.bytes < 4;
  }
};

// These are compiled once for each back end under test.
bool has_native_half();
bool assumes_finite_math();
// From every_subject.cpp, which joins the families below, or else from few_subjects.cpp.
std::vector<subject> enrolled_subjects();
std::vector<subject> float_subjects();
std::vector<subject> half_subjects();
std::vector<subject> bfloat16_subjects();
std::vector<subject> int8_subjects();
std::vector<subject> uint8_subjects();
std::vector<subject> int16_subjects();
std::vector<subject> unscaled_subjects();

const std::vector<subject>& all_subjects();
const subject& subject_named(const std::string& name);

}  // namespace test
