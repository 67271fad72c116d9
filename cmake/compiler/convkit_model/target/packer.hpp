// The program that packs a target's weights on the host. packer.py adds a model's jobs.
#pragma once

#include <convkit/front/pack_call.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <type_traits>

#include "formats.hpp"

namespace convkit_model {

using convkit::status;

// Aligned as on the target, so that the header comes first.
class buffer {
 public:
  explicit buffer(std::size_t bytes) : memory_(std::calloc(bytes + alignment, 1)), size_(bytes) {}
  buffer(std::size_t bytes, std::FILE* from) : buffer(bytes) {
    if (std::fread(data(), 1, bytes, from) != bytes) std::abort();
  }
  buffer(const buffer&) = delete;
  ~buffer() { std::free(memory_); }

  [[nodiscard]] unsigned char* data() const { return aligned(memory_); }
  template <class T>
  [[nodiscard]] convkit::span<const T> as() const {
    return {reinterpret_cast<const T*>(data()), size_ / sizeof(T)};
  }

 private:
  void* memory_;
  std::size_t size_;
};

template <class T>
void reverse_bytes(T* elements, const void* end) {
  for (auto* at = reinterpret_cast<unsigned char*>(elements); at < end; at += sizeof(T)) {
    for (std::size_t i = 0; i < sizeof(T) / 2; ++i) {
      const unsigned char low = at[i];
      at[i] = at[sizeof(T) - 1 - i];
      at[sizeof(T) - 1 - i] = low;
    }
  }
}

template <class Sum, class Weight>
void make_big_endian(const sections<Sum, Weight>& s, const void* end) {
  const auto words = [](auto&... fields) {
    (reverse_bytes(reinterpret_cast<std::uint32_t*>(&fields), &fields + 1), ...);
  };
  rare_recipe& rare = s.header->rare;
  residual_recipe& sum = rare.residual;
  words(s.header->tag, s.header->recipe.range, rare.from_scale, rare.to_scale, sum.larger,
        sum.smaller, sum.larger_zero_point, sum.smaller_zero_point, sum.of_total, sum.range);
  reverse_bytes(s.start, s.wide_start);
  reverse_bytes(s.wide_start, s.integers);
  reverse_bytes(s.integers, s.table);
  reverse_bytes(s.weights, end);
}

struct job {
  status (*pack)(const job&, const plan&, std::FILE* from, bool is_big_endian, const buffer& to);
  convkit::layer layer;
  convkit::quantization scales;
  std::size_t bias_bytes;  // Of one.
  wide layout_facts[24];

  [[nodiscard]] plan planned() const {
    plan p{};
    p.facts.verdict = resolve(access::fields(layer), p.layer);
    const wide* next = layout_facts;
    each_layout_fact(p, [&](auto& fact) {
      fact = static_cast<std::remove_reference_t<decltype(fact)>>(*next++);
    });
    return p;
  }
};

// Reads the weights, and then the biases.
template <class T, class Out, auto Order, bool SumsHalves>
status pack_as(const job& given, const plan& p, std::FILE* from, bool is_big_endian,
               const buffer& to) {
  using traits = number<T>;
  using sum = std::conditional_t<SumsHalves, convkit::half, typename traits::sum>;
  const auto order = Order();
  const buffer weights(static_cast<std::size_t>(p.layer.weight_count()) * weight_bytes_of<T>, from);
  const buffer bias(static_cast<std::size_t>(p.layer.all_filters()) * given.bias_bytes, from);
  const bias_span<T> biases = given.bias_bytes == sizeof(typename traits::bias)
                                  ? bias_span<T>(bias.as<typename traits::bias>())
                                  : bias_span<T>(bias.as<typename traits::other_bias>());
  packer<T, Out, typename traits::weight> source(
      p.layer, weights.as<typename traits::weight>().data(), biases, access::fields(given.scales));
  status result = first_refusal(p.verdict(), source.survey());
  if (result.ok()) result = pack_into<sum>(order, source, p, {to.data(), p.facts.needs.packed});
  if (is_big_endian)
    make_big_endian(p.chosen.layout.in<sum, typename decltype(order)::weight>(to.data()),
                    to.data() + p.facts.needs.packed + 1 - alignment);
  return result;
}

// Prints each job's verdict. Returns the program's exit status.
inline int pack_all(convkit::span<const job> jobs, bool is_big_endian, const char* plain,
                    const char* packed) {
  std::FILE* const from = std::fopen(plain, "rb");
  std::FILE* const to = std::fopen(packed, "wb");
  if (from == nullptr || to == nullptr) return 1;
  for (const job& next : jobs) {
    const plan p = next.planned();
    const buffer bytes(p.facts.needs.packed);
    std::puts(next.pack(next, p, from, is_big_endian, bytes).message());
    if (std::fwrite(bytes.data(), p.facts.needs.packed, 1, to) != 1) return 1;
  }
  return std::fclose(to) == 0 ? 0 : 1;
}

}  // namespace convkit_model
