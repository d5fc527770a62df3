// Writing and reading recordings, whole and damaged.
#include <sys/mman.h>

#include <cmath>
#include <random>

#include "fuzz/checks.h"
#include "software_test.h"
#include "support/samplers.h"

namespace support {
namespace {

struct Reading {
  int opened = 0, ending = 0;
  Records records;
  tare_sample_totals totals{};
};

Reading read_recording(const std::string &path) {
  Reading reading;
  tare_recording *recording = nullptr;
  reading.opened = tare_recording_open(&recording, path.c_str());
  if (reading.opened < 0) return reading;
  for (const tare_record *record = nullptr; tare_recording_next(recording, &record) > 0;)
    reading.records.emplace_back(*record);
  reading.ending = tare_recording_ending(recording);
  reading.totals = *tare_recording_totals(recording);
  tare_recording_close(recording);
  return reading;
}

class MemoryFile {
 public:
  explicit MemoryFile(const std::string &bytes = "") : fd_(memfd_create("recording", MFD_CLOEXEC)) {
    if (write(fd_, bytes.data(), bytes.size()) < 0) abort();
  }
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile() { close(fd_); }

  int fd() const { return fd_; }
  std::string path() const { return "/proc/self/fd/" + std::to_string(fd_); }

 private:
  int fd_;
};

std::string bytes_of(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

const std::string kStoredRecording = TARE_TEST_DATA "/recording-v1.rec";

// Each inner list is one drain of samples at these times. A sample's other fields follow from it.
std::string recording_of(const std::vector<std::vector<uint64_t>> &drains) {
  const MemoryFile file;
  tare_sampling sampling{};
  tare_sample_totals totals{};
  sampling.size = sizeof sampling, totals.size = sizeof totals;
  tare_writer *writer = nullptr;
  EXPECT_OK(tare_writer_open(&writer, file.fd(), nullptr, &sampling));
  for (const std::vector<uint64_t> &times : drains) {
    for (const uint64_t time : times) {
      const std::vector<uint64_t> chain(time % 40 + 1, ~time);
      tare_sample sample{};
      sample.record = {sizeof sample, TARE_RECORD_SAMPLE,
                       TARE_EXACT_IP, -1,
                       INT32_MAX,     static_cast<int32_t>(time % 7),
                       time};
      sample.ip = ~time, sample.period = time * 3;
      sample.chain = chain.data(), sample.chain_length = chain.size();
      EXPECT_OK(tare_writer_add(&sample.record, writer));
      totals.samples++;
    }
    EXPECT_OK(tare_writer_flush(writer, &totals));
  }
  EXPECT_OK(tare_writer_close(writer, &totals));
  return bytes_of(file.path());
}

std::vector<uint64_t> times_of_sound_samples(const Reading &reading) {
  std::vector<uint64_t> times;
  for (const Kept &sample : reading.records) {
    const uint64_t time = times.emplace_back(sample.time);
    EXPECT_TRUE(sample.ip == ~time && sample.period == time * 3 && sample.cpu == -1 &&
                sample.pid == INT32_MAX && sample.tid == static_cast<int32_t>(time % 7) &&
                sample.chain == std::vector<uint64_t>(time % 40 + 1, ~time));
  }
  return times;
}

TEST(Recording, GivesRecordsInOrderOfTimeAcrossDrains) {
  const MemoryFile file(
      recording_of({{10, 30, 20}, {25, 60, 40}, {50, 70}, {}, {}, {UINT64_MAX, 80}}));
  const Reading reading = read_recording(file.path());
  EXPECT_THAT(times_of_sound_samples(reading),
              testing::ElementsAre(10, 20, 25, 30, 40, 50, 60, 70, 80, UINT64_MAX));
  EXPECT_EQ(reading.ending, TARE_ENDING_COMPLETE);
  EXPECT_EQ(reading.totals.samples, 10U);
}

TEST(Recording, ThatIsCutAnywhereOpensUpToItsLastWholeRecord) {
  const std::string whole = recording_of({{1, 2, 39}, {40, 41}});
  size_t most = 0;
  bool has_opened = false;
  for (size_t length = 0; length < whole.size(); length++) {
    const Reading reading = read_recording(MemoryFile(whole.substr(0, length)).path());
    ASSERT_TRUE(reading.opened == 0 || !has_opened) << length;
    if (!(has_opened = reading.opened == 0)) continue;
    ASSERT_EQ(reading.ending, TARE_ENDING_CUT_SHORT) << length;
    ASSERT_THAT(times_of_sound_samples(reading).size(), Within(most, most + 1));
    most = reading.records.size();
    if (most < 3) {
      ASSERT_TRUE(reading.totals.events == TARE_MISSING && std::isnan(reading.totals.spent));
    }
  }
  EXPECT_EQ(most, 5U);
}

TEST(Recording, RefusesOtherFilesAndLaterVersions) {
  EXPECT_TRUE(fails_with(read_recording("/nonexistent").opened, ENOENT, {"/nonexistent"}));
  EXPECT_TRUE(fails_with(read_recording("/").opened, EISDIR, {"cannot read"}));
  EXPECT_TRUE(fails_with(read_recording(MemoryFile().path()).opened, EILSEQ, {"empty"}));
  EXPECT_TRUE(fails_with(read_recording(MemoryFile("PERFILE2 and so on").path()).opened, EILSEQ,
                         {"not a recording"}));
  std::string later = recording_of({});
  later[8] = 2;
  EXPECT_TRUE(
      fails_with(read_recording(MemoryFile(later).path()).opened, ENOTSUP, {"version 2", "newer"}));
}

TEST(Recording, SkipsWhatALaterWriterAddsAndStopsAtZeros) {
  const std::string whole = recording_of({}), heading = whole.substr(0, whole.size() - 29);
  // An unknown record at time 5, an unknown entry, and a begin 2 later with a field after its id.
  const std::string added(
      "\7\x30\0\0\0\0\x0a\x63"
      "\2\x7f\1"
      "\x08\5\0\0\0\0\4\x2a\x63",
      20);
  const Reading reading =
      read_recording(MemoryFile(heading + added + std::string(100, '\0')).path());
  ASSERT_EQ(reading.records.size(), 1U);
  EXPECT_EQ(reading.records[0].time, 7U);
  EXPECT_EQ(reading.records[0].id, 42U);
  EXPECT_EQ(reading.ending, TARE_ENDING_DAMAGED);
}

TEST(Recording, OfVersionOneStillReads) {
  const Reading reading = read_recording(kStoredRecording);
  ASSERT_OK(reading.opened);
  EXPECT_EQ(reading.ending, TARE_ENDING_COMPLETE);
  std::vector<size_t> counts;
  for (uint32_t type = TARE_RECORD_SAMPLE; type <= TARE_RECORD_NOTE; type++)
    counts.push_back(of_type(reading.records, type).size());
  EXPECT_THAT(counts,
              testing::ElementsAre(11, 7, 1, 2, 300, 300, 0, 0, 6, 0, 1, 1, 2, 0, 0, 0, 1, 0));
  const Kept sample = of_type(reading.records, TARE_RECORD_SAMPLE).at(0);
  EXPECT_EQ(sample.time, 5'306'685'305'368U);
  EXPECT_EQ(sample.period, 100'000U);
  EXPECT_THAT(sample.chain, testing::ElementsAre(0x7fe5775972b7, testing::_));
  EXPECT_EQ(sample.registers.at(8), sample.ip);
  const Kept program = of_type(reading.records, TARE_RECORD_MAPPING).at(0);
  EXPECT_EQ(program.text, "/opt/example/sampled");
  EXPECT_EQ(program.build_id, "f4fada99b1e7873df00b23440f0b050703bfc0d3");
  EXPECT_EQ(reading.totals.events, 2'487'599);
  EXPECT_NEAR(reading.totals.spent, 0.098872, 1e-6);
}

std::vector<int> roles_of(const tare_sampling &sampling) {
  std::vector<int> roles;
  for (size_t i = 0; i < sampling.stream_count; i++) roles.push_back(sampling.streams[i]->role);
  return roles;
}

TEST(Recording, OfVersionOneHasTheStreamsThatItsFlagsImply) {
  tare_recording *recording = nullptr;
  ASSERT_OK(tare_recording_open(&recording, kStoredRecording.c_str()));
  EXPECT_THAT(roles_of(*tare_recording_sampling(recording)),
              testing::ElementsAre(TARE_ROLE_SAMPLES, TARE_ROLE_FAULTS, TARE_ROLE_SWITCHES,
                                   TARE_ROLE_TASKS, TARE_ROLE_TOTAL));
  std::vector<int> samples(2);
  for (const tare_record *record = nullptr; tare_recording_next(recording, &record) > 0;) {
    if (record->type <= TARE_RECORD_FAULT)
      samples.at(reinterpret_cast<const tare_sample *>(record)->stream)++;
  }
  EXPECT_THAT(samples, testing::ElementsAre(11, 7));
  tare_recording_close(recording);
}

TEST(Recording, KeepsStreamsAndWhatSamplesHaveOfThem) {
  const tare_stream cycles{sizeof cycles, "cycles", 0, 0, 7, 0.75, TARE_ROLE_SAMPLES, 1};
  const tare_stream faults{sizeof faults, "page-faults", 1, 2, 3, 0.25, TARE_ROLE_FAULTS, 0};
  const tare_stream *const streams[] = {&cycles, &cycles, &faults};
  tare_sampling sampling{};
  sampling.size = sizeof sampling, sampling.streams = streams, sampling.stream_count = 3;
  const MemoryFile file;
  tare_writer *writer = nullptr;
  ASSERT_OK(tare_writer_open(&writer, file.fd(), nullptr, &sampling));
  const std::string bytes = std::string(65535, '\0') + "x";
  tare_sample sample{};
  sample.record = {sizeof sample, TARE_RECORD_SAMPLE, 0, 0, 1, 1, 1};
  sample.stream = 1, sample.bytes = bytes.data(), sample.byte_count = bytes.size();
  EXPECT_OK(tare_writer_add(&sample.record, writer));
  sample.byte_count++;
  EXPECT_TRUE(fails_with(tare_writer_add(&sample.record, writer), E2BIG, {"65536"}));
  sample.stream = 3;
  EXPECT_TRUE(fails_with(tare_writer_add(&sample.record, writer), EINVAL, {"stream 3"}));
  // The first release's struct ended with padding where `stream` is.
  sample.record.size = offsetof(tare_sample, bytes), sample.record.type = TARE_RECORD_FAULT;
  EXPECT_OK(tare_writer_add(&sample.record, writer));
  EXPECT_OK(tare_writer_close(writer, nullptr));

  tare_recording *recording = nullptr;
  ASSERT_OK(tare_recording_open(&recording, file.path().c_str()));
  ASSERT_EQ(tare_recording_sampling(recording)->stream_count, 3U);
  const tare_stream &last = *tare_recording_sampling(recording)->streams[2];
  EXPECT_STREQ(last.event, "page-faults");
  EXPECT_TRUE(last.type == 1 && last.config == 2 && last.sample_type == 3 && last.share == 0.25);
  EXPECT_EQ(tare_recording_sampling(recording)->streams[0]->on_cpus, 1);
  std::vector<std::pair<uint32_t, std::string>> found;
  for (const tare_record *record = nullptr; tare_recording_next(recording, &record) > 0;) {
    const auto &read = *reinterpret_cast<const tare_sample *>(record);
    const char *start = static_cast<const char *>(read.bytes);
    found.emplace_back(read.stream, std::string(start, start + read.byte_count));
  }
  EXPECT_TRUE(found == (decltype(found){{1, bytes}, {2, ""}}));
  tare_recording_close(recording);
}

TEST(Recording, AndRingsSurviveRandomDamage) {
  std::mt19937 random(6);
  const std::string sound = bytes_of(kStoredRecording);
  ASSERT_FALSE(sound.empty());
  for (int round = 0; round < 200; round++) {
    std::string damaged = sound.substr(0, 300 + random() % 3000);
    for (int n = 0; n < 3; n++) damaged[random() % damaged.size()] = static_cast<char>(random());
    ASSERT_STREQ(check_recording(damaged.data(), damaged.size()), nullptr) << round;
  }
  for (int round = 0; round < 5000; round++) {
    std::string ring = {static_cast<char>(random()), static_cast<char>(random())};
    for (int n = 0; n < 4; n++) {
      std::vector<uint64_t> words(1 + random() % 30);
      for (uint64_t &word : words) word = random() % 4 ? random() % 6 : -uint64_t{random() % 600};
      words[0] =
          random() % 16 | uint64_t{random() % 0x10000} << 32 | uint64_t{8 * words.size()} << 48;
      ring.append(reinterpret_cast<const char *>(words.data()), 8 * words.size());
    }
    ASSERT_STREQ(check_ring(ring.data(), ring.size()), nullptr) << round;
  }
}

}  // namespace
}  // namespace support
