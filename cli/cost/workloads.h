// Real work, in steps after each of which a program would read its counters.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace tare::cli::cost {

inline constexpr const char *workload_names[] = {"sobel", "stream", "lu"};

// Its data is shared with the workers, so all of them use the same physical pages. No worker then
// gains from a luckier place in the caches.
class Workload {
 public:
  Workload() = default;
  Workload(const Workload &) = delete;
  Workload &operator=(const Workload &) = delete;
  virtual ~Workload() = default;

  virtual std::string description() const = 0;
  virtual size_t steps() const = 0;
  virtual size_t most_runs() const = 0;

  // A run is prepare(), every step in order, and is_right().
  virtual void prepare() = 0;
  virtual void step(size_t number) = 0;
  virtual bool is_right() const = 0;
};

// With `stream_mib` 0, STREAM's arrays are sized to overflow the last cache.
std::unique_ptr<Workload> make_workload(const std::string &name, size_t stream_mib);

}  // namespace tare::cli::cost
