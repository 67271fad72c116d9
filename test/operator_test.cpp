// The models' operators: their vector forms against scalar definitions, and their views and parts
// against the dense, whole call.
#include <algorithm>
#include <cmath>
#include <convkit/operator/bands.hpp>
#include <convkit/operator/binary.hpp>
#include <convkit/operator/mean.hpp>
#include <convkit/operator/move.hpp>
#include <convkit/operator/pool.hpp>
#include <convkit/operator/resize.hpp>
#include <convkit/operator/softmax.hpp>
#include <convkit/operator/unary.hpp>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "support/catch.hpp"
#include "support/dice.hpp"
#include "support/guarded.hpp"

using namespace convkit;

namespace operator_test {

namespace ops = detail::operators;
using detail::highest_of;
using detail::isize;
using detail::lowest_of;
using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::int8_t;
using std::uint8_t;
using test::dice;

// More than two of the longest vector, so that every tail occurs.
constexpr int longest = 132;

template <class T>
T any_value(dice& roll) {
  if constexpr (std::is_integral_v<T>) {
    const int value = roll.between(lowest_of<T>, highest_of<T>);
    return static_cast<T>(roll.one_in(8) ? roll.pick({lowest_of<T>, highest_of<T>}) : value);
  } else {
    return static_cast<T>(4 * roll.real());
  }
}

// Random values, against a guard page at one end or the other.
template <class T>
struct tensor {
  test::guarded memory;
  span<T> out;
  span<const T> in;

  tensor(isize count, dice& roll)
      : memory(static_cast<std::size_t>(count) * sizeof(T), {!roll.one_in(4)}),
        out(reinterpret_cast<T*>(memory.data()), static_cast<std::size_t>(count)),
        in(out) {
    for (T& value : out) value = any_value<T>(roll);
  }
  T& operator[](isize i) const { return out.data()[i]; }
};

template <class T>
bool same_bits(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return a == b;
  } else {
    return detail::bits_of(a) == detail::bits_of(b);
  }
}

// Whether a call succeeded, wrote expected(i) at each i, and wrote nothing else.
template <class T, class Expected>
bool gave(status done, const tensor<T>& to, Expected expected) {
  bool is_right = done.ok() && to.memory.has_clean_margins();
  for (isize i = 0; i < static_cast<isize>(to.in.size()); ++i)
    is_right = is_right && same_bits(to[i], static_cast<T>(expected(i)));
  return is_right;
}

// Ties go away from zero.
int64_t rounded_quotient(int64_t sum, int64_t count) {
  return (2 * sum + (sum < 0 ? -count : count)) / (2 * count);
}

template <class T>
void check_quantize(dice& roll) {
  using limits = std::numeric_limits<float>;
  for (int count = 0; count < longest; ++count) {
    const float scale = roll.pick({0.25F, 1.0F, 0.0173F, 3e-5F, 1e-39F, 7e20F});
    const int32_t zero_point = any_value<T>(roll);
    const tensor<float> from(count, roll);
    for (float& x : from.out) {
      const auto level = static_cast<float>(any_value<T>(roll) - zero_point);
      x = (roll.one_in(4) ? 0 : level) + roll.pick({-0.5F, 0.5F});
      x = std::nextafter(x * scale, x * scale * roll.pick({0.0F, 1.0F, 2.0F}));
      if (roll.one_in(4)) {
        x = roll.pick({0.0F, limits::denorm_min(), 0x1p29F, 0x1p31F, 0x1p32F, limits::max(),
                       limits::infinity(), limits::quiet_NaN(), limits::signaling_NaN()});
        if (roll.one_in(2)) x = -x;
      }
    }
    const tensor<T> to(count, roll);
    CAPTURE(count, scale, zero_point);
    CHECK(gave(ops::map(ops::quantize<>{scale, zero_point}, from.in, to.out), to, [&](isize i) {
      const double level = detail::is_nan(from[i]) ? 0 : std::round(from[i] / scale);
      return std::clamp<double>(level + zero_point, lowest_of<T>, highest_of<T>);
    }));
    CHECK(gave(ops::map(ops::quantize<true>{scale, zero_point}, from.in, to.out), to, [&](isize i) {
      const double level = detail::is_nan(from[i]) ? 0 : std::nearbyint(from[i] / scale);
      return std::clamp<double>(level + zero_point, lowest_of<T>, highest_of<T>);
    }));
  }
}

