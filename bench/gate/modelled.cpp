// The speed gate on AArch64 Linux: each layer as a run-time plan, in an armcost region named
// LAYER/TYPE/ALGORITHM.
#include <cstdint>
#include <cstdio>
#include <string>

#include "../../cmake/compiler/convkit_model/cycles/a64/armcost.h"
#include "workload.hpp"

namespace {

template <class T>
bool measure(const gate::entry& entry) {
  using workload = gate::workload<T>;
  const convkit::convolution<T> plan{entry.layer, entry.options};
  const std::string region = std::string(entry.name) + "/" + workload::type + "/" + plan.name();
  const char* const failure = workload::trial(entry.layer, plan, [&] {
    armcost_begin(region.c_str());
    static_cast<void>(workload::run(plan));
    armcost_end();
  });
  if (failure != nullptr) std::fprintf(stderr, "%s: %s\n", region.c_str(), failure);
  return failure == nullptr;
}

}  // namespace

int main() {
  for (const gate::entry& entry : gate::entries) {
    if (!measure<std::int8_t>(entry) || !measure<float>(entry)) return 1;
  }
  return 0;
}
