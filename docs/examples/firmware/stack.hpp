// Measures the stack of a call, by painting it first.
#pragma once

#include <cstddef>
#include <cstdint>

namespace firmware {

// Not a constant, so that its room is taken below the frame.
inline volatile std::size_t between_frames = 4;

// The deepest that `call` reaches below its caller's frame, in bytes, up to so many words.
template <long Words = 4096, class Call>
__attribute__((noinline)) long stack_bytes(Call call) {
  constexpr std::uint32_t paint = 0xc0dec0de;
#if defined(__arm__) || defined(__aarch64__)
  volatile std::uint32_t* top = nullptr;
  asm volatile("mov %0, sp" : "=r"(top));
#else
  auto* top = static_cast<volatile std::uint32_t*>(__builtin_alloca(between_frames));
  asm volatile("" : "+r"(top));
#endif
  for (long i = 1; i <= Words; ++i) top[-i] = paint;
  call();
  long words = Words;
  while (words > 0 && top[-words] == paint) --words;
  return 4 * words;
}

}  // namespace firmware
