// As much of Zephyr's kernel as an exported sample uses.
#pragma once

#include "board.hpp"

template <class Item>
void printk(const char* /*format*/, Item item) {
  board::print(item);
}
