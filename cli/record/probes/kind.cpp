#include "record/probes/kind.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "support/errors.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::probes {
namespace {

bool take_prefix(std::string_view &text, std::string_view prefix) {
  if (text.substr(0, prefix.size()) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Decimal, or hexadecimal after 0x.
std::optional<int64_t> take_number(std::string_view &text) {
  const std::string copy(text);
  const bool is_hex = copy.rfind("0x", 0) == 0 || copy.rfind("-0x", 0) == 0;
  char *end = nullptr;
  errno = 0;
  const int64_t number = std::strtoll(copy.c_str(), &end, is_hex ? 16 : 10);
  if (errno || end == copy.c_str()) return std::nullopt;
  text.remove_prefix(end - copy.c_str());
  return number;
}

// The kernel knows each register by one name, whatever part of it is meant.
std::optional<std::string> x86_register(std::string_view name) {
  if (!take_prefix(name, "%")) return std::nullopt;
  for (const std::string whole : {"ax", "bx", "cx", "dx", "si", "di", "bp", "sp"}) {
    const std::string low_byte = (whole[1] == 'x' ? whole.substr(0, 1) : whole) + 'l';
    if (name == 'r' + whole || name == 'e' + whole || name == whole || name == low_byte)
      return '%' + whole;
  }
  const auto number = take_prefix(name, "r") ? take_number(name) : std::nullopt;
  return number ? std::optional(fmt::format("%r{}", *number)) : std::nullopt;
}

std::optional<std::string> arm64_register(std::string_view name) {
  if (name == "sp") return "%sp";
  if (name == "xzr" || name == "wzr") return "\\0";
  const auto number =
      take_prefix(name, "x") || take_prefix(name, "w") ? take_number(name) : std::nullopt;
  return number && name.empty() ? std::optional(fmt::format("%x{}", *number)) : std::nullopt;
}

std::string memory_at(int64_t offset, const std::string &pointer) {
  return fmt::format("{:+}({})", offset, pointer);
}

std::optional<std::string> constant_operand(std::string_view text) {
  const std::optional<int64_t> value = take_number(text);
  return value && text.empty() ? std::optional(fmt::format("\\{}", *value)) : std::nullopt;
}

// "%eax", "$5" or "-8(%rbp)".
std::optional<std::string> x86_operand(std::string_view text) {
  if (take_prefix(text, "$")) return constant_operand(text);
  if (text.find('(') == std::string_view::npos) return x86_register(text);
  const int64_t offset = take_number(text).value_or(0);
  if (!take_prefix(text, "(") || text.find(',') != std::string_view::npos) return std::nullopt;
  const auto base = x86_register(text.substr(0, text.find(')')));
  return base ? std::optional(memory_at(offset, *base)) : std::nullopt;
}

// "x0", "5" or "[sp,12]".
std::optional<std::string> arm64_operand(std::string_view text) {
  take_prefix(text, "#");
  if (auto constant = constant_operand(text)) return constant;
  if (!take_prefix(text, "[")) return arm64_register(text);
  const size_t length = std::min(text.find_first_of(",]"), text.size());
  const auto base = arm64_register(text.substr(0, length));
  text.remove_prefix(length);
  const bool has_offset = take_prefix(text, ",#") || take_prefix(text, ",");
  const std::optional<int64_t> offset = has_offset ? take_number(text) : 0;
  return base && offset && text == "]" ? std::optional(memory_at(*offset, *base)) : std::nullopt;
}

}  // namespace

KindSource parse_kind(const std::string &typed) {
  constexpr size_t most_pointers = 4;
  const auto mistake = [&typed](const std::string &rule) {
    return UsageError(fmt::format("--request-kind {}, not {}.", rule, in_quotes(typed)));
  };
  std::string plain;
  for (const unsigned char letter : typed)
    if (!std::isspace(letter)) plain += static_cast<char>(std::tolower(letter));
  std::string_view rest = plain;

  KindSource kind;
  take_prefix(rest, "arg");
  const std::optional<int64_t> argument = take_number(rest);
  if (argument && *argument < 1) throw mistake("counts arguments from arg1");
  kind.argument = argument.value_or(0);
  bool is_whole = argument.has_value();
  while (is_whole && take_prefix(rest, "@")) {
    const std::optional<int64_t> offset = take_number(rest);
    is_whole = offset && *offset > -INT32_MAX && *offset < INT32_MAX;
    kind.offsets.push_back(offset.value_or(0));
  }
  if (kind.offsets.size() > most_pointers)
    throw mistake(fmt::format("follows at most {} pointers", most_pointers));

  const bool is_text = rest == ":text" || rest == ":string" || rest == ":str";
  kind.type = is_text ? TARE_PROBE_TEXT : TARE_PROBE_NUMBER;
  for (const int bits : {8, 16, 32, 64})
    if (rest == fmt::format(":{}", bits)) kind.bits = bits;
  if (!is_whole || !(rest.empty() || is_text || kind.bits))
    throw mistake("takes an argument, such as arg1, arg1:64, arg1:text or arg1@8:text");
  return kind;
}

// Nothing says how wide they are. Most kinds are an int or an enum, above which a register may hold
// anything.
std::vector<std::string> entry_arguments(int machine) {
  if (machine == EM_X86_64) return {"4@%rdi", "4@%rsi", "4@%rdx", "4@%rcx", "4@%r8", "4@%r9"};
  return {"4@x0", "4@x1", "4@x2", "4@x3", "4@x4", "4@x5", "4@x6", "4@x7"};
}

std::string kind_fetch(const KindSource &kind, const Site &begin, int machine) {
  if (kind.type == TARE_PROBE_NO_KIND) return "";
  if (kind.argument > begin.arguments.size()) {
    throw UsageError(fmt::format("there is no arg{} for the kind: {} has {} that can be read.",
                                 kind.argument, in_quotes(begin.purpose),
                                 quantity(begin.arguments.size(), "argument")));
  }
  const std::string &recent = begin.arguments[kind.argument - 1];
  std::string_view operand = recent;
  const int64_t bytes = take_number(operand).value_or(0);  // negative if it is signed
  std::optional<std::string> value;
  if (bytes && bytes >= -8 && bytes <= 8 && take_prefix(operand, "@"))
    value = machine == EM_X86_64 ? x86_operand(operand) : arm64_operand(operand);
  if (!value) {
    throw Error(fmt::format(
        "cannot read arg{} of {}, which is at {}. A kind must be a whole number or a pointer, in "
        "a register or at a fixed distance from one.",
        kind.argument, in_quotes(begin.purpose), in_quotes(recent)));
  }
  for (const int64_t offset : kind.offsets) value = memory_at(offset, *value);
  if (kind.type == TARE_PROBE_TEXT) return fmt::format("kind={}:string", memory_at(0, *value));
  // A bit field fills all 64 bits of the record, whatever its width.
  const int64_t usual_bits = kind.offsets.empty() ? 8 * std::abs(bytes) : 32;
  return fmt::format("kind={}:b{}@0/64", *value, kind.bits ? kind.bits : usual_bits);
}

}  // namespace tare::cli::probes
