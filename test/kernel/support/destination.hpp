// Where a kernel's sums go: the random settings of a store, and what it must then write.
#pragma once

#include "buffer.hpp"

namespace test {

enum class store_kind { raw, clamp, requantize };

struct store_facts {
  store_kind kind;
  element_type output, raw;
  wide largest_sum;  // That is exact, and finite in the output.
  bool can_add, adds_partly;
};

struct block_extent {
  isize rows, columns;
  isize unit;  // Raw sums and parameters come in multiples of so many columns.
  bool may_be_raw = true, may_be_finished = true;
};

class destination {
 public:
  // The definition's sum(row, column) is what the kernel must give the store.
  template <class Definition>
  destination(const store_facts& of_store, block_extent of_block, const Definition& definition)
      : destination(of_store, of_block) {
    for (isize r = 0; r < extent.rows; ++r) {
      for (isize c = 0; c < extent.columns; ++c) sum_at(r, c) = definition.sum(r, c);
    }
    if (facts.kind == store_kind::requantize) draw_requantization();
    if (facts.kind == store_kind::clamp) draw_clamp();
  }

  [[nodiscard]] bool is_right(double tolerance = 0) const;

  const store_facts facts;
  const block_extent extent;
  const bool is_raw;
  const isize room;  // The columns that may be written.
  const isize step;
  buffer output, addends, multipliers, shifts;
  std::int32_t zero_point = 0, low = 0, high = 0;
  bool has_low = false, has_high = false, adds = false;
  bool ties_away = false, vectorised = true;

 private:
  destination(const store_facts& of_store, block_extent of_block);

  [[nodiscard]] wide& sum_at(isize row, isize column) const;
  [[nodiscard]] wide expected(isize row, isize column) const;
  void draw_clamp();
  void draw_requantization();
  void draw_scale(isize column);
};

}  // namespace test
