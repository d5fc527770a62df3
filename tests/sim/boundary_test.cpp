// The kernel may step in between any two instructions of a call, and so may a signal handler.
// Here they do, at each boundary in turn, with work on both sides so that a mix of old and new
// state gives a value that the event never had.
#include <algorithm>
#include <ostream>

#include "calls.h"
#include "fixture.h"
#include "model/sweep.h"

namespace sim {
namespace {

using testing::AnyOf;
using testing::AnyOfArray;

// The leader prefers a fixed counter, and the member needs a general one.
const char *const kPair = "instructions,r10";
constexpr Code kLeader = kInstructions;
constexpr Code kMember = raw(0x10);

// Units of work, no sum of which equals another.
constexpr int64_t kBeforeCall = 1000, kBeforeUpdate = 200, kAfterUpdate = 40, kAfterCall = 8;

enum class Effect : uint8_t { kRead, kStart, kStop, kReset, kAccumulate };

struct Operation {
  const char *name;
  Call call;
  Effect effect;
  uint64_t flags = 0;
};

const Operation kOperations[] = {
    {"InlineRead", call_inline_read, Effect::kRead},
    {"ExportedRead", tare_read, Effect::kRead},
    {"FencedRead", call_inline_read, Effect::kRead, TARE_FENCED},
    {"Start", call_start, Effect::kStart},
    {"Stop", tare_stop, Effect::kStop},
    {"Reset", call_reset, Effect::kReset},
    {"Accumulate", tare_accumulate, Effect::kAccumulate},
};

struct Update {
  const char *name;
  void (*apply)(Kernel &);
  bool keeps_counting = true;
};

const Update kReschedule = {"Reschedule", [](Kernel &k) { k.reschedule(Placement::kElsewhere); }};
const Update kOverflow = {"LeaderOverflow", [](Kernel &k) { k.overflow(kLeader); }};
const Update kIndexZero = {"IndexZero", [](Kernel &k) { k.occupy(kAllCounters); }, false};
// A move changes a page's index but not its offset, and an overflow the other way round.
const Update kMemberAlone = {"MemberAlone", [](Kernel &k) {
                               k.move(kMember);
                               k.overflow(kMember);
                             }};
const Update kEverything = {"Everything", [](Kernel &k) {
                              k.reschedule(Placement::kElsewhere);
                              k.overflow(kLeader);
                              k.overflow(kMember);
                            }};

struct Scenario {
  Operation operation;
  Update update;
  int width = 48;
  bool stale = false;          // the pages changed before the call too, so it has to refresh
  bool handler_reads = false;  // a signal handler reads the set just after the update
};

// One call with the update at one boundary.
class Trial {
 public:
  explicit Trial(const Scenario &scenario)
      : scenario_(scenario),
        effect_(scenario.operation.effect),
        during_(kBeforeUpdate + (scenario.update.keeps_counting ? kAfterUpdate : 0)),
        kernel_(machine_of_width(scenario.width)),
        set_(kPair, scenario.operation.flags) {}

  void run(Sweep &sweep) {
    prepare();
    const auto result = sweep.interrupt(scenario_.operation.call, set_.get(), given_.data(),
                                        [this] { interrupt(); });
    if (!result) return;
    expect_success(*result);
    if (scenario_.handler_reads) check_handler();
    check_call_and_what_follows();
  }

 private:
  void prepare() {
    // An earlier interval leaves totals that no counter could hold.
    set_.start();
    kernel_.work(int64_t{1} << std::min(scenario_.width, 50));
    set_.stop();

    set_.start();
    kernel_.work(kBeforeCall);
    kernel_.elapse(kAge);
    set_.read();
    if (effect_ == Effect::kStart) {
      set_.stop();
      kernel_.work(1);
    }
    if (scenario_.stale) kernel_.reschedule();
  }

  void interrupt() {
    kernel_.work(kBeforeUpdate);
    scenario_.update.apply(kernel_);
    kernel_.work(kAfterUpdate);
    if (scenario_.handler_reads) handler_result_ = call_inline_read(set_.get(), seen_.data());
  }

  // Time off the counters makes an estimate, though beside kAge it scales by nothing.
  void expect_success(int result) const {
    EXPECT_THAT(result, AnyOf(0, scenario_.update.keeps_counting ? 0 : TARE_SOME_ESTIMATED))
        << (result < 0 ? tare_last_error() : "");
  }

  // The handler may find the call not begun or already done, for each event by itself.
  void check_handler() const {
    EXPECT_EQ(handler_result_, 0) << (handler_result_ < 0 ? tare_last_error() : "");
    Values right = {kBeforeCall + during_};
    if (effect_ == Effect::kStop) right = {kBeforeCall + during_, kBeforeCall};
    if (effect_ == Effect::kStart) right = {kBeforeCall, during_, 0};
    if (effect_ == Effect::kReset || effect_ == Effect::kAccumulate)
      right = {kBeforeCall + during_, during_, 0};
    for (size_t i = 0; i < events_.size(); ++i) {
      Values counted = right;
      for (int64_t &units : counted) units *= rate(events_[i]);
      EXPECT_THAT(seen_[i], AnyOfArray(counted)) << "the handler's value " << i;
    }
  }

