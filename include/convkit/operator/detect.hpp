// The end of a single-shot detector: its best boxes, less those that overlap a better one.
//
// Candidates wait in a heap, and only those that leave it have their boxes worked out.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../pack/weight_formats.hpp"
#include "functions.hpp"

CONVKIT_BEGIN_OPERATORS

// A row for each anchor, in floats or quantised.
template <class T>
struct anchor_rows {
  span<const T> stored;
  isize pitch, first;  // Of the columns that count.
  float scale;
  std::int32_t zero_point;

  [[nodiscard]] CONVKIT_INLINE const T* row(isize anchor) const {
    return stored.data() + anchor * pitch + first;
  }
  [[nodiscard]] CONVKIT_INLINE float real(T value) const {
    if constexpr (std::is_integral_v<T>) return scale * static_cast<float>(value - zero_point);
    return value;
  }
};

struct detector {
  isize anchors, classes, most;
  // Either each class keeps so many boxes of its own, or each box is reported with so many classes.
  bool is_by_class;
  isize each;
  float least_score, most_overlap;
  float scales[4];  // Of an offset's y, x, height and width.
};

struct detections {
  span<float> boxes, classes, scores, count;
  // Room for a key for each anchor, and for each box that one search keeps.
  span<std::int64_t> keys;
  span<float> kept;
};

// Gives the anchors in order of their scores, and of equal scores the first.
class candidates {
 public:
  explicit candidates(std::int64_t* keys) : keys_(keys) {}

  [[nodiscard]] bool empty() const { return count_ == 0; }

  void add(float score, isize anchor) {
    const std::int64_t size = bits_of(score) & 0x7fffffffU;
    keys_[count_++] = (score < 0 ? -size : size) * (wide{1} << 32) + (INT32_MAX - anchor);
  }

  // Comes after every `add`.
  void arrange() {
    for (isize i = count_ / 2; i-- > 0;) sink(i, keys_[i]);
  }

  isize take() {
    const auto anchor = static_cast<isize>(INT32_MAX - (keys_[0] & INT32_MAX));
    --count_;
    sink(0, keys_[count_]);
    return anchor;
  }

 private:
  CONVKIT_NOINLINE void sink(isize place, std::int64_t key) {
    for (isize child = 2 * place + 1; child < count_; place = child, child = 2 * place + 1) {
      if (child + 1 < count_ && keys_[child + 1] > keys_[child]) ++child;
      if (keys_[child] < key) break;
      keys_[place] = keys_[child];
    }
    keys_[place] = key;
  }

  std::int64_t* keys_;
  isize count_ = 0;
};

struct box {
  float ends[4];  // Top, left, bottom and right.

  [[nodiscard]] float area() const { return (ends[2] - ends[0]) * (ends[3] - ends[1]); }

  // Their intersection over their union.
  [[nodiscard]] float overlap(const box& other) const {
    if (area() <= 0 || other.area() <= 0) return 0;
    const auto side = [&](int i) {
      return greater(lesser(ends[i + 2], other.ends[i + 2]) - greater(ends[i], other.ends[i]), 0);
    };
    const float shared = side(0) * side(1);
    return shared / (area() + other.area() - shared);
  }
};

template <class Offset, class Score, class Anchor>
struct detection {
  anchor_rows<Offset> offsets;
  anchor_rows<Score> scores;
  anchor_rows<Anchor> anchors;
  const detector& d;
  const detections& to;

  [[nodiscard]] box box_of(isize anchor) const {
    const auto offset = [&](int i) { return offsets.real(offsets.row(anchor)[i]) / d.scales[i]; };
    const auto known = [&](int i) { return anchors.real(anchors.row(anchor)[i]); };
    box result{};
    for (int i = 0; i < 2; ++i) {
      float growth[vec<float>::lanes];
      exp_of(all(offset(i + 2))).store(growth);
      const float centre = offset(i) * known(i + 2) + known(i);
      result.ends[i] = centre - 0.5F * growth[0] * known(i + 2);
      result.ends[i + 2] = centre + 0.5F * growth[0] * known(i + 2);
    }
    return result;
  }