TEST_CASE("quantising rounds ties as it is told, saturates, and takes a NaN as zero") {
  dice roll("quantize");
  check_quantize<int8_t>(roll);
  check_quantize<uint8_t>(roll);
  check_quantize<int16_t>(roll);
}

template <class T>
void check_dequantize(dice& roll) {
  for (int count = 0; count < longest; ++count) {
    const ops::dequantize f{roll.pick({0.0173F, 1e-39F, 3e37F}), any_value<T>(roll)};
    const tensor<T> from(count, roll);
    const tensor<float> to(count, roll);
    CAPTURE(count, f.scale);
    CHECK(gave(ops::map(f, from.in, to.out), to,
               [&](isize i) { return f.scale * static_cast<float>(from[i] - f.zero_point); }));
  }
}

TEST_CASE("dequantising is one exact difference and one product") {
  dice roll("dequantize");
  check_dequantize<int8_t>(roll);
  check_dequantize<uint8_t>(roll);
  check_dequantize<int16_t>(roll);
}

template <class From, class To>
void check_lookup(dice& roll) {
  for (int count = 0; count < longest; ++count) {
    const tensor<To> entries(256, roll);
    const ops::byte_lookup<To> f{entries.in.data()};
    const tensor<From> from(count, roll);
    const tensor<To> to(count, roll);
    CAPTURE(count);
    CHECK(gave(ops::map(f, from.in, to.out), to, [&](isize i) { return entries[from[i] & 255]; }));
    if constexpr (std::is_same_v<From, To>)
      CHECK(gave(ops::map(f, from.in, from.out), from, [&](isize i) { return to[i]; }));
  }
}

TEST_CASE("a byte's bits index its table, in place too") {
  dice roll("lookup");
  check_lookup<int8_t, int8_t>(roll);
  check_lookup<uint8_t, int8_t>(roll);
  check_lookup<int8_t, int16_t>(roll);
}

// The sums are those on each side of where the mean changes, for the means furthest from zero.
template <class T>
void check_divisor(int32_t count) {
  using vector = detail::vec<int32_t>;
  const ops::divisor<T> divisor(count);
  int wrong = 0;
  for (const int64_t middle : {lowest_of<T>, int32_t{0}, highest_of<T>}) {
    int32_t sums[48];
    int32_t means[48];
    for (int i = 0; i < 48; ++i) {
      sums[i] = static_cast<int32_t>(
          std::clamp((middle + i / 3 - 8) * count + count / 2 + i % 3 - 1,
                     int64_t{lowest_of<T>} * count, int64_t{highest_of<T>} * count));
    }
    for (int i = 0; i < 48; i += vector::lanes)
      divisor.mean_of(vector::load(sums + i)).store(means + i);
    for (int i = 0; i < 48; ++i) wrong += means[i] == rounded_quotient(sums[i], count) ? 0 : 1;
  }
  CAPTURE(count);
  CHECK(wrong == 0);
}

TEST_CASE("an average's division is exact, up to the largest window") {
  for (int32_t count = 1; count < 4400; ++count) {
    check_divisor<int8_t>(count);
    check_divisor<uint8_t>(count);
    if (count < 600) check_divisor<int16_t>(count);
  }
  check_divisor<int8_t>((1 << 23) - 1);
  check_divisor<uint8_t>((1 << 23) - 1);
  check_divisor<int16_t>(65535);
}

ops::pool_axis any_pool_axis(dice& roll) {
  const int input = roll.between(1, 5);
  const int window = roll.between(1, 3);
  const int stride = roll.between(1, 3);
  const int pad = roll.between(0, window - 1);
  return {input, (input + pad - 1) / stride + 1, window, stride, pad};
}

template <class T>
ops::pool_layer<T> any_pool(dice& roll, isize channels) {
  ops::output_range<T> range{0, -3, 3};
  if constexpr (std::is_integral_v<T>) {
    range = {0, lowest_of<T> + roll.pick<int32_t>({0, 100}), highest_of<T> - roll.pick({0, 50})};
  }
  return {roll.between(1, 2), any_pool_axis(roll), any_pool_axis(roll), channels, range};
}

