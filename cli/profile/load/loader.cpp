// Reads a recording into a Capture.
#include <algorithm>
#include <utility>

#include "profile/load/capture.h"
#include "profile/load/waits.h"
#include "support/text.h"

namespace tare::cli::profile {
namespace {

struct Switch {
  uint64_t time;
  bool out, preempted;
};

// While switches are not recorded, a thread may come back and leave again. So a time off the CPU
// ends where the recording of switches does.
std::vector<OffCpu> off_cpu_times_of(const std::vector<Switch> &switches,
                                     const std::vector<Interval> &closed) {
  std::vector<OffCpu> off_cpu_times;
  auto closure = closed.begin();
  for (auto left = switches.begin(); left != switches.end(); ++left) {
    if (!left->out) continue;
    closure = std::partition_point(closure, closed.end(),
                                   [&](const Interval &each) { return each.end <= left->time; });
    const auto next = left + 1;
    if (closure != closed.end() && (next == switches.end() || next->time > closure->start)) {
      if (left->time < closure->start)
        off_cpu_times.push_back({{left->time, closure->start}, left->preempted});
    } else if (next != switches.end() && !next->out) {
      off_cpu_times.push_back({{left->time, next->time}, left->preempted});
    }
  }
  return off_cpu_times;
}

uint64_t thread_key(int pid, int tid) {
  return uint64_t{static_cast<uint32_t>(pid)} << 32 | static_cast<uint32_t>(tid);
}

class Loader {
 public:
  explicit Loader(Capture &capture)
      : capture_(capture), waits_(capture), has_probes_(capture.has_probes()) {}

  void add(const tare_record &record);
  void finish();

 private:
  struct Progress {
    std::vector<Switch> switches;
    bool may_be_in_exec = false;  // no sample has shown it in user mode since
  };

  Index thread_of(int pid, int tid);
  Index thread_of(const tare_record &record) { return thread_of(record.pid, record.tid); }
  Sample locate(const tare_sample &sample, Index thread);
  Sample locate_chain(const tare_sample &sample, bool may_be_in_exec);
  void add_sample(const tare_sample &sample);
  void add_mark(const tare_mark &mark, Edge::Type type);
  void add_kind(const tare_kind_mark &mark);
  void add_counts(const tare_counts &counts);
  void add_wait(tare_wait wait);
  void add_stack_of_wait(const tare_sample &sample);
  void add_fork(const tare_task &task);
  void add_loss(const tare_gap &gap);
  void add_drop(const tare_gap &gap);
  void add_periods(const tare_periods &periods);
  void weigh_samples();
  void join_cut_kinds();

