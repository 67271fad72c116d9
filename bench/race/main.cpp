// Races the contenders on each layer, and prints a CSV row for each. With no time to spend, it runs
// each one once inside a region that armcost measures.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <regex>
#include <stdexcept>

#include "../armcost/armcost.h"
#include "contender.hpp"

namespace {

struct lane {
  const bench::entry* entry;
  std::unique_ptr<bench::contender> contender;
  double best_seconds = 1e9;
};

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double seconds_per_run(bench::contender& contender, int runs) {
  const double start = now();
  for (int i = 0; i < runs; ++i) contender.run();
  return (now() - start) / runs;
}

// The contenders take turns, so that all see the same noise, and each warms the caches first.
void race(std::vector<lane>& lanes, double seconds) {
  const double deadline = now() + seconds;
  for (int round = 0; round < 5 || now() < deadline; ++round) {
    for (lane& l : lanes) {
      const int runs =
          1 + static_cast<int>(2e-4 / std::max(seconds_per_run(*l.contender, 1), 1e-7));
      for (int sample = 0; sample < 3; ++sample) {
        l.best_seconds = std::min(l.best_seconds, seconds_per_run(*l.contender, runs));
      }
    }
  }
}

void mark(std::vector<lane>& lanes, const std::string& prefix) {
  for (lane& l : lanes) {
    const std::string region = prefix + l.entry->name;
    armcost_begin(region.c_str());
    l.contender->run();
    armcost_end();
    l.best_seconds = 0;
  }
}

void measure(const bench::layer& layer, const std::regex& wanted, double seconds) {
  const std::string prefix = layer.suite + "/" + layer.name + "/";
  std::unique_ptr<bench::data> values;
  std::vector<lane> lanes;
  for (const bench::entry& entry : bench::entries()) {
    if (!std::regex_search(prefix + entry.name, wanted)) continue;
    if (!values) values = std::make_unique<bench::data>(layer);
    if (auto contender = entry.make(*values)) lanes.push_back({&entry, std::move(contender)});
  }
  if (lanes.empty()) return;
  std::fprintf(stderr, "  %s\n", prefix.c_str());
  seconds > 0 ? race(lanes, seconds) : mark(lanes, prefix);
  for (const lane& l : lanes) {
    // Peers can be wrong by design: without VNNI, oneDNN's int8 sums drop a bit of the weights.
    const bool is_right = values->confirms(l.entry->type, l.contender->output());
    std::printf("%s,%s,%s,\"%s\",%.0f,%zu,%.2f,%s\n", layer.suite.c_str(), layer.name.c_str(),
                l.entry->name.c_str(), l.contender->kernel.c_str(), layer.macs(),
                l.contender->workspace_bytes, l.best_seconds * 1e6, is_right ? "ok" : "wrong");
  }
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4)
    throw std::runtime_error(
        "usage: race LAYERS.csv SECONDS_PER_LAYER SUITE/LAYER/CONTENDER_REGEX");
  const std::vector<bench::layer> layers = bench::read_layers(argv[1]);
  const std::regex wanted(argv[3]);
  std::puts("suite,layer,contender,kernel,macs,workspace_bytes,cost,check");
  for (const bench::layer& layer : layers) measure(layer, wanted, std::stod(argv[2]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
