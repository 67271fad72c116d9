// A small executor for `run`. It needs an operating system, so convkit.hpp does not include it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

#include "simd/target.hpp"

CONVKIT_BEGIN_PUBLIC

// Only the constructor allocates. Calls from several threads take turns.
class thread_pool {
 public:
  // The calling thread is one of the workers.
  explicit thread_pool(std::size_t workers) : queues_(std::max<std::size_t>(workers, 1)) {
    for (std::size_t worker = 1; worker < workers; ++worker) {
      crew_.threads.emplace_back([this, worker] { serve(worker); });
    }
  }

  template <class Task>
  void operator()(std::size_t parts, std::size_t workers, const Task& task) {
    const std::lock_guard<std::mutex> turn(turn_);
    if (parts == 1 || workers == 1) {
      for (std::size_t part = 0; part < parts; ++part) task(part, std::size_t{0});
      return;
    }
    job_ = {parts, std::min(workers, queues_.size()), &task,
            [](const void* erased, std::size_t part, std::size_t worker) {
              (*static_cast<const Task*>(erased))(part, worker);
            }};
    ++round_;
    wake_sleepers();
    work(0);
    // A worker that comes later finds the round closed, so nobody waits for it.
    ++round_;
    await([this] { return inside_ == 0; });
    for (queue& q : queues_) q.taken.store(0, std::memory_order_relaxed);
  }

 private:
  struct job {
    std::size_t parts, workers;
    const void* task;
    void (*call)(const void* task, std::size_t part, std::size_t worker);
  };

  // Each worker starts on its own share of the parts, whose data its cache may still hold.
  struct alignas(64) queue {
    std::atomic<std::size_t> taken{0};
  };

  // Stops its threads even if starting a later one throws.
  struct crew {
    thread_pool& pool;
    std::vector<std::thread> threads;

    ~crew() {
      pool.stopping_ = true;
      pool.wake_sleepers();
      for (std::thread& thread : threads) thread.join();
    }
  };

  void serve(std::size_t worker) {
    for (std::size_t seen = 0;;) {
      await([&] { return (round_ != seen && round_ % 2 == 1) || stopping_; });
      if (stopping_) return;
      ++inside_;
      seen = round_;
      if (seen % 2 == 1) work(worker);
      --inside_;
      wake_sleepers();
    }
  }

  void work(std::size_t worker) {
    const job mine = job_;
    for (std::size_t i = 0; i < mine.workers && worker < mine.workers; ++i) {
      const std::size_t owner = (worker + i) % mine.workers;
      const std::size_t first = mine.parts * owner / mine.workers;
      const std::size_t count = mine.parts * (owner + 1) / mine.workers - first;
      std::atomic<std::size_t>& taken = queues_[owner].taken;
      while (taken < count) {
        const std::size_t at = taken++;
        if (at < count) mine.call(mine.task, first + at, worker);
      }
    }
  }

  void wake_sleepers() {
    if (sleepers_ == 0) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    changed_.notify_all();
  }

  // Polls for a moment first, since the next layer of a network follows sooner than a thread wakes.
  template <class Condition>
  void await(Condition condition) {
    using clock = std::chrono::steady_clock;
    for (clock::time_point deadline{};;) {
      for (int poll = 0; poll < 4096; ++poll) {
        if (condition()) return;
      }
      const auto now = clock::now();
      if (deadline == clock::time_point{}) deadline = now + std::chrono::microseconds(200);
      if (now > deadline) break;
      std::this_thread::yield();
    }
    std::unique_lock<std::mutex> lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, condition);
    --sleepers_;
  }

  std::mutex turn_, mutex_;
  std::condition_variable changed_;
  std::vector<queue> queues_;
  alignas(64) job job_{};
  std::atomic<std::size_t> round_{0};  // Odd while workers may join the job.
  std::atomic<bool> stopping_{false};
  alignas(64) std::atomic<std::size_t> inside_{0};
  std::atomic<std::size_t> sleepers_{0};
  crew crew_{*this, {}};
};

CONVKIT_END_PUBLIC
