// The caller's memory for a stream, and the result of its calls.
#pragma once

#include <cstddef>

#include "status.hpp"
#include "storage.hpp"

CONVKIT_BEGIN_CORE

// The history of one signal. It may start at any address, and hold garbage until it is reset.
struct stream_state : detail::byte_view<void> {
  CONVKIT_ALWAYS_INLINE constexpr stream_state() : byte_view(nullptr, 0) {}
  CONVKIT_ALWAYS_INLINE constexpr stream_state(void* pointer, std::size_t bytes)
      : byte_view(pointer, bytes) {}
};

template <std::size_t Bytes>
struct static_stream_state {
  static constexpr std::size_t static_bytes = Bytes;
  alignas(8) unsigned char bytes[Bytes == 0 ? 1 : Bytes];

  CONVKIT_ALWAYS_INLINE constexpr operator stream_state() { return {bytes, Bytes}; }
};

class [[nodiscard]] progress : public status {
 public:
  CONVKIT_ALWAYS_INLINE constexpr progress(status result = {}, std::size_t steps = 0)
      : status(result), steps_(steps) {}

  // How many steps of output the call wrote.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::size_t steps() const { return steps_; }

 private:
  std::size_t steps_;
};

CONVKIT_END_CORE
