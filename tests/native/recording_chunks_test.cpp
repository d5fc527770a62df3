// Chunks: each opens alone, and damage to one costs no other.
#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <map>
#include <random>
#include <set>

#include "recordings.h"

namespace support {
namespace {

using testing::HasSubstr;

constexpr uint64_t kStart = 1'000'000'000, kSecond = 1'000'000'000, kPage = 4096, kPages = 12;

// Writes records that have only what these tests need.
class Recorder {
 public:
  explicit Recorder(int fd) {
    const tare_origin origin{sizeof origin, "test", "h", "k", "a", "c", "b", "t", kStart, 1, 2, -1};
    tare_sampling sampling{};
    sampling.size = sizeof sampling, totals_.size = sizeof totals_;
    EXPECT_OK(tare_writer_open(&writer_, fd, &origin, &sampling));
  }
  Recorder(const Recorder &) = delete;
  Recorder &operator=(const Recorder &) = delete;
  ~Recorder() { tare_writer_close(writer_, &totals_); }

  struct Event {
    uint32_t type;
    int pid, tid;
    uint64_t time;
    uint64_t number = 0;  // an address, an id, a period, or the parent's pid
    uint64_t other = 0;   // a length, or the parent's tid
    std::string text{};
  };

  int add(const Event &event) {
    const auto put = [&](auto whole) {
      whole.record = {sizeof whole, event.type, 0, 0, event.pid, event.tid, event.time};
      return tare_writer_add(&whole.record, writer_);
    };
    const char *text = event.text.c_str();
    tare_sample sample{};
    switch (event.type) {
      case TARE_RECORD_SAMPLE:
        sample.ip = event.number;
        return put(sample);
      case TARE_RECORD_MAPPING:
        return put(tare_mapping{{}, event.number, event.other, kPage, text, "", 0, 0});
      case TARE_RECORD_NOTE:
        return put(tare_note{{}, text});
      case TARE_RECORD_PERIOD:
        return put(tare_periods{{}, event.number, 0});
      case TARE_RECORD_BEGIN:
      case TARE_RECORD_END:
        return put(tare_mark{{}, event.number});
      default:
        return put(
            tare_task{{}, static_cast<int>(event.number), static_cast<int>(event.other), text});
    }
  }

  int flush() { return totals_.drains++, tare_writer_flush(writer_, &totals_); }

 private:
  tare_writer *writer_ = nullptr;
  tare_sample_totals totals_{};
};

using Event = Recorder::Event;

// What a program does at random, in order of time. Ids are reused, and some exits are not seen.
std::vector<Event> random_events(unsigned seed, size_t count) {
  std::mt19937 random(seed);
  std::map<int, int> pids{{1, 1}};  // by tid
  std::map<int, uint64_t> requests;
  std::vector<Event> events{{TARE_RECORD_NOTE, 0, 0, kStart, 0, 0, "An early note."},
                            {TARE_RECORD_NAME, 1, 1, kStart + 1, 0, 0, "first"}};
  for (uint64_t time = kStart + 2; events.size() < count; time += kSecond / 10) {
    const auto [tid, pid] = *std::next(pids.begin(), static_cast<long>(random() % pids.size()));
    const auto is_of = [&, pid = pid](const auto &thread) { return thread.second == pid; };
    const bool is_alone = std::count_if(pids.begin(), pids.end(), is_of) == 1;
    const int child = static_cast<int>(2 + random() % 5);
    const std::string text = std::to_string(events.size());
    const uint64_t address = random() % kPages * kPage, choice = random() % 100;
    if (choice < 5 && !pids.count(child)) {
      pids[child] = random() % 2 ? child : pid;
      events.push_back({TARE_RECORD_FORK, pids[child], child, time, static_cast<uint64_t>(pid),
                        static_cast<uint64_t>(tid)});
    } else if (choice < 9 && tid != 1 && (tid != pid || is_alone) && !requests.count(tid)) {
      pids.erase(tid);
      if (random() % 3) events.push_back({TARE_RECORD_EXIT, pid, tid, time});
    } else if (choice < 12) {
      const bool execs = is_alone && !requests.count(tid);
      events.push_back({execs ? TARE_RECORD_EXEC : TARE_RECORD_NAME, pid, tid, time, 0, 0, text});
    } else if (choice < 22) {
      events.push_back(
          {TARE_RECORD_MAPPING, pid, tid, time, address, (1 + random() % 5) * kPage, text});
    } else if (choice < 23) {
      events.push_back({TARE_RECORD_PERIOD, 0, 0, time, events.size()});
    } else if (choice < 45) {
      // One id serves all requests, so only the reader can keep them apart.
      const bool ends = requests.erase(tid);
      if (!ends) requests[tid] = time;
      events.push_back({ends ? TARE_RECORD_END : TARE_RECORD_BEGIN, pid, tid, time, 7});
    } else {
      events.push_back({TARE_RECORD_SAMPLE, pid, tid, time, address});
    }
  }
  return events;
}

// A drain takes one CPU's records, and a little later the other's. Marks come last.
std::string drained_to_a_file(const std::vector<Event> &events) {
  constexpr size_t kDrain = 24, kLag = 9;
  const MemoryFile file;
  {
    Recorder recorder(file.fd());
    std::vector<size_t> taken(3);
    for (size_t end = kDrain; taken[0] < events.size(); end += kDrain) {
      for (size_t source = 0; source < taken.size(); source++) {
        for (size_t &i = taken[source]; i < std::min(end + source * kLag, events.size()); i++) {
          const bool is_mark =
              events[i].type == TARE_RECORD_BEGIN || events[i].type == TARE_RECORD_END;
          if (source != (is_mark ? 2 : i * i / 7 % 2)) continue;
          EXPECT_OK(recorder.add(events[i]));
        }
      }
      EXPECT_OK(recorder.flush());
    }
  }
  return bytes_of(file.path());
}

// What a report would make of a file.
struct Story {
  std::map<uint64_t, std::string> samples;  // by time: the thread, the place and the period
  std::set<std::pair<uint64_t, uint64_t>> requests, losses;
  std::vector<std::string> notes;
  size_t records = 0, restated = 0, ends_without_begin = 0;
  int opened = 0, ending = 0;

