// The variants on AArch64 Linux, each in an armcost region named LAYER/VARIANT/ALGORITHM.
#include <string>

#include "../../cmake/compiler/convkit_model/cycles/a64/armcost.h"
#include "variants.hpp"

int main() {
  const auto mark = [](const char* layer, const char* variant, const char* name, bool (*call)()) {
    const std::string region = std::string(layer) + "/" + variant + "/" + name;
    armcost_begin(region.c_str());
    call();
    armcost_end();
  };
  const bool is_ok = variants::run<float>(mark) && variants::run<std::int8_t>(mark) &&
                     variants::run<std::uint8_t>(mark) && variants::run<std::int16_t>(mark);
  return is_ok ? 0 : 1;
}
