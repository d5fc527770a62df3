// The kernel may step in between any two instructions of a call, and so may a signal handler.
// Here they do, at each boundary in turn, with work on both sides so that a mix of old and new
// state gives a value that the event never had.
#include <algorithm>
#include <cmath>
#include <ostream>

#include "calls.h"
#include "fixture.h"
#include "model/sweep.h"

namespace sim {
namespace {

using testing::AnyOf;

// The leader prefers a fixed counter, and the member needs a general one.
const char *const kPair = "instructions,r10";
constexpr Code kLeader = kInstructions;
constexpr Code kMember = raw(0x10);

// Units of work, no sum of which equals another.
constexpr int64_t kBeforeCall = 1000, kBeforeUpdate = 200, kAfterUpdate = 40, kAfterCall = 8;

// A list, and what it gives for the counts of the leader and the member.
struct Form {
  const char *name, *list;
  Values (*of)(int64_t leader, int64_t member);
  int result = 0;
  uint64_t flags = 0;
  bool is_hybrid = false;
  bool moves_at_once = true;  // a signal handler never finds the baseline half moved
};

Values pair_of(int64_t leader, int64_t member) {
  return {leader, member};
}

Values sum_of(int64_t leader, int64_t member) {
  return {leader + member};
}

Values gap_between(int64_t leader, int64_t member) {
  return {leader, TARE_MISSING, member};
}

// The ratio comes last. It is large, so that each way of mixing the counts gives another.
Values terms_of(int64_t leader, int64_t member) {
  return {100 * member - leader,
          leader == 0 ? TARE_MISSING : std::llround(1e6 * static_cast<double>(member) / leader)};
}

const char *const kSum = "s = instructions + r10";
const char *const kTerms = "d = 100 * r10 - instructions, r = 1000000 * r10 / instructions";
const Form kPlain = {"Plain", kPair, pair_of, 0, 0, false, false};
const Form kHybrid = {"Hybrid", kPair, pair_of, 0, 0, true, false};
const Form kHybridSum = {"HybridSum", kSum, sum_of, 0, 0, true};
const std::vector<Form> kFormed = {
    {"Sum", kSum, sum_of},
    {"Gap", "instructions,no-such-event,r10", gap_between, TARE_SOME_NOT_COUNTED,
     TARE_ALLOW_MISSING},
    {"Terms", kTerms, terms_of, TARE_SOME_ROUNDED},
    {"FencedTerms", kTerms, terms_of, TARE_SOME_ROUNDED, TARE_FENCED}};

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
  bool loses_time = !keeps_counting;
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

// The set's next loan is one that needs scaling.
const Update kBriefLoss = {"BriefLoss",
                           [](Kernel &k) {
                             k.occupy(kAllCounters);
                             k.occupy(0);
                           },
                           true, true};
const Update kMigration = {"Migration", [](Kernel &k) { k.migrate("cpu_atom"); }};

struct Scenario {
  Form form;
  Operation operation;
  Update update;
  int width = 48;
  bool stale = false;          // the pages changed before the call too, so it has to refresh
  bool handler_reads = false;  // a signal handler reads the set just after the update
};

Machine machine_for(const Scenario &scenario) {
  Machine machine = machine_of_width(scenario.width);
  if (!scenario.form.is_hybrid) return machine;
  machine.pmus.push_back(machine.pmus[0]);
  machine.pmus[0].name = "cpu_core";
  machine.pmus[0].cpus = "0";
  machine.pmus[1].name = "cpu_atom";
  machine.pmus[1].type = 10;
  machine.pmus[1].cpus = "1";
  return machine;
}

// One call with the update at one boundary.
class InterruptedCall {
 public:
  explicit InterruptedCall(const Scenario &scenario)
      : scenario_(scenario),
        effect_(scenario.operation.effect),
        during_(kBeforeUpdate + (scenario.update.keeps_counting ? kAfterUpdate : 0)),
        kernel_(machine_for(scenario)),
        set_(scenario.form.list, scenario.operation.flags | scenario.form.flags),
        given_(tare_event_count(set_.get())),
        seen_(given_) {}

