// A small executor for `run`. It needs an operating system, so convkit.hpp does not include it.
#pragma once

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
  explicit thread_pool(std::size_t workers) {
    for (std::size_t worker = 1; worker < workers; ++worker) {
      crew_.threads.emplace_back([this, worker] { serve(worker); });
    }
  }

  template <class Task>
  void operator()(std::size_t parts, std::size_t workers, const Task& task) {
    const std::lock_guard<std::mutex> turn(turn_);
    job_ = {parts, workers, &task, [](const void* erased, std::size_t part, std::size_t worker) {
              (*static_cast<const Task*>(erased))(part, worker);
            }};
    next_part_ = 0;
    busy_ = crew_.threads.size();
    announce([this] { ++round_; });
    work(0);
    await([this] { return busy_ == 0; });
  }

 private:
  struct job {
    std::size_t parts, workers;
    const void* task;
    void (*call)(const void* task, std::size_t part, std::size_t worker);
  };

  // Stops its threads even if starting a later one throws.
  struct crew {
    thread_pool& pool;
    std::vector<std::thread> threads;

    ~crew() {
      pool.announce([this] { pool.stopping_ = true; });
      for (std::thread& thread : threads) thread.join();
    }
  };

  void serve(std::size_t worker) {
    for (std::size_t done = 0;; ++done) {
      await([&] { return round_ != done || stopping_; });
      if (stopping_) return;
      work(worker);
      announce([this] { --busy_; });
    }
  }

  void work(std::size_t worker) {
    if (worker >= job_.workers) return;
    for (std::size_t part = next_part_++; part < job_.parts; part = next_part_++) {
      job_.call(job_.task, part, worker);
    }
  }

  template <class Change>
  void announce(Change change) {
    const std::lock_guard<std::mutex> lock(mutex_);
    change();
    changed_.notify_all();
  }

  // Polls for a moment first, since the next layer of a network follows sooner than a thread wakes.
  template <class Condition>
  void await(Condition condition) {
    using clock = std::chrono::steady_clock;
    const auto deadline = clock::now() + std::chrono::microseconds(200);
    while (clock::now() < deadline) {
      if (condition()) return;
      std::this_thread::yield();
    }
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, condition);
  }

  std::mutex turn_, mutex_;
  std::condition_variable changed_;
  job job_{};
  std::atomic<std::size_t> round_{0}, next_part_{0}, busy_{0};
  std::atomic<bool> stopping_{false};
  crew crew_{*this, {}};
};

CONVKIT_END_PUBLIC
