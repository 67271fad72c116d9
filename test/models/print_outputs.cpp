// Runs a compiled model on the frames that test_targets.py supplies, and prints each output in hex.
#include <cstddef>

#include "../../docs/examples/firmware/board.hpp"

// The model's functions, and what the test defines beside them. Each list of sizes ends with zero.
extern "C" {
void* net_input(void* arena, int index);
const void* net_output(void* arena, int index);
int run_frame(void* arena, int index);
extern const int frames;
extern unsigned char arena[], inputs[];
extern const std::size_t input_sizes[], output_sizes[];
}

namespace {

void print_in_hex(const unsigned char* bytes, std::size_t count) {
  for (std::size_t done = 0; done < count;) {
    char text[257]{};
    for (char* to = text; to < text + sizeof text - 1 && done < count; ++done) {
      *to++ = "0123456789abcdef"[bytes[done] / 16];
      *to++ = "0123456789abcdef"[bytes[done] % 16];
    }
    board::print(text);
  }
}

}  // namespace

int firmware_main() {
  unsigned char* const misaligned = arena + 1;
  const unsigned char* next = inputs;
  int result = 0;
  for (int frame = 0; frame < frames && result == 0; ++frame) {
    for (int i = 0; input_sizes[i] > 0; next += input_sizes[i++])
      __builtin_memcpy(net_input(misaligned, i), next, input_sizes[i]);
    result = run_frame(misaligned, frame);
    for (int i = 0; output_sizes[i] > 0; ++i) {
      board::print("output ");
      print_in_hex(static_cast<const unsigned char*>(net_output(misaligned, i)), output_sizes[i]);
      board::print("\n");
    }
  }
  return result;
}
