// Winograd's four stages on their own, for callers who bring their own matrix multiply.
#pragma once

#include <cstddef>
#include <type_traits>

#include "front/buffers.hpp"
#include "front/resolve.hpp"
#include "policy/winograd.hpp"

CONVKIT_BEGIN_PUBLIC

// `count` row-major matrices of floats, one for each point of the tile. Strides are in elements.
struct matrix_batch {
  std::size_t count, rows, columns, row_stride, matrix_stride;

  // The elements of storage that they need.
  [[nodiscard]] constexpr std::size_t size() const { return count * matrix_stride; }
};

// The units [first, last) of a stage's work. Different units may run at once.
struct work_range {
  std::size_t first, last;
};

template <class T, class Policy>
class winograd_stages {
  static_assert(std::is_same_v<Policy, void> && !std::is_same_v<Policy, void>,
                "convkit: winograd_stages needs a winograd<...> policy");

 public:
  constexpr explicit winograd_stages(const layer& /*description*/) {}
};

// For each point, product = input * weights.
template <class T, int TileH, int TileW, int KernelH, int KernelW>
class winograd_stages<T, winograd<TileH, TileW, KernelH, KernelW>> {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, half> || std::is_same_v<T, bfloat16>,
                "convkit: winograd_stages takes float, half or bfloat16");

  using isize = detail::isize;
  using rule = detail::named_winograd_rule<detail::named_tile<TileH, TileW, KernelH, KernelW>>;
  using y = typename rule::y;
  using x = typename rule::x;
  using format = detail::number_format<T, T, float, T, detail::scaling::real>;
  using grid = detail::tile_grid<format>;
  static constexpr detail::tile_shape tile_shape{y::side, x::side};
  static constexpr auto passes = detail::transforms_for<format, y, x>();
  using kernel = detail::inner_loop<float, float, float>;
  static constexpr isize panel_width = kernel::max_vectors * format::lanes;
  static constexpr isize reduced_bytes = detail::round_up(
      tile_shape.points() * panel_width * detail::bytes_of<float>, detail::alignment);

 public:
  constexpr explicit winograd_stages(const layer& description) : g_{} {
    verdict_ = check(description, g_);
    if (!verdict_.ok()) g_ = {};
  }

  [[nodiscard]] constexpr status validate() const { return verdict_; }
  [[nodiscard]] constexpr shape output_shape() const { return detail::output_shape_of(g_); }

  // Channels by filters; tiles by channels; tiles by filters.
  [[nodiscard]] constexpr matrix_batch weight_matrices() const {
    return batch(g_.channels, g_.filters);
  }
  [[nodiscard]] constexpr matrix_batch input_matrices() const {
    return batch(tiles(), g_.channels);
  }
  [[nodiscard]] constexpr matrix_batch product_matrices() const {
    return batch(tiles(), g_.filters);
  }

  // All the work of transform_weights; of both other transforms; and of multiply.
  [[nodiscard]] constexpr work_range all_filters() const { return {0, size(g_.filters)}; }
  [[nodiscard]] constexpr work_range all_tiles() const { return {0, size(tiles())}; }
  [[nodiscard]] constexpr work_range all_points() const { return {0, input_matrices().count}; }

  // For one call of transform_input or transform_output.
  [[nodiscard]] constexpr std::size_t workspace_bytes() const {
    if (!verdict_.ok()) return 0;
    return size(
        detail::greater(grid(g_, tile_shape).scratch_bytes(tiles(), g_.channels), reduced_bytes) +
        detail::alignment - 1);
  }

  status transform_weights(span<const T> weights, span<float> to, work_range filters) const {
    const matrix_batch m = weight_matrices();
    const status result = check_call(filters, all_filters(),
                                     {source(weights, g_.weight_count(), detail::about_weights)},
                                     source(to, m.size(), about_weight_matrices));
    if (!result.ok()) return result;
    const detail::weight_view view = detail::weights_of(g_);
    detail::weight_transform<1> transform(tile_shape);
    for (std::size_t f = filters.first; f < filters.last; ++f) {
      const detail::filter_reader<T> w(g_, view, weights.data(), static_cast<isize>(f));
      // The last filter also clears the rest of each row, which `multiply` reads.
      const std::size_t end = f + 1 == m.columns ? m.row_stride : f + 1;
      for (isize c = 0; c < g_.channels; ++c) {
        transform(
            0,
            [&](isize ky, isize kx, double* tap) {
              *tap = static_cast<double>(w[w.offset(0, ky, kx, c)]);
            },
            [&](isize point, const double* value) {
              float* const row = &to[size(point) * m.matrix_stride + size(c) * m.row_stride];
              for (std::size_t i = f; i < end; ++i)
                row[i] = i == f ? static_cast<float>(*value) : 0;
            });
      }
    }
    return {};
  }

  status transform_input(span<const T> input, span<float> to, workspace scratch,
                         work_range tiles) const {
    const matrix_batch m = input_matrices();
    const status result =
        check_call(tiles, all_tiles(), {source(input, g_.input_extent, detail::about_input)},
                   source(to, m.size(), about_input_matrices), &scratch);
    if (!result.ok()) return result;
    grid(g_, tile_shape)
        .transform_inputs(passes,
                          {input.data(),
                           T{},
                           {0, g_.channels},
                           reinterpret_cast<T*>(detail::aligned(scratch.data()))},
                          indices(tiles), rows_from(to, m, tiles.first));
    return {};
  }

  status multiply(span<const float> inputs, span<const float> weights, span<float> products,
                  work_range points) const {
    const matrix_batch a = input_matrices();
    const matrix_batch b = weight_matrices();
    const matrix_batch c = product_matrices();
    const status result = check_call(points, all_points(),
                                     {source(inputs, a.size(), about_input_matrices),
                                      source(weights, b.size(), about_weight_matrices)},
                                     source(products, c.size(), about_product_matrices));
    if (!result.ok()) return result;
    const auto step = static_cast<isize>(b.row_stride);
    for (std::size_t point = points.first; point < points.last; ++point) {
      for (isize f = 0; f < g_.filters; f += panel_width) {
        // Each row of plain weights is a run of its own.
        detail::gemm_job<kernel> job{&inputs[point * a.matrix_stride],
                                     static_cast<isize>(a.row_stride),
                                     &weights[point * b.matrix_stride] + f,
                                     nullptr,
                                     1,
                                     detail::once,
                                     {g_.channels, 1, step},
                                     0,
                                     tiles() == 1,
                                     {}};
        detail::multiply_point(job, &products[point * c.matrix_stride] + f, step,
                               detail::lesser(panel_width, step - f), tiles());
      }
    }
    return {};
  }

  // Adds the bias, which may be empty, and applies the layer's activation.
  status transform_output(span<const float> products, span<const T> bias, span<T> output,
                          workspace scratch, work_range tiles) const {
    const matrix_batch m = product_matrices();
    const status result =
        check_call(tiles, all_tiles(),
                   {source(products, m.size(), about_product_matrices),
                    source(bias, bias.empty() ? 0 : g_.filters, detail::about_bias)},
                   source(output, g_.output_extent, detail::about_output), &scratch);
    if (!result.ok()) return result;
    detail::epilogue<format> finisher{};
    finisher.output = output.data();
    finisher.function = g_.activation;
    finisher.activate = detail::activator_for(g_.activation.kind);
    auto* const reduced = reinterpret_cast<float*>(detail::aligned(scratch.data()));
    for (isize f = 0; f < g_.filters; f += panel_width) {
      const isize width = detail::lesser(panel_width, g_.filters - f);
      float start[panel_width]{};
      for (isize i = 0; i < width && !bias.empty(); ++i) start[i] = bias[size(f + i)];
      for (std::size_t tile = tiles.first; tile < tiles.last; ++tile) {
        auto from = rows_from(products, m, tile);
        from.data += f;
        grid(g_, tile_shape)
            .transform_outputs(
                passes, {from, {reduced, panel_width, 0}, start, {0, f, f, width, panel_width}, {}},
                indices({tile, tile + 1}), finisher);
      }
    }
    return {};
  }

 private:
  struct buffer {
    status fit;
    detail::region used;
  };
  struct sources {
    buffer first, second{};
  };

  static constexpr detail::buffer_messages about_weight_matrices{
      "the weight matrices are null", "the weight matrices are too short"};
  static constexpr detail::buffer_messages about_input_matrices{"the input matrices are null",
                                                                "the input matrices are too short"};
  static constexpr detail::buffer_messages about_product_matrices{
      "the product matrices are null", "the product matrices are too short"};

  static constexpr std::size_t size(detail::wide count) { return static_cast<std::size_t>(count); }
  static constexpr detail::range indices(work_range work) {
    return {static_cast<isize>(work.first), static_cast<isize>(work.last)};
  }

  static constexpr status check(const layer& description, detail::resolved_layer& g) {
    status result = detail::resolve(detail::access::fields(description), g);
    if (result.ok() && (g.is_transposed || g.z.kernel > 1))
      return detail::unsupported(
          "winograd_stages takes neither a transposed layer nor a kernel depth");
    if (result.ok()) result = detail::check_tiling(g, tile_shape);
    if (!result.ok()) return result;
    if (g.groups != 1) return detail::unsupported("winograd_stages does not take groups");
    const detail::wide rows = detail::greater(grid(g, tile_shape).tiles(), g.channels);
    const detail::wide columns = detail::greater(g.channels, g.filters) + format::lanes;
    return detail::capped_product(tile_shape.points(), rows, columns) <= detail::max_elements
               ? status{}
               : detail::size_overflow;
  }

  [[nodiscard]] constexpr isize tiles() const {
    return verdict_.ok() ? static_cast<isize>(grid(g_, tile_shape).tiles()) : 0;
  }

  [[nodiscard]] constexpr matrix_batch batch(isize rows, isize columns) const {
    const isize stride = detail::round_up(columns, format::lanes);
    return {size(verdict_.ok() ? tile_shape.points() : 0), size(rows), size(columns), size(stride),
            size(rows * stride)};
  }

  template <class Element>
  static detail::point_matrices<Element> rows_from(span<Element> all, matrix_batch m,
                                                   std::size_t row) {
    return {all.data() + row * m.row_stride, static_cast<isize>(m.matrix_stride),
            static_cast<isize>(m.row_stride)};
  }

  template <class Element, class Count>
  static buffer source(span<Element> values, Count count, detail::buffer_messages messages) {
    const auto needed = static_cast<detail::wide>(count);
    return {detail::check_buffer(values, needed, messages), detail::region_of(values, needed)};
  }

  status check_call(work_range work, work_range all, sources from, buffer to,
                    const workspace* scratch = nullptr) const {
    const workspace given = scratch == nullptr ? workspace{} : *scratch;
    const detail::region used{given.data(), scratch == nullptr ? 0 : workspace_bytes()};
    const status sizes = detail::first_refusal(
        verdict_, detail::check_vector_length(), from.first.fit, from.second.fit, to.fit,
        detail::check_buffer(given, static_cast<detail::wide>(used.bytes),
                             detail::about_workspace));
    if (!sizes.ok()) return sizes;
    if (work.first > work.last || work.last > all.last) {
      return {status_code::invalid_argument, "the work range lies outside the stage's work"};
    }
    const auto is_read = [&](detail::region r) {
      return r.overlaps(from.first.used) || r.overlaps(from.second.used);
    };
    const bool overlaps = is_read(to.used) || is_read(used) || used.overlaps(to.used);
    return overlaps ? detail::overlap("a buffer that a stage writes overlaps another") : status{};
  }

  detail::resolved_layer g_;
  status verdict_;
};

CONVKIT_END_PUBLIC
