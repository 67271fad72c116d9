// The platform where there is an operating system.
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "platform.hpp"

#if defined(__aarch64__) && defined(__linux__)
#include "../cycles/a64/armcost.h"
void platform::begin_region() { armcost_begin(""); }
void platform::end_region() { armcost_end(); }
#else
void platform::begin_region() {}
void platform::end_region() {}
#endif

namespace {
std::FILE* script;
std::FILE* records;
}  // namespace

bool platform::receive(void* first, std::size_t bytes) {
  return std::fread(first, 1, bytes, script) == bytes;
}

void platform::send(const void* first, std::size_t bytes) {
  if (std::fwrite(first, 1, bytes, records) != bytes) std::abort();
}

std::uintptr_t platform::ticks() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uintptr_t>(now.tv_sec * 1000000000LL + now.tv_nsec);
}

int main() {
  script = std::fopen("script", "rb");
  records = std::fopen("records", "wb");
  if (script == nullptr || records == nullptr) std::abort();
  const int status = follow_script();
  if (std::fclose(script) != 0 || std::fclose(records) != 0) std::abort();
  return status;
}
