// Copies of blocks of each width, between rows, planes and scattered elements.
#pragma once

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

struct block_layout {
  isize row_step, column_step;

  static block_layout draw(isize rows, isize columns) {
    const isize gap = roll(0, 1);
    return rolls.pick<block_layout>({{columns + gap, 1},
                                     {columns + gap, 1},
                                     {1, rows + gap},
                                     {1, rows + gap},
                                     {2 * columns, 2}});
  }
  [[nodiscard]] isize at(isize row, isize column) const {
    return row * row_step + column * column_step;
  }
};

// Whether `to` has the block, and nothing else.
CONVKIT_NOINLINE inline bool is_copy(const buffer& from, block_layout source, const buffer& to,
                                     block_layout target, isize rows, isize columns) {
  isize written = 0;
  for (isize i = 0; i < to.size(); ++i) written += to.is_poison(i) ? 0 : 1;
  for (isize r = 0; r < rows; ++r) {
    for (isize c = 0; c < columns; ++c) {
      if (!to.holds(target.at(r, c), from[source.at(r, c)])) return false;
      written -= to.is_poison(target.at(r, c)) ? 0 : 1;
    }
  }
  return written == 0 && to.has_clean_margins();
}

template <class From, class To>
void check_copy(report check) {
  constexpr isize longest = greater(2 * vec<float>::lanes, 16) + 2;
  constexpr isize widest = 3 * greater(bytes_of<vec<float>> / bytes_of<To>, 8);
  for (isize round = 0; round < 400; ++round) {
    const isize columns = 1 + round % widest;
    const isize rows = roll(1, longest);
    const block_layout source = block_layout::draw(rows, columns);
    const block_layout target = block_layout::draw(rows, columns);
    const buffer from(element_of<From>, source.at(rows - 1, columns - 1) + 1,
                      {element_of<To>.lowest, element_of<To>.highest});
    const buffer to(element_of<To>, target.at(rows - 1, columns - 1) + 1);
    copy_block(matrix<const From>{from.data<From>(), source.row_step, source.column_step},
               matrix<To>{to.data<To>(), target.row_step, target.column_step}, rows, columns);
    check.expect(is_copy(from, source, to, target, rows, columns), rows, " rows, ", columns,
                 " columns");
  }
}

}  // namespace test
