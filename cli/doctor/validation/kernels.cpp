#include "doctor/validation/kernels.h"

#include <unistd.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>

namespace tare::cli::validation {
namespace {

using Pages = Arena::Pages;

sigjmp_buf after_illegal_instruction;

// A hypervisor may offer instructions that its host lacks.
bool is_legal(Loop loop) {
  struct sigaction action {};
  struct sigaction before {};
  action.sa_handler = [](int) { siglongjmp(after_illegal_instruction, 1); };
  sigaction(SIGILL, &action, &before);
  volatile bool has_run = false;
  if (sigsetjmp(after_illegal_instruction, 1) == 0) {
    Walk walk;
    loop(1, walk);
    has_run = true;
  }
  sigaction(SIGILL, &before, nullptr);
  return has_run;
}

std::string name_of(const Arithmetic &arithmetic) {
  constexpr const char *operations[] = {"add", "sub", "mul", "div", "sqrt", "fma"};
  return std::string(arithmetic.unit) + '-' + operations[static_cast<int>(arithmetic.operation)] +
         (arithmetic.element_bits == 64 ? "-dp" : "-sp");
}

// Whatever a cache keeps, a slot that is chosen at random is in it this seldom.
double share_missed(size_t cache, size_t footprint) {
  return footprint ? 1 - static_cast<double>(cache) / static_cast<double>(footprint) : 0;
}

class KernelMaker {
 public:
  KernelMaker(const Caches &caches, bool is_guest) : caches_(caches), is_guest_(is_guest) {}

  std::vector<Kernel> make() {
    if (!loops_.integer) return {};
    add_plain();
    add_arithmetic();
    if (loops_.barriers) add_ordering();
    for (const Access access : {Access::load, Access::store, Access::fetch}) add_in_l2(access);
    add_past_l2();
    add_in_memory();
    add_pages();
    return std::move(kernels_);
  }

 private:
  // The result lasts until the next is added.
  Kernel &add(std::string name, Purpose purpose, Loop loop, double instructions) {
    kernels_.push_back({std::move(name), purpose, loop, few_lines_});
    kernels_.back().turn.instructions = instructions + 2;
    return kernels_.back();
  }

  Kernel &add_random(Access access, const char *place, Purpose purpose,
                     std::shared_ptr<Arena> arena) {
    constexpr const char *names[] = {"loads-", "stores-", "code-"};
    const Loop loops[] = {loops_.random_load, loops_.random_store, loops_.random_call};
    const auto index = static_cast<size_t>(access);
    // The number of instructions differs a little by architecture, and no answer rests on it.
    Kernel &kernel = add(std::string(names[index]) + place, purpose, loops[index], 9);
    kernel.arena = std::move(arena);
    kernel.turn.access = access;
    kernel.turn.accesses = 1;
    return kernel;
  }

  std::shared_ptr<Arena> lines(size_t bytes, std::string_view code = {}) const {
    return std::make_shared<Arena>(bytes / caches_.line, caches_.line, Pages::huge, code);
  }

  void rest_on_sizes(Kernel &kernel, bool are_known) const {
    if (is_guest_) kernel.doubt = "a guest may be told the wrong sizes of caches";
    if (!are_known) kernel.obstacle = "Linux gives no usable sizes for the caches";
  }

  void add_plain() {
    add("integer", Purpose::integer, loops_.integer, 16);
    add("taken", Purpose::branches, loops_.taken, 9).turn.taken += 8;
    add("not-taken", Purpose::branches, loops_.not_taken, 9).turn.not_taken = 8;
    add("jumps", Purpose::branches, loops_.jumps, 8).turn.unconditional = 8;
    add("calls", Purpose::branches, loops_.calls, 8).turn.unconditional = 8;
    Turn &coin = add("coin-toss", Purpose::misprediction, loops_.coin, 6).turn;
    coin.taken += 0.5;
    coin.not_taken = coin.mispredicted = 0.5;
    add("loads", Purpose::accesses, loops_.loads, 8).turn.accesses = 8;
    Turn &stores = add("stores", Purpose::accesses, loops_.stores, 8).turn;
    stores.access = Access::store;
    stores.accesses = 8;
    add("system-calls", Purpose::system_calls, loops_.system_calls, 2).turns = 512;
    const Loop sleep = [](uint64_t turns, Walk &) { usleep(static_cast<useconds_t>(turns)); };
    add("sleep", Purpose::sleep, sleep, 0).turns = 2000;
  }