template <class T>
ops::extent input_of(const ops::pool_layer<T>& p) {
  return {p.batch, p.y.input, p.x.input, p.channels};
}

template <class T>
ops::extent output_of(const ops::pool_layer<T>& p) {
  return {p.batch, p.y.output, p.x.output, p.channels};
}

isize size_of(ops::extent e) { return e.lines() * e.channels; }

ops::position line_of(ops::extent e, isize element) {
  const isize line = element / e.channels;
  return {line / e.pixels / e.rows, line / e.pixels % e.rows, line % e.pixels};
}

isize index_of(ops::extent e, ops::position at, isize channel) {
  return ((at.image * e.rows + at.row) * e.pixels + at.pixel) * e.channels + channel;
}

template <ops::pooling Kind, class T>
void check_pool(dice& roll) {
  for (int channels = 1; channels < longest; ++channels) {
    const ops::pool_layer<T> p = any_pool<T>(roll, channels);
    const tensor<T> from(size_of(input_of(p)), roll);
    const tensor<T> to(size_of(output_of(p)), roll);
    const auto definition = [&](isize i) {
      const ops::position at = line_of(output_of(p), i);
      int64_t sum = 0, count = 0, largest = lowest_of<T>;
      for (isize tap = 0; tap < p.y.window * p.x.window; ++tap) {
        const isize y = at.row * p.y.stride - p.y.pad + tap / p.x.window;
        const isize x = at.pixel * p.x.stride - p.x.pad + tap % p.x.window;
        if (y < 0 || y >= p.y.input || x < 0 || x >= p.x.input) continue;
        const int64_t value = from[index_of(input_of(p), {at.image, y, x}, i % channels)];
        largest = std::max(largest, value);
        sum += value;
        ++count;
      }
      return std::clamp<int64_t>(Kind == ops::pooling::max ? largest : rounded_quotient(sum, count),
                                 p.output.low, p.output.high);
    };
    CAPTURE(channels);
    CHECK(gave(ops::pool<Kind>(from.in, to.out, p), to, definition));
  }
}

TEST_CASE("integer pools equal their definition, for any count of channels") {
  dice roll("pool");
  check_pool<ops::pooling::max, int8_t>(roll);
  check_pool<ops::pooling::max, uint8_t>(roll);
  check_pool<ops::pooling::max, int16_t>(roll);
  check_pool<ops::pooling::average, int8_t>(roll);
  check_pool<ops::pooling::average, int16_t>(roll);
}

struct any_resize {
  ops::extent read, written;
  std::vector<ops::resize_point> ys, xs;

  any_resize(dice& roll, isize channels)
      : read{roll.between(1, 2), roll.between(1, 3), roll.between(1, 3), channels},
        written{read.images, roll.between(1, 4), roll.between(1, 4), channels},
        ys(points(roll, read.rows, written.rows)),
        xs(points(roll, read.pixels, written.pixels)) {}

  [[nodiscard]] ops::resize_layer layer() const {
    return {read.images, read.rows, read.pixels, read.channels, ys, xs};
  }

  // Halves make ties, and the weights beside them make sums that only just miss one.
  static std::vector<ops::resize_point> points(dice& roll, isize inputs, isize outputs) {
    std::vector<ops::resize_point> all(static_cast<std::size_t>(outputs));
    const int last = static_cast<int>(inputs) - 1;
    for (ops::resize_point& point : all) {
      const int low = roll.between(0, last);
      const int weight = roll.pick({0, 1, 511, 512, 512, 1023, roll.between(0, 1023)});
      point = {low, std::min(low + 1, last), static_cast<float>(weight) / 1024};
    }
    return all;
  }
};

