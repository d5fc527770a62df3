// Windows: each excerpt is a whole recording, with the figures of the part that it holds.
#include <fcntl.h>

#include <cmath>

#include "recordings.h"

namespace support {
namespace {

constexpr uint64_t kBegan = 5'000'000'000, kStep = 10'000'000, kMegabyte = 1 << 20;

// A made-up run. In each drain one request ends, some samples are taken, and the next begins.
class WindowedRun {
 public:
  struct Drain {
    uint64_t samples = 1;
    bool ends_span = true, is_gap = false;
    double counted = 1;  // the share of the time in which the counter had its turn
    uint64_t events = 1000, cost = 1000;
  };

  WindowedRun(uint64_t ns, uint64_t bytes) {
    tare_origin origin{};
    origin.size = sizeof origin, origin.start_time = kBegan, origin.rank = 3;
    tare_sampling sampling{};
    sampling.size = sizeof sampling, sampling.period = 1, totals_.size = sizeof totals_;
    EXPECT_OK(tare_writer_open_window(&writer_, ns, bytes, &origin, &sampling));
    put(TARE_RECORD_NAME, tare_task{{}, 0, 0, "server"});
    put(TARE_RECORD_MAPPING, tare_mapping{{}, 4096, 4096, 0, "/bin/server", "", 0, 0});
    put(TARE_RECORD_NOTE, tare_note{{}, "An early note."});
  }
  WindowedRun(const WindowedRun &) = delete;
  WindowedRun &operator=(const WindowedRun &) = delete;
  ~WindowedRun() { tare_writer_close(writer_, nullptr); }

  void run(int count, const Drain &drain) {
    while (count--) {
      now_ += kStep;
      if (totals_.requests) put(TARE_RECORD_END, tare_mark{{}, totals_.requests});
      for (uint64_t i = 0; i < drain.samples; i++) put(TARE_RECORD_SAMPLE, tare_sample{});
      put(TARE_RECORD_BEGIN, tare_mark{{}, ++totals_.requests});
      totals_.samples += drain.samples;
      if (drain.ends_span) end_span(drain);
      ASSERT_OK(tare_writer_flush(writer_, &totals_));
    }
  }

  // A sampler counts a gap in the drain before it.
  void begin_gap() { totals_.gaps++, run(1, {}); }
  void set_period(uint64_t period) { totals_.period = period; }
  tare_excerpt *excerpt() {
    tare_excerpt *excerpt = nullptr;
    EXPECT_OK(tare_excerpt_open(&excerpt, writer_));
    return excerpt;
  }
  uint64_t now() const { return now_; }

 private:
  template <typename Whole>
  void put(uint32_t type, Whole whole) {
    whole.record = {sizeof whole, type, 0, 0, 7, 7, now_};
    ASSERT_OK(tare_writer_add(&whole.record, writer_));
  }

  void end_span(const Drain &drain) {
    const uint64_t since = kBegan + totals_.elapsed_ns, ns = now_ - since;
    put(TARE_RECORD_SPAN, tare_span{{}, since, !drain.is_gap, ns, 0, 0});
    totals_.elapsed_ns += ns, totals_.cpu_ns += ns, totals_.sample_cost += drain.cost;
    totals_.gap_cpu_ns += drain.is_gap ? ns : 0;
    counted_ns_ += drain.counted * static_cast<double>(ns);
    counted_events_ += drain.counted * static_cast<double>(drain.events);
    totals_.coverage = counted_ns_ / static_cast<double>(totals_.cpu_ns);
    totals_.events = std::llround(counted_events_ / totals_.coverage);
  }

