// Runs a chain of layers a row at a time, so that the tensors between them never exist.
//
// A link of the chain has reset(), and push(row, output) and finish(output), which say how many
// rows they wrote.
#pragma once

#include <cstddef>

#include "../core/stream_state.hpp"
#include "pool.hpp"
#include "unary.hpp"

CONVKIT_BEGIN_OPERATORS

// A link and its output, which holds one call's rows, or all of them at the end of the chain.
template <class Link, class Out>
struct placed_link {
  Link link;
  span<Out> output;
  std::size_t row_size;
};

template <class Link, class Out>
placed_link<Link, Out> into(Link link, span<Out> output, std::size_t row_size) {
  return {link, output, row_size};
}

template <class T>
CONVKIT_INLINE span<T> without_first(span<T> all, std::size_t count) {
  return {all.data() + count, all.size() - count};
}

// Its residual, if it takes one, is a whole tensor.
template <class Stream, class T, bool Residual>
struct convolution_link {
  const_packed_weights packed;
  stream_state state;
  workspace scratch;
  span<const T> residual{};
  std::size_t row_size = 0;

  [[nodiscard]] status reset() const { return Stream{}.reset(state); }

  progress push(span<const T> row, span<T> output) {
    if constexpr (Residual)
      return used(Stream{}.push(row, packed, output, state, scratch, residual));
    else
      return Stream{}.push(row, packed, output, state, scratch);
  }

  progress finish(span<T> output) {
    if constexpr (Residual)
      return used(Stream{}.finish(packed, output, state, scratch, residual));
    else
      return Stream{}.finish(packed, output, state, scratch);
  }

 private:
  progress used(progress done) {
    residual = without_first(residual, done.steps() * row_size);
    return done;
  }
};

template <class T>
using row_call = void (*)(const pool_layer<T>&, const T*, isize, isize, T*);

template <pooling Kind, class T>
CONVKIT_INLINE row_call<T> pool_row_for(const pool_layer<T>& layer) {
  return with_lanes<Kind, T>(layer.channels, [](auto lane) CONVKIT_INLINE_LAMBDA {
    return row_call<T>{pool_row<Kind, typename decltype(lane)::type>};
  });
}

// It keeps a window's rows in a ring.
template <pooling Kind, class T>
struct pool_link {
  const pool_layer<T>& layer;
  span<T> ring;
  isize seen = 0, written = 0;
  // Chosen here, where the layer is still a constant.
  row_call<T> next_row = pool_row_for<Kind>(layer);

  [[nodiscard]] status reset() const {
    return check_buffer(ring, layer.y.window * layer.input_row(), about_workspace);
  }
  progress finish(span<T> /*output*/) const { return {}; }

  progress push(span<const T> row, span<T> output) {
    isize due = written;
    while (due < layer.y.output && layer.y.inputs_of(due).last <= seen + 1) ++due;
    const isize count = due - written;
    const status result = check_tensors(row, layer.input_row(), output, count * layer.output_row());
    if (!result.ok()) return result;
    copy_rows(matrix<const T>{row.data(), 0, 1},
              matrix<T>{ring.data() + seen++ % layer.y.window * layer.input_row(), 0, 1}, 1,
              layer.input_row());
    for (T* to = output.data(); written < due; to += layer.output_row())
      next_row(layer, ring.data(), layer.y.window, written++, to);
    return {{}, static_cast<std::size_t>(count)};
  }
};

template <class Function>
struct map_link {
  Function function;

  [[nodiscard]] status reset() const { return {}; }
  template <class To>
  progress finish(span<To> /*output*/) const {
    return {};
  }

  template <class From, class To>
  progress push(span<const From> row, span<To> output) const {
    return {map(function, row, output), 1};
  }
};

// Gives the first link a row, or ends its signal if that is empty, and hands its outputs on.
template <class T, class Link, class Out, class... Rest>
CONVKIT_NOINLINE status feed(span<const T> row, placed_link<Link, Out>& first, Rest&... rest) {
  const progress done =
      row.empty() ? first.link.finish(first.output) : first.link.push(row, first.output);
  status result = done;
  if constexpr (sizeof...(Rest) == 0) {
    if (result.ok()) first.output = without_first(first.output, done.steps() * first.row_size);
  } else {
    for (std::size_t i = 0; result.ok() && i < done.steps(); ++i)
      result = feed<Out>({first.output.data() + i * first.row_size, first.row_size}, rest...);
    if (result.ok() && row.empty()) result = feed<Out>({}, rest...);
  }
  return result;
}

template <class T, class... Links>
status run_rows(span<const T> input, std::size_t row_size, Links... links) {
  status result = first_refusal(links.link.reset()...);
  for (; result.ok() && input.size() >= row_size; input = without_first(input, row_size))
    result = feed<T>({input.data(), row_size}, links...);
  return result.ok() ? feed<T>({}, links...) : result;
}

CONVKIT_END_OPERATORS