template <class T>
void check_bilinear(dice& roll) {
  for (int channels = 1; channels < longest; ++channels) {
    const any_resize r(roll, channels);
    const tensor<T> from(size_of(r.read), roll);
    if (roll.one_in(3)) {
      for (T& value : from.out) value = static_cast<T>(roll.between(-1, 1));
    }
    const tensor<T> to(size_of(r.written), roll);
    CAPTURE(channels);
    CHECK(gave(ops::resize<true>(from.in, to.out, r.layer()), to, [&](isize i) {
      const ops::position at = line_of(r.written, i);
      const auto mixed = [](ops::resize_point point, auto value) {
        const auto weight = static_cast<int64_t>(point.weight * 1024);
        return value(point.low) * (1024 - weight) + value(point.high) * weight;
      };
      const int64_t sum = mixed(r.ys[static_cast<std::size_t>(at.row)], [&](isize y) {
        return mixed(r.xs[static_cast<std::size_t>(at.pixel)], [&](isize x) {
          return from[index_of(r.read, {at.image, y, x}, i % channels)];
        });
      });
      return rounded_quotient(sum, 1 << 20);
    }));
  }
}

TEST_CASE("integer bilinear resizing rounds once, with ties away from zero") {
  dice roll("resize");
  check_bilinear<int8_t>(roll);
  check_bilinear<uint8_t>(roll);
  check_bilinear<int16_t>(roll);
}

// A tensor with random gaps after its lines, rows and images, and none after its last element.
template <class T>
struct pitched_tensor {
  ops::extent sizes;
  ops::pitches pitch;
  tensor<T> all;

  pitched_tensor(ops::extent e, dice& roll)
      : sizes(e), pitch(any_pitches(e, roll)), all(offset_of(size_of(e) - 1) + 1, roll) {}

  [[nodiscard]] isize offset_of(isize i) const {
    const ops::position at = line_of(sizes, i);
    return at.image * pitch.image + at.row * pitch.row + at.pixel * pitch.pixel +
           i % sizes.channels;
  }
  T& operator[](isize i) const { return all[offset_of(i)]; }
  [[nodiscard]] ops::view<const T> in() const { return {all.in, pitch}; }
  [[nodiscard]] ops::view<T> out() const { return {all.out, pitch}; }

  static ops::pitches any_pitches(ops::extent e, dice& roll) {
    const isize pixel = e.channels + roll.pick({0, 1, 19});
    const isize row = e.pixels * pixel + roll.pick({0, 5});
    return {e.rows * row + roll.pick({0, 3}), row, pixel};
  }
};

// Given views, call(from, to, part) must write what `expected` holds, and each value in one part.
// A part runs on two backgrounds, since either may equal a value.
template <class From, class To, class Call>
void check_parts(dice& roll, const tensor<From>& dense, ops::extent read,
                 const tensor<To>& expected, ops::extent written, Call call) {
  const pitched_tensor<From> from(read, roll);
  for (isize i = 0; i < size_of(read); ++i) from[i] = dense[i];
  const pitched_tensor<To> to(written, roll);
  std::vector<int> writers(to.all.in.size());
  const isize parts = roll.pick({1, 2, 3, 7, 40});
  int wrong = 0;
  for (isize part = 0; part < parts; ++part) {
    to.all.memory.fill(0);
    wrong += call(from.in(), to.out(), ops::part{part, parts}).ok() ? 0 : 1;
    const std::vector<To> first(to.all.in.begin(), to.all.in.end());
    to.all.memory.fill();
    wrong += call(from.in(), to.out(), ops::part{part, parts}).ok() ? 0 : 1;
    for (std::size_t i = 0; i < first.size(); ++i)
      writers[i] += same_bits(first[i], to.all.in[i]) ? 1 : 0;
    for (isize i = 0; i < size_of(written); ++i) {
      const To value = first[static_cast<std::size_t>(to.offset_of(i))];
      wrong += same_bits(value, to[i]) && !same_bits(value, expected[i]) ? 1 : 0;
    }
  }
  for (isize i = 0; i < size_of(written); ++i) --writers[static_cast<std::size_t>(to.offset_of(i))];
  CAPTURE(parts, written.lines(), written.channels);
  CHECK(wrong == 0);
  CHECK(std::all_of(writers.begin(), writers.end(), [](int extra) { return extra == 0; }));
  CHECK(to.all.memory.has_clean_margins());
}

// For a call that also takes two spans and no part.
template <class From, class To = From, class Call>
void check_views(dice& roll, ops::extent read, ops::extent written, Call call) {
  const tensor<From> from(size_of(read), roll);
  const tensor<To> to(size_of(written), roll);
  CHECK(call(from.in, to.out).ok());
  check_parts(roll, from, read, to, written, call);
}

