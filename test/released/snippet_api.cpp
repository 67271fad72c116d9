#include <convkit/convkit.hpp>
#include <convkit/thread_pool.hpp>

inline constexpr auto stem = convkit::layer{}.input(1, 64, 64, 3).filters(8, 3, 3).stride(2, 2);
inline constexpr auto two = convkit::options{}.workers(2);
constexpr convkit::fixed_convolution<float, stem, convkit::gemm, float, two> conv;

static float kernel[conv.weights_size()], image[conv.input_size()], features[conv.output_size()];
static convkit::static_packed_weights<conv.packed_bytes()> packed;
static convkit::static_workspace<conv.workspace_bytes()> scratch;

int main() {
  convkit::thread_pool pool(2);  // This thread and one more.
  const bool ready = conv.pack(kernel, {}, packed).ok();
  return ready && conv.run(pool, image, packed, features, scratch).ok() ? 0 : 1;
}
