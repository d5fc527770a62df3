// A program that uses libpfm4 itself. Each case needs a process that has not loaded it yet.
#include <dlfcn.h>

#include "support/catalog.h"
#include "support/child.h"

namespace support {
namespace {

class ProgramsLibpfm {
 public:
  static constexpr int kNotInitialized = -3, kNotFound = -4;

  int initialize() const { return call<int()>("pfm_initialize")(); }
  void terminate() const { call<void()>("pfm_terminate")(); }
  int find(const char *name) const { return call<int(const char *)>("pfm_find_event")(name); }

 private:
  template <typename Call>
  Call *call(const char *name) const {
    return reinterpret_cast<Call *>(dlsym(handle_, name));
  }

  void *handle_ = dlopen("libpfm.so.4", RTLD_NOW);
};

class SharedLibpfm : public testing::Test {
 protected:
  static constexpr const char *kOwn = "perf::PERF_COUNT_SW_PAGE_FAULTS";

  static void in_new_process(const Job &body) {
    void *library = dlopen("libpfm.so.4", RTLD_NOW);
    if (library == nullptr) GTEST_SKIP() << "libpfm4 is not installed";
    dlclose(library);
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT((body(), _exit(HasFailure())), testing::ExitedWithCode(0), "");
  }

  static void expect_own_name_to_work() { EXPECT_EQ(encoding_of(kOwn), "1:2:u"); }
};

TEST_F(SharedLibpfm, TheProgramsIsNotInitialisedForIt) {
  in_new_process([] {
    const ProgramsLibpfm programs;
    expect_own_name_to_work();
    EXPECT_EQ(programs.find(kOwn), ProgramsLibpfm::kNotInitialized);
  });
}

TEST_F(SharedLibpfm, OneThatTheProgramHasEndedStaysEnded) {
  in_new_process([] {
    expect_own_name_to_work();
    const ProgramsLibpfm programs;
    programs.terminate();
    expect_own_name_to_work();
    EXPECT_EQ(programs.find(kOwn), ProgramsLibpfm::kNotInitialized);
  });
}

// The dynamic linker has room for 15 copies at most.
TEST_F(SharedLibpfm, ManyThreadsUseOneCopy) {
  in_new_process([] {
    const ProgramsLibpfm programs;
    std::vector<std::thread> threads(40);
    for (std::thread &thread : threads) thread = std::thread(expect_own_name_to_work);
    for (std::thread &thread : threads) thread.join();
  });
}

#ifdef __x86_64__
TEST_F(SharedLibpfm, EncodingForAnotherCpuLeavesTheProgramsTablesAlone) {
  in_new_process([] {
    const ProgramsLibpfm programs;
    ASSERT_EQ(programs.initialize(), 0);
    in_thread([] { EXPECT_EQ(encoding_of("br_inst_retired:far_branch", "skx"), "4:40c4:u"); });
    EXPECT_EQ(programs.find("netburst::instr_retired"), ProgramsLibpfm::kNotFound);
    EXPECT_GE(programs.find(kOwn), 0);
  });
}
#endif

}  // namespace
}  // namespace support
