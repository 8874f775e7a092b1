#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <thread>

namespace limbwood {

// Called about 20 times a second on the thread that started a job. It stops the job by throwing.
using Poll = std::function<void()>;

// Parallel loops that stop promptly when their Poll, or any one item, throws.
class Workers {
 public:
  explicit Workers(int threads, Poll poll = {});

  int threads() const { return threads_; }

  // As parallel_for, but the calling thread goes on polling while it waits for the others.
  void run(std::size_t count, const std::function<void(std::size_t)>& body);

  // Throws if the job should stop. Long items call it as they go; it costs about 30 ns.
  void check();

 private:
  int threads_;
  Poll poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point polled_ = std::chrono::steady_clock::now();
  std::atomic<bool> stopping_ = false;
};

}  // namespace limbwood
