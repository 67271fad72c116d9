#include "buffer.hpp"

#include "../../../docs/examples/firmware/board.hpp"
#include "platform.hpp"

namespace test {
namespace {

constexpr unsigned char poison_byte = 0xff;
constexpr isize margin = 64;
constexpr isize most_elements = arena_bytes / 4;

int live_buffers = 0;
std::int32_t given_values[arena_count][most_elements];

bool all_poison(const unsigned char* first, isize count) {
  unsigned char common = poison_byte;
  for (isize i = 0; i < count; ++i) common &= first[i];
  return common == poison_byte;
}

}  // namespace

buffer::buffer(const element_type& type, isize count, isize slack) : type_(type), count_(count) {
  const isize bytes = count * type.bytes + slack;
  if (live_buffers == arena_count || count > most_elements ||
      bytes + 2 * margin > isize{arena_bytes}) {
    board::print("the test's buffers do not fit their arenas\n");
    __builtin_trap();
  }
  const bool at_end = !rolls.one_in(3);
  const arena memory = arena_at(live_buffers, at_end);
  given_ = given_values[live_buffers++];
  before_ = memory.is_guarded && !at_end ? 0 : margin;
  after_ = memory.is_guarded && at_end ? 0 : margin;
  data_ = memory.first + (at_end ? isize{arena_bytes} - after_ - bytes : before_);
  __builtin_memset(data_ - before_, poison_byte,
                   static_cast<std::size_t>(before_ + bytes + after_));
  after_ += slack;
}

buffer::buffer(const element_type& type, isize count, const values& source, isize slack)
    : buffer(type, count, slack) {
  for (isize i = 0; i < count; ++i) set(i, source.draw());
}

buffer::~buffer() { --live_buffers; }

void buffer::set(isize index, std::int32_t value) {
  given_[index] = value;
  type_.store(data_ + index * type_.bytes, value);
}

bool buffer::holds(isize index, wide value, double tolerance) const {
  alignas(8) unsigned char rounded[8];
  type_.store(rounded, value);
  const double error = type_.load(data_ + index * type_.bytes) - type_.load(rounded);
  return error >= -tolerance && error <= tolerance;
}

bool buffer::is_poison(isize index) const {
  return all_poison(data_ + index * type_.bytes, type_.bytes);
}

bool buffer::has_clean_margins() const {
  return all_poison(data_ - before_, before_) && all_poison(data_ + count_ * type_.bytes, after_);
}

}  // namespace test
