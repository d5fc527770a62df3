#include "profile/requests/kernel_entries.h"

#include <algorithm>
#include <unordered_set>

namespace tare::cli::profile {
namespace {

bool in_kernel(const Sample &sample) {
  return sample.flags & TARE_IN_KERNEL;
}

// Calls visit(the sample before or null, first, end, the sample after or null) for each run.
template <typename Lacks, typename Visit>
void for_each_run(std::vector<Sample> &samples, Lacks lacks, Visit visit) {
  Sample *const begin = samples.data(), *const end = begin + samples.size();
  for (Sample *first = begin; (first = std::find_if(first, end, lacks)) != end;) {
    Sample *const after = std::find_if_not(first, end, lacks);
    visit(first > begin ? first - 1 : nullptr, first, after, after < end ? after : nullptr);
    first = after;
  }
}

class Neighbours {
 public:
  explicit Neighbours(const Profile &profile);

  void pass_on_tags(Thread &thread) const;
  void pass_on_entries(Thread &thread) const;

 private:
  bool in_one_request(const Thread &thread, const Sample &earlier, const Sample &later) const;
  uint64_t route(const Sample &entry, const Sample &inside) const {
    return uint64_t{profile_.owner_of(entry)} << 32 | profile_.function_of(inside.place);
  }

  const Profile &profile_;
  std::unordered_set<uint64_t>
      routes_;  // a function of the program, and one of the kernel it led to
};

Neighbours::Neighbours(const Profile &profile) : profile_(profile) {
  for (const Thread &thread : profile.threads) {
    for (const Sample &sample : thread.samples) {
      if (in_kernel(sample) && sample.user_place != none) routes_.insert(route(sample, sample));
    }
  }
}

bool Neighbours::in_one_request(const Thread &thread, const Sample &earlier,
                                const Sample &later) const {
  if (!profile_.coverage.was_open(TARE_ROLE_SAMPLES, {earlier.time, later.time})) return false;
  if (earlier.flags & later.flags & TARE_HAS_TAG) return earlier.tag == later.tag;
  if ((earlier.flags | later.flags) & TARE_ROUGH_TIME) return false;
  const auto edge = first_from(thread.edges, earlier.time);
  return edge == thread.edges.end() || edge->time > later.time;
}

void Neighbours::pass_on_tags(Thread &thread) const {
  const auto lacks = [](const Sample &each) {
    return in_kernel(each) && !(each.flags & TARE_HAS_TAG);
  };
  for_each_run(thread.samples, lacks,
               [&](const Sample *before, Sample *first, Sample *end, const Sample *after) {
                 if (!before || !after || !(before->flags & after->flags & TARE_HAS_TAG)) return;
                 if (!in_one_request(thread, *before, *after)) return;
                 for (Sample *sample = first; sample != end; sample++) {
                   sample->tag = before->tag;
                   sample->flags |= TARE_HAS_TAG;
                 }
               });
}

// Two neighbouring samples in the kernel that agree are enough. Two in user mode are not: in a loop
// that computes and then reads, both fall in the computing. So in every other case, the neighbour's
// function must be known to lead to this kernel function.
void Neighbours::pass_on_entries(Thread &thread) const {
  const auto lacks = [](const Sample &each) { return each.user_place == none; };
  for_each_run(thread.samples, lacks,
               [&](const Sample *before, Sample *first, Sample *end, const Sample *after) {
                 for (Sample *sample = first; sample != end; sample++) {
                   const bool has_before = before && in_one_request(thread, *before, *sample);
                   // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): none is null.
                   const bool has_after = after && in_one_request(thread, *sample, *after);
                   const bool agree = has_before && has_after &&
                                      profile_.owner_of(*before) == profile_.owner_of(*after);
                   const bool inside_before = has_before && in_kernel(*before);
                   const bool inside_after = has_after && in_kernel(*after);
                   if (!agree && inside_before == inside_after) continue;
                   const Sample &entry = inside_after ? *after : *before;
                   if ((inside_before && inside_after) || routes_.count(route(entry, *sample)))
                     sample->user_place = entry.user_place;
                 }
               });
}

// No sample has this flag in a recording.
constexpr uint32_t is_user_state = uint32_t{1} << 31;

void mix_in_user_states(Thread &thread) {
  std::vector<Sample> &samples = thread.samples;
  for (Sample &state : thread.user_states) state.flags |= is_user_state;
  const auto added =
      samples.insert(samples.end(), thread.user_states.begin(), thread.user_states.end());
  std::inplace_merge(samples.begin(), added, samples.end(),
                     [](const Sample &a, const Sample &b) { return a.time < b.time; });
}

void take_out_user_states(Thread &thread) {
  if (thread.user_states.empty()) return;
  const auto is_state = [](const Sample &each) { return (each.flags & is_user_state) != 0; };
  thread.samples.erase(std::remove_if(thread.samples.begin(), thread.samples.end(), is_state),
                       thread.samples.end());
}

}  // namespace

void complete_kernel_samples(Profile &profile) {
  for (Thread &thread : profile.threads) mix_in_user_states(thread);
  const Neighbours neighbours(profile);
  for (Thread &thread : profile.threads) {
    if (profile.recording.has(TARE_SAMPLE_TAG)) neighbours.pass_on_tags(thread);
    neighbours.pass_on_entries(thread);
    take_out_user_states(thread);
  }
}

}  // namespace tare::cli::profile
