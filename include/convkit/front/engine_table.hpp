// How a plan made at run time reaches the algorithm that it chose.
#pragma once

#include "pack_call.hpp"
#include "run_call.hpp"

CONVKIT_BEGIN_DETAIL

// An algorithm as the loop over sublayers sees it, so that one loop serves a whole number format.
template <class Format>
struct erased_algorithm {
  const void* engine;
  void (*run)(const void* engine, const geometry&, const schedule&, const operands<Format>&, range);
  void (*repack)(const sublayer&, const repack_job&);
  isize weight_bytes;
};

template <class Format, class WeightFormat>
void repack_erased(const sublayer& s, const repack_job& job) {
  repack<Format, WeightFormat>(s, job);
}

template <class Maker, class Engine = typename Maker::engine>
struct runnable {
  using format = typename Engine::format;
  using weight_format = typename Engine::weight_format;

  static constexpr Engine engine = Maker::for_running();
  static constexpr erased_algorithm<format> erased{&engine, run_erased<Engine>,
                                                   repack_erased<format, weight_format>,
                                                   bytes_of<typename weight_format::weight>};
};

template <class Format>
CONVKIT_NOINLINE void run_in_sublayers(const erased_algorithm<Format>& chosen, const plan& p,
                                       const resolved_layer& view, const run_call& call,
                                       range parts, isize worker) {
  const auto run = [&](const geometry& g, const schedule& s, const operands<Format>& with,
                       range mine) { chosen.run(chosen.engine, g, s, with, mine); };
  run_sublayers<Format>(p, view, call, parts, worker, chosen.weight_bytes, run, chosen.repack);
}

template <class Format>
void run_algorithm(const void* erased, const plan& p, const resolved_layer& view,
                   const run_call& call, range parts, isize worker) {
  const auto& chosen = *static_cast<const erased_algorithm<Format>*>(erased);
  if (p.is_whole()) {
    chosen.run(chosen.engine, view, p.chosen.scheduled,
               call_inlined_if<!wants_least_code, operands_for<Format>>(p, call, worker,
                                                                        packed_place{}, 0),
               parts);
  } else {
    run_in_sublayers(chosen, p, view, call, parts, worker);
  }
}

template <class T, class Out, class List>
struct engine_table_of;

template <class T, class Out, class... Algorithms>
struct engine_table_of<T, Out, algorithms<Algorithms...>> {
  static status pack(const plan& p, const pack_arguments<T>& given, packed_weights packed) {
    return pack_call<T, Out>{given}.into(p, packed, [&](const auto& source) {
      using call = status (*)(decltype(source), const plan&, packed_weights);
      static constexpr call all[] = {pack_for<typename Algorithms::maker>..., nullptr};
      return all[p.chosen.index](source, p, packed);
    });
  }

  static void run(const plan& p, const resolved_layer& view, const run_call& call, range parts,
                  isize worker) {
    struct entry {
      void (*run)(const void*, const plan&, const resolved_layer&, const run_call&, range, isize);
      const void* erased;
    };
    static constexpr entry all[] = {{run_algorithm<typename Algorithms::engine::format>,
                                     &runnable<typename Algorithms::maker>::erased}...,
                                    {}};
    all[p.chosen.index].run(all[p.chosen.index].erased, p, view, call, parts, worker);
  }
};

template <class T, class Policy, class Out>
using engine_table = engine_table_of<T, Out, typename all_algorithms<T, Policy, Out>::type>;

CONVKIT_END_DETAIL
