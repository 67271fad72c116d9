// Winograd's products of a block of tiles by one panel of filters: a matrix product at each point.
//
//   products[point][row][f] (+)= sum over k < depth of inputs[point][row][k] * W[point][k][f]
//
// The sum is made in runs of `run` terms, each from zero, since short sums round less.
#pragma once

#include <cstdint>

#include "../arithmetic.hpp"
#include "../gemm/start.hpp"

CONVKIT_BEGIN_DETAIL

// Row `tile` of the matrix of point `point` is at data[point * point_step + tile * row_step].
template <class T>
struct point_matrices {
  T* data;
  isize point_step, row_step;
};

// A block's rows are its tiles at the right edge, its inner ones, those at the bottom edge, and its
// corners. In that order, the tiles that take any one point are adjacent.
struct point_rows {
  isize inner, bottom, corners, end;  // Where each kind starts.
  // A bit for each point that the tiles at an edge do without.
  std::uint64_t skipped_at_right, skipped_at_bottom;

  [[nodiscard]] CONVKIT_INLINE range at(isize point) const {
    const bool lacks_right = (skipped_at_right >> point & 1) != 0;
    const bool lacks_bottom = (skipped_at_bottom >> point & 1) != 0;
    return {lacks_right ? inner : 0, lacks_bottom ? bottom : lacks_right ? corners : end};
  }
};

// It leaves alone the rows that do without a point.
template <class Loop>
struct products_job {
  point_matrices<const typename Loop::input> inputs;
  const typename Loop::weight* weights;
  isize weight_step;                            // From one point's to the next's.
  point_matrices<typename Loop::sum> products;  // Its rows are as long as the panel is wide.
  isize points;
  point_rows rows;
  isize depth, run;
  bool adds;
};

// One loop over all of a job's points and register tiles, with no call between them, so that the
// core can store each tile while it starts the next. It is for a `Loop` that `holds_points`.
template <class Loop, int Vectors>
class products_kernel {
  using sum = typename Loop::sum;
  using input = typename Loop::input;
  using weight = typename Loop::weight;
  using vector = vec<sum>;
  static constexpr isize width = Vectors * vector::lanes;

  // An out-of-order core hides the loads of a smaller tile, which leaves registers for the totals.
  static constexpr bool holds_totals = !machine::in_order;
  static constexpr int tallest =
      holds_totals ? lesser(Loop::max_rows(Vectors), 12 / Vectors) : Loop::max_rows(Vectors);

 public:
  CONVKIT_NOINLINE static void run(const products_job<Loop>& shared) {
    const products_job<Loop> job = shared;  // A copy, which no product can alias.
    for (isize point = 0; point < job.points; ++point) {
      const range rows = job.rows.at(point);
      line at{job.inputs.data + (point * job.inputs.point_step + rows.first * job.inputs.row_step),
              job.weights + point * job.weight_step,
              job.products.data + (point * job.products.point_step + rows.first * width),
              rows.size()};
      tiles<tallest>(job, at);
    }
  }

 private:
  struct line {
    const input* inputs;
    const weight* weights;
    sum* products;
    isize rows;
  };

  // A tile of one row is slow, so a tall one gives way to two that leave none.
  template <int Rows>
  CONVKIT_INLINE static void tiles(const products_job<Loop>& job, line& at) {
    for (; at.rows >= Rows && (Rows < 3 || at.rows != Rows + 1); at.rows -= Rows) {
      tile<Rows>(job, at);
      at.inputs += Rows * job.inputs.row_step;
      at.products += Rows * width;
    }
    if constexpr (Rows > 1) tiles<Rows - 1>(job, at);
  }

  template <int Rows>
  CONVKIT_INLINE static void tile(const products_job<Loop>& job, const line& at) {
    const auto each = [&](auto use) CONVKIT_INLINE_LAMBDA {
      repeat<Rows * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
        use(i / Vectors, i % Vectors, at.products + i * vector::lanes);
      });
    };
    const auto sum_run = [&](vector(&sums)[Rows][Vectors], isize k) CONVKIT_INLINE_LAMBDA {
      load_start<Loop>(sums, zero_start<sum, width>);
      Loop::accumulate(sums, at.inputs + k, job.inputs.row_step, at.weights + k * width,
                       lesser(job.run, job.depth - k), {});
    };
    vector totals[Rows][Vectors];
    const auto add_stored = [&](int r, int v, const sum* from) CONVKIT_INLINE_LAMBDA {
      totals[r][v] = totals[r][v] + vector::load(from);
    };
    for (isize first = 0; first < job.depth; first = holds_totals ? job.depth : first + job.run) {
      sum_run(totals, first);
      for (isize k = job.run; holds_totals && k < job.depth; k += job.run) {
        vector sums[Rows][Vectors];
        sum_run(sums, k);
        each([&](int r, int v, sum*)
                 CONVKIT_INLINE_LAMBDA { totals[r][v] = totals[r][v] + sums[r][v]; });
      }
      if (job.adds || first > 0) each(add_stored);
      each([&](int r, int v, sum* to) CONVKIT_INLINE_LAMBDA { totals[r][v].store(to); });
    }
  }
};

// Takes the kernel that is as wide as the job's panel.
template <class Known, class Loop,
          int Vectors = Known::most_vectors == 0 ? Loop::max_vectors : Known::most_vectors>
CONVKIT_INLINE void multiply_points(const products_job<Loop>& job) {
  if constexpr (Vectors > greater(Known::least_vectors, 1)) {
    if (job.products.row_step <= (Vectors - 1) * Loop::lanes) {
      multiply_points<Known, Loop, Vectors - 1>(job);
      return;
    }
  }
  products_kernel<Loop, Vectors>::run(job);
}

CONVKIT_END_DETAIL
