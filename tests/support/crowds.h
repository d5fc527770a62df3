// Many threads at once.
#ifndef TARE_TESTS_CROWDS_H
#define TARE_TESTS_CROWDS_H

#include <atomic>
#include <deque>
#include <vector>

#include "child.h"

namespace support {

constexpr int kThreads = 1000, kAtOnce = 50;

inline void come_and_go(const std::function<void(int)> &body) {
  std::deque<std::thread> alive;
  for (int i = 0; i < kThreads; i++) {
    alive.emplace_back(body, i);
    if (alive.size() < kAtOnce) continue;
    alive.front().join();
    alive.pop_front();
  }
  for (std::thread &thread : alive) thread.join();
}

// Threads that repeat a job for as long as this lasts.
class Crowd {
 public:
  Crowd(int size, const Job &job) {
    while (size-- > 0)
      threads_.emplace_back([this, job] {
        while (!ending_) job();
      });
  }
  Crowd(const Crowd &) = delete;
  Crowd &operator=(const Crowd &) = delete;
  ~Crowd() {
    ending_ = true;
    for (std::thread &thread : threads_) thread.join();
  }

 private:
  std::atomic<bool> ending_{false};
  std::vector<std::thread> threads_;
};

}  // namespace support

#endif
