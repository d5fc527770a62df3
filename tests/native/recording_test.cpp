// Writing and reading a recording's entries.
#include <cmath>
#include <random>

#include "fuzz/checks.h"
#include "recordings.h"

namespace support {
namespace {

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

TEST(Recording, KeepsEveryFieldOfMarksAndSwitches) {
  std::mt19937_64 random(3);
  const auto any_width = [&] { return random() >> random() % 64; };
  const MemoryFile file;
  tare_sampling sampling{};
  sampling.size = sizeof sampling;
  tare_writer *writer = nullptr;
  ASSERT_OK(tare_writer_open(&writer, file.fd(), nullptr, &sampling));
  Records written;
  tare_mark mark{{sizeof mark, 0, 0, 0, 0, 0, uint64_t{1} << 60}, 0};
  for (int i = 0; i < 30000; i++) {
    tare_record &record = mark.record;
    record.type = TARE_RECORD_SWITCH_OUT + random() % 6;
    record.flags = random() % 20 ? random() % 256 : static_cast<uint32_t>(random());
    record.time += (random() >> (30 + random() % 34)) * (random() % 4 ? 1 : -1);
    if (random() % 9 == 0) record.cpu = static_cast<int32_t>(random() % 300) - 1;
    if (random() % 9 == 0) record.pid = static_cast<int32_t>(random() % 2);
    if (random() % 3 == 0) record.tid = static_cast<int32_t>(random() % 3 * 128);
    mark.id = any_width();
    written.emplace_back(record);
    ASSERT_OK(tare_writer_add(&record, writer));
  }
  ASSERT_OK(tare_writer_close(writer, nullptr));
  std::stable_sort(written.begin(), written.end(),
                   [](const Kept &a, const Kept &b) { return a.time < b.time; });
  const Records read = read_recording(file.path()).records;
  ASSERT_EQ(read.size(), written.size());
  const auto fields = [](const Kept &r) {
    return std::tuple(r.type, r.flags, r.cpu, r.pid, r.tid, r.time, r.id);
  };
  for (size_t i = 0; i < read.size(); i++) ASSERT_EQ(fields(read[i]), fields(written[i])) << i;
}

TEST(Recording, OfVersionOneOpensUpToItsLastWholeRecord) {
  const std::string whole = bytes_of(kStoredRecording);
  size_t most = 0;
  bool has_opened = false;
  for (size_t length = 0; length < 1500; length++) {
    const Reading reading = read_bytes(whole.substr(0, length));
    ASSERT_TRUE(reading.opened == 0 || !has_opened) << length;
    if (!(has_opened = reading.opened == 0)) continue;
    ASSERT_EQ(reading.ending, TARE_ENDING_CUT_SHORT) << length;
    ASSERT_THAT(reading.records.size(), Within(most, most + 1));
    most = reading.records.size();
    if (most == 0) {
      ASSERT_TRUE(reading.totals.events == TARE_MISSING && std::isnan(reading.totals.spent));
    }
  }
  EXPECT_GT(most, 10U);
  const Reading zeroed = read_bytes(whole.substr(0, 1499) + std::string(1000, '\0'));
  EXPECT_EQ(zeroed.ending, TARE_ENDING_DAMAGED);
  EXPECT_GE(zeroed.records.size(), most);
}

TEST(Recording, RefusesOtherFilesAndLaterVersions) {
  EXPECT_TRUE(fails_with(read_recording("/nonexistent").opened, ENOENT, {"/nonexistent"}));
  EXPECT_TRUE(fails_with(read_recording("/").opened, EISDIR, {"cannot read"}));
  EXPECT_TRUE(fails_with(read_recording(MemoryFile().path()).opened, EILSEQ, {"empty"}));
  EXPECT_TRUE(fails_with(read_recording(MemoryFile("PERFILE2 and so on").path()).opened, EILSEQ,
                         {"not a recording"}));
  std::string later = recording_of({});
  later[8] = 3;
  EXPECT_TRUE(
      fails_with(read_recording(MemoryFile(later).path()).opened, ENOTSUP, {"version 3", "newer"}));
}

// A recording whose second block has these entries.
std::string recording_with(const std::string &entries) {
  const std::string whole = recording_of({});
  PlacedBlock added = blocks_of(whole).at(1);
  added.length = entries.size();
  added.checksum =
      block_checksum(reinterpret_cast<const unsigned char *>(entries.data()), entries.size());
  std::string header(BLOCK_HEADER_BYTES, '\0');
  block_put_header(reinterpret_cast<unsigned char *>(header.data()), &added);
  return whole.substr(0, added.start) + header + entries;
}

TEST(Recording, SkipsWhatALaterWriterAdds) {
  // An unknown record at time 5, an unknown entry, and a begin 2 later with a field after its id.
  const Reading reading =
      read_bytes(recording_with({"\7\x30\0\0\0\0\x0a\x63"
                                 "\2\x7f\1"
                                 "\x08\5\0\0\0\0\4\x2a\x63",
                                 20}));
  ASSERT_EQ(reading.records.size(), 1U);
  EXPECT_EQ(reading.records[0].time, 7U);
  EXPECT_EQ(reading.records[0].id, 42U);
  EXPECT_EQ(reading.ending, TARE_ENDING_CUT_SHORT);
}

TEST(Recording, TakesASenselessEntryAsDamageDespiteItsChecksum) {
  // A sample of stream 9.
  const Reading reading =
      read_bytes(recording_with({"\x10\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x09", 17}));
  EXPECT_EQ(reading.ending, TARE_ENDING_DAMAGED);
  EXPECT_THAT(of_type(reading.records, TARE_RECORD_SAMPLE), testing::IsEmpty());
  EXPECT_THAT(of_type(reading.records, TARE_RECORD_NOTE).at(0).text, testing::HasSubstr("Chunk 1"));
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
  std::vector<int> roles(sampling.stream_count);
  for (size_t i = 0; i < roles.size(); i++) roles[i] = sampling.streams[i]->role;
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
  // The first release's struct ended before `bytes`.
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
  const std::string sound[] = {bytes_of(kStoredRecording),
                               bytes_of(TARE_TEST_DATA "/recording-v2.rec")};
  ASSERT_FALSE(sound[0].empty() || sound[1].empty());
  for (int round = 0; round < 400; round++) {
    std::string damaged = sound[round % 2].substr(0, 300 + random() % 6000);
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
