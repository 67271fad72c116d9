// Races the contenders on each layer, and prints a CSV row for each. With no time to spend, it runs
// each one once inside a region that armcost measures.
#include <cstdio>
#include <exception>
#include <regex>
#include <stdexcept>

#include "../../cmake/compiler/convkit_model/cycles/a64/armcost.h"
#include "../shared/timing.hpp"
#include "contender.hpp"

namespace {

struct lane {
  const bench::entry* entry;
  std::unique_ptr<bench::contender> contender;
  double best_seconds = 1e9;
};

void race(std::vector<lane>& lanes, double seconds) {
  std::vector<bench::task> tasks;
  tasks.reserve(lanes.size());
  for (lane& l : lanes) tasks.emplace_back([&l] { l.contender->run(); });
  const std::vector<double> best = bench::best_seconds(tasks, seconds);
  for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i].best_seconds = best[i];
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
    std::printf("%s,%s,%s,\"%s\",%zu,%.2f,%s\n", layer.suite.c_str(), layer.name.c_str(),
                l.entry->name.c_str(), l.contender->kernel.c_str(), l.contender->workspace_bytes,
                l.best_seconds * 1e6, is_right ? "ok" : "wrong");
  }
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4)
    throw std::runtime_error(
        "usage: bench_layers LAYERS.csv SECONDS_PER_LAYER SUITE/LAYER/CONTENDER_REGEX");
  const std::vector<bench::layer> layers = bench::read_layers(argv[1]);
  const std::regex wanted(argv[3]);
  std::puts("suite,layer,contender,kernel,workspace_bytes,cost,check");
  for (const bench::layer& layer : layers) measure(layer, wanted, std::stod(argv[2]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
