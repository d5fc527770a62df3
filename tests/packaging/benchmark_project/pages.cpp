// Each benchmark touches 1,000 pages in the part of an iteration that is timed.
#include <sys/mman.h>
#include <unistd.h>

#include <tare/benchmark.hpp>

namespace {

void touch_pages() {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t size = 1000 * page;
  void *memory = mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += page) static_cast<volatile char *>(memory)[at] = 1;
  munmap(memory, size);
}

void plain(benchmark::State &state) {
  touch_pages();
  for (auto _ : tare::Counted(state)) touch_pages();
  touch_pages();
}
BENCHMARK(plain)->Iterations(3);
BENCHMARK(plain)->Name("threads")->Iterations(3)->Threads(3);
BENCHMARK(plain)->Name("repeated")->Iterations(2)->Repetitions(3);

void paused(benchmark::State &state) {
  for (auto _ : tare::Counted(state)) {
    tare::PauseTiming(state);
    touch_pages();
    tare::ResumeTiming(state);
    touch_pages();
  }
}
BENCHMARK(paused)->Iterations(3)->Threads(2);

void paused_unseen(benchmark::State &state) {
  for (auto _ : tare::Counted(state)) {
    state.PauseTiming();
    touch_pages();
    state.ResumeTiming();
    touch_pages();
  }
}
BENCHMARK(paused_unseen)->Iterations(3);

void by_hand(benchmark::State &state) {
  for (auto _ : tare::Counted(state, "page-faults")) {
    touch_pages();
    state.SetIterationTime(1);
  }
}
BENCHMARK(by_hand)->Iterations(3)->UseManualTime();

void skipped(benchmark::State &state) {
  state.SkipWithError("on purpose");
  for (auto _ : tare::Counted(state)) abort();
}
BENCHMARK(skipped);

struct Fixture : benchmark::Fixture {
  using benchmark::Fixture::SetUp;
  void SetUp(benchmark::State &) override { touch_pages(); }
};

BENCHMARK_DEFINE_F(Fixture, pages)(benchmark::State &state) {
  for (auto _ : tare::Counted(state)) touch_pages();
}
BENCHMARK_REGISTER_F(Fixture, pages)->Iterations(3);

}  // namespace
