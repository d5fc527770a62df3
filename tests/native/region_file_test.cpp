// The file: crashes, forks, ranks, full disks and damage.
#include <gmock/gmock.h>
#include <malloc.h>
#include <sys/resource.h>

#include <atomic>
#include <random>

#include "support/outside_counter.h"
#include "support/regions.h"
#include "support/sanitizers.h"
#include "support/workloads.h"

namespace {

using support::Calls;
using support::pair;

class RegionFiles : public support::RegionTest {
 protected:
  int open_copy(const std::string &bytes) const {
    const std::string path = root_ + "/copy.tare";
    unlink(path.c_str());  // truncating it instead makes ext4 wait for the disk
    std::ofstream(path, std::ios::binary) << bytes;
    tare_region_file *file = nullptr;
    const int result = tare_region_file_open(&file, path.c_str());
    const tare_region_path *shown = nullptr;
    for (size_t p = 0; (shown = tare_region_file_path(file, p)) != nullptr; p++) {
      EXPECT_LT(shown->parent, static_cast<int64_t>(p));
      EXPECT_LT(strlen(shown->name), bytes.size());
      EXPECT_GE(tare_region_file_value(file, p, 0)->net_exclusive, 0);
    }
    tare_region_file_close(file);
    return result;
  }
};

TEST_F(RegionFiles, AMillionCallsTakeNoMoreSpaceThanOne) {
  const auto file = measure("task-clock", [] {
    pair("a");
    const size_t heap = mallinfo2().uordblks;
    for (int i = 1; i < 1'000'000; i++) pair("a");
    EXPECT_EQ(mallinfo2().uordblks, heap);
  });
  EXPECT_EQ(file.path("a").calls, 1'000'000U);
  EXPECT_LE(std::filesystem::file_size(files()[0]), 65536U);
}

// Each call takes exactly one fault, so half an update would show.
TEST_F(RegionFiles, AreWholeWhileWrittenAndAfterAKill) {
  if (!support::may_count()) GTEST_SKIP() << "this user may not count anything";
  auto *finished = static_cast<volatile uint64_t *>(
      mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  for (int round = 0; round < 20; round++) {
    std::filesystem::remove_all(folder_);
    *finished = 0;
    const pid_t pid = fork();
    if (pid == 0) {
      prepare("page-faults");
      for (;; *finished = *finished + 1) {
        tare_region_begin("a");
        support::touch_pages(1);
        tare_region_end("a");
      }
    }
    const auto check = [&] {
      const uint64_t at_least = *finished;
      const support::RegionFile file(files().at(0));
      const int64_t calls = file.path("a").calls;
      const tare_region_value &faults = file.value("a");
      EXPECT_GE(calls, static_cast<int64_t>(at_least));
      EXPECT_GE(faults.raw, calls);
      EXPECT_LE(faults.raw, calls + faults.maximum + 2);
      EXPECT_EQ(file.process().ended_ns, 0);
      return calls;
    };
    while (*finished < 10) usleep(100);
    for (int look = 0; look < 20; look++) check();
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
    EXPECT_LE(check(), static_cast<int64_t>(*finished) + 1);
  }
}

TEST_F(RegionFiles, ANormalExitIsRecorded) {
  const auto file = measure("task-clock", [] {
    pair("a");
    exit(0);
  });
  EXPECT_GE(file.process().ended_ns, file.process().started_ns);
}

TEST_F(RegionFiles, AFlippedBitInAFinishedFileIsNoticed) {
  measure("task-clock", [] {
    tare_region_begin("open");
    tare_region_end("stray");
    for (int i = 0; i < 50; i++) pair(std::to_string(i).c_str());  // more than one mapping
    exit(0);
  });
  const std::string path = files()[0], sound = support::contents(path);
  ASSERT_GT(sound.size(), 16384U);
  const int fd = open(path.c_str(), O_WRONLY);
  const auto opens_with = [&](size_t at, int flipped) {
    const char byte = static_cast<char>(sound[at] ^ flipped);
    tare_region_file *file = nullptr;
    const bool opens =
        pwrite(fd, &byte, 1, at) == 1 && tare_region_file_open(&file, path.c_str()) == 0;
    tare_region_file_close(file);
    return opens;
  };
  for (size_t bit = 0; bit < 8 * sound.size(); bit += bit / 8 < 832 ? 3 : 251) {
    ASSERT_FALSE(opens_with(bit / 8, 1 << bit % 8)) << "bit " << bit;
    ASSERT_EQ(pwrite(fd, &sound[bit / 8], 1, bit / 8), 1);
  }
  EXPECT_FALSE(opens_with(sound.size() - 1, 0x80));
  EXPECT_THAT(tare_last_error(), testing::HasSubstr("damaged"));
  EXPECT_TRUE(opens_with(sound.size() - 1, 0));
  close(fd);
}

constexpr size_t kSealOffset = 768;

TEST_F(RegionFiles, AreSealedWhileOtherThreadsStillMark) {
  if (support::kSignalsAreHeldBack) GTEST_SKIP() << "ThreadSanitizer sees the remapping as a race";
  for (int round = 0; round < 10; round++) {
    std::filesystem::remove_all(folder_);
    const auto file = measure("task-clock", [] {
      static std::atomic<int> calls;
      for (int t = 0; t < 2; t++) {
        std::thread([] {
          for (;; calls++) pair(std::to_string(calls % 100).c_str());
        }).detach();
      }
      while (calls < 1000) sched_yield();
      exit(0);
    });
    uint64_t calls = 0;
    for (const auto &path : file.calls()) calls += path.second;
    EXPECT_GE(calls, 1000U);
    EXPECT_NE(support::contents(files()[0]).substr(kSealOffset, 8), std::string(8, '\0'));
  }
}

TEST_F(RegionFiles, AreSealedAfterTheFolderMovesAndWithNoDescriptorLeft) {
  run("task-clock", [this] {
    pair("a");
    std::filesystem::rename(folder_, root_ + "/moved");
    const rlimit none = {0, 0};
    if (!support::kIsSanitized) setrlimit(RLIMIT_NOFILE, &none);  // the leak check opens files
    exit(0);
  });
  std::filesystem::rename(root_ + "/moved", folder_);
  EXPECT_EQ(support::RegionFile(files().at(0)).calls(), (Calls{{"a", 1}}));
  EXPECT_NE(support::contents(files()[0]).substr(kSealOffset, 8), std::string(8, '\0'));
}

class RegionForks : public RegionFiles, public testing::WithParamInterface<const char *> {};
INSTANTIATE_TEST_SUITE_P(, RegionForks, testing::Values("task-clock", "page-faults", "nothing"));

TEST_P(RegionForks, WorkersOfAParentThatMarksNothingAreOneFamily) {
  run(GetParam(), [] {
    for (int i = 0; i < 2; i++) support::in_child([] { pair("work"); });
  });
  ASSERT_EQ(files().size(), 2U);
  EXPECT_EQ(support::RegionFile(files()[0]).process().family,
            support::RegionFile(files()[1]).process().family);
}

TEST_P(RegionForks, AChildHasItsOwnFileAndGoesOnUnderTheOpenPaths) {
  run(GetParam(), [] {
    tare_region_begin("main");
    pair("work");
    support::in_child([] {
      for (int i = 0; i < 7; i++) pair("work");
      EXPECT_EQ(tare_region_end("main"), 0);
    });
    support::in_child([] { EXPECT_EQ(tare_region_end("main"), 0); });
    support::in_child([] {});
    tare_region_end("main");
  });
  std::vector<Calls> found;
  for (const auto &path : files()) {
    const support::RegionFile file(path);
    found.push_back(file.calls());
    EXPECT_EQ(file.path("main").inherited, file.path("main").calls == 0);
    if (file.process().path_count > 1) {
      EXPECT_FALSE(file.path("main/work").inherited);
    }
    EXPECT_EQ(file.process().mistake_count, 0U);
    EXPECT_EQ(file.process().family, support::RegionFile(files()[0]).process().family);
  }
  std::sort(found.begin(), found.end());
  EXPECT_EQ(found,
            (std::vector<Calls>{
                {{"main", 0}}, {{"main", 0}, {"main/work", 7}}, {{"main", 1}, {"main/work", 1}}}));
}

TEST_F(RegionFiles, TakeTheRankAndJobFromTheLauncher) {
  struct Case {
    std::map<const char *, const char *> variables;
    int rank;
    const char *run;
  };
  for (const Case &c : std::vector<Case>{
           {{}, -1, ""},
           {{{"OMPI_COMM_WORLD_RANK", "3"}, {"SLURM_PROCID", "0"}, {"PMIX_NAMESPACE", "9"}},
            3,
            "mpi-9"},
           {{{"PMI_RANK", " 12\r"}, {"TARE_RUN", "mine"}}, 12, "mine"},
           {{{"SLURM_PROCID", "5"}, {"SLURM_JOB_ID", "7"}, {"SLURM_STEP_ID", "2"}}, 5, "slurm-7.2"},
           {{{"PMI_RANK", "two"}}, -1, ""}}) {
    std::filesystem::remove_all(folder_);
    const auto file = measure("task-clock", [&] {
      for (const auto &[name, value] : c.variables) setenv(name, value, 1);
      pair("a");
    });
    EXPECT_EQ(file.process().rank, c.rank);
    EXPECT_STREQ(file.process().run, c.run);
  }
}

TEST_F(RegionFiles, AnUnwritableFolderGivesOneMessage) {
  std::ofstream(root_ + "/out") << "a file in the folder's way";
  run("task-clock", [] {
    for (const char *name : {"a", "b"}) EXPECT_EQ(tare_region_begin(name), 0);
    support::in_thread([] { pair("c"); });
    EXPECT_EQ(tare_region_output_file(), nullptr);
  });
  EXPECT_NE(messages().find("Not a directory"), std::string::npos);
  EXPECT_EQ(message_count(), support::may_count() ? 1 : 2);
}

TEST_F(RegionFiles, WhenTheFileCannotGrowTheOldPathsGoOn) {
  const auto file = measure("task-clock", [] {
    const rlimit limit = {65536, 65536};
    setrlimit(RLIMIT_FSIZE, &limit);
    for (int i = 0; i < 500; i++) {
      pair("old");
      pair(std::to_string(i).c_str());
    }
  });
  EXPECT_EQ(message_count(), support::may_count() ? 1 : 2);
  EXPECT_EQ(file.path("old").calls, 500U);
  EXPECT_GT(file.process().unsaved, 0U);
  EXPECT_EQ(file.process().path_count + file.process().unsaved, 501U);
}

TEST_F(RegionFiles, GrowAfterTheProgramChangesFolderAndClosesDescriptors) {
  const auto file = measure("nothing", [this] {
    ASSERT_EQ(chdir(root_.c_str()), 0);
    setenv("TARE_OUTPUT", "out/deep\r", 1);
    pair("first");
    ASSERT_EQ(chdir("/"), 0);
    for (int fd = 3; fd < 100; fd++) close(fd);
    for (int i = 0; i < 500; i++) pair(std::to_string(i).c_str());
  });
  EXPECT_EQ(file.process().path_count, 501U);
}

TEST_F(RegionFiles, ForeignCutAndNewerFilesAreRefused) {
  measure("task-clock", [] { pair("a"); });
  std::string bytes = support::contents(files()[0]);
  EXPECT_EQ(open_copy(bytes), 0);
  EXPECT_EQ(open_copy(""), -EILSEQ);
  EXPECT_EQ(open_copy("{\"threads\": {}}"), -EILSEQ);
  EXPECT_EQ(open_copy(bytes.substr(0, 1000)), -EBADMSG);
  EXPECT_NE(std::string(tare_last_error()).find("cut short"), std::string::npos);
  bytes[8] = 3;
  EXPECT_EQ(open_copy(bytes), -ENOTSUP);
}

TEST_F(RegionFiles, RandomDamageGivesAnErrorOrSoundValues) {
  measure("task-clock", [] {
    tare_region_begin("a");
    pair("b");
    tare_region_end("c");
  });
  const std::string sound = support::contents(files()[0]).substr(0, 4096);
  ASSERT_EQ(open_copy(sound), 0);
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; round++) {
    std::string bytes = sound;
    for (int i = 0; i < 8; i++) bytes[random() % 2600] = static_cast<char>(random());
    refused += open_copy(bytes) < 0 ? 1 : 0;
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
