// Winograd's transforms around the caller's own matrix multiply.
#include <convkit/convkit.hpp>

#include "buffers.hpp"

namespace {

using std::size_t;

// Stands for a BLAS or an accelerator: c = a * b, all row-major.
void sgemm(size_t m, size_t n, size_t k, const float* a, size_t lda, const float* b, size_t ldb,
           float* c, size_t ldc) {
  for (size_t row = 0; row < m; ++row) {
    for (size_t column = 0; column < n; ++column) {
      float sum = 0;
      for (size_t i = 0; i < k; ++i) sum += a[row * lda + i] * b[i * ldb + column];
      c[row * ldc + column] = sum;
    }
  }
}

}  // namespace

int main() {
  using example::check;
  constexpr auto layer = convkit::layer{}
                             .input(1, 14, 14, 24)
                             .filters(20, 3, 3)
                             .pad_same()
                             .activation(convkit::relu());
  constexpr convkit::convolution<float, convkit::reference> plain{layer};
  const std::vector<float> input = example::random_floats(plain.input_size());
  const std::vector<float> weights = example::random_floats(plain.weights_size(), 0.1F);
  const std::vector<float> bias = example::random_floats(20);

  constexpr convkit::winograd_stages<float, convkit::winograd<4, 4, 3, 3>> stages{layer};
  constexpr convkit::matrix_batch a = stages.input_matrices();
  constexpr convkit::matrix_batch b = stages.weight_matrices();
  constexpr convkit::matrix_batch c = stages.product_matrices();
  static convkit::static_workspace<stages.workspace_bytes()> scratch;
  std::vector<float> inputs(a.size());
  std::vector<float> filters(b.size());
  std::vector<float> products(c.size());
  std::vector<float> output(plain.output_size());

  check(stages.transform_weights(weights, filters, stages.all_filters()));
  check(stages.transform_input(input, inputs, scratch, stages.all_tiles()));
  for (size_t point = 0; point < c.count; ++point) {
    sgemm(c.rows, c.columns, a.columns, &inputs[point * a.matrix_stride], a.row_stride,
          &filters[point * b.matrix_stride], b.row_stride, &products[point * c.matrix_stride],
          c.row_stride);
  }
  check(stages.transform_output(products, bias, output, scratch, stages.all_tiles()));

  std::vector<float> expected;
  example::loaded(plain, weights, bias).run(input, expected);
  const bool is_right = example::agree(output, expected, 2e-5F);
  std::printf("%zu products of %zu x %zu by %zu x %zu: %s\n", c.count, a.rows, a.columns, b.rows,
              b.columns, is_right ? "correct" : "WRONG");
  return is_right ? 0 : 1;
}
