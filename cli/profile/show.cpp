#include "profile/show.h"

#include <filesystem>
#include <list>
#include <map>
#include <new>

#include "profile/requests/kernel_entries.h"
#include "profile/views/breakdown.h"
#include "profile/views/caveats.h"
#include "profile/views/exports.h"
#include "profile/views/views.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::profile {
namespace {

constexpr size_t default_rows = 20;

struct Export {
  Export(const std::string &path, bool force, Exporter exporter)
      : file(path, force), write(exporter) {}

  ExportFile file;
  Exporter write;
};

// Every refusal comes before any work, and before any file is touched.
std::list<Export> prepare_exports(const std::string &recording, const ShowOptions &options,
                                  bool prints_report) {
  const std::pair<const std::optional<std::string> &, Exporter> wanted[] = {
      {options.perf_data, export_perf_data},
      {options.folded, export_folded},
      {options.pprof, export_pprof},
      {options.perfetto, export_trace}};
  if (options.perf_data == "-") throw UsageError("--perf-data needs a file, not standard output.");
  std::list<Export> exports;
  for (const auto &[path, exporter] : wanted) {
    if (!path) continue;
    if (path->empty()) throw UsageError("an export needs a file's name.");
    if (is_same_file(*path, recording)) {
      throw UsageError(
          fmt::format("\"{}\" is the recording itself. Export to another file.", *path));
    }
    if (*path == "-" && prints_report)
      throw UsageError("a report and an export cannot both go to standard output.");
    for (const Export &earlier : exports) {
      if (is_same_file(*path, earlier.file.path())) {
        throw UsageError(fmt::format("two exports cannot both go to \"{}\".", *path));
      }
    }
    exports.emplace_back(*path, options.force, exporter);
  }
  if (options.force && exports.empty())
    throw UsageError("--force is for --perf-data, --folded, --pprof and --perfetto.");
  return exports;
}

void load_and_show(const std::string &path, const ShowOptions &options) {
  const bool about_requests = options.requests || options.slowest || options.kind;
  const bool asks_for_report = about_requests || options.json || options.limit;
  if (about_requests && options.limit) {
    throw UsageError(
        "--limit is for the tables of functions and lines. For requests, use --slowest N.");
  }
  std::list<Export> exports = prepare_exports(path, options, asks_for_report);
  if (options.kind && !exports.empty())
    throw UsageError("an export has every kind. --kind is for --requests and --slowest N.");
  const Scope scope =
      about_requests || options.perfetto || options.pprof ? Scope::requests : Scope::samples;
  Profile profile(path, scope);
  if (about_requests || options.perfetto) complete_kernel_samples(profile);
  for (Export &each : exports) {
    each.write(profile, each.file);
    each.file.flush();
  }
  for (Export &each : exports) each.file.commit();

  if (about_requests) {
    const Requests requests(profile);
    const auto slowest = static_cast<size_t>(options.slowest);
    const KindOfRequests *only =
        options.kind ? &find_kind(profile, requests, *options.kind) : nullptr;
    if (options.json)
      return write_requests_json(profile, requests, only, slowest ? slowest : SIZE_MAX);
    write_requests_text(profile, requests, only, options.requests || !slowest, slowest);
  } else if (asks_for_report || exports.empty()) {
    (options.json ? write_functions_json : write_functions_text)(
        profile, row_limit(options.limit, options.json));
  } else {
    Mentions mentions(profile);
    mentions.add_all_samples();
    const std::vector<std::string> notes =
        options.perfetto ? caveats_on(profile, Requests(profile), mentions)
                         : caveats_on(profile, sample_total_of(profile), mentions);
    for (const std::string &note : notes) warn(note);
  }
  if (options.perf_data && sample_total_of(profile).unsampled)
    warn(
        fmt::format("perf's shares are of the samples alone: its file has no {}.", unsampled_name));
}

void refuse_repeats(const std::vector<std::string> &paths) {
  std::map<std::filesystem::path, std::string> seen;
  for (const std::string &path : paths) {
    std::error_code missing;
    const auto [found, is_new] = seen.try_emplace(std::filesystem::canonical(path, missing), path);
    if (!missing && !is_new) {
      throw UsageError(
          fmt::format("\"{}\" and \"{}\" are one recording. Name it once.", found->second, path));
    }
  }
}

void show_breakdown(const std::vector<std::string> &paths, const ShowOptions &options) {
  if (options.slowest || options.kind || options.perf_data || options.folded || options.pprof ||
      options.perfetto || options.force) {
    throw UsageError("--slowest, --kind and the exports take one recording, and no --by.");
  }
  refuse_repeats(paths);
  const bool by_rank =
      options.by == "rank" || (options.by.empty() && Recording(paths[0]).origin().rank >= 0);
  Breakdown breakdown(by_rank                  ? By::rank
                      : options.by == "thread" ? By::thread
                                               : By::process,
                      options.requests);
  for (const std::string &path : paths) {
    within_memory(path, [&] {
      breakdown.add(path, Profile(path, options.requests ? Scope::requests : Scope::samples));
    });
  }
  breakdown.finish();
  (options.json ? write_breakdown_json : write_breakdown_text)(
      breakdown, row_limit(options.limit, options.json));
}

}  // namespace

