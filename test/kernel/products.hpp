// Winograd's one loop over all the points, with each height of tile, and with points that some rows
// do without.
#pragma once

#include <convkit/kernel/gemm/tiles.hpp>
#include <convkit/kernel/winograd/products.hpp>

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

inline point_rows draw_rows() {
  const isize inner = roll(0, 2);
  const isize bottom = inner + roll(1, 7);
  const isize corners = bottom + roll(0, 3);
  return {inner,
          bottom,
          corners,
          corners + roll(0, 1),
          static_cast<std::uint64_t>(roll(0, 7)),
          static_cast<std::uint64_t>(roll(0, 7))};
}

template <class Loop>
void check_products([[maybe_unused]] const char* type) {
  if constexpr (Loop::holds_points) {
    using sum = typename Loop::sum;
    constexpr element_type element = element_of<sum>;
    constexpr isize points = 3;
    report check(type, " products at all points");
    for (isize round = 0; round < 200; ++round) {
      const isize width = roll(1, Loop::max_vectors) * Loop::lanes;
      const isize depth = roll(1, 30);
      const isize run = rolls.one_in(3) ? depth : roll(1, 12);
      const point_rows rows = draw_rows();
      const isize step = rows.end * width;
      const buffer inputs(element, points * rows.end * depth, {-5, 5});
      const buffer weights(element, points * depth * width + weight_slack, {-5, 5});
      const buffer before(element, points * step, {-50, 50});
      const buffer products(element, before.size());
      for (isize i = 0; i < before.size(); ++i) products.data<sum>()[i] = before.data<sum>()[i];
      const bool adds = rolls.one_in(2);
      multiply_points<known_tiles<>, Loop>({{inputs.data<sum>(), rows.end * depth, depth},
                                            weights.data<sum>(),
                                            depth * width,
                                            {products.data<sum>(), step, width},
                                            points,
                                            rows,
                                            depth,
                                            run,
                                            adds});
      bool is_right = products.has_clean_margins();
      for (isize i = 0; i < before.size(); ++i) {
        const bool is_taken = rows.at(i / step).contains(i % step / width);
        wide total = adds || !is_taken ? before[i] : 0;
        for (isize k = 0; is_taken && k < depth; ++k)
          total +=
              inputs[i / width * depth + k] * weights[(i / step * depth + k) * width + i % width];
        is_right &= products.holds(i, total);
      }
      check.expect(is_right, rows.end, " rows, ", width, " filters, ", depth, " terms");
    }
  }
}

}  // namespace test