isize any_channels(dice& roll) { return roll.between(1, roll.pick({9, 70, 200})); }

ops::extent any_extent(dice& roll) {
  return {roll.between(1, 2), roll.between(1, 3), roll.between(1, 3), any_channels(roll)};
}

template <class T>
void check_windows(dice& roll) {
  const ops::pool_layer<T> p = any_pool<T>(roll, any_channels(roll));
  check_views<T>(roll, input_of(p), output_of(p), [&](auto from, auto to, auto... part) {
    return ops::pool<ops::pooling::max>(from, to, p, part...);
  });
  check_views<T>(roll, input_of(p), output_of(p), [&](auto from, auto to, auto... part) {
    return ops::pool<ops::pooling::average>(from, to, p, part...);
  });
  const any_resize r(roll, any_channels(roll));
  check_views<T>(roll, r.read, r.written, [&](auto from, auto to, auto... part) {
    return ops::resize<true>(from, to, r.layer(), part...);
  });
  check_views<T>(roll, r.read, r.written, [&](auto from, auto to, auto... part) {
    return ops::resize<false>(from, to, r.layer(), part...);
  });
  const ops::middle_axis shape{roll.between(1, 3), roll.between(1, 20), any_channels(roll)};
  check_views<T>(roll, {shape.before, 1, shape.count, shape.after},
                 {shape.before, 1, 1, shape.after}, [&](auto from, auto to, auto... part) {
                   return ops::mean(from, to, shape, p.output, 3, {1 << 30, 2}, part...);
                 });
}

TEST_CASE("views and parts change no bit of a pool, a resize or a mean") {
  dice roll("windows");
  for (int round = 0; round < 40; ++round) {
    check_windows<int8_t>(roll);
    check_windows<float>(roll);
  }
}

TEST_CASE("the pitch of a lone channel changes no bit of its mean") {
  dice roll("lone channel");
  for (int round = 0; round < 40; ++round) {
    const ops::middle_axis shape{2, roll.between(1, 600), 1};
    const auto output = any_pool<float>(roll, 1).output;
    check_views<float>(roll, {2, 1, shape.count, 1}, {2, 1, 1, 1},
                       [&](auto from, auto to, auto... part) {
                         return ops::mean(from, to, shape, output, 0, {}, part...);
                       });
  }
}

template <class From, class To, class Function>
void check_map(dice& roll, Function f) {
  const ops::extent e = any_extent(roll);
  const tensor<From> from(size_of(e), roll);
  const tensor<To> to(size_of(e), roll);
  CHECK(ops::map(f, from.in, to.out).ok());
  check_parts(roll, from, e, to, e, [&](auto source, auto target, auto part) {
    return ops::map(f, source, target, e, part);
  });
}

template <class T, class Function>
void check_softmax(dice& roll, Function f) {
  const ops::extent e = any_extent(roll);
  const tensor<T> from(size_of(e), roll);
  const tensor<T> to(size_of(e), roll);
  CHECK(ops::along_lines(f, from.in, to.out, e.channels).ok());
  check_parts(roll, from, e, to, e, [&](auto source, auto target, auto part) {
    return ops::along_lines(f, source, target, e, part);
  });
}

// The second input is whole, or one value for each channel, or one for each line.
void check_combine(dice& roll) {
  constexpr ops::binary subtract = ops::binary::subtract;
  const ops::binary_numbers<int8_t> numbers{
      {3, -120, 127}, 5, -7, {20, {1 << 30, 1}}, {20, {3 << 29, 2}}, {5 << 28, 18}};
  const ops::extent e = any_extent(roll);
  const auto line = roll.pick<isize>({e.channels, 0, 1});
  const isize channel = line == 1 ? 0 : 1;
  const tensor<int8_t> a(size_of(e), roll);
  const tensor<int8_t> b((e.lines() - 1) * line + (e.channels - 1) * channel + 1, roll);
  const tensor<int8_t> to(size_of(e), roll);
  const ops::broadcast_axis axes[] = {{e.lines(), e.channels, line}, {e.channels, 1, channel}};
  CHECK(ops::combine<subtract>(a.in, b.in, to.out, axes, numbers).ok());
  const auto other = ops::pitched(b.in, {e.rows * e.pixels * line, e.pixels * line, line, channel});
  check_parts(roll, a, e, to, e, [&](auto source, auto target, auto part) {
    return ops::combine<subtract>(source, other, target, e, numbers, part);
  });
}