  Capture &capture_;
  WaitJoiner waits_;
  bool has_probes_;
  std::unordered_map<std::string, Index> kind_indexes_;
  std::unordered_map<uint64_t, Index> thread_indexes_;
  std::vector<Progress> progress_;  // by thread
  std::vector<tare_span> spans_;
  uint64_t last_heard_ = 0;
};

Index Loader::thread_of(int pid, int tid) {
  const auto [found, is_new] = thread_indexes_.try_emplace(thread_key(pid, tid), progress_.size());
  if (is_new) {
    capture_.threads.push_back({pid, tid, "", {}, {}, {}, {}, {}, {}, {}, {}});
    progress_.emplace_back();
  }
  return found->second;
}

Sample Loader::locate(const tare_sample &sample, Index thread) {
  bool &may_be_in_exec = progress_[thread].may_be_in_exec;
  may_be_in_exec &= (sample.record.flags & TARE_IN_KERNEL) != 0;
  last_heard_ = std::max(last_heard_, sample.record.time);
  return locate_chain(sample, may_be_in_exec);
}

Sample Loader::locate_chain(const tare_sample &sample, bool may_be_in_exec) {
  Code &code = capture_.code;
  const tare_record &record = sample.record;
  const bool in_kernel = record.flags & TARE_IN_KERNEL;
  const Index place = code.locate(record, sample.ip, in_kernel);
  Index stack = code.root_of(record), user_place = in_kernel ? none : place;
  for (uint32_t depth = sample.chain_length; depth-- > 1;) {
    // A return address may already belong to the next function. The first in user mode is not one.
    const bool entered_kernel = depth == sample.kernel_depth;
    const Index caller =
        code.locate(record, sample.chain[depth] - !entered_kernel, depth < sample.kernel_depth);
    // Until exec returns, the user's registers are those of the program that is gone.
    if (may_be_in_exec && code.places()[caller].binary == Code::unmapped) continue;
    if (entered_kernel && in_kernel) user_place = caller;
    stack = code.stack_of(caller, stack);
  }
  stack = code.stack_of(place, stack);
  return {record.time, sample.period, sample.period, sample.tag,
          place,       user_place,    stack,         record.flags};
}

void Loader::add_sample(const tare_sample &sample) {
  const Index thread = thread_of(sample.record);
  const Sample &located = capture_.threads[thread].samples.emplace_back(locate(sample, thread));
  capture_.samples++;
  capture_.weight += sample.period;
  if (sample.address || sample.data_source || sample.latency) {
    capture_.accesses.push_back({sample.address, sample.data_source, sample.latency, located.time,
                                 sample.period, located.place,
                                 (located.flags & TARE_IN_KERNEL) != 0});
  }
}

void Loader::add_mark(const tare_mark &mark, Edge::Type type) {
  const bool unbalanced = mark.record.flags & TARE_UNBALANCED;
  capture_.unbalanced_marks += unbalanced;
  if (unbalanced && (type == Edge::Type::end || type == Edge::Type::pause))
    type = Edge::Type::missing;
  const Index thread = thread_of(mark.record);
  capture_.threads[thread].edges.push_back({mark.record.time, mark.id, type});
}

void Loader::add_kind(const tare_kind_mark &mark) {
  const Index thread = thread_of(mark.record);
  std::vector<Edge> &edges = capture_.threads[thread].edges;
  const Kind kind = has_probes_ ? kind_of_probe_text(mark.name) : Kind{mark.name};
  if (edges.empty() || kind.name.empty()) return;
  const auto [found, is_new] = kind_indexes_.try_emplace(kind.name, kind_indexes_.size());
  if (is_new) capture_.kinds.push_back(kind);
  capture_.kinds[found->second].is_cut &= kind.is_cut;
  edges.back().kind = found->second;
}

void Loader::add_counts(const tare_counts &counts) {
  const Index thread = thread_of(counts.record);
  RequestCounts &counted = capture_.threads[thread].counted;
  if (counts.count != capture_.counted_events.size()) return;
  if (!counted.times.empty() && counts.record.time < counted.times.back()) return;
  counted.times.push_back(counts.record.time);
  counted.values.insert(counted.values.end(), counts.values, counts.values + counts.count);
}

// The recorder could not ask for the name of a thread that had ended, but it may have a record.
void Loader::add_wait(tare_wait wait) {
  const Index waiter = thread_of(wait.record);
  const auto other = thread_indexes_.find(thread_key(wait.other_pid, wait.other_tid));
  if (!*wait.other_name && wait.other_tid && other != thread_indexes_.end())
    wait.other_name = capture_.threads[other->second].name.c_str();
  waits_.add(wait, capture_.threads[waiter]);
}

// The waker need not be one of the program's threads, so it gets no place among them.
void Loader::add_stack_of_wait(const tare_sample &sample) {
  if (!sample.ip) return;
  tare_sample own = sample;
  if (sample.kernel_depth) own.record.flags |= TARE_IN_KERNEL;
  waits_.add_stack(sample, locate_chain(own, false).stack);
}

void Loader::add_fork(const tare_task &task) {
  const Index child = thread_of(task.record), parent = thread_of(task.parent_pid, task.parent_tid);
  capture_.threads[child].name = capture_.threads[parent].name;
  capture_.threads[child].usage.push_back({task.record.time, 0, 0, 0, 0});
}

void Loader::add_loss(const tare_gap &gap) {
  capture_.lost += gap.count;
  capture_.losses.push_back({gap.since, gap.record.time});
  if (gap.count == 0) capture_.holes.push_back(capture_.losses.back());
}

void Loader::add_drop(const tare_gap &gap) {
  capture_.dropped_marks += gap.count;
  capture_.drops[gap.record.pid].push_back({gap.since, gap.record.time});
  const Index thread = thread_of(gap.record);
  capture_.threads[thread].edges.push_back({gap.record.time, 0, Edge::Type::missing});
}

void Loader::add_periods(const tare_periods &periods) {
  std::vector<FaultSampling> &spans = capture_.fault_sampling;
  uint64_t time = periods.record.time;
  if (!spans.empty()) spans.back().end = time = std::max(time, spans.back().start);
  spans.push_back({{time, UINT64_MAX}, periods.fault_period});
}

void Loader::add(const tare_record &record) {
  capture_.code.follow(record);
  switch (record.type) {
    case TARE_RECORD_SAMPLE:
      return add_sample(as<tare_sample>(record));
    case TARE_RECORD_FAULT: {
      const Index faulted = thread_of(record);
      return capture_.threads[faulted].faults.push_back(locate(as<tare_sample>(record), faulted));
    }
    case TARE_RECORD_USER_STATE: {
      const Index seen = thread_of(record);
      return capture_.threads[seen].user_states.push_back(locate(as<tare_sample>(record), seen));
    }
    case TARE_RECORD_SWITCH_OUT:
    case TARE_RECORD_SWITCH_IN: {
      const Index switched = thread_of(record);
      last_heard_ = std::max(last_heard_, record.time);
      return progress_[switched].switches.push_back({record.time,
                                                     record.type == TARE_RECORD_SWITCH_OUT,
                                                     (record.flags & TARE_PREEMPTED) != 0});
    }
    case TARE_RECORD_BEGIN:
      return add_mark(as<tare_mark>(record), Edge::Type::begin);
    case TARE_RECORD_END:
      return add_mark(as<tare_mark>(record), Edge::Type::end);
    case TARE_RECORD_PAUSE:
      return add_mark(as<tare_mark>(record), Edge::Type::pause);
    case TARE_RECORD_RESUME:
      return add_mark(as<tare_mark>(record), Edge::Type::resume);
    case TARE_RECORD_KIND:
      return add_kind(as<tare_kind_mark>(record));
    case TARE_RECORD_COUNTS:
      return add_counts(as<tare_counts>(record));
    case TARE_RECORD_WAIT:
      return add_wait(as<tare_wait>(record));
    case TARE_RECORD_WAIT_STACK:
    case TARE_RECORD_WAKER_STACK:
      return add_stack_of_wait(as<tare_sample>(record));
    case TARE_RECORD_USAGE: {
      const auto &usage = as<tare_usage>(record);
      const Index reader = thread_of(record);
      return capture_.threads[reader].usage.push_back(
          {record.time, usage.cpu_ns, usage.waits, usage.preemptions, usage.faults});
    }
    case TARE_RECORD_EXEC:
    case TARE_RECORD_NAME: {
      const Index named = thread_of(record);
      const char *name = as<tare_task>(record).name;
      const bool is_restated = record.flags & TARE_PREEXISTING;
      progress_[named].may_be_in_exec |= record.type == TARE_RECORD_EXEC && !is_restated;
      if (*name || !is_restated) capture_.threads[named].name = name;
      return;
    }
    case TARE_RECORD_FORK:
      return add_fork(as<tare_task>(record));
    case TARE_RECORD_LOST:
      return add_loss(as<tare_gap>(record));
    case TARE_RECORD_DROPPED:
      return add_drop(as<tare_gap>(record));
    case TARE_RECORD_PERIOD:
      return add_periods(as<tare_periods>(record));
    case TARE_RECORD_SPAN:
      return spans_.push_back(as<tare_span>(record));
    case TARE_RECORD_THROTTLE:
      capture_.throttles++;
      return;
    case TARE_RECORD_NOTE: {
      std::vector<std::string> &notes = capture_.recorder_notes;
      const char *text = as<tare_note>(record).text;
      if (std::find(notes.begin(), notes.end(), text) == notes.end()) notes.emplace_back(text);
      return;
    }
    default:
      return;
  }
}

// Page faults are not scaled. Most programs have theirs at the start, just before the first gap.
void Loader::weigh_samples() {
  Coverage &coverage = capture_.coverage;
  for (const Thread &thread : capture_.threads) {
    for (const Sample &sample : thread.samples)
      coverage.count(sample.time, sample.period, sample.flags & TARE_IN_KERNEL);
  }
  if (coverage.gap_count() == 0) return;
  coverage.spread_gaps(capture_.recording);
  capture_.weight = 0;
  for (Thread &thread : capture_.threads) {
    for (Sample &sample : thread.samples)
      capture_.weight += sample.weight =
          coverage.weight_of(sample.time, sample.period, sample.flags & TARE_IN_KERNEL);
  }
  for (Access &access : capture_.accesses)
    access.weight = coverage.weight_of(access.time, access.weight, access.in_kernel);
}

void Loader::join_cut_kinds() {
  const std::vector<size_t> forms = longest_forms(capture_.kinds);
  for (Thread &thread : capture_.threads) {
    for (Edge &edge : thread.edges) {
      if (edge.kind != none) edge.kind = static_cast<Index>(forms[edge.kind]);
    }
  }
}

void Loader::finish() {
  capture_.coverage = Coverage(capture_.recording, std::move(spans_), last_heard_);
  for (Index index = 0; index < progress_.size(); index++) {
    Thread &thread = capture_.threads[index];
    std::vector<Switch> switches = std::move(progress_[index].switches);
    sort_by_time(thread.samples);
    sort_by_time(thread.faults);
    sort_by_time(thread.user_states);
    sort_by_time(thread.usage);
    sort_by_time(switches);
    thread.off_cpu_times = off_cpu_times_of(switches, capture_.coverage.closed(TARE_ROLE_SWITCHES));
  }
  waits_.finish();
  if (has_probes_) join_cut_kinds();
  weigh_samples();
  merge_overlaps(capture_.losses);
  merge_overlaps(capture_.holes);
  for (auto &[pid, drops] : capture_.drops) merge_overlaps(drops);

  const tare_sample_totals &totals = capture_.recording.totals();
  capture_.lost = std::max(capture_.lost, totals.lost);
  capture_.throttles = std::max(capture_.throttles, totals.throttles);
  capture_.dropped_marks = std::max(capture_.dropped_marks, totals.dropped_marks);
  capture_.unbalanced_marks = std::max(capture_.unbalanced_marks, totals.unbalanced_marks);
}

}  // namespace

Capture::Capture(const std::string &path, Scope scope) : recording(path), code(recording) {
  for (const tare_record_type type :
       {TARE_RECORD_SWITCH_OUT, TARE_RECORD_SWITCH_IN, TARE_RECORD_BEGIN, TARE_RECORD_END,
        TARE_RECORD_PAUSE, TARE_RECORD_RESUME, TARE_RECORD_USAGE, TARE_RECORD_USER_STATE,
        TARE_RECORD_KIND, TARE_RECORD_COUNTS, TARE_RECORD_WAIT, TARE_RECORD_WAIT_STACK,
        TARE_RECORD_WAKER_STACK}) {
    if (scope == Scope::samples) recording.skip(type);
  }
  for (const std::string_view event : split(recording.sampling().request_events, '\n')) {
    if (!event.empty()) counted_events.emplace_back(event);
  }
  Loader loader(*this);
  while (const tare_record *record = recording.next()) loader.add(*record);
  loader.finish();
}

bool Capture::has_partial_faults() const {
  return (coverage.share(TARE_ROLE_FAULTS) < 1 ||
          std::any_of(fault_sampling.begin(), fault_sampling.end(),
                      [](const FaultSampling &span) { return span.period == 0; })) &&
         std::any_of(threads.begin(), threads.end(),
                     [](const Thread &thread) { return !thread.faults.empty(); });
}

}  // namespace tare::cli::profile
