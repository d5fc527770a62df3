#include "record/sampling_flags.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "record/figures.h"
#include "support/counter_set.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::sampling {
namespace {

bool is_decimal(std::string_view text) {
  return text.find_first_not_of("0123456789.") == std::string_view::npos &&
         text.find_first_of("0123456789") != std::string_view::npos &&
         std::count(text.begin(), text.end(), '.') <= 1;
}

std::string in_lower_case(std::string_view text) {
  std::string result(text);
  for (char &letter : result)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

}  // namespace

double parse_budget(const std::string &text) {
  std::string_view number = trim(text);
  if (!number.empty() && number.back() == '%') number = trim(number.substr(0, number.size() - 1));
  const bool has_sign = !number.empty() && (number[0] == '-' || number[0] == '+');
  if (!is_decimal(number.substr(has_sign ? 1 : 0))) {
    throw UsageError(
        fmt::format("--budget takes a percentage, such as 2% or 0.5%, not \"{:.40}\".", text));
  }
  const double percent = std::strtod(std::string(number).c_str(), nullptr);
  if (!(percent > 0 && percent <= 100)) {
    throw UsageError(
        fmt::format("--budget must be above 0% and at most 100%, not {:.40}%.", number));
  }
  return percent / 100;
}

uint64_t parse_size(const std::string &option, const std::string &text) {
  constexpr int64_t largest = int64_t{1} << 30;
  const std::string_view whole = trim(text);
  const size_t digits = std::min(whole.find_first_not_of("0123456789,_"), whole.size());
  const std::string unit = in_lower_case(trim(whole.substr(digits)));
  int shift = unit.empty() || unit == "b" ? 0 : -1;
  for (const auto &[prefix, bits] : {std::pair<std::string, int>{"k", 10}, {"m", 20}, {"g", 30}}) {
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib") shift = bits;
  }
  if (digits == 0 || shift < 0) {
    throw UsageError(
        fmt::format("{} takes a size, such as 64K or 1M, not \"{:.40}\".", option, text));
  }
  try {
    const int64_t count =
        parse_integer(option, std::string(whole.substr(0, digits)), {1, largest >> shift});
    return static_cast<uint64_t>(count) << shift;
  } catch (const UsageError &) {  // its range would be in the unit that was typed
    throw UsageError(
        fmt::format("{} must be above 0 and at most 1G, not \"{:.40}\".", option, text));
  }
}

void SamplingFlags::choose_call_graph(const std::string &text) {
  const size_t comma = std::min(text.find(','), text.size());
  const std::string method = in_lower_case(trim(std::string_view(text).substr(0, comma)));
  if (method != "auto" && method != "fp" && method != "dwarf") {
    throw UsageError(fmt::format("--call-graph takes auto, fp or dwarf, not \"{:.40}\".", text));
  }
  call_chain = true;
  call_graph = method == "fp"      ? CallGraph::frame_pointers
               : method == "dwarf" ? CallGraph::dwarf
                                   : CallGraph::automatic;
  stack_bytes = method == "fp" ? leaf_stack_bytes : usual_stack_bytes;
  if (comma == text.size()) return;
  if (method == "fp") {
    throw UsageError(
        "--call-graph fp takes no number. kernel.perf_event_max_stack limits its depth.");
  }
  // perf's own limit is a little higher, and is often typed.
  constexpr uint64_t most_given = 64 << 10, most_copied = 60 << 10;
  const uint64_t given = parse_size("--call-graph " + method + ",SIZE", text.substr(comma + 1));
  if (given > most_given) {
    throw UsageError(fmt::format("--call-graph can copy at most 60K of a stack, not \"{:.40}\".",
                                 text.substr(comma + 1)));
  }
  stack_bytes = std::min(given, most_copied);
}

void SamplingFlags::declare_layout(CommandLine &line) {
  line.option("-e,--event", "EVENT", event,
              "The event to sample. The default is cycles, or cpu-clock with -g or without "
              "hardware counters. With --memory it is mem-loads, if the CPU has that.");
  line.flag("-g,--call-chain", call_chain,
            "Record call stacks. The program needs no frame pointers.");
  line.option(
      "--call-graph", "METHOD", [this](const std::string &text) { choose_call_graph(text); },
      "Like -g, but choose how to unwind: fp, dwarf, or auto for both. Add a size, as in auto,32K, "
      "to set how much stack each sample copies. The default is 16K, and the limit 60K.");
  line.flag("--registers", registers, "Record the general registers.");
  line.flag("--memory", memory, "Record each memory access's address, source and latency.");
  line.flag("--tag", tag, "Record the request id that tare_tag_begin() keeps in a register.");
  line.flag("--precise", precise, "Fail unless samples are precise, by PEBS or IBS.");
  line.flag("--unbatched", unbatched, "Take an interrupt for each sample, even if PEBS can batch.");
  line.flag("--user-only", user_only, "Leave out the kernel, even if you may sample it.");
}

void SamplingFlags::declare_recording(CommandLine &line) {
  line.option(
      "-b,--budget", "PERCENT", [this](const std::string &text) { budget = parse_budget(text); },
      "How much sampling may slow the program, as a share of its CPU time. The default is 1%.");
  line.option("-c,--period", "N", period, {1, int64_t{1} << 61},
              "Sample every N events, or every N nanoseconds of a clock, in place of a budget.");
  line.option(
      "--ring", "SIZE",
      [this](const std::string &text) { ring_bytes = parse_size("--ring", text); },
      "The size of the kernel's buffer for each CPU. The default is 512K, and the limit 1G.");
  line.option(
      "--watermark", "SIZE",
      [this](const std::string &text) { watermark_bytes = parse_size("--watermark", text); },
      "Wake the recorder when that buffer holds this much. The default is half of it, or less with "
      "a budget.");
  line.option("--batch", "RECORDS", batch, {1, 1 << 20},
              "How many records batched PEBS gathers before the recorder takes them. The default "
              "is a third of what fits in the kernel's 64 KiB.");
  line.flag("--per-thread", per_thread,
            "Sample only on the program's threads, even if you may sample whole CPUs.");
  line.flag("--no-switches", no_switches, "Leave out context switches.");
  line.flag("--no-waits", no_waits, "Leave out where requests wait, and who wakes them.");
  line.flag("--no-faults", no_faults, "Leave out the samples of page faults.");
}

tare_sampler_options SamplingFlags::options() const {
  if ((budget > 0) + (period > 0) + (rate > 0) > 1) {
    throw UsageError("a budget, a period and a rate each say how often to sample. Give only one.");
  }
  tare_sampler_options result{};
  result.size = sizeof result;
  result.flags = TARE_SAMPLE_MAPPINGS | TARE_SAMPLE_OWN_THREAD;
  for (const auto &[chosen, flag] : {std::pair{call_chain, TARE_SAMPLE_CALL_CHAIN},
                                     {registers, TARE_SAMPLE_REGISTERS},
                                     {memory, TARE_SAMPLE_MEMORY},
                                     {tag, TARE_SAMPLE_TAG},
                                     {precise, TARE_SAMPLE_PRECISE},
                                     {unbatched, TARE_SAMPLE_UNBATCHED},
                                     {per_thread, TARE_SAMPLE_PER_THREAD},
                                     {!user_only, TARE_SAMPLE_KERNEL},
                                     {!no_switches, TARE_SAMPLE_SWITCHES},
                                     {!no_switches && !no_waits, TARE_SAMPLE_WAITS},
                                     {!no_faults, TARE_SAMPLE_FAULTS},
                                     {!no_marks, TARE_SAMPLE_MARKS}}) {
    if (chosen) result.flags |= flag;
  }
  result.event = event.empty() ? nullptr : event.c_str();
  result.budget = budget > 0 || period || rate ? budget : 0.01;
  result.period = static_cast<uint64_t>(period);
  result.rate = static_cast<uint64_t>(rate);
  result.batch = static_cast<uint64_t>(batch);
  result.ring_bytes = ring_bytes;
  result.watermark_bytes = watermark_bytes;
  result.stack_bytes = stack_bytes;
  return result;
}

void add_unwinding(const tare_sampler_options &options, tare_costs &costs) {
  if (options.flags & TARE_SAMPLE_CALL_CHAIN) costs.drain_ns += unwinding_ns();
}

tare_costs costs_for(const tare_sampler_options &options) {
  tare_costs costs{};
  costs.size = sizeof costs;
  const int outcome = check(tare_calibrate(&options, TARE_COSTS_STORED, &costs));
  if (outcome & TARE_COSTS_NOT_KEPT) warn(tare_last_error());
  if (!(outcome & TARE_COSTS_STORED)) {
    warn(fmt::format("calibrated: a sample costs {} here.", duration(costs.alpha)));
  }
  add_unwinding(options, costs);
  return costs;
}

}  // namespace tare::cli::sampling
