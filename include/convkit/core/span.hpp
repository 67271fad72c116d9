// A view of the caller's array.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "config.hpp"

CONVKIT_BEGIN_CORE

template <class T>
class span {
  template <class Container>
  using element_of = std::remove_pointer_t<decltype(std::declval<Container&>().data())>;

 public:
  CONVKIT_ALWAYS_INLINE constexpr span() : span(nullptr, 0) {}
  CONVKIT_ALWAYS_INLINE constexpr span(T* pointer, std::size_t count)
      : data_(pointer), size_(count) {}

  template <std::size_t Count>
  CONVKIT_ALWAYS_INLINE constexpr span(T (&array)[Count]) : span(array, Count) {}

  template <class Container,
            class = std::enable_if_t<std::is_convertible_v<element_of<Container> (*)[], T (*)[]>>>
  CONVKIT_ALWAYS_INLINE constexpr span(Container&& container)
      : span(container.data(), static_cast<std::size_t>(container.size())) {}

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr T* data() const { return data_; }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::size_t size() const { return size_; }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr T* begin() const { return data_; }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr T* end() const { return data_ + size_; }
  CONVKIT_ALWAYS_INLINE constexpr T& operator[](std::size_t i) const { return data_[i]; }

 private:
  T* data_;
  std::size_t size_;
};

namespace detail {

// A parameter that takes whatever span<const First> or span<const Second> does. `{}` is the first.
template <class First, class Second>
struct either_span {
  span<const First> first;
  span<const Second> second;
  bool is_second = false;

  CONVKIT_ALWAYS_INLINE constexpr either_span() : first(), second() {}
  CONVKIT_ALWAYS_INLINE constexpr either_span(const First* pointer, std::size_t count)
      : first(pointer, count) {}
  template <class T, class = std::enable_if_t<std::is_same_v<T, Second>>>
  CONVKIT_ALWAYS_INLINE constexpr either_span(const T* pointer, std::size_t count)
      : second(pointer, count), is_second(true) {}

  template <class Array, std::enable_if_t<std::is_convertible_v<Array, span<const First>>, int> = 0>
  CONVKIT_ALWAYS_INLINE constexpr either_span(Array&& array) : first(array) {}
  template <class Array, std::enable_if_t<std::is_convertible_v<Array, span<const Second>> &&
                                              !std::is_same_v<First, Second>,
                                          int> = 0>
  CONVKIT_ALWAYS_INLINE constexpr either_span(Array&& array) : second(array), is_second(true) {}

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool holds_second() const {
    return !std::is_same_v<First, Second> && is_second;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr const void* data() const {
    return holds_second() ? static_cast<const void*>(second.data()) : first.data();
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::size_t size() const {
    return holds_second() ? second.size() : first.size();
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::size_t element_bytes() const {
    return holds_second() ? sizeof(Second) : sizeof(First);
  }
};

// Under its sanitizers, GCC cannot compare an address with null in a constant expression. There,
// reading through a null pointer fails to compile anyway.
CONVKIT_ALWAYS_INLINE constexpr bool is_null(const void* pointer) {
  return !__builtin_is_constant_evaluated() && pointer == nullptr;
}

}  // namespace detail
CONVKIT_END_CORE
