// Cuts each group's filters into panels, as wide as a register tile and as equal as possible.
#pragma once

#include "../core/geometry.hpp"
#include "../simd/target.hpp"

CONVKIT_BEGIN_DETAIL

struct panel {
  isize group;
  isize filter;  // The first one, counted over all groups. It is also its slot.
  isize lane;    // The same, when each group is padded to whole vectors.
  isize filters;
  isize width;  // In whole vectors.
};

template <class Loop>
class panels {
  static constexpr isize lanes = Loop::lanes;

 public:
  CONVKIT_INLINE constexpr explicit panels(const geometry& g) : panels(g.groups, g.filters) {}
  CONVKIT_INLINE constexpr panels(isize groups, isize filters)
      : groups_(groups),
        filters_(filters),
        vectors_(divide_up(filters, lanes)),
        per_group_(divide_up(vectors_, Loop::max_vectors)),
        most_vectors_(per_group_ >= Loop::max_vectors ? Loop::max_vectors
                                                      : divide_up(vectors_, per_group_)),
        full_count_(vectors_ - per_group_ * (most_vectors_ - 1)) {}

  [[nodiscard]] constexpr isize per_group() const { return per_group_; }
  [[nodiscard]] constexpr isize count() const { return groups_ * per_group_; }
  [[nodiscard]] constexpr isize max_width() const { return most_vectors_ * lanes; }
  [[nodiscard]] constexpr wide all_lanes() const { return wide{groups_} * vectors_ * lanes; }
  [[nodiscard]] constexpr isize spare_lanes() const {
    return vectors_ * lanes - filters_;
  }  // Of a group.

  CONVKIT_INLINE constexpr panel operator[](isize index) const {
    const isize group = groups_ == 1 ? 0 : index / per_group_;
    const isize i = index - group * per_group_;
    const bool all_alike = full_count_ == per_group_;
    const isize first = (i * most_vectors_ - (all_alike ? 0 : greater(i - full_count_, 0))) * lanes;
    const isize width = (all_alike || i < full_count_ ? most_vectors_ : most_vectors_ - 1) * lanes;
    return {group, group * filters_ + first, group * vectors_ * lanes + first,
            filters_ % lanes == 0 ? width : lesser(width, filters_ - first), width};
  }

  [[nodiscard]] constexpr panel holding(isize filter) const {
    const isize vector = filter % filters_ / lanes;
    const isize beyond = vector - full_count_ * most_vectors_;
    return (
        *this)[filter / filters_ * per_group_ +
               (beyond < 0 ? vector / most_vectors_ : full_count_ + beyond / (most_vectors_ - 1))];
  }

  [[nodiscard]] constexpr isize lane(isize filter) const {
    return filter / filters_ * vectors_ * lanes + filter % filters_;
  }

 private:
  isize groups_, filters_, vectors_, per_group_, most_vectors_, full_count_;
};

CONVKIT_END_DETAIL
