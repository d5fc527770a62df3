// The options that say how to sample, which record, plan and calibrate share.
#pragma once

#include <tare/sample.h>

#include <string>

#include "record/unwinding.h"
#include "support/command_line.h"

namespace tare::cli::sampling {

// "2", "2%" and "2.0 %" are all 0.02.
double parse_budget(const std::string &text);

// "4096", "64K" or "1 MiB", in bytes.
uint64_t parse_size(const std::string &option, const std::string &text);

struct SamplingFlags {
  static constexpr uint64_t usual_stack_bytes = 16 << 10;
  // Frame pointers miss the caller of a function that has no frame yet. It is in the top two words.
  static constexpr uint64_t leaf_stack_bytes = 16;

  std::string event;
  double budget = 0;
  int64_t period = 0, rate = 0, batch = 0;
  uint64_t ring_bytes = 0, watermark_bytes = 0;
  bool call_chain = false, registers = false, memory = false, tag = false;
  bool precise = false, unbatched = false, user_only = false, per_thread = false;
  bool no_switches = false, no_faults = false, no_marks = false, no_waits = false;
  CallGraph call_graph = CallGraph::automatic;
  uint64_t stack_bytes = usual_stack_bytes;

  // What a calibration depends on.
  void declare_layout(CommandLine &line);
  // How often to sample, and what else to record.
  void declare_recording(CommandLine &line);

  // They point into this object.
  tare_sampler_options options() const;

 private:
  void choose_call_graph(const std::string &text);
};

// The library's calibration knows nothing of what the recorder does with a stack.
void add_unwinding(const tare_sampler_options &options, tare_costs &costs);

// The stored costs, or new ones, of which it tells on standard error.
tare_costs costs_for(const tare_sampler_options &options);

}  // namespace tare::cli::sampling