void check_move(dice& roll) {
  const ops::extent e = any_extent(roll);
  const tensor<int8_t> from(size_of(e), roll);
  check_parts(roll, from, e, from, e, [&](auto source, auto target, auto part) {
    const ops::move_axis axes[] = {{e.images, source.pitch.image, target.pitch.image},
                                   {e.rows, source.pitch.row, target.pitch.row},
                                   {e.pixels, source.pitch.pixel, target.pitch.pixel},
                                   {e.channels, 1, 1}};
    return ops::move(source.buffer, 0, target.buffer, 0, axes, part);
  });
}

TEST_CASE("views and parts change no bit of a function, a softmax, a difference or a copy") {
  dice roll("lines");
  const tensor<int8_t> entries(256, roll);
  const int32_t powers[] = {INT32_MAX, 1 << 30, 1 << 28, 1 << 25};
  for (int round = 0; round < 40; ++round) {
    check_map<int8_t, int8_t>(roll, ops::byte_lookup<int8_t>{entries.in.data()});
    check_map<float, int8_t>(roll, ops::quantize<>{0.03F, -3});
    check_map<float, float>(roll, ops::real_function<detail::activation_kind::tanh>{0, 0});
    check_softmax<float>(roll, ops::real_softmax<>{1});
    check_softmax<int8_t>(roll, ops::byte_softmax{powers, 3});
    check_combine(roll);
    check_move(roll);
  }
}

template <int Planes, class T>
void check_planes(dice& roll) {
  const isize images = roll.between(1, 2);
  const isize pixels = roll.between(1, 40);
  const isize plane = pixels + roll.between(0, 2);
  const tensor<T> planar(images * Planes * plane, roll);
  const tensor<T> dense(images * pixels * Planes, roll);
  const tensor<T> back(images * Planes * pixels, roll);
  const isize image = pixels * Planes;
  const ops::move_axis in[] = {
      {images, Planes * plane, image}, {pixels, 1, Planes}, {Planes, plane, 1}};
  const ops::move_axis out[] = {
      {1, 0, 0}, {images, image, image}, {pixels, Planes, 1}, {Planes, 1, pixels}};
  CHECK(gave(ops::move_planes<Planes, true>(planar.in, 0, dense.out, 0, in), dense, [&](isize i) {
    return planar[(i / image * Planes + i % Planes) * plane + i % image / Planes];
  }));
  CHECK(gave(ops::move_planes<Planes, false>(dense.in, 0, back.out, 0, out), back,
             [&](isize i) { return planar[i / pixels * plane + i % pixels]; }));
  CHECK(!ops::move_planes<Planes, false>(planar.in, 0, dense.out, 0, in).ok());
}

TEST_CASE("a few planes are interleaved, and parted again") {
  dice roll("planes");
  for (int round = 0; round < 40; ++round) {
    check_planes<2, float>(roll);
    check_planes<3, float>(roll);
    check_planes<3, int8_t>(roll);
    check_planes<5, int16_t>(roll);
  }
}

TEST_CASE("bytes shift either way over themselves") {
  dice roll("shift");
  for (int round = 0; round < 300; ++round) {
    const isize count = roll.between(0, 70);
    const isize distance = roll.between(0, 40);
    const isize from = roll.one_in(2) ? distance : 0;
    const tensor<uint8_t> all(count + distance + 1, roll);
    std::vector<uint8_t> expected(all.in.begin(), all.in.end());
    std::memmove(expected.data() + (distance - from), expected.data() + from,
                 static_cast<std::size_t>(count));
    ops::shift_bytes(&all[from], &all[distance - from], count);
    CHECK(std::equal(expected.begin(), expected.end(), all.in.begin()));
  }
}

TEST_CASE("a band gets no part of a tensor that is not all in memory") {
  const int8_t values[6]{};
  const ops::resident<int8_t> kept{values, 10};
  CHECK(kept.part(12, 4).data() == &values[2]);
  CHECK(kept.part(12, 5).empty());
  CHECK(kept.part(9, 2).empty());
}

