#include "run/forwarding.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <optional>

#include "support/text.h"

namespace tare::cli::launch {
namespace {

using Words = std::vector<std::string>;

constexpr const char *list_setting = "mca_base_env_list";
constexpr const char *list_variable = "OMPI_MCA_mca_base_env_list";

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

bool is_among(std::string_view word, std::string_view names) {
  const std::vector<std::string_view> all = split(names, ' ');
  return std::find(all.begin(), all.end(), word) != all.end();
}

// Every MPI calls its launcher mpirun, and the others would refuse Open MPI's options.
bool is_open_mpi(const std::string &program) {
  const std::string_view name = base_name(program);
  if (!is_among(name.substr(0, name.find('.')), "mpirun mpiexec orterun oshrun")) return false;
  const std::string real = real_program(program);
  const std::string_view real_name = base_name(real);
  if (real_name == "orterun" || real_name.find(".openmpi") != std::string_view::npos) return true;
  const std::string beside = real.substr(0, real.size() - real_name.size()) + "ompi_info";
  return is_among(real_name, "mpirun prterun") && access(beside.c_str(), X_OK) == 0;
}

Words::iterator find_open_mpi(Words &command) {
  if (is_among(base_name(command[0]), "env time timeout nice nohup taskset numactl stdbuf")) {
    return std::find_if(command.begin(), command.end(), is_open_mpi);
  }
  return is_open_mpi(command[0]) ? command.begin() : command.end();
}

// The list that Open MPI would take from its variable, the user's file or the installation's.
std::optional<std::string> configured_list(const std::string &launcher) {
  if (const char *list = std::getenv(list_variable)) return list;
  const char *home = std::getenv("HOME");
  const std::string real = real_program(launcher), bin = real.substr(0, real.rfind('/'));
  for (const std::string &file :
       {fmt::format("{}/.openmpi/mca-params.conf", home ? home : ""),
        fmt::format("{}/openmpi-mca-params.conf",
                    bin == "/usr/bin" ? "/etc/openmpi" : bin + "/../etc")}) {
    std::ifstream settings(file);
    std::optional<std::string> list;
    for (std::string line; std::getline(settings, line);) {
      const size_t equals = line.find('=');
      if (equals == std::string::npos || trim(line.substr(0, equals)) != list_setting) continue;
      list = trim(std::string_view(line).substr(equals + 1));
    }
    if (list) return list;
  }
  return std::nullopt;
}

std::string with_names(std::string list, const Child::Environment &environment) {
  const char *delimiter = std::getenv("OMPI_MCA_mca_base_env_list_delimiter");
  for (const auto &variable : environment) {
    if (!list.empty()) list += delimiter ? delimiter : ";";
    list += variable.first;
  }
  return list;
}

}  // namespace

std::string real_program(const std::string &program) {
  const char *path = std::getenv("PATH");
  const bool searched = program.find('/') == std::string::npos;
  for (const std::string_view folder : split(searched && path ? path : "", ':')) {
    const std::string file = folder.empty() ? program : fmt::format("{}/{}", folder, program);
    const std::unique_ptr<char, decltype(&free)> real(realpath(file.c_str(), nullptr), free);
    if (real && access(real.get(), X_OK) == 0) return real.get();
  }
  return "";
}

// Open MPI has two ways, -x and mca_base_env_list, and refuses a mix of them.
void forward_to_ranks(Words &command, Child::Environment &environment) {
  const auto launcher = find_open_mpi(command);
  if (launcher == command.end()) return;

  const auto option = std::find(launcher, command.end(), list_setting);
  const auto assignment = std::find_if(command.begin(), launcher, [](const std::string &word) {
    return word.rfind(std::string(list_variable) + '=', 0) == 0;
  });
  if (command.end() - option > 1) {
    option[1] = with_names(option[1], environment);
  } else if (assignment != launcher) {
    *assignment = with_names(*assignment, environment);
  } else if (const std::optional<std::string> list = configured_list(*launcher)) {
    environment.emplace_back(list_variable, with_names(*list, environment));
  } else {
    // A colon begins another program, which has its own options.
    Words longer(command.begin(), launcher);
    for (auto word = launcher; word != command.end(); ++word) {
      longer.push_back(*word);
      if (word != launcher && *word != ":") continue;
      for (const auto &variable : environment) longer.insert(longer.end(), {"-x", variable.first});
    }
    command = std::move(longer);
  }
}

}  // namespace tare::cli::launch
