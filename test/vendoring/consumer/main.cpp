// The smallest user of the library. Without the project's flags, the unused variable is no error.
#include <convkit/convkit.hpp>

int main() {
  constexpr convkit::convolution<float, convkit::reference> conv{
      convkit::layer{}.input(1, 1, 2, 1).filters(1, 1, 2)};
  static convkit::static_packed_weights<conv.packed_bytes()> packed;
  const float values[] = {2, 3};
  float output[1]{};
  const int unused = 0;
  return conv.pack(values, {}, packed).ok() && conv.run(values, packed, output, {}).ok() &&
                 output[0] == 13
             ? 0
             : 1;
}
