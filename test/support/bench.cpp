#include "bench.hpp"

#include <algorithm>
#include <cstring>

namespace test {
namespace {

template <class Position>
void scatter(const std::vector<double>& values, const number_type& type, const guarded& to,
             Position position) {
  for (std::size_t i = 0; i < values.size(); ++i)
    type.store(to.data() + position(i) * type.bytes, values[i]);
}

}  // namespace

bench::bench(const subject& s, const problem& p, const sample& values, const plan_facts& facts,
             bool at_end, std::size_t misalignment)
    : input(p.input().extent() * s.input.bytes,
            {at_end, misalignment / s.input.bytes * s.input.bytes}),
      residual(values.residual.empty() ? 0 : p.output().extent() * s.output.bytes, {at_end}),
      packed(facts.packed_bytes, {at_end, misalignment}),
      output(p.output().extent() * s.output.bytes,
             {at_end, misalignment / s.output.bytes * s.output.bytes}),
      scratch(facts.workspace_bytes, {at_end, misalignment}),
      s_(s),
      output_shape_(p.output()),
      weights_(values.weights.size() * values.weight_type(s).bytes, {at_end}),
      bias_(values.bias.size() * values.bias_type(s).bytes, {at_end}),
      weights_view_{weights_.data(), values.weights.size(), values.has_int8_weights},
      bias_view_{bias_.data(), values.bias.size(), values.has_int32_bias} {
  const tensor input_shape = p.input();
  scatter(values.input, s.input, input, [&](std::size_t i) { return input_shape.position(i); });
  scatter(values.residual, s.output, residual,
          [&](std::size_t i) { return output_shape_.position(i); });
  scatter(values.weights, values.weight_type(s), weights_,
          [&](std::size_t i) { return p.weight_position(i); });
  scatter(values.bias, values.bias_type(s), bias_, [](std::size_t i) { return i; });
  input.freeze();
}

void bench::seal(bool keeps_weights) const {
  if (!keeps_weights) weights_.fill();
  bias_.fill();
  weights_.freeze();
  packed.freeze();
}

run_buffers bench::buffers() const {
  return {{input.data(), input.size() / s_.input.bytes},
          packed_target(),
          {output.data(), output.size() / s_.output.bytes},
          {scratch.size() == 0 ? nullptr : scratch.data(), scratch.size()},
          {residual.data(), residual.size() / s_.output.bytes}};
}

std::vector<double> bench::outputs() const {
  std::vector<double> values(output_shape_.count());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = s_.output.load(output.data() + output_shape_.position(i) * s_.output.bytes);
  }
  return values;
}

bool bench::has_clean_gaps() const {
  if (output_shape_.extent() == output_shape_.count()) return true;
  std::vector<unsigned char> rest(output.data(), output.data() + output.size());
  for (std::size_t i = 0; i < output_shape_.count(); ++i) {
    std::memset(&rest[output_shape_.position(i) * s_.output.bytes], guarded::poison,
                s_.output.bytes);
  }
  return std::all_of(rest.begin(), rest.end(),
                     [](unsigned char byte) { return byte == guarded::poison; });
}

}  // namespace test
