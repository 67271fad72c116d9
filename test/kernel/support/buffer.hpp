// An array of an exact size, with a guard page at one end where the platform has them, and poison
// at the other. Its elements start as poison too, which is a NaN in every real type.
#pragma once

#include "values.hpp"

namespace test {

// Buffers die in the reverse order of their birth.
class buffer {
 public:
  // `slack` bytes follow the elements, and may be read.
  buffer(const element_type& type, isize count, isize slack = 0);
  buffer(const element_type& type, isize count, const values& source, isize slack = 0);
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;
  ~buffer();

  template <class T>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(data_);
  }
  [[nodiscard]] isize size() const { return count_; }

  void set(isize index, std::int32_t value);
  // What was set, whatever has happened to the memory since.
  [[nodiscard]] wide operator[](isize index) const { return given_[index]; }

  // Whether the memory has this value, as the type would round it.
  [[nodiscard]] bool holds(isize index, wide value, double tolerance = 0) const;
  [[nodiscard]] bool is_poison(isize index) const;
  [[nodiscard]] bool has_clean_margins() const;

 private:
  element_type type_;
  isize count_;
  unsigned char* data_;
  isize before_, after_;  // The margins, in bytes.
  std::int32_t* given_;
};

}  // namespace test
