// The result of every call that can be refused.
#pragma once

#include "config.hpp"

CONVKIT_BEGIN_CORE

enum class status_code {
  ok,
  invalid_layer,
  invalid_argument,
  invalid_quantization,
  size_overflow,
  accumulator_overflow,
  unsupported,  // A valid layer that this policy or number type does not take.
  over_budget,
  null_buffer,
  short_buffer,
  overlapping_buffers,
  not_packed,
};

class [[nodiscard]] status {
 public:
  CONVKIT_ALWAYS_INLINE constexpr status() : status(status_code::ok, "ok") {}
  CONVKIT_ALWAYS_INLINE constexpr status(status_code code, const char* message)
      : code_(code), message_(message) {}

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool ok() const { return code_ == status_code::ok; }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr status_code code() const { return code_; }
  // A static string that names the cause.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr const char* message() const { return message_; }

 private:
  status_code code_;
  const char* message_;
};

CONVKIT_END_CORE
