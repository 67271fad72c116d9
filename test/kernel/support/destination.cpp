#include "destination.hpp"

#include <convkit/core/requantize.hpp>

#include "platform.hpp"

namespace test {

using namespace convkit::detail;

namespace {

// No more than the output's buffer has elements.
wide exact_sums[arena_bytes / 4];

int bits_in(wide size) {
  int bits = 0;
  while (size >> bits != 0) ++bits;
  return bits;
}

}  // namespace

destination::destination(const store_facts& of_store, block_extent of_block)
    : facts(of_store),
      extent(of_block),
      is_raw(facts.kind == store_kind::raw || !extent.may_be_finished ||
             (extent.may_be_raw && rolls.one_in(3))),
      room(is_raw ? round_up(extent.columns, extent.unit) : extent.columns),
      step(room + rolls.pick({0, 0, 1, 3})),
      output(is_raw ? facts.raw : facts.output, (extent.rows - 1) * step + room),
      addends(facts.output, facts.can_add ? output.size() : 0),
      multipliers(element_of<std::int32_t>, round_up(extent.columns, extent.unit)),
      shifts(element_of<std::int32_t>, multipliers.size()) {}

wide& destination::sum_at(isize row, isize column) const {
  return exact_sums[row * extent.columns + column];
}

void destination::draw_clamp() {
  if (is_raw) return;
  const auto any_sum = [this] {
    const isize row = roll(0, extent.rows - 1);
    return static_cast<std::int32_t>(sum_at(row, roll(0, extent.columns - 1)));
  };
  const std::int32_t ends[] = {any_sum(), any_sum()};
  low = lesser(ends[0], ends[1]);
  high = greater(ends[0], ends[1]);
  has_low = rolls.one_in(4);
  has_high = rolls.one_in(4);
  adds =
      facts.can_add && (facts.adds_partly || extent.columns % extent.unit == 0) && rolls.one_in(3);
  for (isize i = 0; adds && i < addends.size(); ++i) addends.set(i, rolls.between(-99, 99));
}

void destination::draw_requantization() {
  const auto lowest = static_cast<int>(facts.output.lowest);
  const auto highest = static_cast<int>(facts.output.highest);
  const bool is_whole_range = rolls.one_in(2);
  low = lowest + (is_whole_range ? 0 : rolls.pick({0, 1, 90}));
  high = highest - (is_whole_range ? 0 : rolls.pick({0, 1, 90}));
  ties_away = rolls.one_in(2);
  vectorised = !rolls.one_in(5);
  // Bytes round ties up only where the range hides the negative sums.
  if (facts.output.bytes == 1) zero_point = rolls.between(lowest, ties_away ? highest : low);
  for (isize c = 0; c < multipliers.size(); ++c) draw_scale(c);
}

// Usually one that spreads the column's sums over the output's range.
void destination::draw_scale(isize column) {
  const int multiplier = rolls.pick<int>({1 << 30, INT32_MAX, rolls.between(1 << 30, INT32_MAX)});
  const bool rounds_once = facts.output.bytes == 2 && !ties_away;
  multipliers.set(column, rounds_once ? multiplier & ~0xffff : multiplier);
  wide largest = 0;
  for (isize r = 0; column < extent.columns && r < extent.rows; ++r)
    largest = greater(largest, greater(sum_at(r, column), -sum_at(r, column)));
  const int fitting = bits_in(largest) - 8 * static_cast<int>(facts.output.bytes) + 1;
  const int least = vectorised ? 1 : -30;
  shifts.set(column, rolls.one_in(8) ? rolls.between(least, 31)
                                     : clamped(fitting + rolls.between(-1, 1), least, 31));
}

wide destination::expected(isize row, isize column) const {
  wide value = sum_at(row, column);
  if (is_raw) return value;
  if (facts.kind == store_kind::clamp) {
    if (adds) value += addends[row * step + column];
    if (has_low) value = greater(value, low);
    return has_high ? lesser(value, high) : value;
  }
  const auto multiplier = static_cast<std::int32_t>(multipliers[column]);
  const auto shift = static_cast<std::int32_t>(shifts[column]);
  value = facts.output.bytes == 2 && !ties_away
              ? rescale_once(value, multiplier, shift)
              : rescale(static_cast<std::int32_t>(value), multiplier, shift, ties_away);
  return clamped(value + zero_point, low, high);
}

bool destination::is_right(double tolerance) const {
  for (isize r = 0; r < extent.rows; ++r) {
    for (isize c = 0; c < extent.columns; ++c) {
      if (!output.holds(r * step + c, expected(r, c), tolerance)) return false;
    }
    for (isize c = room; c < step && r + 1 < extent.rows; ++c) {
      if (!output.is_poison(r * step + c)) return false;
    }
  }
  return output.has_clean_margins();
}

}  // namespace test
