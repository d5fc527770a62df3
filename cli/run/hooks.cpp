#include "run/hooks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <set>

#include "run/forwarding.h"
#include "run/libraries.h"
#include "run/preload.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::launch {

struct Hook {
  std::string_view name;    // its library is tare-hooks/NAME.so
  std::string_view prefix;  // of its regions' names; empty if those are the program's
  std::string_view why_silent;
};

namespace {

constexpr Hook known_hooks[] = {
    {"mpi", "MPI_",
     "The program may call no MPI, have it linked in statically, or find its calls with dlsym().\n"
     "A script, a container or the launcher may also have dropped LD_PRELOAD."},
    {"openmp", "omp ",
     "The program may run no parallel region, or have its runtime linked in statically.\n"
     "A script, a container or the launcher may also have dropped LD_PRELOAD."},
    {"kokkos", "", "The program may run no Kokkos kernel, or its Kokkos was built without libdl."},
    {"likwid", "",
     "The program may have been built without -DLIKWID_PERFMON, or have LIKWID linked in\n"
     "statically. A script, a container or the launcher may also have dropped LD_PRELOAD."}};
constexpr const Hook *openmp_hook = &known_hooks[1], *kokkos_hook = &known_hooks[2],
                     *likwid_hook = &known_hooks[3];

std::vector<std::string> hook_names_in(std::string list) {
  for (char &letter : list) {
    const auto byte = static_cast<unsigned char>(letter);
    letter = std::isspace(byte) ? ',' : static_cast<char>(std::tolower(byte));
  }
  std::vector<std::string> names;
  for (const std::string_view name : split(list, ',')) {
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

std::vector<const Hook *> hooks_called(const std::string &name) {
  std::vector<const Hook *> hooks;
  for (const Hook &hook : known_hooks) {
    // LIKWID's hook replaces what the program's marks do, so it is loaded only by name.
    if (name == hook.name || (name == "all" && &hook != likwid_hook)) hooks.push_back(&hook);
  }
  return hooks;
}

void warn_of_unknown_hook(const std::string &name) {
  std::vector<std::string> known;
  for (const Hook &hook : known_hooks) known.emplace_back(hook.name);
  warn(fmt::format("there is no hook {}, so the program runs without it.{}\nThe hooks are: {}.",
                   in_quotes(name), did_you_mean(name, known), join(known, ", ")));
}

// The second variable is the one that Kokkos read before 3.7.
void give_to_kokkos(const std::string &library, Child::Environment &environment) {
  const auto variables = {"KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"};
  for (const char *variable : variables) {
    const char *tool = std::getenv(variable);
    if (!tool || !*tool || tool == library) continue;
    throw Error(
        fmt::format("Kokkos loads only one tool, and {} names \"{}\". Unset it.", variable, tool));
  }
  if (library.find(';') != std::string::npos) {
    throw Error(fmt::format(
        "Kokkos cannot load \"{}\", because of the semicolon. Install tare elsewhere.", library));
  }
  for (const char *variable : variables) environment.emplace_back(variable, library);
}

std::string_view hook_prefix_of(std::string_view region) {
  for (const Hook &hook : known_hooks) {
    if (!hook.prefix.empty() && region.rfind(hook.prefix, 0) == 0) return hook.prefix;
  }
  return "";
}

}  // namespace

void Hooks::declare(CommandLine &line) {
  const auto add = [this](const std::string &list) {
    if (hook_names_in(list).empty()) throw UsageError("--auto needs a hook, such as mpi.");
    lists_.push_back(list);
  };
  line.option("--auto", "HOOKS", add,
              "Make regions of what the program already calls: mpi, openmp, kokkos or all, with "
              "commas between.");
  line.flag("--likwid", likwid_, "Make regions of the program's LIKWID markers.");
}

bool Hooks::take_back_word(std::vector<std::string> &command) {
  if (lists_.empty() || lists_.back().back() != ',' || command.size() < 2) return false;
  const std::vector<std::string> names = hook_names_in(command[0]);
  const bool is_program =
      command[0].find('/') != std::string::npos || !real_program(command[0]).empty();
  if (names.empty() || (is_program && hooks_called(names[0]).empty())) return false;
  lists_.push_back(command[0]);
  command.erase(command.begin());
  return true;
}

std::vector<const Hook *> Hooks::chosen() const {
  std::vector<std::string> names = hook_names_in(join(lists_, ","));
  if (likwid_) names.emplace_back(likwid_hook->name);
  std::vector<const Hook *> hooks;
  for (auto name = names.begin(); name != names.end(); ++name) {
    const std::vector<const Hook *> called = hooks_called(*name);
    if (called.empty() && std::find(names.begin(), name, *name) == name) {
      warn_of_unknown_hook(*name);
    }
    hooks.insert(hooks.end(), called.begin(), called.end());
  }
  std::sort(hooks.begin(), hooks.end());
  hooks.erase(std::unique(hooks.begin(), hooks.end()), hooks.end());
  return hooks;
}

void Hooks::load(std::vector<std::string> &command, Child::Environment &environment) {
  std::vector<std::string> preloaded;
  for (const Hook *hook : chosen()) {
    try {
      const std::string library =
          installed_library("its library", fmt::format("tare-hooks/{}.so", hook->name));
      if (hook == kokkos_hook) {
        give_to_kokkos(library, environment);
      } else {
        require_preloadable(library);
        preloaded.push_back(library);
      }
      loaded_.push_back(hook);
    } catch (const Error &error) {
      warn(fmt::format("the program runs without the hook \"{}\": {}", hook->name, error.what()));
    }
  }
  preload(preloaded, command, environment);
}

bool Hooks::store_addresses() const {
  return std::find(loaded_.begin(), loaded_.end(), openmp_hook) != loaded_.end();
}

void Hooks::explain_silence(const report::CallTree &regions) const {
  std::set<std::string_view> prefixes;
  for (report::PathId path = 0; path < regions.size(); path++) {
    prefixes.insert(hook_prefix_of(regions.name(path)));
  }
  // `all` asks for whatever there is, so one hook's regions are enough.
  const std::vector<std::string> names = hook_names_in(join(lists_, ","));
  for (const Hook *hook : loaded_) {
    const bool was_named =
        hook == likwid_hook || std::count(names.begin(), names.end(), hook->name);
    if (was_named ? prefixes.count(hook->prefix) > 0 : !prefixes.empty()) continue;
    warn(fmt::format("the hook \"{}\" gave no regions.\n{}", hook->name, hook->why_silent));
  }
}

}  // namespace tare::cli::launch
