// The definition of the convolution, as a loop. It takes every layer and needs no workspace.
#pragma once

#include "../blocks.hpp"
#include "../cost.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format, class Form>
struct plain_loop : lone_engine<plain_loop<Format, Form>, Format, Form> {
  static constexpr plan make_plan(const geometry& g, const option_fields& /*options*/) {
    plan p{};
    cut_blocks(g, 1, 1024, p);
    p.cycles = times(g.pixels(), g.all_filters(), 40 + times(g.taps(), 6 + 4 * times(g.channels)));
    return p;
  }

  CONVKIT_INLINE static void run(const geometry& g, const plan& p,
                                 const operands_of<plain_loop>& with, range parts) {
    for (isize part = parts.first; part < parts.last; ++part) {
      const block b = block_at(g, p, part);
      for (isize x = b.xs.first; x < b.xs.last; ++x) {
        for (isize f = 0; f < g.all_filters(); ++f) {
          raw sums[greater(Format::lanes, vec<float>::lanes)]{
              sum(g, with, b.image, b.ys.first, x, f)};
          with.output.finish({sums, 1, 1}, 1, 1,
                             {g.out.at(b.image, b.ys.first, x, f), 1, 1, Form::slot(g, f)});
        }
      }
    }
  }

 private:
  using raw = raw_sum<typename Format::sum>;

  static raw sum(const geometry& g, const operands_of<plain_loop>& with, isize n, isize y, isize x,
                 isize filter) {
    const auto position = Form::locate(g, filter);
    const isize first_channel = filter / g.filters * g.channels;
    auto total = static_cast<raw>(with.start[Form::slot(g, filter)]);
    for (isize ky = 0; ky < g.y.kernel; ++ky) {
      for (isize kx = 0; kx < g.x.kernel; ++kx) {
        const isize from_y = g.y.source(y, ky);
        const isize from_x = g.x.source(x, kx);
        const bool inside = from_y >= 0 && from_y < g.y.input && from_x >= 0 && from_x < g.x.input;
        for (isize c = 0; c < g.channels; ++c) {
          const auto input =
              inside ? with.input[g.in.at(n, from_y, from_x, first_channel + c)] : with.padding;
          const auto weight = with.weights[position(ky * g.x.kernel + kx, c)];
          total += (static_cast<raw>(input) + Form::input_offset) * static_cast<raw>(weight);
        }
      }
    }
    return total;
  }
};

CONVKIT_END_DETAIL
