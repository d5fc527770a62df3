// The rules for all the code that stacks have met, within a bound on memory.
#pragma once

#include <map>

#include "record/unwinding/address_spaces.h"
#include "record/unwinding/call_frames.h"
#include "support/descriptor.h"

namespace tare::cli::unwinding {

// A rule for code without CFI, inferred from its instructions.
struct InferredRule {
  Rule rule;
  int instructions = 0;  // the most that were to be read
};

struct KnownFile {
  explicit KnownFile(int fd) : frames(fd) {}

  CallFrames frames;
  std::unordered_map<uint64_t, InferredRule> readings;
  uint64_t last_use = 0;
};

// An address in a process.
struct Site {
  int32_t pid = 0;
  uint64_t address = 0;
  Mapping *mapping = nullptr;  // null if nothing can be learnt of the code
  KnownFile *file = nullptr;   // null for generated code

  uint64_t offset() const { return address - mapping->start + mapping->offset; }
  bool is_go() const { return file && file->frames.is_go(); }
};

// Sites and rules last until the next tidy().
class RuleCache {
 public:
  // The first site in a file reads its tables. Processes share them.
  Site site(int32_t pid, Mapping *mapping, uint64_t address);

  // The rule that the CFI gives. A return address may lie past its function's end, so the call
  // before it is looked up.
  static const Rule &described(const Site &site, bool is_return_address);
  // The rule inferred from at most `most_instructions` instructions at the site.
  const Rule &read(const Site &site, int most_instructions);

  // The first file that cut a stack short because it could not be used, or "".
  const std::string &unusable_file() const { return unusable_file_; }

  void tidy(uint64_t time);
  void close_descriptors() { opened_.clear(); }

 private:
  struct Opened {
    const KnownFile *file;
    int32_t pid;
    Descriptor code;
  };

  std::shared_ptr<KnownFile> find_file(int32_t pid, const Mapping &mapping);
  int code_of(const Site &site);
  void forget_files();

  std::map<std::string, std::shared_ptr<KnownFile>> files_;  // by their identity
  std::map<std::pair<int32_t, uint64_t>, InferredRule> generated_;
  std::vector<Opened> opened_;
  std::string unusable_file_;
  uint64_t uses_ = 0, next_weighing_ = 0, generated_since_ = 0;
};

}  // namespace tare::cli::unwinding
