// A probe overwrites code, so it may go only where an instruction is known to start. The search
// therefore follows the flow of control from the entry. It also follows jumps out of the function,
// into cold parts and tail calls. A return there ends the call too, as it has the same stack
// pointer as the entry.
#include "record/probes/exits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <set>

#include "support/errors.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::probes {
namespace {

constexpr size_t most_instructions = 1'000'000;

class ExitSearch {
 public:
  ExitSearch(const Program &program, const Function &function)
      : program_(program), function_(function) {}

  Sites run() {
    parts_.push_back(function_.extent);
    to_follow_.push_back(function_.extent.start);
    for (const Function &other : program_.functions()) {
      if (other.symbol.rfind(function_.symbol + ".cold", 0) == 0) enter(other.extent.start);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
    for (size_t i = 0; i < parts_.size(); i++) explore(parts_[i]);

    Sites sites;
    sites.same_frame = true;
    sites.begins = {begin_site()};
    for (const auto &[address, purpose] : ends_) sites.ends.push_back(end_site(address, purpose));
    sites.caveats = caveats();
    return sites;
  }

 private:
  [[noreturn]] void refuse(const std::string &cause) const {
    throw Error(fmt::format("cannot probe {}: {}. Choose its caller, or a function that it calls.",
                            in_quotes(program_.name_of(function_)), cause));
  }

  const Extent *part_at(uint64_t address) const {
    for (const Extent &part : parts_)
      if (part.holds(address)) return &part;
    return nullptr;
  }

  // False if it is no function of this file.
  bool enter(uint64_t address) {
    if (!part_at(address)) {
      const std::optional<Extent> part = program_.extent_at(address);
      if (!part) return false;
      parts_.push_back(*part);
    }
    to_follow_.push_back(address);
    return true;
  }

  Instruction decode(uint64_t address, const Extent &part) const {
    const std::optional<Instruction> found = program_.instruction_at(address, part.end);
    if (!found) refuse(fmt::format("what it has at {} is no instruction", program_.place(address)));
    return *found;
  }

  void follow() {
    while (!to_follow_.empty()) {
      uint64_t address = to_follow_.back();
      to_follow_.pop_back();
      const Extent part = *part_at(address);
      while (part.holds(address) && !code_.count(address)) {
        if (code_.size() == most_instructions)
          refuse(fmt::format("it has more than {} instructions", with_commas(most_instructions)));
        const Instruction &found = code_[address] = decode(address, part);
        if (found.flow == Flow::exit) ends_[address] = "return";
        if (found.target) take_jump(address, found);
        if (found.flow != Flow::next && found.flow != Flow::call && found.flow != Flow::branch)
          break;
        address += found.length;
      }
    }
  }

  void take_jump(uint64_t address, const Instruction &jump) {
    if (function_.extent.holds(address)) targets_.insert(jump.target);
    if (enter(jump.target)) return;
    // A branch that is not taken must not end the call, so the probe goes where it leads.
    const uint64_t site = jump.flow == Flow::branch ? jump.target : address;
    const std::optional<Instruction> there = program_.instruction_at(site, UINT64_MAX);
    if (!there) refuse(fmt::format("it jumps out of the file at {}", program_.place(address)));
    end_at_tail_call(site, *there);
  }

  void end_at_tail_call(uint64_t address, const Instruction &instruction) {
    code_.emplace(address, instruction);
    ends_[address] = "tail call";
    early_ends_.insert(address);
  }

  // The first address from `from` on that no flow has reached and that is not padding, or the end.
  uint64_t next_unreached(const Extent &part, uint64_t from) const {
    while (from < part.end) {
      const auto known = code_.find(from);
      const auto here =
          known != code_.end() ? known->second : program_.instruction_at(from, part.end);
      if (known == code_.end() && !(here && here->is_padding)) return from;
      from += here->length;
    }
    return part.end;
  }

  template <typename Test>
  std::vector<uint64_t> addresses_where(const Extent &part, Test test) const {
    std::vector<uint64_t> found;
    for (auto at = code_.lower_bound(part.start); at != code_.end() && at->first < part.end; ++at)
      if (test(at->first, at->second)) found.push_back(at->first);
    return found;
  }

  std::vector<uint64_t> indirect_jumps(const Extent &part) const {
    return addresses_where(
        part, [](uint64_t, const Instruction &at) { return at.flow == Flow::indirect_jump; });
  }

  bool may_hold_data(const Extent &part) const {
    return !addresses_where(part, [&](uint64_t, const Instruction &at) {
              return part.holds(at.reference) && at.reference != part.start;
            }).empty();
  }

  // Whether `address` holds the address of something inside a function, as a table of cases does.
  bool points_to_a_case(uint64_t address) const {
    const std::string_view bytes = program_.bytes_at(address);
    uint64_t first = 0;
    if (!address || bytes.size() < sizeof first) return false;
    std::memcpy(&first, bytes.data(), sizeof first);
    const Extent *part = part_at(first);
    return part && first != function_.extent.start && (first != part->start || has_frame(first));
  }

  // Compilers take a case's address from a table, or add it up from an offset in one.
  bool is_switch(uint64_t address) const {
    constexpr int reach = 8;
    auto at = code_.find(address);
    const Instruction &jump = at->second;
    if (jump.is_table_jump || points_to_a_case(jump.reference)) return true;
    const int used = std::max(jump.jump_register, jump.table_register);
    for (int i = 0; i < reach && used >= 0 && at != code_.begin(); i++) {
      const Instruction &before = (--at)->second;
      if (before.flow != Flow::next) break;
      if (before.written == used)
        return (before.is_sum && used == jump.jump_register) || points_to_a_case(before.reference);
    }
    return false;
  }

  bool has_frame(uint64_t address) const { return program_.has_frame_at(address); }

  // What no direct jump reaches is a case of a switch, a handler of exceptions, data, or dead.
  void explore(const Extent part) {
    follow();
    bool has_cases = false, has_frameless_cases = false;
    bool jumps_indirectly = !indirect_jumps(part).empty() || is_cold_part_of_a_switch(part);
    for (uint64_t at = part.start; (at = next_unreached(part, at)) < part.end;) {
      if (!jumps_indirectly && (!has_frame(at) || may_hold_data(part))) {
        const auto next = code_.upper_bound(at);
        at = next == code_.end() ? part.end : next->first;
        continue;
      }
      has_cases = true;
      has_frameless_cases |= !has_frame(at);
      to_follow_.push_back(at);
      follow();
    }
    if (has_cases && may_hold_data(part)) {
      refuse(fmt::format("{} may have data among its instructions", program_.place(part.start)));
    }
    sort_indirect_jumps(part, has_cases, has_frameless_cases);
  }

  bool is_cold_part_of_a_switch(const Extent &part) const {
    return has_frame(part.start) && !indirect_jumps(function_.extent).empty();
  }

  // A jump with the frame in place stays inside. One without it may be a switch or a tail call.
  void sort_indirect_jumps(const Extent &part, bool has_cases, bool has_frameless_cases) {
    std::vector<uint64_t> leaving;
    bool has_frameless_switch = false;
    for (const uint64_t address : indirect_jumps(part)) {
      if (has_cases && has_frame(address)) continue;
      if (is_switch(address)) {
        has_frameless_switch = true;
      } else {
        leaving.push_back(address);
      }
    }
    if (has_frameless_cases && !has_frameless_switch && !leaving.empty()) {
      refuse(fmt::format("its jump at {} may or may not leave it", program_.place(leaving[0])));
    }
    for (const uint64_t address : leaving) end_at_tail_call(address, code_.at(address));
  }

  void check_site(uint64_t address) const {
    constexpr uint64_t longest = 15;
    if (code_.at(address).handling == Handling::refused)
      refuse(fmt::format("the kernel cannot probe the instruction at {}", program_.place(address)));
    for (auto at = code_.lower_bound(address - std::min(address, longest)); at->first < address;
         ++at) {
      if (at->first + at->second.length > address)
        refuse(fmt::format("its instructions overlap at {}", program_.place(address)));
    }
  }

  Site begin_site() const {
    uint64_t address = function_.extent.start;
    for (;; address += code_.at(address).length) {
      // Go starts a function again once it has made room on the stack, before any of its work.
      if (targets_.count(address) && !program_.is_go()) {
        refuse("it jumps back to its start, so each turn of that loop would look like a new call");
      }
      const Instruction &first = code_.at(address);
      const bool may_pass = first.flow == Flow::next && first.written < 0;
      if (first.handling != Handling::refused || !may_pass || !code_.count(address + first.length))
        break;
    }
    if (ends_.count(address)) refuse("it is left by its very first instruction");
    check_site(address);
    return {address, code_.at(address).handling, "entry"};
  }

  Site end_site(uint64_t address, const char *purpose) const {
    check_site(address);
    return {address, code_.at(address).handling, purpose};
  }

  std::vector<std::string> caveats() const {
    const std::string name = in_quotes(program_.name_of(function_));
    std::vector<std::string> all;
    if (ends_.empty()) all.push_back(name + " never returns, so its calls will have no ends.");
    if (!early_ends_.empty()) {
      all.push_back(fmt::format(
          "{} can end in a tail call through a pointer or into another file, as at {}. Such a "
          "request ends at the jump, and lacks the time of that last call.",
          name, program_.place(*early_ends_.begin())));
    }
    if (program_.is_go()) {
      all.emplace_back(
          "Go moves a call to another thread when it waits, and to another stack when that grows. "
          "Such calls, often the slowest, give only unbalanced marks.");
    }
    return all;
  }

  const Program &program_;
  const Function &function_;
  std::deque<Extent> parts_;
  std::vector<uint64_t> to_follow_;
  std::map<uint64_t, Instruction> code_;
  std::map<uint64_t, const char *> ends_;
  std::set<uint64_t> targets_, early_ends_;
};

}  // namespace

Sites function_sites(const Program &program, const Function &function) {
  return ExitSearch(program, function).run();
}

}  // namespace tare::cli::probes