  // Each event is taken either before all of the interruption or after all of it.
  void check_call_and_what_follows() {
    if (!scenario_.update.keeps_counting) {
      kernel_.occupy(0);
      kernel_.elapse(kAge);
    }
    kernel_.work(kAfterCall);
    const Values later = set_.read();
    expect_success(set_.result());
    if (effect_ == Effect::kRead && !scenario_.update.keeps_counting) {
      EXPECT_EQ(set_.result(), TARE_SOME_ESTIMATED);
    }

    for (size_t i = 0; i < events_.size(); ++i) {
      SCOPED_TRACE("value " + std::to_string(i));
      const auto count = [&](int64_t units) { return units * rate(events_[i]); };
      const int64_t whole = count(kBeforeCall + during_ + kAfterCall);
      if (effect_ == Effect::kStart || effect_ == Effect::kReset) {
        EXPECT_THAT(later[i], AnyOf(count(during_ + kAfterCall), count(kAfterCall)));
        continue;
      }
      EXPECT_THAT(given_[i], AnyOf(count(kBeforeCall), count(kBeforeCall + during_)));
      EXPECT_EQ(later[i], effect_ == Effect::kRead   ? whole
                          : effect_ == Effect::kStop ? given_[i]
                                                     : whole - given_[i]);
    }
  }

  const std::vector<Code> events_ = {kLeader, kMember};
  const Scenario &scenario_;
  const Effect effect_;
  const int64_t during_;  // the work counted in the interruption
  CheckedKernel kernel_;
  Set set_;
  Values given_ = {0, 0};
  Values seen_ = {0, 0};
  int handler_result_ = 0;
};

class EveryBoundary : public SteppingTest, public testing::WithParamInterface<Scenario> {};

TEST_P(EveryBoundary, GivesRightValues) {
  Sweep sweep;
  for (int trials = 0; !sweep.done(); ++trials) {
    ASSERT_LT(trials, 20'000) << "the call never takes the same path twice";
    const size_t boundary = sweep.boundaries_visited();
    Trial(GetParam()).run(sweep);
    ASSERT_FALSE(HasFailure()) << "with the update after " << boundary << " instructions";
  }
  EXPECT_GT(sweep.boundaries_visited(), 20U) << "two counters take more instructions to read";
  RecordProperty("boundaries", static_cast<int>(sweep.boundaries_visited()));
}

std::vector<Scenario> scenarios(const std::vector<Update> &updates, const std::vector<int> &widths,
                                bool stale, bool handler_reads) {
  std::vector<Scenario> all;
  for (const Operation &operation : kOperations)
    for (const Update &update : updates)
      for (const int width : widths)
        all.push_back({operation, update, width, stale, handler_reads});
  return all;
}

// Names the test, and stands for its parameter in GoogleTest's output.
std::ostream &operator<<(std::ostream &out, const Scenario &scenario) {
  return out << scenario.operation.name << '_' << scenario.update.name << '_' << scenario.width;
}

INSTANTIATE_TEST_SUITE_P(Update, EveryBoundary,
                         testing::ValuesIn(scenarios({kReschedule, kOverflow, kIndexZero,
                                                      kMemberAlone},
                                                     {32, 40, 48, 64}, false, false)),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(UpdateInRefresh, EveryBoundary,
                         testing::ValuesIn(scenarios({kEverything, kIndexZero, kMemberAlone}, {48},
                                                     true, false)),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(HandlerReads, EveryBoundary,
                         testing::ValuesIn(scenarios({kEverything, kMemberAlone}, {48}, false,
                                                     true)),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(HandlerReadsInRefresh, EveryBoundary,
                         testing::ValuesIn(scenarios({kEverything}, {48}, true, true)),
                         testing::PrintToStringParamName());

using Storm = SteppingTest;

// Makes the call with a reschedule after every instruction, so that no try in user mode can work.
int in_storm(Kernel &kernel, Call call, const Set &set, int64_t *values) {
  constexpr size_t kPatience = 50'000;
  size_t instructions = 0;
  const int result = step_through(call, set.get(), values, [&](Boundary at) {
    kernel.reschedule(Placement::kElsewhere);
    instructions = at.number;
    return instructions < kPatience;
  });
  EXPECT_LT(instructions, kPatience) << "the retries have no bound";
  return result;
}

TEST_F(Storm, ExhaustsTheRetriesAndFallsBackToTheSystemCall) {
  CheckedKernel kernel;
  Set set(kPair);
  set.start();
  kernel.work(1000);
  const size_t reads = kernel.calls.read;
  const tare_statistics before = set.statistics();

  Values values(2);
  EXPECT_EQ(in_storm(kernel, call_inline_read, set, values.data()), 0);
  EXPECT_EQ(values, counts({kLeader, kMember}, 1000));
  EXPECT_EQ(kernel.calls.read, reads + 1);
  EXPECT_GT(set.statistics().retries, before.retries);
  EXPECT_EQ(set.statistics().fallbacks, before.fallbacks + 1);

  kernel.work(1);
  EXPECT_EQ(set.read(), counts({kLeader, kMember}, 1001));
  EXPECT_EQ(kernel.calls.read, reads + 1) << "the fast path did not come back";
}

TEST_F(Storm, LeavesEveryBaselineRight) {
  CheckedKernel kernel;
  Set set(kPair);
  Values totals(2);
  Values last(2);
  EXPECT_EQ(in_storm(kernel, call_start, set, nullptr), 0);
  kernel.work(1000);
  EXPECT_EQ(in_storm(kernel, tare_accumulate, set, totals.data()), 0);
  kernel.work(200);
  EXPECT_EQ(in_storm(kernel, call_reset, set, nullptr), 0);
  kernel.work(40);
  EXPECT_EQ(in_storm(kernel, tare_stop, set, last.data()), 0);
  EXPECT_EQ(totals, counts({kLeader, kMember}, 1000));
  EXPECT_EQ(last, counts({kLeader, kMember}, 40));
  EXPECT_GE(set.statistics().fallbacks, 4U);
}

}  // namespace
}  // namespace sim
