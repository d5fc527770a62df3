#include "doctor/validation/answers.h"

#include <algorithm>
#include <initializer_list>

#include "doctor/validation/memory_answers.h"

namespace tare::cli::validation {
namespace {

bool is_for(const Kernel &kernel, std::initializer_list<Purpose> purposes) {
  return std::find(purposes.begin(), purposes.end(), kernel.purpose) != purposes.end();
}

bool is_among(const Preset &preset, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), preset.name) != names.end();
}

bool counts_wrong_paths(const Preset &preset) {
  return preset.says("executed") || preset.says("wrong path") || preset.name == "TOT_IIS";
}

// A kernel whose branches are all predicted has next to no wrong path.
Answer of_instructions(double count, const Preset &preset, const Kernel &kernel) {
  return {count, counts_wrong_paths(preset) ? tolerances::close : tolerances::exact,
          kernel.turn.instructions};
}

Answer between(double least, double most) {
  Answer answer(least, tolerances::bounds, 0);
  answer.expected.reset();
  answer.most = most;
  return answer;
}

std::optional<Answer> instruction_answer(const Preset &preset, const Kernel &kernel) {
  const Turn &turn = kernel.turn;
  if (preset.name == "TOT_INS" && kernel.purpose == Purpose::system_calls) {
    // CPUs differ on the way in and out. Linux's own work would be several times this.
    Answer answer = between(turn.instructions - 1, 4 * turn.instructions);
    answer.expected = turn.instructions;
    answer.work = 1;
    return answer;
  }
  if (is_among(preset, {"TOT_INS", "TOT_IIS"}) &&
      is_for(kernel, {Purpose::integer, Purpose::branches, Purpose::accesses})) {
    Answer answer = of_instructions(turn.instructions, preset, kernel);
    if (preset.name == "TOT_IIS") answer.least -= 2;  // comparisons fuse with branches
    return answer;
  }
  if (!is_for(kernel, {Purpose::integer, Purpose::accesses})) return {};
  if (preset.name == "INT_INS") {
    Answer answer = of_instructions(turn.instructions - turn.accesses - 1, preset, kernel);
    answer.least -= 1;
    return answer;
  }
  if (!is_among(preset, {"LD_INS", "SR_INS", "LST_INS"})) return {};
  const bool is_other_kind = preset.name == (turn.access == Access::load ? "SR_INS" : "LD_INS");
  return of_instructions(is_other_kind ? 0 : turn.accesses, preset, kernel);
}

std::optional<Answer> ordering_answer(const Preset &preset, const Kernel &kernel) {
  if (!is_for(kernel, {Purpose::ordering, Purpose::accesses})) return {};
  const Turn &turn = kernel.turn;
  const std::pair<std::string_view, double> counts[] = {
      {"SYC_INS", turn.barriers},
      {"CSR_TOT", turn.exclusives_won + turn.exclusives_lost},
      {"CSR_SUC", turn.exclusives_won},
      {"CSR_FAL", turn.exclusives_lost}};
  for (const auto &[name, count] : counts) {
    if (name == preset.name) return Answer(count, tolerances::close, turn.instructions);
  }
  return {};
}

std::optional<Answer> prediction_answer(const Preset &preset, const Turn &turn, double branches) {
  const bool counts_misses = preset.name == "BR_MSP";
  const double count = counts_misses ? turn.mispredicted : branches - turn.mispredicted;
  if (turn.mispredicted == 0) return Answer(count, tolerances::close, turn.instructions);
  if (counts_wrong_paths(preset)) {
    return counts_misses ? std::optional(Answer(count, tolerances::loose, 1)) : std::nullopt;
  }
  // Chance alone moves it by about 3% of the mispredictions.
  const double margin = 0.3 * turn.mispredicted;
  Answer answer = between(count - margin, count + margin);
  answer.expected = count;
  return answer;
}

std::optional<Answer> branch_answer(const Preset &preset, const Kernel &kernel) {
  if (!is_for(kernel, {Purpose::integer, Purpose::branches, Purpose::misprediction})) return {};
  const Turn &turn = kernel.turn;
  const double conditional = turn.taken + turn.not_taken, all = conditional + turn.unconditional;
  const bool is_random = kernel.purpose == Purpose::misprediction;
  if (is_among(preset, {"BR_MSP", "BR_PRC"})) {
    return prediction_answer(preset, turn, preset.says("every kind") ? all : conditional);
  }
  if (is_random && (counts_wrong_paths(preset) || is_among(preset, {"BR_TKN", "BR_NTK"}))) {
    return {};
  }
  const std::pair<std::string_view, double> counts[] = {{"BR_INS", all},
                                                        {"BR_CN", conditional},
                                                        {"BR_UCN", turn.unconditional},
                                                        {"BR_TKN", turn.taken},
                                                        {"BR_NTK", turn.not_taken}};
  for (const auto &[name, count] : counts) {
    if (name == preset.name) return of_instructions(count, preset, kernel);
  }
  return {};
}

