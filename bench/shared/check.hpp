// Stops a hosted benchmark when convkit refuses a call.
#pragma once

#include <convkit/core/status.hpp>
#include <stdexcept>

namespace bench {

inline void check(convkit::status result) {
  if (!result.ok()) throw std::runtime_error(result.message());
}

}  // namespace bench