  explicit Story(const std::string &bytes) {
    const MemoryFile file(bytes);
    tare_recording *recording = nullptr;
    if ((opened = tare_recording_open(&recording, file.path().c_str())) < 0) return;
    for (const tare_record *record = nullptr; tare_recording_next(recording, &record) > 0;)
      add(*record);
    ending = tare_recording_ending(recording);
    tare_recording_close(recording);
  }

  // Whether it tells nothing that the other does not.
  testing::AssertionResult is_part_of(const Story &whole) const {
    for (const auto &[time, sample] : samples) {
      if (whole.samples.at(time) != sample)
        return testing::AssertionFailure() << sample << " should be " << whole.samples.at(time);
    }
    if (ends_without_begin || !std::includes(whole.requests.begin(), whole.requests.end(),
                                             requests.begin(), requests.end()))
      return testing::AssertionFailure() << "a request is paired wrongly";
    return testing::AssertionSuccess();
  }

  bool has_lost(uint64_t time) const {
    return std::any_of(losses.begin(), losses.end(),
                       [&](const auto &loss) { return loss.first <= time && time <= loss.second; });
  }

 private:
  void add(const tare_record &record) {
    const Kept kept(record);
    const std::pair thread{record.pid, record.tid};
    records++;
    restated += (record.flags & TARE_PREEXISTING) != 0;
    switch (record.type) {
      case TARE_RECORD_SAMPLE:
        samples[record.time] = names_[thread] + " in " + pages_[record.pid][kept.ip] + " every " +
                               std::to_string(period_);
        break;
      case TARE_RECORD_MAPPING:
        for (uint64_t at = 0; at < kept.length; at += kPage) {
          const uint64_t offset = reinterpret_cast<const tare_mapping &>(record).offset + at;
          pages_[record.pid][kept.start + at] = kept.text + "+" + std::to_string(offset);
        }
        break;
      case TARE_RECORD_EXEC:
        pages_.erase(record.pid);
        [[fallthrough]];
      case TARE_RECORD_NAME:
        names_[thread] = kept.text;
        break;
      case TARE_RECORD_FORK: {
        const auto &fork = reinterpret_cast<const tare_task &>(record);
        names_[thread] = names_[{fork.parent_pid, fork.parent_tid}];
        pages_[record.pid] = pages_[fork.parent_pid];
        break;
      }
      case TARE_RECORD_PERIOD:
        period_ = reinterpret_cast<const tare_periods &>(record).period;
        break;
      case TARE_RECORD_BEGIN:
        begins_[thread] = record.time;
        break;
      case TARE_RECORD_END:
        ends_without_begin += !begins_.count(thread);
        requests.emplace(begins_[thread], record.time);
        [[fallthrough]];
      case TARE_RECORD_DROPPED:
        begins_.erase(thread);
        break;
      case TARE_RECORD_LOST:
        losses.emplace(kept.since, record.time);
        break;
      case TARE_RECORD_NOTE:
        notes.push_back(kept.text);
        break;
      default:
        break;
    }
  }

