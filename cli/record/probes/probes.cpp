#include "record/probes/probes.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "record/probes/exits.h"
#include "record/probes/functions.h"
#include "record/probes/hit_cost.h"
#include "record/probes/static_probes.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/table.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::probes {
namespace {

// The kernel takes longer to set and to clear each one, and does so at every burst.
constexpr size_t most_sites = 1024;

[[noreturn]] void refuse_request(const std::string &typed) {
  throw UsageError(fmt::format("--request takes FILE:FUNCTION or FILE:usdt:BEGIN,END, not {}.",
                               in_quotes(typed)));
}

// Both a path and a function's name may have colons.
std::pair<LocatedFile, std::string> split_request(const std::string &typed, int64_t pid) {
  const auto file_before = [&typed](size_t colon) {
    return std::string(trim(std::string_view(typed).substr(0, colon)));
  };
  const size_t first = typed.find(':');
  if (first == std::string::npos || file_before(first).empty()) refuse_request(typed);
  for (size_t at = first; at != std::string::npos; at = typed.find(':', at + 1)) {
    const std::string rest(trim(std::string_view(typed).substr(at + 1)));
    if (rest.empty()) refuse_request(typed);
    if (std::optional<LocatedFile> found = locate(file_before(at), pid))
      return {std::move(*found), rest};
  }
  if (typed.compare(first, 2, "::") == 0 || file_before(first) == "usdt") refuse_request(typed);
  throw Error(fmt::format("cannot probe {}: there is no such file{} command on PATH.",
                          in_quotes(file_before(first)),
                          pid ? ", file mapped by the process, or" : " or"));
}

// What follows "usdt:", if the text starts so. A namespace of that name has two colons.
std::optional<std::string_view> static_probe_names(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos || text.substr(colon, 2) == "::") return std::nullopt;
  const bool is_static = strcasecmp(std::string(trim(text.substr(0, colon))).c_str(), "usdt") == 0;
  return is_static ? std::optional(text.substr(colon + 1)) : std::nullopt;
}

Sites sites_of_calls(const Program &program, const std::string &name, const KindSource &kind) {
  const Function function = find_function(program, name);
  if (kind.type != TARE_PROBE_NO_KIND && (program.is_go() || has_changed_arguments(function))) {
    throw Error(fmt::format("cannot take a kind from {}: {}.", in_quotes(program.name_of(function)),
                            program.is_go() ? "Go passes arguments in its own way"
                                            : "the compiler may have changed its arguments"));
  }
  Sites sites = function_sites(program, function);
  sites.begins[0].arguments = entry_arguments(program.machine());
  if (const std::vector<std::string> copies = copies_of(program, function); !copies.empty()) {
    sites.caveats.push_back(fmt::format("calls that go to the compiler's copy {} are not seen.",
                                        in_quotes(join(copies, ", "))));
  }
  return sites;
}

Sites find_sites(const Program &program, const std::string &what, const KindSource &kind) {
  const std::optional<std::string_view> names = static_probe_names(what);
  if (!names) return sites_of_calls(program, what, kind);
  const std::vector<std::string_view> pair = split(*names, ',');
  if (pair.size() != 2 || trim(pair[0]).empty() || trim(pair[1]).empty()) refuse_request(what);
  return static_sites(program, std::string(trim(pair[0])), std::string(trim(pair[1])));
}

void list_sites(const Program &program, const Sites &sites) {
  Table table({{"mark", Align::left},
               {"address", Align::right},
               {"probe", Align::left},
               {"place", Align::left}});
  for (const auto *list : {&sites.begins, &sites.ends}) {
    for (const Site &site : *list) {
      table.add({list == &sites.begins ? "begin" : "end", fmt::format("{:#x}", site.address),
                 site.purpose, program.place(site.address)});
    }
  }
  write_out(table.render());
}

uint64_t define_event(EventGroup &group, const char *name, const LocatedFile &located,
                      const Program &program, const std::vector<Site> &sites,
                      const KindSource &kind) {
  for (const Site &site : sites) {
    const std::optional<uint64_t> semaphore =
        site.semaphore ? program.offset_of(site.semaphore) : 0;
    if (!semaphore) {
      throw Error(
          fmt::format("cannot probe {}: the kernel cannot reach its semaphore, which {} "
                      "keeps outside the section .probes.",
                      in_quotes(site.purpose), program.name()));
    }
    if (const int number = group.add(name, located.file, *program.offset_of(site.address),
                                     *semaphore, kind_fetch(kind, site, program.machine()))) {
      throw Error(fmt::format("the kernel refused a probe at {}: {}. Probes need Linux 5.4.",
                              program.place(site.address), strerror(number)));
    }
  }
  return group.id(name);
}

}  // namespace
}  // namespace tare::cli::probes

namespace tare::cli::sampling {

void Probes::declare(CommandLine &line) {
  line.option(
      "--request", "FILE:WHAT",
      [this](const std::string &text) {
        if (are_wanted()) throw UsageError("--request can be given only once.");
        if (text.empty()) probes::refuse_request(text);
        request_ = text;
      },
      "Find the requests of an unchanged program. With FILE:FUNCTION, each call is a request. With "
      "FILE:usdt:BEGIN,END, a request lasts from one static probe to the other. It needs root.");
  line.option(
      "--request-kind", "ARG",
      [this](const std::string &text) { kind_ = probes::parse_kind(text); },
      "Sort requests into kinds by an argument of that function or of BEGIN. arg1 reads the first "
      "as a number, and arg1:text as a string. The string is stored in the recording.");
  line.flag("--list-probes", only_lists_, "Show where --request would probe, and run nothing.");
}

const tare_probes *Probes::define(int64_t pid) {
  using namespace probes;
  if (!are_wanted()) {
    if (kind_.type == TARE_PROBE_NO_KIND && !only_lists_) return nullptr;
    throw UsageError(
        fmt::format("{} needs --request.", only_lists_ ? "--list-probes" : "--request-kind"));
  }
  const auto [located, what] = split_request(request_, pid);
  const Program program(located);
  const Sites sites = find_sites(program, what, kind_);
  for (const Site &begin : sites.begins) kind_fetch(kind_, begin, program.machine());
  if (sites.begins.size() + sites.ends.size() > most_sites) {
    throw Error(fmt::format("cannot probe {}: that would take more than {} probes.",
                            in_quotes(what), with_commas(most_sites)));
  }
  for (const std::string &caveat : sites.caveats) warn(caveat);
  if (pid && !located.is_mapped) {
    warn(
        fmt::format("process {} has not mapped {}. There will be no requests until it or a child "
                    "does.",
                    pid, program.name()));
  }
  if (only_lists_) {
    list_sites(program, sites);
    throw HelpShown();
  }
  if (program.machine() != own_machine)
    throw Error(fmt::format("cannot probe {}: it is for another processor.", program.name()));

  EventGroup &group = events_.emplace();
  defined_.size = sizeof defined_;
  defined_.begin_id = define_event(group, "begin", located, program, sites.begins, kind_);
  // A function that never returns still needs an event for its ends.
  defined_.end_id = sites.ends.empty()
                        ? define_idle_event(group, "end")
                        : define_event(group, "end", located, program, sites.ends, {});
  defined_.kind = kind_.type;
  defined_.same_frame = sites.same_frame;
  const Handling end = sites.ends.empty() ? Handling::nop : sites.ends[0].handling;
  defined_.pair_ns = measure_pair(group, sites.begins[0].handling, end, kind_.type);
  return &defined_;
}

}  // namespace tare::cli::sampling
