// Runs each layer through the Arm peers, in an armcost region named SUITE/LAYER/PEER/TYPE, and
// prints the region's workspace as CSV. Weights are packed outside the region.
#include <cpuinfo.h>

#include <cstdio>
#include <regex>
#include <stdexcept>
#include <string>

#include "acl.hpp"
#include "xnnpack.hpp"

// ACL looks up the core type by CPU number. The guest has one CPU, whichever the host runs it on.
extern "C" int sched_getcpu() noexcept { return 0; }

namespace {

using namespace arm_peers;

template <class T>
void measure(const bench::layer& layer, const std::regex& wanted) {
  using values = problem<T>;
  const auto with = [&](const char* peer, workspace_bytes run(values&, const std::string&)) {
    const std::string region =
        layer.suite + "/" + layer.name + "/" + peer + (values::is_float ? "/f32" : "/s8");
    if (!std::regex_search(region, wanted)) return;
    values p{layer};
    const workspace_bytes workspace = run(p, region);
    if (!workspace) return;
    if (!(p.error() <= (values::is_float ? 1e-3 : 1.01)))
      throw std::runtime_error(region + " gave a wrong result");
    std::printf("%s,%zu\n", region.c_str(), *workspace);
  };
  with("acl-gemm", run_acl<acl::NEGEMMConvolutionLayer>);
  with("acl-indirect", run_acl<acl::NEGEMMConv2d>);
  if constexpr (values::is_float) with("acl-winograd", run_acl<acl::NEWinogradConvolutionLayer>);
  with("acl-depthwise", run_acl<acl::NEDepthwiseConvolutionLayer>);
  with("xnnpack", run_xnnpack);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: arm_peers LAYERS.csv REGEX");
  const std::vector<bench::layer> layers = bench::read_layers(argv[1]);
  const std::regex wanted(argv[2]);

  acl::Scheduler::set(acl::Scheduler::Type::ST);
  check(xnn_initialize(nullptr));
  const acl::CPUInfo& cpu = acl::Scheduler::get().cpu_info();
  std::fprintf(stderr, "ACL sees model %d, dot product %d; XNNPACK sees MIDR %#x, dot product %d\n",
               static_cast<int>(cpu.get_cpu_model()), static_cast<int>(cpu.has_dotprod()),
               cpuinfo_get_core(0)->midr, static_cast<int>(cpuinfo_has_arm_neon_dot()));

  std::puts("region,workspace_bytes");
  for (const bench::layer& layer : layers) {
    measure<float>(layer, wanted);
    measure<int8_t>(layer, wanted);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "arm_peers: %s\n", error.what());
  return 2;
}