  std::map<std::pair<int, int>, std::string> names_;
  std::map<std::pair<int, int>, uint64_t> begins_;
  std::map<int, std::map<uint64_t, std::string>> pages_;
  uint64_t period_ = 0;
};

std::vector<std::string> chunks_of(const std::string &file) {
  std::vector<std::string> chunks;
  for (const PlacedBlock &block : blocks_of(file)) {
    if (block.starts_chunk) chunks.emplace_back();
    chunks.back() += file.substr(block.start, block.end - block.start);
  }
  return chunks;
}

TEST(Chunks, OfAWholeFileGiveEachRecordOnceAndInOrder) {
  const std::vector<Event> events = random_events(1, 3000);
  const std::string file = drained_to_a_file(events);
  ASSERT_GT(chunks_of(file).size(), 5U);
  const Reading reading = read_bytes(file);
  EXPECT_EQ(reading.ending, TARE_ENDING_COMPLETE);
  ASSERT_EQ(reading.records.size(), events.size());
  for (size_t i = 0; i < events.size(); i++) {
    const Kept &read = reading.records[i];
    ASSERT_TRUE(read.type == events[i].type && read.time == events[i].time &&
                read.tid == events[i].tid && read.text == events[i].text)
        << i;
  }
}

TEST(Chunks, InAnyRunOpenWithTheirNames) {
  for (unsigned seed = 0; seed < 5; seed++) {
    const std::string file = drained_to_a_file(random_events(seed, 1500));
    const std::vector<std::string> chunks = chunks_of(file);
    ASSERT_GT(chunks.size(), 3U);
    const Story whole(file);
    size_t samples_of_single_chunks = 0;
    for (size_t first = 0; first < chunks.size(); first++) {
      std::string part = file.substr(0, kPreambleBytes);
      for (size_t last = first; last < chunks.size(); last++) {
        const Story story(part += chunks[last]);
        SCOPED_TRACE(testing::Message() << seed << ": " << first << " to " << last);
        // The last drain's samples may lack a mapping that the next drain would have brought.
        Story settled = story;
        const bool is_to_end = last + 1 == chunks.size();
        for (int n = 0; n < 9 && !is_to_end && !settled.samples.empty(); n++)
          settled.samples.erase(std::prev(settled.samples.end()));
        ASSERT_TRUE(settled.is_part_of(whole));
        ASSERT_EQ(story.ending, is_to_end ? TARE_ENDING_COMPLETE : TARE_ENDING_CUT_SHORT);
        ASSERT_EQ(story.notes.size(), first ? 2U : 1U);
        ASSERT_EQ(story.has_lost(kStart), first > 0);
        ASSERT_THAT(story.notes, testing::Contains("An early note."));
        if (last == first) samples_of_single_chunks += story.samples.size();
      }
    }
    EXPECT_EQ(samples_of_single_chunks, whole.samples.size());
  }
}

// Samples just before a loss may lack a mapping that was in it. The loss covers their time.
testing::AssertionResult loses_only_what_it_tells(Story story, const Story &whole) {
  if (story.ending != TARE_ENDING_DAMAGED) return testing::AssertionFailure() << "not noticed";
  const uint64_t last = story.samples.empty() ? 0 : story.samples.rbegin()->first;
  for (const auto &[time, sample] : whole.samples) {
    if (time < last && !story.samples.count(time) && !story.has_lost(time))
      return testing::AssertionFailure() << "a sample is missing outside any loss";
  }
  for (const auto &[since, until] : story.losses) {
    auto sample = story.samples.lower_bound(since);
    while (sample != story.samples.end() && sample->first <= until)
      sample = story.samples.erase(sample);
  }
  return story.is_part_of(whole);
}

TEST(Chunks, ThatAreDamagedAreNamedAndSkipped) {
  std::mt19937 random(2);
  const std::string file = drained_to_a_file(random_events(2, 600));
  const std::vector<std::string> chunks = chunks_of(file);
  ASSERT_GE(chunks.size(), 3U);
  const Story whole(file);
  for (const PlacedBlock &block : blocks_of(file)) {
    const size_t at_stake =
        Story(file.substr(0, kPreambleBytes) + chunks[block.chunk - 1]).samples.size();
    for (int round = 0; round < 12; round++) {
      const size_t at = block.start + random() % (round % 2 ? size_t{BLOCK_HEADER_BYTES}
                                                            : block.end - block.start);
      SCOPED_TRACE(at);
      std::string damaged = file;
      damaged[at] = static_cast<char>(damaged[at] ^ 1 << random() % 8);
      const Story story(damaged);
      ASSERT_TRUE(loses_only_what_it_tells(story, whole));
      ASSERT_GE(story.samples.size() + at_stake, whole.samples.size());
      ASSERT_THAT(story.notes, testing::Contains(testing::AllOf(
                                   HasSubstr("Chunk " + std::to_string(block.chunk) + " of"),
                                   HasSubstr("at byte " + std::to_string(block.start)),
                                   HasSubstr(" s after the start"))));
    }
  }
}

TEST(Chunks, NoticeEveryFlippedBit) {
  const std::string file = drained_to_a_file(random_events(3, 30));
  for (size_t bit = 0; bit < 8 * file.size(); bit++) {
    std::string damaged = file;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    const Reading reading = read_bytes(damaged);
    ASSERT_TRUE(reading.opened < 0 || reading.ending == TARE_ENDING_DAMAGED) << bit;
  }
}

TEST(Chunks, SurviveBytesThatAreRemovedAddedOrZeroed) {
  std::mt19937 random(4);
  const std::string file = drained_to_a_file(random_events(4, 3000));
  const std::vector<PlacedBlock> blocks = blocks_of(file);
  const Story whole(file);
  for (int round = 0; round < 40; round++) {
    std::string damaged = file;
    // From the back, so that the blocks are still where they were.
    for (const size_t half : {1, 0}) {
      const size_t count = blocks.size() / 2;
      const PlacedBlock &block = blocks[half * count + 1 + random() % (count - 8)];
      const size_t length = block.end - block.start, at = block.start + random() % length;
      if (round % 4 == 0) damaged.erase(block.start, length);
      if (round % 4 == 1) damaged.erase(at, 1 + random() % 50);
      if (round % 4 == 2) damaged.insert(block.end, file, block.start, length);
      if (round % 4 == 3) damaged.replace(at, 500, 500, '\0');
    }
    const Story story(damaged);
    ASSERT_TRUE(loses_only_what_it_tells(story, whole)) << round;
    ASSERT_GT(story.samples.size(), whole.samples.size() / 2) << round;
  }
}

TEST(Chunks, OfAnotherRecordingAreNotTaken) {
  const std::string stored = bytes_of(TARE_TEST_DATA "/recording-v2.rec");
  const std::string start = stored.substr(0, kPreambleBytes) + chunks_of(stored).at(0);
  const Story story(start + chunks_of(drained_to_a_file(random_events(5, 600))).at(1));
  EXPECT_EQ(story.ending, TARE_ENDING_DAMAGED);
  EXPECT_EQ(story.samples, Story(start).samples);
}

TEST(Chunks, ThatAreCutAnywhereOpenUpToTheLastFlush) {
  const std::string file = drained_to_a_file(random_events(6, 250));
  ASSERT_GE(chunks_of(file).size(), 2U);
  const std::vector<PlacedBlock> blocks = blocks_of(file);
  for (size_t length = 0; length < blocks[0].end; length++)
    ASSERT_LT(read_bytes(file.substr(0, length)).opened, 0) << length;
  size_t before = 0;
  for (size_t drains = 0; drains + 1 < blocks.size(); drains++) {
    const size_t records = read_bytes(file.substr(0, blocks[drains].end)).records.size();
    ASSERT_TRUE(drains == 0 || records > before);
    before = records;
    for (size_t length = blocks[drains].end; length < blocks[drains + 1].end; length++) {
      const Reading reading = read_bytes(file.substr(0, length));
      ASSERT_EQ(reading.ending, TARE_ENDING_CUT_SHORT) << length;
      ASSERT_EQ(reading.records.size(), records) << length;
      ASSERT_TRUE(drains == 0 || reading.totals.drains == drains) << length;
    }
  }
  EXPECT_EQ(before, 250U);
}

TEST(Chunks, BeforeAFullDiskAreKept) {
  const MemoryFile file;
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight{5000, usual.rlim_max};
  Recorder recorder(file.fd());
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  size_t flushed = 0;
  while (recorder.add({TARE_RECORD_BEGIN, 1, 1, kStart + flushed * kSecond}) == 0 &&
         recorder.flush() == 0)
    flushed++;
  setrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, handler);
  EXPECT_TRUE(fails_with(recorder.add({TARE_RECORD_END, 1, 1, kStart + flushed * kSecond}), EFBIG,
                         {"cannot write the recording"}));
  const Reading reading = read_recording(file.path());
  EXPECT_EQ(reading.ending, TARE_ENDING_CUT_SHORT);
  EXPECT_EQ(reading.records.size(), flushed);
  EXPECT_GT(flushed, 30U);
}

TEST(Chunks, RestateOnlyTheProcessesThatTheyUseAndOnlyOnce) {
  const MemoryFile file;
  {
    Recorder recorder(file.fd());
    for (int pid = 1; pid <= 100; pid++)
      recorder.add({TARE_RECORD_MAPPING, pid, pid, kStart, 0, kPage, "/bin/x"});
    for (uint64_t time = kStart + 1; time < 100 * kSecond; time += kSecond / 2) {
      recorder.add({TARE_RECORD_SAMPLE, 5, 5, time});
      recorder.flush();
    }
  }
  const std::string bytes = bytes_of(file.path());
  const std::vector<std::string> chunks = chunks_of(bytes);
  ASSERT_GT(chunks.size(), 4U);
  EXPECT_EQ(chunks[2].find("/bin/x"), chunks[2].rfind("/bin/x"));
  const Story story(bytes.substr(0, kPreambleBytes) + chunks[2] + chunks[3]);
  EXPECT_EQ(story.restated, 1U);
  EXPECT_THAT(story.notes, testing::ElementsAre(HasSubstr("begins with chunk 3")));
}

// Between bursts no exit is seen.
TEST(Chunks, TakeBoundedMemoryAndKeepABusyProcessAmongManyThatVanish) {
  const MemoryFile file;
  const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  {
    Recorder recorder(file.fd());
    const size_t before = allocated();
    uint64_t time = kStart;
    recorder.add({TARE_RECORD_NAME, 1, 1, time++, 0, 0, "shell"});
    for (uint64_t page = 0; page < 40; page++)
      recorder.add({TARE_RECORD_MAPPING, 1, 1, time++, page * kPage, kPage, "/bin/sh"});
    for (int pid = 2; pid < 100'000; pid++) {  // 200 MB, if all were kept
      ASSERT_OK(recorder.add({TARE_RECORD_FORK, pid, pid, time += kSecond / 1000, 1, 1}));
      if (pid % 100 == 0) recorder.flush();
    }
    EXPECT_LT(allocated(), before + (48 << 20));
    recorder.add({TARE_RECORD_SAMPLE, 99'999, 99'999, time + 1});  // it has its parent's mappings
  }
  const std::string bytes = bytes_of(file.path());
  const Story story(bytes.substr(0, kPreambleBytes) + chunks_of(bytes).back());
  EXPECT_EQ(story.samples.begin()->second, "shell in /bin/sh+4096 every 0");
}

TEST(Chunks, OfVersionTwoStillRead) {
  const std::string file = bytes_of(TARE_TEST_DATA "/recording-v2.rec");
  const Reading reading = read_bytes(file);
  EXPECT_EQ(reading.ending, TARE_ENDING_COMPLETE);
  std::vector<size_t> counts;
  for (uint32_t type = TARE_RECORD_SAMPLE; type <= TARE_RECORD_USAGE; type++)
    counts.push_back(of_type(reading.records, type).size());
  EXPECT_THAT(counts, testing::ElementsAre(22, 14, 2, 4, 600, 600, 0, 0, 6, 0, 1, 1, 0, 0, 0, 0, 1,
                                           0, 3, 2));
  EXPECT_EQ(of_type(reading.records, TARE_RECORD_SAMPLE).at(11).time, 5'326'685'305'368U);
  EXPECT_EQ(reading.totals.gaps, 1U);
  const Records later = read_bytes(file.substr(0, kPreambleBytes) + chunks_of(file).at(1)).records;
  EXPECT_EQ(of_type(later, TARE_RECORD_MAPPING).at(0).text, "/opt/example/sampled");
}

}  // namespace
}  // namespace support