// What one instruction adds to a preset, or none if that is not about floating point.
std::optional<double> weight_of(const Arithmetic &arithmetic, const Preset &preset) {
  const Operation operation = arithmetic.operation;
  const int elements = arithmetic.bits / arithmetic.element_bits;
  const bool is_fused = operation == Operation::fused, is_vector = elements > 1;
  const bool is_double = arithmetic.element_bits == 64;
  const int flops = is_fused ? 2 * elements : elements;
  const int once = is_fused && preset.says("counts twice") ? 2 : 1;
  const std::pair<std::string_view, int> weights[] = {
      {"FP_OPS", flops},
      {"SP_OPS", is_double ? 0 : flops},
      {"DP_OPS", is_double ? flops : 0},
      {"FP_INS", is_vector && preset.says("Scalar") ? 0 : once},
      {"VEC_INS", is_vector ? once : 0},
      {"VEC_SP", is_vector && !is_double ? once : 0},
      {"VEC_DP", is_vector && is_double ? once : 0},
      {"FAD_INS", operation == Operation::add || operation == Operation::subtract},
      {"FML_INS", operation == Operation::multiply},
      {"FMA_INS", is_fused ? once : 0},
      {"FDV_INS", operation == Operation::divide},
      {"FSQ_INS", operation == Operation::root}};
  for (const auto &[name, weight] : weights) {
    if (name == preset.name) return weight;
  }
  return {};
}

std::optional<Answer> arithmetic_answer(const Preset &preset, const Kernel &kernel) {
  if (!is_for(kernel, {Purpose::arithmetic, Purpose::integer})) return {};
  // A kernel without arithmetic has none of any kind.
  const Arithmetic arithmetic =
      kernel.arithmetic.value_or(Arithmetic{"scalar", Operation::add, 64, 64, true, nullptr});
  const std::optional<double> weight = weight_of(arithmetic, preset);
  const bool is_sve = std::string_view(arithmetic.unit) == "sve";
  if (!weight || (is_sve && preset.says("Advanced SIMD") && !preset.says("SVE"))) return {};
  Answer answer = of_instructions(*weight * kernel.turn.arithmetic, preset, kernel);
  // A vector that is wider than the core's units becomes two micro-operations.
  const bool counts_parts = preset.says("micro-operations") || preset.vendor == "AuthenticAMD";
  if (counts_parts && arithmetic.bits > 128 && !is_among(preset, {"FP_OPS", "SP_OPS", "DP_OPS"})) {
    answer.most *= 2;
  }
  return answer;
}

std::optional<Answer> cycle_answer(const Preset &preset, const Kernel &kernel) {
  if (!is_among(preset, {"TOT_CYC", "REF_CYC"})) return {};
  constexpr double cycles_in_a_microsecond = 3000;
  if (kernel.purpose == Purpose::sleep) {
    return Answer(0, tolerances::cycles, cycles_in_a_microsecond);
  }
  if (kernel.purpose != Purpose::integer) return {};
  // The additions take a cycle each, and the loop's own two instructions run beside them.
  const double chain = kernel.turn.instructions - 2;
  if (preset.name == "TOT_CYC") return Answer(chain, tolerances::cycles, chain);
  Answer answer(1, tolerances::clock, 0);
  answer.is_per_tick = true;
  return answer;
}

// No count of stalls is known, but no memory answers within 20 cycles.
std::optional<Answer> stall_answer(const Preset &preset, const Kernel &kernel) {
  constexpr double longest_wait = 10'000;
  const bool is_of_any_cause = is_among(preset, {"STL_ICY", "STL_CCY", "RES_STL"});
  const bool is_for_loads = is_of_any_cause || is_among(preset, {"MEM_RCY", "MEM_SCY"});
  if (!is_for_loads && preset.name != "MEM_WCY") return {};
  if (kernel.purpose == Purpose::integer) {
    if (is_of_any_cause) return between(0, tolerances::cycles.high * kernel.turn.instructions);
    return Answer(0, tolerances::bounds, 1);
  }
  if (kernel.purpose != Purpose::in_memory) return {};
  if (is_for_loads && kernel.turn.access == Access::load) return between(20, longest_wait);
  // Stores wait side by side.
  if (!is_for_loads && kernel.turn.access == Access::store) return between(1, longest_wait);
  return {};
}

}  // namespace

std::optional<Answer> answer_for(const Preset &preset, const Kernel &kernel) {
  for (const auto rule : {instruction_answer, ordering_answer, branch_answer, arithmetic_answer,
                          cycle_answer, stall_answer, cache_answer, tlb_answer}) {
    std::optional<Answer> answer = rule(preset, kernel);
    if (!answer) continue;
    if (*kernel.doubt) answer->doubt = kernel.doubt;
    return answer;
  }
  return {};
}

const char *why_no_answer(const Preset &preset) {
  if (preset.name.substr(0, 3) == "CA_" || preset.name == "TLB_SD") {
    return "the count depends on what other cores do";
  }
  if (preset.name == "HW_INT") return "interrupts come from outside the program";
  if (preset.name == "PRF_DM") return "what a prefetcher fetches is not specified";
  if (preset.name == "L1_ICH") return "a loop may run from a cache of decoded instructions";
  return "no kernel has an answer for it that holds on every CPU";
}

}  // namespace tare::cli::validation
