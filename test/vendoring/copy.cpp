// Compiled once for each of two vendored copies, whose workspaces are aligned differently.
#include <convkit/convkit.hpp>

std::size_t CONVKIT_COPY() {
  volatile int channels = 8;
  const auto layer = CONVKIT_NAMESPACE::layer{}.input(1, 4, 4, channels).filters(8, 3, 3);
  return CONVKIT_NAMESPACE::convolution<float, CONVKIT_NAMESPACE::reference>{layer}.packed_bytes();
}

#ifdef CONVKIT_MAIN
std::size_t other_copy();
int main() { return CONVKIT_COPY() != other_copy() ? 0 : 1; }
#endif
