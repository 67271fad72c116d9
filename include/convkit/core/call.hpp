// What a plan tells its caller, and the arguments of its calls. They are the same on every target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "layer.hpp"
#include "number.hpp"
#include "quantization.hpp"
#include "status.hpp"
#include "stream_state.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

// What `run` asks of its buffers.
struct run_needs {
  std::size_t input, output;  // In elements.
  std::size_t packed, workspace;
  std::uint32_t tag;                           // Zero if the plan is invalid.
  std::uint8_t input_element, output_element;  // In bytes.
  bool is_quantized;  // Whether a residual needs a quantisation of its own.
  bool takes_zero_points;
};

// An invalid plan has only its verdict and the name "none".
struct plan_facts {
  status verdict;
  const char* name = "none";
  shape output{};
  int output_depth = 0;
  std::size_t weights = 0, parts = 0, workers = 0;
  run_needs needs{};
};

// The sizes of the tensors are in elements.
struct run_call {
  const_packed_weights input, packed;
  workspace output, scratch;
  const_packed_weights residual;

  template <class T, class Out>
  CONVKIT_ALWAYS_INLINE static run_call of(span<const T> input, const_packed_weights packed,
                                           span<Out> output, workspace scratch,
                                           span<const Out> residual = {}) {
    return {{input.data(), input.size()},
            packed,
            {output.data(), output.size()},
            scratch,
            {residual.data(), residual.size()}};
  }
};

template <class T>
using weight_span = either_span<typename number<T>::weight, typename number<T>::other_weight>;
template <class T>
using bias_span = either_span<typename number<T>::bias, typename number<T>::other_bias>;

template <class T>
struct pack_arguments {
  weight_span<T> weights;
  bias_span<T> bias;
  const quantization_fields& scales;
};

// As parameters, they are plain spans for the types that take only one kind.
template <class First, class Second>
using array_argument = std::conditional_t<std::is_same_v<First, Second>, span<const First>,
                                          either_span<First, Second>>;
template <class T>
using weights_argument =
    array_argument<typename number<T>::weight, typename number<T>::other_weight>;
template <class T>
using bias_argument = array_argument<typename number<T>::bias, typename number<T>::other_bias>;

template <class T, bool Given>
CONVKIT_ALWAYS_INLINE constexpr void check_quantization() {
  static_assert(Given || !is_quantized<T>,
                "convkit: packing quantised weights needs a quantization");
  static_assert(!Given || is_quantized<T>, "convkit: only quantised weights take a quantization");
}

// The size of static storage. Other buffers are checked at run time.
template <class Storage, class = void>
inline constexpr wide static_bytes_of = size_ceiling;
template <class Storage>
inline constexpr wide static_bytes_of<Storage, std::void_t<decltype(Storage::static_bytes)>> =
    Storage::static_bytes;

// A view that refuses, at compile time, static storage of fewer than `Bytes` bytes.
template <class View, wide Bytes>
struct sized_view : View {
  using View::View;
  sized_view() = default;

  template <class Storage, class = std::enable_if_t<std::is_convertible_v<Storage, View>>>
  CONVKIT_ALWAYS_INLINE sized_view(Storage&& storage) : View(converted(storage)) {
    constexpr bool fits = static_bytes_of<std::remove_reference_t<Storage>> >= Bytes;
    static_assert(fits || !std::is_same_v<View, workspace>,
                  "convkit: the static_workspace is smaller than workspace_bytes()");
    static_assert(fits || !std::is_same_v<View, stream_state>,
                  "convkit: the static_stream_state is smaller than state_bytes()");
    static_assert(fits || !std::is_convertible_v<View, const_packed_weights>,
                  "convkit: the static_packed_weights are smaller than packed_bytes()");
  }

 private:
  CONVKIT_ALWAYS_INLINE static View converted(View view) { return view; }
};

template <class View, wide Bytes>
using view_of = std::conditional_t<Bytes == 0, View, sized_view<View, Bytes>>;

}  // namespace detail
CONVKIT_END_CORE
