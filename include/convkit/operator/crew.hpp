// The workers of a model that was built with WORKERS, and how an operator is shared among them.
#pragma once

#include <cstddef>

#include "bands.hpp"
#include "part.hpp"

CONVKIT_BEGIN_OPERATORS

// The caller's executor, as one of the library's. Without one, it runs each part itself.
struct crew {
  using task = void(void* job, std::size_t part, std::size_t worker);

  void (*executor)(void* context, std::size_t parts, std::size_t workers, task*, void* job);
  void* context;

  // It lies in the arena's first bytes, after the address of any state.
  void join(void* memory) const { store_word(aligned(memory) + sizeof(void*), *this); }
  static crew of(arena at) {
    return load_word<crew>(at.source<unsigned char>(0, 0).data() + sizeof(void*));
  }

  template <class Job>
  CONVKIT_INLINE void operator()(std::size_t parts, std::size_t workers, Job job) const {
    share(parts, workers, &job, [](void* erased, std::size_t part, std::size_t worker) {
      (*static_cast<Job*>(erased))(part, worker);
    });
  }

 private:
  CONVKIT_NOINLINE void share(std::size_t parts, std::size_t workers, void* job, task* run) const {
    if (executor != nullptr && parts > 1 && workers > 1) {
      executor(context, parts, workers, run, job);
    } else {
      for (std::size_t part = 0; part < parts; ++part) run(job, part, 0);
    }
  }
};

// Shares out the rows of an operator that computes bands. Any part that fails gives the status.
CONVKIT_NOINLINE inline status in_rows(arena at, isize workers, status (*body)(const band&, arena),
                                       std::size_t offset, isize row_bytes, isize rows) {
  const auto compute = [&](part mine) {
    if (const status given = check_part(mine); !given.ok()) return given;
    const range due = share(mine.index, mine.count, rows);
    if (due.size() == 0) return status{};
    const auto output =
        at.tensor<unsigned char>(offset + static_cast<std::size_t>(due.first * row_bytes),
                                 static_cast<std::size_t>(due.size() * row_bytes));
    return body({at, due, output, nullptr, 0}, at);
  };
  status_code code = status_code::ok;
  const auto count = static_cast<std::size_t>(workers);
  crew::of(at)(count, count, [&](std::size_t index, std::size_t /*worker*/) {
    status_code found = compute({static_cast<isize>(index), workers}).code();
    if (found != status_code::ok) __atomic_store(&code, &found, __ATOMIC_RELAXED);
  });
  return code == status_code::ok ? status{} : status{code, "a part of the operator failed"};
}

CONVKIT_END_OPERATORS