  tare_writer *writer_ = nullptr;
  tare_sample_totals totals_{};
  uint64_t now_ = kBegan;
  double counted_ns_ = 0, counted_events_ = 0;
};

std::string file_of(tare_excerpt *excerpt) {
  const MemoryFile file;
  EXPECT_OK(tare_excerpt_write(excerpt, file.fd()));
  tare_excerpt_close(excerpt);
  return bytes_of(file.path());
}

void expect_totals_of_its_records(const Reading &reading) {
  uint64_t cpu_ns = 0;
  for (const Kept &span : of_type(reading.records, TARE_RECORD_SPAN)) cpu_ns += span.cpu_ns;
  EXPECT_EQ(reading.totals.cpu_ns, cpu_ns);
  EXPECT_EQ(reading.totals.samples, of_type(reading.records, TARE_RECORD_SAMPLE).size());
  EXPECT_EQ(reading.totals.requests, of_type(reading.records, TARE_RECORD_BEGIN).size());
  EXPECT_TRUE(of_type(reading.records, TARE_RECORD_LOST).empty());
}

TEST(Window, AnExcerptAtAnyTimeIsWholeAndHasItsOwnTotals) {
  WindowedRun run(100 * kStep, kMegabyte);
  for (uint64_t spans = 1; spans < 60; spans++) {
    run.run(2, {spans % 5, false});
    run.run(1, {});
    const Reading reading = read_bytes(file_of(run.excerpt()));
    ASSERT_EQ(reading.ending, TARE_ENDING_COMPLETE);
    expect_totals_of_its_records(reading);
    EXPECT_GE(reading.totals.elapsed_ns, std::min<uint64_t>(3 * spans, 100) * kStep);
    EXPECT_LE(reading.totals.elapsed_ns, 113 * kStep);
    EXPECT_EQ(of_type(reading.records, TARE_RECORD_END).size(), reading.totals.requests - 1);
    for (const uint32_t type : {TARE_RECORD_NAME, TARE_RECORD_MAPPING, TARE_RECORD_NOTE})
      EXPECT_EQ(of_type(reading.records, type).size(), 1U) << type;
  }
}

TEST(Window, TheOriginPeriodAndOverheadAreThoseOfThePart) {
  WindowedRun run(100 * kStep, kMegabyte);
  run.run(500, {1, true, false, 1, 1000, kStep / 2});
  run.set_period(900);
  run.run(200, {1, true, false, 1, 30, kStep / 100});
  tare_excerpt *excerpt = run.excerpt();
  const tare_part part = *tare_excerpt_part(excerpt);
  const tare_sample_totals told = *part.totals;
  const MemoryFile file(file_of(excerpt));
  const tare_sample_totals read = read_recording(file.path()).totals;
  for (const tare_sample_totals &totals : {told, read}) {
    EXPECT_NEAR(totals.spent, 1.0 / 99, 1e-9);
    EXPECT_EQ(totals.events, 30 * static_cast<int64_t>(totals.requests));
    EXPECT_EQ(totals.coverage, 1);
    EXPECT_EQ(totals.period, 900U);
  }
  tare_recording *recording = nullptr;
  ASSERT_OK(tare_recording_open(&recording, file.path().c_str()));
  EXPECT_EQ(part.start_time, run.now() - read.elapsed_ns);
  EXPECT_EQ(tare_recording_origin(recording)->start_time, part.start_time);
  EXPECT_EQ(tare_recording_origin(recording)->start_unix_ns, part.start_unix_ns);
  EXPECT_EQ(tare_recording_origin(recording)->rank, 3);
  EXPECT_EQ(tare_recording_sampling(recording)->period, 900U);
  tare_recording_close(recording);
}

TEST(Window, ACounterThatTakesTurnsIsScaledByItsShareOfThePart) {
  for (const auto &[before, within] : {std::pair{0.25, 1.0}, {1.0, 0.5}, {0.5, 0.25}}) {
    WindowedRun run(100 * kStep, kMegabyte);
    run.run(500, {1, true, false, before, 9'000'000});
    run.run(200, {1, true, false, within, 1'000'000});
    const tare_sample_totals totals = read_bytes(file_of(run.excerpt())).totals;
    EXPECT_NEAR(totals.coverage, within, 1e-9);
    EXPECT_NEAR(totals.events, 1e6 * totals.requests, 10);
  }
}

TEST(Window, AGapThatReachesIntoThePartIsCounted) {
  WindowedRun run(100 * kStep, kMegabyte);
  run.begin_gap();
  run.run(50, {0, true, true});
  run.begin_gap();
  run.run(300, {0, true, true});
  run.run(50, {});
  const tare_sample_totals totals = read_bytes(file_of(run.excerpt())).totals;
  EXPECT_EQ(totals.gaps, 1U);
  EXPECT_EQ(totals.gap_cpu_ns, totals.cpu_ns - 50 * kStep);
}

TEST(Window, WhatIsHeldStaysWithinTheBytes) {
  constexpr size_t kLimit = 256 << 10;
  WindowedRun run(0, kLimit);
  run.run(10, {100});
  run.run(1000, {100});
  const std::string file = file_of(run.excerpt());
  EXPECT_LT(file.size(), kLimit + 1000);
  EXPECT_GT(file.size(), kLimit * 7 / 8);
  expect_totals_of_its_records(read_bytes(file));
}

TEST(Window, ASpanThatOutgrowsTheBytesIsCutAndSaysSo) {
  constexpr size_t kLimit = 64 << 10;
  WindowedRun run(0, kLimit);
  run.run(10, {});
  run.run(1000, {100, false});
  run.run(1, {});
  const std::string file = file_of(run.excerpt());
  EXPECT_LT(file.size(), kLimit + 1000);
  const Reading reading = read_bytes(file);
  const Records losses = of_type(reading.records, TARE_RECORD_LOST);
  ASSERT_EQ(losses.size(), 1U);
  EXPECT_EQ(losses[0].since, kBegan + 10 * kStep);
  EXPECT_EQ(reading.totals.samples, 100'001U);
}

TEST(Window, AnExcerptKeepsItsPartAndWhatIsAddedToItAlone) {
  WindowedRun run(100 * kStep, kMegabyte);
  run.run(300, {2});
  tare_excerpt *excerpt = run.excerpt();
  const std::string name(1000, 'f');
  for (uint64_t i = 0; i < 1000; i++) {
    const tare_symbol symbol{
        {sizeof symbol, TARE_RECORD_SYMBOL, 0, -1, 7, 7, kBegan}, "", "", 0, 0, i, 1, name.c_str()};
    ASSERT_OK(tare_excerpt_add(&symbol.record, excerpt));
  }
  run.run(300, {5});
  const Reading earlier = read_bytes(file_of(excerpt)), later = read_bytes(file_of(run.excerpt()));
  EXPECT_EQ(earlier.ending, TARE_ENDING_COMPLETE);
  expect_totals_of_its_records(earlier);
  EXPECT_EQ(earlier.totals.samples, 2 * earlier.totals.requests);
  EXPECT_EQ(of_type(earlier.records, TARE_RECORD_SYMBOL).size(), 1000U);
  EXPECT_TRUE(of_type(later.records, TARE_RECORD_SYMBOL).empty());
}

TEST(Window, ACopyThatWasCutShortStillHasTheTotalsOfItsPart) {
  WindowedRun run(100 * kStep, kMegabyte);
  run.run(500, {3});
  const std::string file = file_of(run.excerpt());
  const Reading reading = read_bytes(file.substr(0, file.size() / 2));
  EXPECT_EQ(reading.ending, TARE_ENDING_CUT_SHORT);
  expect_totals_of_its_records(reading);
}

TEST(Window, AFullDiskIsNamed) {
  WindowedRun run(0, kMegabyte);
  tare_excerpt *excerpt = run.excerpt();
  const int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
  EXPECT_EQ(tare_excerpt_write(excerpt, full), -ENOSPC);
  EXPECT_THAT(tare_last_error(), testing::HasSubstr("No space left"));
  close(full);
  tare_excerpt_close(excerpt);
}

TEST(Origin, HasTheLaunchersRankUnlessTheCallerKnowsNoRanks) {
  const auto rank_stored_for = [](size_t size) {
    const MemoryFile file;
    tare_origin origin{};
    tare_sampling sampling{};
    origin.size = size, sampling.size = sizeof sampling;
    tare_writer *writer = nullptr;
    EXPECT_OK(tare_writer_open(&writer, file.fd(), &origin, &sampling));
    tare_writer_close(writer, nullptr);
    tare_recording *recording = nullptr;
    EXPECT_OK(tare_recording_open(&recording, file.path().c_str()));
    const int64_t rank = tare_recording_origin(recording)->rank;
    tare_recording_close(recording);
    return rank;
  };
  EXPECT_EQ(rank_stored_for(sizeof(tare_origin)), -1);
  setenv("PMI_RANK", "0", 1);
  EXPECT_EQ(rank_stored_for(sizeof(tare_origin)), 0);
  EXPECT_EQ(rank_stored_for(offsetof(tare_origin, rank)), -1);
  unsetenv("PMI_RANK");
}

}  // namespace
}  // namespace support
