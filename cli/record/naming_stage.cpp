#include "record/naming_stage.h"

#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "record/naming/processes.h"

namespace tare::cli::sampling::naming {
namespace {

constexpr uint64_t tidying_interval_ns = 1'000'000'000;

// For files, and as many for maps. The sampler needs the rest, some for each thread and CPU.
size_t descriptors_to_hold() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<rlim_t>(limit.rlim_cur / 8, 1024);
}

class NamingStage final : public Stage, private SymbolSink {
 public:
  NamingStage()
      : Stage(type_bits({TARE_RECORD_SAMPLE, TARE_RECORD_FAULT, TARE_RECORD_USER_STATE,
                         TARE_RECORD_WAIT_STACK, TARE_RECORD_WAKER_STACK, TARE_RECORD_MAPPING,
                         TARE_RECORD_EXEC, TARE_RECORD_FORK})) {}

  int take(const tare_record &record) override {
    latest_ = std::max(latest_, record.time);
    processes_.take(record);
    return pass(record);
  }

  int end_drain(bool is_last) override {
    const uint64_t now = time_now();
    processes_.end_drain();
    if (is_last || now >= next_tidying_) {
      next_tidying_ = now + tidying_interval_ns;
      processes_.forget_ended(is_last);
      files_.tidy(now);
    }
    generated_.read_maps(is_last);
    if (is_last) files_.resolve_all();
    return std::exchange(result_, 0);
  }

  int restate() override {
    files_.restate();
    generated_.restate();
    files_.resolve_all();
    generated_.read_maps(true);
    return std::exchange(result_, 0);
  }

 private:
  void put(pid_t process, const profile::Identity &code, const KeptSymbol &kept, uint64_t time) {
    const tare_symbol symbol{{sizeof symbol, TARE_RECORD_SYMBOL, 0, -1, process, process, latest_},
                             code.path.c_str(),
                             code.build_id.c_str(),
                             code.size,
                             time,
                             kept.offset,
                             kept.length,
                             kept.name.c_str()};
    if (result_ >= 0) result_ = pass(symbol.record);
  }
  void put(const profile::Identity &code, const KeptSymbol &kept) override {
    put(0, code, kept, code.mtime_ns);
  }
  void put(pid_t process, const KeptSymbol &kept) override { put(process, {}, kept, kept.since); }

  void note(const std::string &text) override {
    constexpr size_t most_notes = 16;
    if (result_ >= 0 && notes_.size() < most_notes && notes_.insert(text).second)
      result_ = pass_note(text, latest_);
  }

  SampledFiles files_{*this, descriptors_to_hold()};
  GeneratedCode generated_{*this, descriptors_to_hold()};
  Processes processes_{files_, generated_};
  std::set<std::string> notes_;
  uint64_t latest_ = 0;  // of the records, which its own must not seem to follow by much
  uint64_t next_tidying_ = 0;
  int result_ = 0;
};

}  // namespace
}  // namespace tare::cli::sampling::naming

namespace tare::cli::sampling {

std::unique_ptr<Stage> naming_stage() {
  return std::make_unique<naming::NamingStage>();
}

}  // namespace tare::cli::sampling