  [[nodiscard]] float score_of(isize anchor, isize kind) const {
    return scores.real(scores.row(anchor)[kind]);
  }

  // Scores each anchor by the best of some classes, and calls keep(anchor, box) on up to `most`.
  template <class Keep>
  void search(range kinds, isize most, Keep keep) const {
    candidates waiting(to.keys.data());
    for (isize anchor = 0; anchor < d.anchors; ++anchor) {
      const Score* const row = scores.row(anchor);
      Score best = row[kinds.first];
      for (isize kind = kinds.first + 1; kind < kinds.last; ++kind) best = greater(best, row[kind]);
      if (scores.real(best) >= d.least_score) waiting.add(scores.real(best), anchor);
    }
    waiting.arrange();
    for (isize count = 0; count < most && !waiting.empty();) {
      const isize anchor = waiting.take();
      const box next = box_of(anchor);
      isize i = 0;
      while (i < count && !(load_word<box>(to.kept.data() + 4 * i).overlap(next) > d.most_overlap))
        ++i;
      if (i < count) continue;
      store_word(to.kept.data() + 4 * count++, next);
      keep(anchor, next);
    }
  }

  // Adds a result to some that are in order of their scores. Returns how many there then are.
  [[nodiscard]] isize insert(range places, isize count, const box& where, isize kind,
                             float score) const {
    float* const boxes = to.boxes.data() + 4 * places.first;
    float* const kinds = to.classes.data() + places.first;
    float* const values = to.scores.data() + places.first;
    isize i = count;
    for (; i > 0 && values[i - 1] < score; --i) {
      if (i == places.size()) continue;
      store_word(boxes + 4 * i, load_word<box>(boxes + 4 * (i - 1)));
      kinds[i] = kinds[i - 1];
      values[i] = values[i - 1];
    }
    if (i == places.size()) return count;
    store_word(boxes + 4 * i, where);
    kinds[i] = static_cast<float>(kind);
    values[i] = score;
    return lesser(count + 1, places.size());
  }

  [[nodiscard]] isize run() const {
    isize count = 0;
    for (isize kind = 0; d.is_by_class && kind < d.classes; ++kind) {
      search({kind, kind + 1}, d.each, [&](isize anchor, const box& where) {
        count = insert({0, d.most}, count, where, kind, score_of(anchor, kind));
      });
    }
    if (d.is_by_class) return count;
    search({0, d.classes}, d.most, [&](isize anchor, const box& where) {
      const range places{count * d.each, (count + 1) * d.each};
      for (isize kind = 0, held = 0; kind < d.classes; ++kind)
        held = insert(places, held, where, kind, score_of(anchor, kind));
      ++count;
    });
    return count;
  }
};

// The results after the count are zeros.
template <class Offset, class Score, class Anchor>
CONVKIT_NOINLINE status detect(anchor_rows<Offset> offsets, anchor_rows<Score> scores,
                               anchor_rows<Anchor> anchors, const detector& d,
                               const detections& to) {
  const isize results = d.is_by_class ? d.most : d.most * d.each;
  const status result = first_refusal(
      check_tensors(offsets.stored, d.anchors * offsets.pitch, to.boxes, 4 * results),
      check_tensors(scores.stored, d.anchors * scores.pitch, to.scores, results),
      check_tensors(anchors.stored, d.anchors * anchors.pitch, to.classes, results),
      check_buffer(to.count, 1, about_output), check_buffer(to.keys, d.anchors, about_workspace),
      check_buffer(to.kept, wide{4} * (d.is_by_class ? d.each : d.most), about_workspace));
  if (!result.ok()) return result;
  clear(to.boxes.data(), wide{4} * results);
  clear(to.classes.data(), results);
  clear(to.scores.data(), results);
  to.count[0] =
      static_cast<float>(detection<Offset, Score, Anchor>{offsets, scores, anchors, d, to}.run());
  return {};
}

CONVKIT_END_OPERATORS
