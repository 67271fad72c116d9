// A hash of the facts that decide what packed weights look like.
#pragma once

#include <cstdint>

#include "../simd/target.hpp"

CONVKIT_BEGIN_DETAIL

// FNV-1a, a word at a time. It is never zero.
CONVKIT_COLD constexpr std::uint32_t hash_of(const char* text, const std::uint32_t* words,
                                             int count) {
  std::uint32_t hash = 2166136261U;
  while (*text != 0 || count > 0) {
    hash = (hash ^ (*text != 0 ? static_cast<unsigned char>(*text++) : words[--count])) * 16777619U;
    hash ^= hash >> 15;
  }
  return hash | 1U;
}

template <class... Facts>
constexpr std::uint32_t fingerprint(const char* name, Facts... facts) {
  const std::uint32_t words[] = {static_cast<std::uint32_t>(facts)...};
  return hash_of(name, words, sizeof...(Facts));
}

CONVKIT_END_DETAIL
