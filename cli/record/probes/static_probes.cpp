#include "record/probes/static_probes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "record/probes/nearest.h"
#include "support/errors.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::probes {
namespace {

// By PROVIDER:NAME. The compiler may copy a probe to many sites.
using StaticProbes = std::map<std::string, std::vector<Site>>;

// Each starts with its size, as in "8@%rbx -4@[sp, 12]", and some hold spaces.
std::vector<std::string> split_arguments(std::string_view text) {
  std::vector<std::string> arguments;
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    if (!arguments.empty() && arguments.back().back() == ',') {
      arguments.back() += word;
    } else {
      arguments.emplace_back(word);
    }
  }
  return arguments;
}

// A note has three addresses, and then the provider, the name and the arguments, each with a NUL.
void add_noted_probe(const Program &program, std::string_view note, uint64_t base,
                     StaticProbes &probes) {
  struct {
    uint64_t site, base, semaphore;
  } recent{};
  if (note.size() < sizeof recent) return;
  std::memcpy(&recent, note.data(), sizeof recent);
  const std::vector<std::string_view> texts = split(note.substr(sizeof recent), '\0');
  if (texts.size() < 4) return;
  const uint64_t shift = base ? base - recent.base : 0;  // prelinking leaves the notes as they were
  if (!program.is_code(recent.site + shift)) return;     // the linker discarded its function
  const std::string name = fmt::format("{}:{}", texts[0], texts[1]);
  std::vector<Site> &sites = probes[name];
  const Site site{recent.site + shift, Handling::nop, name,
                  recent.semaphore ? recent.semaphore + shift : 0, split_arguments(texts[2])};
  const auto is_same = [&site](const Site &other) { return other.address == site.address; };
  if (std::none_of(sites.begin(), sites.end(), is_same)) sites.push_back(site);
}

StaticProbes read_static_probes(const Program &program) {
  constexpr unsigned probe_note = 3;
  const Section *base = program.section(".stapsdt.base");
  const Section *notes = program.section(".note.stapsdt");
  Elf_Data *data = notes ? elf_getdata(notes->handle, nullptr) : nullptr;
  StaticProbes probes;
  GElf_Nhdr note;
  for (size_t at = 0, owner = 0, body = 0;
       data && (at = gelf_getnote(data, at, &note, &owner, &body));) {
    if (note.n_type != probe_note) continue;
    add_noted_probe(program, {static_cast<const char *>(data->d_buf) + body, note.n_descsz},
                    base ? base->header.sh_addr : 0, probes);
  }
  return probes;
}

std::string with_underscores(std::string name) {
  for (size_t at = name.find('-'); at != std::string::npos; at = name.find('-', at))
    name.replace(at, 1, "__");
  return name;
}

bool is_nop(const Program &program, uint64_t address) {
  using namespace std::string_view_literals;
  const std::string_view code = program.bytes_at(address);
  const auto starts = [code](std::string_view nop) { return code.substr(0, nop.size()) == nop; };
  return program.machine() == EM_AARCH64 ? starts("\x1f\x20\x03\xd5"sv)
                                         : starts("\x90"sv) || starts("\x0f\x1f\x44\x00\x00"sv);
}

std::vector<Site> find_probe(const Program &program, const StaticProbes &probes,
                             const std::string &typed) {
  const std::string sought = with_underscores(typed);
  std::vector<std::string> all, fitting;
  for (const auto &[name, sites] : probes) {
    all.push_back(name);
    const std::string whole = with_underscores(name);
    if (whole == sought || whole.substr(whole.find(':') + 1) == sought) fitting.push_back(name);
  }
  if (fitting.empty()) {
    const std::string nearest = nearest_names(sought, all);
    throw Error(fmt::format("{} has no static probe {}.{}", program.name(), in_quotes(typed),
                            nearest.empty() ? " It has:" + listed(all) : nearest));
  }
  if (fitting.size() > 1) {
    throw Error(fmt::format("{} has several static probes named {}. Choose one:{}", program.name(),
                            in_quotes(typed), listed(fitting)));
  }
  for (const Site &site : probes.at(fitting[0])) {
    if (is_nop(program, site.address)) continue;
    throw Error(fmt::format("cannot probe {}: {} is damaged, as there is no nop at {:#x}.",
                            in_quotes(typed), program.name(), site.address));
  }
  return probes.at(fitting[0]);
}

}  // namespace

Sites static_sites(const Program &program, const std::string &begin, const std::string &end) {
  const StaticProbes probes = read_static_probes(program);
  if (probes.empty()) {
    throw Error(fmt::format("{} has no static probes. Name a function instead, as FILE:FUNCTION.",
                            program.name()));
  }
  Sites sites;
  sites.begins = find_probe(program, probes, begin);
  sites.ends = find_probe(program, probes, end);
  if (sites.begins[0].purpose == sites.ends[0].purpose)
    throw UsageError("a request needs two different probes, one to begin it and one to end it.");
  return sites;
}

}  // namespace tare::cli::probes
