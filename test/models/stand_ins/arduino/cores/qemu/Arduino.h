// As much of Arduino as an exported sketch uses.
#pragma once

#include "board.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)
inline constexpr struct {
  void begin(long /*baud*/) const {}
  explicit operator bool() const { return true; }
  template <class Item>
  void print(Item item) const {
    board::print(item);
  }
} Serial;
// NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

void setup();
void loop();
