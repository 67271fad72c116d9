// Plans with their types erased, so that one compiled checker serves every type and policy.
#pragma once

#include <convkit/core/options.hpp>
#include <convkit/core/quantization.hpp>
#include <convkit/core/status.hpp>
#include <convkit/core/storage.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "problem.hpp"

namespace test {

enum class number_kind { real, integer, fixed_point };

// Integers and fixed-point numbers pass through double as their raw values.
struct number_type {
  number_kind kind;
  std::size_t bytes;
  int fraction;
  void (*store)(void* to, double value);
  double (*load)(const void* from);

  [[nodiscard]] double highest() const {
    return static_cast<double>((1ULL << (8 * bytes - 1)) - 1);
  }
  [[nodiscard]] double rounded(double value) const {
    double storage = 0;
    store(&storage, value);
    return load(&storage);
  }
};

// Counted in elements.
struct array {
  void* data = nullptr;
  std::size_t size = 0;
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
  std::size_t input_size, output_size, weights_size, packed_bytes, workspace_bytes, parts;
};

class plan {
 public:
  virtual ~plan() = default;
  [[nodiscard]] virtual plan_facts facts() const = 0;
  virtual convkit::status pack(array weights, array bias, const convkit::quantization& scales,
                               convkit::packed_weights to) const = 0;
  virtual convkit::status run(const run_buffers& with) const = 0;
  virtual convkit::status run_part(std::size_t part, std::size_t worker,
                                   const run_buffers& with) const = 0;
};

// One policy at one pair of types.
struct subject {
  std::string name;
  number_type input, bias, output;
  demands wanted;
  // A public policy takes all that meets its demands. A lone engine of `automatic` may refuse more.
  bool is_public;
  std::function<std::unique_ptr<plan>(const convkit::layer&, const convkit::options&)> make;
};

// These are compiled once for each back end under test.
bool has_native_half();
bool assumes_finite_math();
std::vector<subject> float_subjects();
std::vector<subject> half_subjects();
std::vector<subject> integer_subjects();
const std::vector<subject>& all_subjects();
const subject& subject_named(const std::string& name);

}  // namespace test