  void run(Sweep &sweep) {
    prepare();
    const auto result = sweep.interrupt(scenario_.operation.call, set_.get(), given_.data(),
                                        [this] { interrupt(); });
    if (!result) return;
    expect_success(*result, effect_ == Effect::kStart || effect_ == Effect::kReset);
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
    if (scenario_.form.is_hybrid) kernel_.migrate("cpu_atom");
    kernel_.work(kBeforeCall / 4);
    if (scenario_.form.is_hybrid) kernel_.migrate("cpu_core");
    kernel_.work(kBeforeCall - kBeforeCall / 4);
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
  void expect_success(int result, bool gives_no_values = false) const {
    int usual = gives_no_values ? 0 : scenario_.form.result;
    if (effect_ == Effect::kAccumulate && has_ratio() && result & TARE_SOME_NOT_COUNTED)
      usual |= TARE_SOME_NOT_COUNTED;
    EXPECT_THAT(result,
                AnyOf(usual, usual | (scenario_.update.loses_time ? TARE_SOME_ESTIMATED : 0)))
        << (result < 0 ? tare_last_error() : "");
  }

  bool has_ratio() const { return scenario_.form.result == TARE_SOME_ROUNDED; }

  Values values_after(int64_t leader_units, int64_t member_units) const {
    return scenario_.form.of(leader_units * rate(kLeader), member_units * rate(kMember));
  }

  // The handler may find the call not begun or already done. In a plain set, that is for each event
  // by itself.
  void check_handler() const {
    Values right = {kBeforeCall + during_};
    if (effect_ == Effect::kStop) right = {kBeforeCall + during_, kBeforeCall};
    if (effect_ == Effect::kStart) right = {kBeforeCall, during_, 0};
    if (effect_ == Effect::kReset || effect_ == Effect::kAccumulate)
      right = {kBeforeCall + during_, during_, 0};
    std::vector<Values> choices;
    for (const int64_t leader : right)
      for (const int64_t member : right)
        if (leader == member || !scenario_.form.moves_at_once)
          choices.push_back(values_after(leader, member));
    EXPECT_THAT(choices, testing::Contains(seen_)) << "what the handler saw";
    if (has_ratio() && seen_.back() == TARE_MISSING)
      EXPECT_EQ(handler_result_, TARE_SOME_NOT_COUNTED);
    else
      expect_success(handler_result_);
  }

  // What the call gave and a later read gives, if each event was taken after so much of the
  // interruption.
  std::pair<Values, Values> outcome(int64_t leader_part, int64_t member_part) const {
    const int64_t rest = during_ + kAfterCall;
    Values given = values_after(kBeforeCall + leader_part, kBeforeCall + member_part);
    if (effect_ == Effect::kStop) return {given, given};
    if (effect_ == Effect::kRead)
      return {given, values_after(kBeforeCall + rest, kBeforeCall + rest)};
    if (effect_ != Effect::kAccumulate) given.assign(given.size(), 0);
    if (effect_ == Effect::kAccumulate && has_ratio()) given.back() = TARE_MISSING;
    return {given, values_after(rest - leader_part, rest - member_part)};
  }

  // Each event is taken either before all of the interruption or after all of it.
  void check_call_and_what_follows() {
    if (scenario_.update.loses_time) {
      kernel_.occupy(0);
      kernel_.elapse(kAge);
    }
    kernel_.work(kAfterCall);
    const Values later = set_.read();
    expect_success(set_.result());
    if (effect_ == Effect::kRead && scenario_.update.loses_time) {
      EXPECT_EQ(set_.result(), scenario_.form.result | TARE_SOME_ESTIMATED);
    }
    EXPECT_THAT(std::pair(given_, later), AnyOf(outcome(0, 0), outcome(0, during_),
                                                outcome(during_, 0), outcome(during_, during_)));
  }

  const Scenario &scenario_;
  const Effect effect_;
  const int64_t during_;  // the work counted in the interruption
  CheckedKernel kernel_;
  Set set_;
  Values given_, seen_;
  int handler_result_ = 0;
};

class EveryBoundary : public SteppingTest, public testing::WithParamInterface<Scenario> {};

TEST_P(EveryBoundary, GivesRightValues) {
  Sweep sweep;
  for (int calls = 0; !sweep.done(); ++calls) {
    ASSERT_LT(calls, 20'000) << "the call never takes the same path twice";
    const size_t boundary = sweep.boundaries_visited();
    InterruptedCall(GetParam()).run(sweep);
    ASSERT_FALSE(HasFailure()) << "with the update after " << boundary << " instructions";
  }
  EXPECT_GT(sweep.boundaries_visited(), 20U) << "two counters take more instructions to read";
  RecordProperty("boundaries", static_cast<int>(sweep.boundaries_visited()));
}

std::vector<Scenario> scenarios(const std::vector<Form> &forms, const std::vector<Update> &updates,
                                const std::vector<int> &widths, bool stale, bool handler_reads) {
  std::vector<Scenario> all;
  for (const Form &form : forms)
    for (const Operation &operation : kOperations)
      for (const Update &update : updates)
        for (const int width : widths)
          if (operation.flags == 0 || form.list == kPair)
            all.push_back({form, operation, update, width, stale, handler_reads});
  return all;
}

// Names the test, and stands for its parameter in GoogleTest's output.
std::ostream &operator<<(std::ostream &out, const Scenario &scenario) {
  return out << scenario.form.name << '_' << scenario.operation.name << '_' << scenario.update.name
             << '_' << scenario.width;
}

#define SWEEP(name, ...)                                                                   \
  INSTANTIATE_TEST_SUITE_P(name, EveryBoundary, testing::ValuesIn(scenarios(__VA_ARGS__)), \
                           testing::PrintToStringParamName())

SWEEP(Update, {kPlain}, {kReschedule, kOverflow, kIndexZero, kMemberAlone}, {32, 40, 48, 64}, false,
      false);
SWEEP(UpdateInRefresh, {kPlain}, {kEverything, kIndexZero, kMemberAlone}, {48}, true, false);
SWEEP(HandlerReads, {kPlain}, {kEverything, kMemberAlone}, {48}, false, true);
SWEEP(HandlerReadsInRefresh, {kPlain}, {kEverything}, {48}, true, true);

SWEEP(FormedUpdate, kFormed, {kReschedule, kOverflow, kIndexZero, kMemberAlone}, {48}, false,
      false);
SWEEP(FormedHandlerReads, kFormed, {kEverything, kMemberAlone}, {48}, false, true);

SWEEP(HybridUpdate, {kHybrid, kHybridSum}, {kMigration, kMemberAlone}, {48}, false, false);
SWEEP(HybridHandlerReads, {kHybrid, kHybridSum}, {kMigration}, {48}, false, true);

// A hybrid set's refresh is long, and the same in every call.
INSTANTIATE_TEST_SUITE_P(HybridUpdateInRefresh, EveryBoundary,
                         testing::Values(Scenario{kHybrid, kOperations[0], kMigration, 48, true},
                                         Scenario{kHybrid, kOperations[4], kMigration, 48, true}),
                         testing::PrintToStringParamName());

std::vector<Scenario> reads_under_a_changing_loan() {
  std::vector<Scenario> all;
  for (const Form &form : {kPlain, kFormed[0], kFormed[2]})
    all.push_back({form, kOperations[0], kBriefLoss, 48, false, true});
  return all;
}

INSTANTIATE_TEST_SUITE_P(HandlerChangesTheLoan, EveryBoundary,
                         testing::ValuesIn(reads_under_a_changing_loan()),
                         testing::PrintToStringParamName());

using FormedBoundary = SteppingTest;

// Half of a sum from before the reset and half from after it is a value that the set never had.
TEST_F(FormedBoundary, AHandlersResetNeverSplitsAValue) {
  for (const Form &form : {kFormed[0], kFormed[2], kFormed[3]}) {
    for (Sweep sweep; !sweep.done() && !HasFailure();) {
      CheckedKernel kernel;
      Set set(form.list, form.flags);
      set.start();
      kernel.work(kBeforeCall);
      Values values = set.read();
      const auto result = sweep.interrupt(call_inline_read, set.get(), values.data(), [&] {
        tare_reset(set.get());
        kernel.work(kAfterUpdate);
      });
      if (!result) continue;
      const auto after = [&](int64_t units) {
        return form.of(units * rate(kLeader), units * rate(kMember));
      };
      EXPECT_THAT(values, AnyOf(after(kBeforeCall), after(kAfterUpdate)))
          << form.name << " after " << sweep.boundaries_visited() << " instructions";
    }
  }
}

// Two events share one counter, and each has had it for half of the time.
class TakingTurns {
 public:
  TakingTurns() : kernel(one_counter()), set("r10,r11") {
    set.start();
    for (int turn = 0; turn < 2; turn++) {
      kernel.work(kBeforeCall);
      kernel.elapse(kAge);
      kernel.rotate();
    }
    values = set.read();
  }

  static Values doubled(int64_t first_units, int64_t second_units) {
    return {2 * first_units * rate(raw(0x10)), 2 * second_units * rate(raw(0x11))};
  }

  CheckedKernel kernel;
  Set set;
  Values values;

 private:
  static Machine one_counter() {
    Machine machine;
    machine.pmus[0].general_counters = 1;
    return machine;
  }
};

TEST_F(FormedBoundary, ARotationLeavesEstimatesRight) {
  for (const Call call : {call_inline_read, tare_stop}) {
    for (const bool handler_reads : {false, true}) {
      for (Sweep sweep; !sweep.done() && !HasFailure();) {
        TakingTurns turns;
        Values seen(2);
        const auto result = sweep.interrupt(call, turns.set.get(), turns.values.data(), [&] {
          turns.kernel.work(kBeforeUpdate);
          turns.kernel.rotate();
          turns.kernel.work(kAfterUpdate);
          if (handler_reads) call_inline_read(turns.set.get(), seen.data());
        });
        if (!result) continue;
        SCOPED_TRACE("after " + std::to_string(sweep.boundaries_visited()) + " instructions");
        const Values before = TakingTurns::doubled(kBeforeCall, kBeforeCall);
        const Values after =
            TakingTurns::doubled(kBeforeCall + kBeforeUpdate, kBeforeCall + kAfterUpdate);
        EXPECT_EQ(*result, TARE_SOME_ESTIMATED);
        EXPECT_THAT(turns.values, AnyOf(before, after));
        if (handler_reads) {
          EXPECT_THAT(seen, AnyOf(before, after));
        }
        EXPECT_EQ(turns.set.read(), call == tare_stop ? turns.values : after);
      }
    }
  }
}

TEST_F(FormedBoundary, AResetAmongTurnsForgetsEveryEarlierTurn) {
  for (Sweep sweep; !sweep.done() && !HasFailure();) {
    TakingTurns turns;
    const auto result = sweep.interrupt(call_reset, turns.set.get(), nullptr, [&] {
      turns.kernel.work(kBeforeUpdate);
      turns.kernel.reschedule();
    });
    if (!result) continue;
    turns.kernel.work(kAfterCall);
    const auto alone = [](int64_t units) { return Values{units * rate(raw(0x10)), TARE_MISSING}; };
    EXPECT_THAT(turns.set.read(), AnyOf(alone(kAfterCall), alone(kBeforeUpdate + kAfterCall)))
        << "after " << sweep.boundaries_visited() << " instructions";
    EXPECT_EQ(turns.set.result(), TARE_SOME_NOT_COUNTED);
  }
}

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
