#include "cost/operations.h"

#include <array>

#include "support/scratch_folder.h"

namespace tare::cli::cost {
namespace {

template <typename Library>
class OperationBenchmark : public Benchmark {
 public:
  OperationBenchmark(const Subject &subject, Call call) : library_(subject), call_(call) {
    if (call == Call::region) {
      library_.prepare_regions(folder_.emplace("cost").path());
    } else if (call != Call::open) {
      if (!needs_running_set()) library_.require_parking();
      library_.open();
      library_.require_path();
      if (needs_running_set()) library_.check_result(library_.start());
    }
  }

  Numbers measure(Order order) override {
    // Writing the zeros touches every page now, and not between two timings.
    Numbers timings(order.count, 0);
    time_call(timings, order.batch);
    // The regions' file is mapped by now, and needs no name. So not even a kill leaves it behind.
    folder_.reset();
    if (call_ != Call::region && call_ != Call::open) library_.require_path();
    return timings;
  }

 private:
  bool needs_running_set() const { return call_ <= Call::accumulate; }

  // Failures are negative, so one sign bit gathers them all without a branch in the timed loop.
  template <typename Body>
  [[gnu::noinline]] void together(Numbers &timings, size_t batch, Body body) {
    int results = 0;
    for (uint64_t &timing : timings) {
      const uint64_t before = ticks();
      for (size_t left = batch; left > 0; left--) results |= body();
      timing = ticks() - before;
    }
    library_.check_result(results);
  }

  template <typename Prepare, typename Body, typename Undo>
  [[gnu::noinline]] void singly(Numbers &timings, size_t batch, Prepare prepare, Body body,
                                Undo undo) {
    size_t calls = 0;
    for (uint64_t &timing : timings) {
      for (size_t left = batch; left > 0; left--) {
        library_.check_result(prepare());
        dither(calls++);
        const uint64_t before = ticks();
        const int result = body();
        timing += ticks() - before;
        library_.check_result(result);
        library_.check_result(undo());
      }
    }
  }

  void time_call(Numbers &timings, size_t batch) {
    const auto nothing = [] { return 0; };
    const auto start = [this] { return library_.start(); };
    const auto stop = [this] { return library_.stop(values_.data()); };
    const auto read = [this] { return library_.read(values_.data()); };
    switch (call_) {
      case Call::read:
        return together(timings, batch, read);
      case Call::read_stamped:
        return together(timings, batch,
                        [this] { return library_.read_stamped(values_.data(), &stamp_); });
      case Call::reset:
        return together(timings, batch, [this] { return library_.reset(); });
      case Call::accumulate:
        return together(timings, batch, [this] { return library_.accumulate(values_.data()); });
      case Call::start:
        return singly(timings, batch, nothing, start, stop);
      case Call::stop:
        return singly(timings, batch, start, stop, nothing);
      case Call::start_stop:
        return together(timings, batch, [=] { return in_turn(start, stop); });
      case Call::start_read_stop:
        return together(timings, batch, [=] { return in_turn(start, read, stop); });
      case Call::region:
        return together(timings, batch, [this] {
          const int begun = library_.begin("cost");
          return begun | library_.end("cost");
        });
      case Call::open:
        return singly(
            timings, batch, nothing, [&] { return library_.open(), in_turn(start, read); },
            [&] {
              library_.require_path();
              const int stopped = stop();
              library_.close();
              return stopped;
            });
    }
  }

  template <typename... Steps>
  static int in_turn(Steps... steps) {
    int results = 0;
    ((results |= steps()), ...);
    return results;
  }

  Library library_;
  Call call_;
  std::array<int64_t, most_events> values_{};
  int64_t stamp_ = 0;
  std::optional<ScratchFolder> folder_;
};

}  // namespace

std::unique_ptr<Benchmark> operation_benchmark(const Subject &subject, Call call) {
  return benchmark_for<OperationBenchmark>(subject, call);
}

}  // namespace tare::cli::cost
