// This target's kernels against their plain definitions: all those of CONVKIT_TYPES, and the matrix
// kernels of CONVKIT_GEMM_TYPES. It needs no library, so it runs on bare metal too.
#include "../support/type_names.hpp"
#include "activate.hpp"
#include "bytes.hpp"
#include "conversion.hpp"
#include "copy.hpp"
#include "depthwise.hpp"
#include "gemm.hpp"
#include "magnitudes.hpp"
#include "planar.hpp"
#include "products.hpp"
#include "residual.hpp"
#include "store.hpp"
#include "winograd.hpp"

namespace {

using namespace test;

template <class Format>
void check_sums(const char* type) {
  check_gemm<Format>(type);
  check_depthwise<Format>(type);
  if constexpr (Format::scales != scaling::shift) check_stores<Format>(type);
}

template <class T>
void check_real(const char* type) {
  check_planar<format_of<T, T>>(type);
  check_winograd<format_of<T, T>>(type);
  check_magnitudes<T>(type);
  if constexpr (std::is_same_v<T, float>) {
    check_activations();
    check_products<loop_of<format_of<T, T>>>(type);
  } else {
    check_conversions<T>(type);
    check_copy<float, T>(report(type, " copy from float"));
  }
  if constexpr (std::is_same_v<T, half> && has_native_half) {
    check_sums<format_of<T, T, T>>("half in half");
    check_products<loop_of<format_of<T, T, T>>>("half");
  }
}

template <class T>
void check_quantized(const char* type) {
  check_residual<T>(type);
  if constexpr (sizeof(T) == 1) {
    check_winograd<format_of<T, T>>(type);
    check_byte_sum<T>(type);
  }
  if constexpr (std::is_same_v<T, int8>) {
    check_stores<format_of<T, std::int32_t>>("int32");
    if constexpr (has_planes<T>) check_residual_proof();
    check_byte_table();
    check_byte_picker();
  }
}

template <class T>
void check_type() {
  using stored = typename number<T>::stored;
  const char* const type = number<T>::name;
  check_sums<format_of<T, T>>(type);
  if constexpr (number<T>::kind == meaning::real) check_real<T>(type);
  if constexpr (is_quantized<T>) check_quantized<T>(type);
  if constexpr (std::is_same_v<T, stored>) check_copy<T, T>(report(type, " copy"));
}

template <class... Types>
void check_all_kernels() {
  (check_type<Types>(), ...);
}

template <class... Types>
void check_matrix_kernels() {
  (check_gemm<format_of<Types, Types>>(number<Types>::name), ...);
}

}  // namespace

int firmware_main() {
  board::print(convkit::backend(), "\n");
  if constexpr (vec<std::int32_t>::lanes == 1) {
    check_rescaler<rounding::ties_up>("ties up");
    check_rescaler<rounding::ties_away>("ties away");
    check_rescaler<rounding::once>("one rounding");
  }
  check_all_kernels<CONVKIT_TYPES>();
  check_matrix_kernels<CONVKIT_GEMM_TYPES>();
  return failed_checks == 0 ? 0 : 1;
}
