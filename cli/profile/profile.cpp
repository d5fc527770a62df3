#include "profile/profile.h"

#include <algorithm>
#include <optional>

namespace tare::cli::profile {
namespace {

class Loader {
 public:
  explicit Loader(Profile &profile) : profile_(profile) {}

  void add(const tare_record &record);
  void finish();

 private:
  struct Switch {
    uint64_t time;
    bool out, preempted;
  };
  struct Progress {
    std::vector<Switch> switches;
    std::optional<Segment> segment;
    bool may_be_in_exec = false;  // no sample has shown it in user mode since
  };

  Index thread_of(int pid, int tid);
  Sample locate(const tare_sample &sample, Index thread);
  void add_sample(const tare_sample &sample, Index thread);
  void add_mark(const tare_mark &mark, Index thread);
  void add_fork(const tare_task &task, Index thread);
  void add_periods(const tare_periods &periods);
  void close_segment(Index thread, uint64_t time, Segment::Closing closing);

  Profile &profile_;
  std::unordered_map<uint64_t, Index> thread_indexes_;
  std::vector<Progress> progress_;  // by thread
};

Index Loader::thread_of(int pid, int tid) {
  const uint64_t key = uint64_t{static_cast<uint32_t>(pid)} << 32 | static_cast<uint32_t>(tid);
  const auto [found, is_new] = thread_indexes_.try_emplace(key, progress_.size());
  if (is_new) {
    profile_.threads.push_back({pid, tid, "", {}, {}, {}});
    progress_.emplace_back();
  }
  return found->second;
}

Sample Loader::locate(const tare_sample &sample, Index thread) {
  Code &code = profile_.code;
  const tare_record &record = sample.record;
  const bool in_kernel = record.flags & TARE_IN_KERNEL;
  const Index place = code.locate(record.pid, sample.ip, in_kernel);
  bool &may_be_in_exec = progress_[thread].may_be_in_exec;
  may_be_in_exec &= in_kernel;
  Index stack = none, user_place = in_kernel ? none : place;
  for (uint32_t depth = sample.chain_length; depth-- > 1;) {
    // A return address may already belong to the next function. The first in user mode is not one.
    const bool entered_kernel = depth == sample.kernel_depth;
    const Index caller =
        code.locate(record.pid, sample.chain[depth] - !entered_kernel, depth < sample.kernel_depth);
    // Until exec returns, the user's registers are those of the program that is gone.
    if (may_be_in_exec && profile_.function(profile_.function_of(caller)).binary == Code::unmapped)
      continue;
    if (entered_kernel && in_kernel) user_place = caller;
    stack = code.stack_of(profile_.function_of(caller), stack);
  }
  stack = code.stack_of(profile_.function_of(place), stack);
  return {record.time, sample.period, sample.tag, place, user_place, stack, record.flags};
}

void Loader::add_sample(const tare_sample &sample, Index thread) {
  const Sample &located = profile_.threads[thread].samples.emplace_back(locate(sample, thread));
  profile_.samples++;
  profile_.weight += sample.period;
  if (sample.address || sample.data_source || sample.latency) {
    profile_.accesses.push_back({sample.address, sample.data_source, sample.latency, sample.period,
                                 profile_.function_of(located.place)});
  }
}

void Loader::close_segment(Index thread, uint64_t time, Segment::Closing closing) {
  std::optional<Segment> &open = progress_[thread].segment;
  if (!open) return;
  open->end = std::max(time, open->start);
  open->closing = closing;
  profile_.segments.push_back(*open);
  open.reset();
}

void Loader::add_mark(const tare_mark &mark, Index thread) {
  const uint32_t type = mark.record.type;
  const uint64_t time = mark.record.time;
  const bool unbalanced = mark.record.flags & TARE_UNBALANCED;
  std::optional<Segment> &open = progress_[thread].segment;
  profile_.unbalanced_marks += unbalanced;
  if (type == TARE_RECORD_BEGIN || type == TARE_RECORD_RESUME) {
    close_segment(thread, time, Segment::Closing::unknown);
    open = {{time, time}, mark.id, thread, type == TARE_RECORD_RESUME, Segment::Closing::unknown};
  } else if (unbalanced || !open || open->id != mark.id) {
    close_segment(thread, time, Segment::Closing::unknown);
  } else {
    close_segment(thread, time,
                  type == TARE_RECORD_END ? Segment::Closing::end : Segment::Closing::pause);
  }
}

void Loader::add_fork(const tare_task &task, Index thread) {
  if (task.record.pid != task.parent_pid) profile_.code.fork(task.parent_pid, task.record.pid);
  const Index parent = thread_of(task.parent_pid, task.parent_tid);
  profile_.threads[thread].name = profile_.threads[parent].name;
}

void Loader::add_periods(const tare_periods &periods) {
  std::vector<FaultSampling> &spans = profile_.fault_sampling;
  uint64_t time = periods.record.time;
  if (!spans.empty()) spans.back().end = time = std::max(time, spans.back().start);
  spans.push_back({{time, UINT64_MAX}, periods.fault_period});
}

void Loader::add(const tare_record &record) {
  const auto thread = [&] { return thread_of(record.pid, record.tid); };
  switch (record.type) {
    case TARE_RECORD_SAMPLE:
      return add_sample(as<tare_sample>(record), thread());
    case TARE_RECORD_FAULT: {
      const Index faulted = thread();
      return profile_.threads[faulted].faults.push_back(locate(as<tare_sample>(record), faulted));
    }
    case TARE_RECORD_SWITCH_OUT:
    case TARE_RECORD_SWITCH_IN: {
      const Index switched = thread();
      return progress_[switched].switches.push_back({record.time,
                                                     record.type == TARE_RECORD_SWITCH_OUT,
                                                     (record.flags & TARE_PREEMPTED) != 0});
    }
    case TARE_RECORD_BEGIN:
    case TARE_RECORD_END:
    case TARE_RECORD_PAUSE:
    case TARE_RECORD_RESUME:
      return add_mark(as<tare_mark>(record), thread());
    case TARE_RECORD_MAPPING: {
      const auto &mapping = as<tare_mapping>(record);
      return profile_.code.map(record.pid, mapping.start, mapping.length, mapping.offset,
                               profile_.recording.identity_of(mapping));
    }
    case TARE_RECORD_EXEC:
      profile_.code.exec(record.pid);
      [[fallthrough]];
    case TARE_RECORD_NAME: {
      const Index named = thread();
      progress_[named].may_be_in_exec |= record.type == TARE_RECORD_EXEC;
      profile_.threads[named].name = as<tare_task>(record).name;
      return;
    }
    case TARE_RECORD_FORK:
      return add_fork(as<tare_task>(record), thread());
    case TARE_RECORD_LOST:
      profile_.lost += as<tare_gap>(record).count;
      return profile_.losses.push_back({as<tare_gap>(record).since, record.time});
    case TARE_RECORD_DROPPED:
      profile_.dropped_marks += as<tare_gap>(record).count;
      profile_.drops[record.pid].push_back({as<tare_gap>(record).since, record.time});
      return close_segment(thread(), as<tare_gap>(record).since, Segment::Closing::unknown);
    case TARE_RECORD_PERIOD:
      return add_periods(as<tare_periods>(record));
    case TARE_RECORD_THROTTLE:
      profile_.throttles++;
      return;
    case TARE_RECORD_NOTE: {
      std::vector<std::string> &notes = profile_.recorder_notes;
      const char *text = as<tare_note>(record).text;
      if (std::find(notes.begin(), notes.end(), text) == notes.end()) notes.emplace_back(text);
      return;
    }
    default:
      return;
  }
}

template <typename Timed>
void sort_by_time(std::vector<Timed> &list) {
  const auto earlier = [](const Timed &a, const Timed &b) { return a.time < b.time; };
  if (!std::is_sorted(list.begin(), list.end(), earlier)) {
    std::stable_sort(list.begin(), list.end(), earlier);
  }
}

void Loader::finish() {
  for (Index index = 0; index < progress_.size(); index++) {
    close_segment(index, 0, Segment::Closing::unknown);
    Thread &thread = profile_.threads[index];
    std::vector<Switch> &switches = progress_[index].switches;
    sort_by_time(thread.samples);
    sort_by_time(thread.faults);
    sort_by_time(switches);
    for (size_t i = 1; i < switches.size(); i++) {
      const Switch &left = switches[i - 1], &back = switches[i];
      if (left.out && !back.out)
        thread.absences.push_back({{left.time, back.time}, left.preempted});
    }
  }
  merge_overlaps(profile_.losses);
  for (auto &[pid, drops] : profile_.drops) merge_overlaps(drops);

  const tare_sample_totals &totals = profile_.recording.totals();
  profile_.lost = std::max(profile_.lost, totals.lost);
  profile_.throttles = std::max(profile_.throttles, totals.throttles);
  profile_.dropped_marks = std::max(profile_.dropped_marks, totals.dropped_marks);
  profile_.unbalanced_marks = std::max(profile_.unbalanced_marks, totals.unbalanced_marks);
}

}  // namespace

Profile::Profile(const std::string &path, Scope scope)
    : recording(path), code(recording.kernel_identity()) {
  for (const tare_record_type type :
       {TARE_RECORD_SWITCH_OUT, TARE_RECORD_SWITCH_IN, TARE_RECORD_BEGIN, TARE_RECORD_END,
        TARE_RECORD_PAUSE, TARE_RECORD_RESUME}) {
    if (scope == Scope::samples) recording.skip(type);
  }
  Loader loader(*this);
  while (const tare_record *record = recording.next()) loader.add(*record);
  loader.finish();
}

bool Profile::has_partial_faults() const {
  return std::any_of(fault_sampling.begin(), fault_sampling.end(),
                     [](const FaultSampling &span) { return span.period == 0; }) &&
         std::any_of(threads.begin(), threads.end(),
                     [](const Thread &thread) { return !thread.faults.empty(); });
}

}  // namespace tare::cli::profile
