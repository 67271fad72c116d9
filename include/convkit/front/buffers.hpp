// Checks on the caller's buffers, made before anything is written.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../core/call.hpp"
#include "../simd/vector_length.hpp"

CONVKIT_BEGIN_DETAIL

// The part of a buffer that a call uses.
struct region {
  const void* data;
  std::size_t bytes;

  [[nodiscard]] CONVKIT_INLINE bool overlaps(region other) const {
    const auto mine = reinterpret_cast<std::uintptr_t>(data);
    const auto theirs = reinterpret_cast<std::uintptr_t>(other.data);
    return bytes != 0 && other.bytes != 0 && (mine - theirs < other.bytes || theirs - mine < bytes);
  }
};

template <class T>
CONVKIT_INLINE region region_of(span<T> buffer, wide count) {
  return {buffer.data(), static_cast<std::size_t>(count) * sizeof(T)};
}

constexpr status overlap(const char* cause) { return {status_code::overlapping_buffers, cause}; }

inline constexpr status lacks_zero_points{
    status_code::unsupported,
    "on a microcontroller, a fixed int8 plan needs weights that fit int8 less their zero points"};

struct buffer_messages {
  const char* if_null;
  const char* if_short;
};

// `needed` is in the units of the buffer's own size().
template <class Buffer>
CONVKIT_INLINE constexpr status check_buffer(const Buffer& buffer, wide needed,
                                             buffer_messages messages) {
  if (needed == 0) return {};
  if (is_null(buffer.data())) return {status_code::null_buffer, messages.if_null};
  if (buffer.size() >= static_cast<std::size_t>(needed)) return {};
  return {status_code::short_buffer, messages.if_short};
}

inline constexpr buffer_messages about_input{"the input is null", "the input is too short"};
inline constexpr buffer_messages about_output{"the output is null", "the output is too short"};
inline constexpr buffer_messages about_residual{"the residual is null",
                                                "the residual is too short"};
inline constexpr buffer_messages about_weights{"the weights are null", "the weights are too short"};
inline constexpr buffer_messages about_bias{"the bias is null", "the bias is too short"};
inline constexpr buffer_messages about_packed{"the packed weights are null",
                                              "the packed weights are shorter than packed_bytes()"};
inline constexpr buffer_messages about_workspace{"the workspace is null",
                                                 "the workspace is shorter than workspace_bytes()"};

// The first of these that is a refusal, if any is.
template <class... Rest>
CONVKIT_INLINE constexpr status first_refusal(status first, Rest... rest) {
  if constexpr (sizeof...(Rest) > 0) {
    if (first.ok()) return first_refusal(rest...);
  }
  return first;
}

CONVKIT_END_DETAIL