TEST_CASE("bytes may overwrite the floats that they stand for, from the same start only") {
  dice roll("narrowing");
  const ops::quantize<> function{0.03F, -3};
  for (isize count = 2; count < longest; ++count) {
    const tensor<float> reals(count, roll);
    const tensor<int8_t> apart(count, roll);
    auto* const bytes = reinterpret_cast<int8_t*>(reals.out.data());
    REQUIRE(ops::map(function, reals.in, apart.out).ok());
    CHECK(ops::map(function, reals.in, span<int8_t>{bytes + 1, apart.out.size()}).code() ==
          status_code::overlapping_buffers);
    REQUIRE(ops::map(function, reals.in, span<int8_t>{bytes, apart.out.size()}).ok());
    CHECK(std::equal(apart.in.begin(), apart.in.end(), bytes));
  }
}

TEST_CASE("parts share one line's channels, and all get some") {
  for (isize part = 0; part < 4; ++part) {
    const ops::portion mine = ops::portion_of(1, 67, 16, {part, 4});
    CHECK((mine.lines.size() == 1 && mine.channels.size() == (part < 3 ? 16 : 19)));
    CHECK(ops::portion_of(8, 67, 16, {part, 4}).lines.size() == 2);
  }
}

TEST_CASE("one slice of a tensor's channels may be written from another, but from no overlap") {
  dice roll("slices");
  const ops::extent e{1, 2, 3, 4};
  const ops::pitches pitch{0, 30, 10};
  const tensor<int8_t> entries(256, roll);
  const ops::byte_lookup<int8_t> f{entries.in.data()};
  const ops::pool_layer<int8_t> copy{1, {2, 2, 1, 1, 0}, {3, 3, 1, 1, 0}, 4, {0, -128, 127}};
  const tensor<int8_t> all(70, roll);
  for (isize first = 0; first < 7; ++first) {
    for (isize second = 0; second < 17; ++second) {
      const ops::view<const int8_t> from{{&all[first], 54}, pitch};
      const ops::view<int8_t> to{{&all[second], 54}, pitch};
      const isize gap = (second + 10 - first) % 10;
      const bool are_apart = gap >= 4 && gap <= 6;
      const auto verdict = [](bool is_allowed) {
        return is_allowed ? status_code::ok : status_code::overlapping_buffers;
      };
      const std::vector<int8_t> before(all.in.begin(), all.in.end());
      CAPTURE(first, second);
      const status done = ops::pool<ops::pooling::max>(from, to, copy, ops::part{0, 1});
      CHECK(done.code() == verdict(are_apart));
      CHECK(gave({}, all, [&](isize i) {
        const bool is_output = are_apart && i >= second && i < second + 54 && (i - second) % 10 < 4;
        return before[static_cast<std::size_t>(is_output ? i - second + first : i)];
      }));
      CHECK(ops::map(f, from, to, e, ops::part{0, 1}).code() ==
            verdict(are_apart || first == second));
    }
  }
}

TEST_CASE("a bad view or part is refused before anything is written") {
  dice roll("refusals");
  const tensor<float> from(54, roll);
  const tensor<int8_t> to(54, roll);
  to.memory.fill();
  const auto verdict = [&](ops::pitches read, ops::pitches written, ops::part part = {0, 1}) {
    return ops::map(ops::quantize<>{1, 0}, ops::pitched(from.in, read),
                    ops::pitched(to.out, written), {1, 2, 3, 4}, part)
        .code();
  };
  const ops::pitches fit{0, 30, 10};
  CHECK(verdict({0, 31, 10}, fit) == status_code::short_buffer);
  CHECK(verdict(fit, {0, 31, 10}) == status_code::short_buffer);
  for (const ops::pitches bad : {ops::pitches{0, 30, -10}, {0, 20, 8, 2}, {0, 30, 10, 0}}) {
    CHECK(verdict(bad, fit) == status_code::invalid_argument);
    CHECK(verdict(fit, bad) == status_code::invalid_argument);
  }
  for (const ops::part bad : {ops::part{2, 2}, {-1, 2}, {0, 0}})
    CHECK(verdict(fit, fit, bad) == status_code::invalid_argument);
  CHECK(to.memory.is_untouched());
  CHECK(verdict(fit, fit) == status_code::ok);
}

}  // namespace operator_test
