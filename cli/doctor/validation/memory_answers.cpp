#include "doctor/validation/memory_answers.h"

#include <algorithm>

namespace tare::cli::validation {
namespace {

enum class Outcome : uint8_t { any, hit, miss };

struct CacheEvent {
  int level;
  bool loads, stores, fetches;
  Outcome outcome;

  bool takes(Access access) const {
    if (access == Access::fetch) return fetches;
    return access == Access::load ? loads : stores;
  }
  // The last level that an access must get to, if it is to count. Memory is level 4.
  int depth() const { return outcome == Outcome::miss ? level + 1 : level; }
};

// L2_DCM is level 2, data, misses. I is for code and T for both; A, H, R and W are for accesses,
// hits, reads and writes.
std::optional<CacheEvent> cache_event(std::string_view name) {
  if (name.size() != 6 || name[0] != 'L' || name[1] < '1' || name[1] > '3') return {};
  const int level = name[1] - '0';
  if (name.substr(3) == "LDM") return CacheEvent{level, true, false, false, Outcome::miss};
  if (name.substr(3) == "STM") return CacheEvent{level, false, true, false, Outcome::miss};
  if (name[4] != 'C') return {};
  const bool data = name[3] != 'I', code = name[3] != 'D';
  const bool reads = name[5] != 'W', writes = name[5] != 'R';
  Outcome outcome = Outcome::any;
  if (name[5] == 'H') outcome = Outcome::hit;
  if (name[5] == 'M') outcome = Outcome::miss;
  return CacheEvent{level, data && reads, data && writes, code && reads, outcome};
}

bool suits(const CacheEvent &event, const Preset &preset, const Kernel &kernel) {
  const bool asks_what_l3_holds = event.level == 3 && event.outcome != Outcome::any;
  // Calls use the stack, and missed pages the tables, so few of them leave the data side idle.
  if (kernel.turn.access == Access::fetch && !event.fetches) {
    return kernel.purpose == Purpose::in_l2 && event.depth() > 1 && !preset.says("code") &&
           !preset.says("instruction");
  }
  switch (kernel.purpose) {
    case Purpose::integer:
    case Purpose::accesses:
      return true;
    case Purpose::in_l2:
      return event.depth() > 1 || kernel.turn.access == Access::fetch;
    case Purpose::past_l2:
      return event.level > 1 && !asks_what_l3_holds;
    case Purpose::in_l3:
      return asks_what_l3_holds;
    case Purpose::in_memory:
      return event.depth() > 1 && event.outcome != Outcome::hit;
    default:
      return false;
  }
}

double arrivals_at(int level, const Turn &turn) {
  return level == 1 ? turn.accesses : turn.misses.at(level - 2);
}

// The page walks of a large footprint go through the nearer caches.
bool meets_page_walks(const CacheEvent &event, const Kernel &kernel) {
  return event.depth() <= 2 &&
         (kernel.purpose == Purpose::past_l2 || kernel.purpose == Purpose::in_memory);
}

Tolerance cache_tolerance(const CacheEvent &event, const Preset &preset, const Kernel &kernel) {
  if (kernel.turn.access == Access::fetch) return tolerances::code;
  const bool counts_more =
      meets_page_walks(event, kernel) || preset.says("prefetch") || preset.says("write-back");
  return counts_more ? tolerances::wide : tolerances::loose;
}

}  // namespace

std::optional<Answer> cache_answer(const Preset &preset, const Kernel &kernel) {
  const std::optional<CacheEvent> event = cache_event(preset.name);
  if (!event || !suits(*event, preset, kernel)) return {};
  const Turn &turn = kernel.turn;
  const bool is_its_kind = event->takes(turn.access);
  if (!is_its_kind && event->loads && meets_page_walks(*event, kernel)) return {};

  double count = is_its_kind ? arrivals_at(event->depth(), turn) : 0;
  const double missed = is_its_kind ? arrivals_at(event->level + 1, turn) : 0;
  if (event->outcome == Outcome::hit) count -= missed;
  Answer answer(count, cache_tolerance(*event, preset, kernel), std::max(turn.accesses, 1.0));
  if (event->outcome == Outcome::hit && count < missed) {
    if (event->level == 1) return {};
    answer.least = 0;
    answer.doubt = "page walks and prefetches hit too";
  }
  // A loop's own code comes from L1, or from a cache of decoded instructions before it.
  if (event->fetches && event->depth() == 1) answer.most += turn.instructions;
  if (preset.vendor == "arm" && event->level > 1 && event->loads != event->stores && !is_its_kind) {
    answer.doubt = "Arm's L2 may take a store's miss for a read, and an eviction for a write";
  }
  return answer;
}

std::optional<Answer> tlb_answer(const Preset &preset, const Kernel &kernel) {
  const bool data = preset.name == "TLB_DM" || preset.name == "TLB_TL";
  const bool code = preset.name == "TLB_IM" || preset.name == "TLB_TL";
  if (!(data || code) || kernel.purpose != Purpose::pages) return {};
  const double walks = kernel.turn.page_walks;
  if (kernel.turn.access != Access::fetch) return Answer(data ? walks : 0, tolerances::loose, 1);
  return Answer(code ? walks : 0, tolerances::code, 1);
}

}  // namespace tare::cli::validation