  void add_arithmetic() {
    for (const Arithmetic &arithmetic : loops_.arithmetic) {
      if (!arithmetic.is_offered) continue;
      Kernel &kernel = add(name_of(arithmetic), Purpose::arithmetic, arithmetic.loop, 8);
      kernel.arithmetic = arithmetic;
      kernel.turn.arithmetic = 8;
      kernel.turns = 1024;
      if (!is_legal(kernel.loop)) kernel.obstacle = "the CPU offers instructions that it refuses";
    }
  }

  void add_ordering() {
    add("barriers", Purpose::ordering, loops_.barriers, 3).turn.barriers = 3;
    add("exclusives", Purpose::ordering, loops_.exclusives, 8).turn.exclusives_won = 4;
    add("lost-exclusives", Purpose::ordering, loops_.lost_exclusives, 8).turn.exclusives_lost = 4;
  }

  // Far beyond L1, with room in L2 for a busy sibling and for pages that compete for a set.
  void add_in_l2(Access access) {
    const bool is_code = access == Access::fetch;
    const size_t l1 = is_code ? caches_.l1_code : caches_.l1_data;
    const size_t bytes = std::clamp(caches_.l2 / 4, 4 * l1, 16 * l1);
    Kernel &kernel = add_random(access, "in-l2", Purpose::in_l2,
                                lines(bytes, is_code ? loops_.return_code : ""));
    kernel.turn.misses = {share_missed(l1, bytes), 0, 0};
    kernel.warming_turns = 5 * bytes / caches_.line;
    rest_on_sizes(kernel, l1 && 2 * bytes <= caches_.l2);
  }

  void add_past_l2() {
    constexpr size_t most_bytes = 64 << 20;
    const size_t bytes = 4 * caches_.l2;
    const bool is_usable = bytes && bytes <= most_bytes;
    const std::shared_ptr<Arena> arena = lines(bytes);
    const std::array<double, 3> misses = {share_missed(caches_.l1_data, bytes),
                                          share_missed(caches_.l2, bytes), 0};
    for (const Access access : {Access::load, Access::store}) {
      Kernel &kernel = add_random(access, "past-l2", Purpose::past_l2, arena);
      kernel.turn.misses = misses;
      rest_on_sizes(kernel, is_usable);
    }

    Kernel &kernel = add_random(Access::load, "in-l3", Purpose::in_l3, arena);
    kernel.turn.misses = misses;
    kernel.warming_turns = 3 * bytes / caches_.line;
    kernel.doubt = "other cores share L3, and may have filled it";
    if (!is_usable || 2 * bytes > caches_.l3)
      kernel.obstacle = "L3 is not known to be much larger than L2";
  }

  // A footprint beyond the last cache would take gigabytes on a server, so lines are evicted.
  void add_in_memory() {
    const std::shared_ptr<Arena> data = lines(16 << 20);
    const auto code = std::make_shared<Arena>(8192, 1024, Pages::huge, loops_.return_code);
    for (const Access access : {Access::load, Access::store, Access::fetch}) {
      const bool is_code = access == Access::fetch;
      Kernel &kernel = add_random(access, "in-memory", Purpose::in_memory, is_code ? code : data);
      kernel.turn.misses = {1, 1, 1};
      kernel.evict = loops_.random_evict;
      kernel.turns = is_code ? 512 : 2048;  // few slots come up twice
    }
  }

  // First-level TLBs have up to about 128 entries, and the last level 256 to 4,096.
  void add_pages() {
    const auto page = static_cast<size_t>(getpagesize());
    const auto add_many = [&](Access access, size_t count, size_t stride, Pages pages) {
      const std::string_view code = access == Access::fetch ? loops_.return_code : "";
      Kernel &kernel = add_random(access, "past-tlb", Purpose::pages,
                                  std::make_shared<Arena>(count, stride, pages, code));
      kernel.turn.page_walks = share_missed(2048, count);
      if (pages == Pages::small && page > 4096) {
        kernel.obstacle = "with pages this large, filling the TLB would take too much memory";
      }
    };
    add_random(Access::load, "in-tlb", Purpose::pages,
               std::make_shared<Arena>(192, page, Pages::small_alike))
        .warming_turns = 2048;
    add_many(Access::load, 16384, page, Pages::small_alike);
    // AMD and Arm join up to eight neighbouring pages into one entry.
    add_many(Access::store, 16384, 8 * page, Pages::small);
    add_many(Access::fetch, 8192, 8 * page, Pages::small);
  }

  const Loops loops_ = loops_of_this_cpu();
  const Caches caches_;
  const bool is_guest_;
  const std::shared_ptr<Arena> few_lines_ = std::make_shared<Arena>(8, 64, Pages::small);
  std::vector<Kernel> kernels_;
};

}  // namespace

std::vector<Kernel> make_kernels(const Caches &caches, bool is_guest) {
  return KernelMaker(caches, is_guest).make();
}

}  // namespace tare::cli::validation