void declare_options(CommandLine &line, ShowOptions &options) {
  const auto keep_in = [](std::optional<std::string> &target) {
    return [&target](const std::string &path) { target = path; };
  };
  line.flag("--requests", options.requests,
            "Show a recording's request latencies: percentiles and a histogram.");
  line.option(
      "--slowest", "N", options.slowest, {1, 1'000'000'000},
      "Explain the N slowest requests, by comparing each with a usual request of its kind.");
  line.option("--kind", "NAME", keep_in(options.kind),
              "Show only the requests of this kind. The start of its name is enough.");
  line.option("--perf-data", "FILE", keep_in(options.perf_data),
              "Export a recording for `perf report`.");
  line.option("--folded", "FILE", keep_in(options.folded),
              "Export folded stacks, for flame graphs; - is standard output.");
  line.option("--pprof", "FILE", keep_in(options.pprof), "Export a profile for pprof.");
  line.option("--perfetto", "FILE", keep_in(options.perfetto),
              "Export a trace with requests as slices, for Perfetto.");
  line.flag("-f,--force", options.force, "Let an export replace an existing file.");
}

std::vector<std::string> own_options() {
  return {"--requests", "--slowest", "--kind",     "--perf-data",
          "--folded",   "--pprof",   "--perfetto", "--force"};
}

void show(const std::vector<std::string> &paths, const ShowOptions &options) {
  if (paths.size() > 1 || !options.by.empty()) return show_breakdown(paths, options);
  within_memory(paths[0], [&] { load_and_show(paths[0], options); });
}

bool is_meant_as_recording(const std::string &path) {
  std::error_code unknown;
  return is_recording(path) || (std::filesystem::path(path).extension() == ".rec" &&
                                (std::filesystem::is_regular_file(path, unknown) ||
                                 !std::filesystem::exists(path, unknown)));
}

size_t row_limit(std::optional<int64_t> limit, bool json) {
  if (!limit) return json ? SIZE_MAX : default_rows;
  return *limit == 0 ? SIZE_MAX : static_cast<size_t>(*limit);
}

void within_memory(const std::string &path, const std::function<void()> &work) {
  try {
    work();
  } catch (const std::bad_alloc &) {
    std::error_code unknown;
    const auto bytes = static_cast<double>(std::filesystem::file_size(path, unknown));
    throw Error(fmt::format(
        "\"{}\" is {} MB, and its report does not fit in the memory that is free here.\n"
        "Report it where there is more, or raise `ulimit -v` or the job's limit. To record less,\n"
        "use a shorter run, a lower --budget or --no-switches, or leave out -g.",
        path, with_commas(unknown ? 0 : bytes / 1e6, 1)));
  }
}

}  // namespace tare::cli::profile
