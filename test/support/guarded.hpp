// A buffer of an exact size that lies against a page which cannot be touched.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>

namespace test {

struct placement {
  bool at_end = true;
  std::size_t gap = 0;  // Bytes between the buffer and that page, to misalign it.
};

class guarded {
 public:
  // All bits set is a NaN in every floating-point type.
  static constexpr unsigned char poison = 0xff;

  explicit guarded(std::size_t bytes, placement where = {})
      : size_(bytes), open_((bytes + where.gap + page()) / page() * page()) {
    void* const pages =
        mmap(nullptr, open_ + 2 * page(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    first_ = static_cast<unsigned char*>(pages) + page();
    mprotect(first_, open_, PROT_READ | PROT_WRITE);
    std::memset(first_, poison, open_);
    data_ = first_ + (where.at_end ? open_ - bytes - where.gap : where.gap);
  }
  guarded(const guarded&) = delete;
  guarded& operator=(const guarded&) = delete;
  ~guarded() { munmap(first_ - page(), open_ + 2 * page()); }

  [[nodiscard]] unsigned char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  void fill(unsigned char byte = poison) const { std::memset(data_, byte, size_); }
  void freeze() const { mprotect(first_, open_, PROT_READ); }

  [[nodiscard]] bool is_untouched() const { return is_poison(first_, first_ + open_); }
  [[nodiscard]] bool has_clean_margins() const {
    return is_poison(first_, data_) && is_poison(data_ + size_, first_ + open_);
  }

 private:
  static std::size_t page() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }
  static bool is_poison(const unsigned char* from, const unsigned char* to) {
    return from == to || (*from == poison && std::equal(from + 1, to, from));
  }

  std::size_t size_, open_;
  unsigned char* first_;
  unsigned char* data_;
};

}  // namespace test
