#include "report/notes.h"

#include <fmt/format.h>
#include <tare/region.h>

#include <algorithm>
#include <set>

#include "report/wording.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

using Notes = std::vector<std::string>;

// Notes of one kind, of which only the first few are spelled out.
class NoteGroup {
 public:
  explicit NoteGroup(Notes &notes) : notes_(notes) {}

  template <typename Write>
  void add(Write write) {
    if (++count_ <= most) notes_.push_back(write());
  }

  void close(std::string_view what) const {
    if (count_ <= most) return;
    notes_.push_back(fmt::format("The same goes for {}; `tare report --json` lists all.",
                                 quantity(count_ - most, fmt::format("more {}", what))));
  }

 private:
  static constexpr size_t most = 20;
  Notes &notes_;
  size_t count_ = 0;
};

std::set<int32_t> ranks_of(const RegionProfile &profile) {
  std::set<int32_t> ranks;
  for (const Process &process : profile.processes) {
    if (process.rank >= 0) ranks.insert(process.rank);
  }
  return ranks;
}

std::string process_name(const Process &process) {
  const std::string name = fmt::format("{} on {}", process.pid, process.host);
  return process.rank < 0 ? name : fmt::format("{} (rank {})", name, process.rank);
}

void note_missing_ranks(const std::vector<RankGap> &missing, Notes &notes) {
  NoteGroup gaps(notes);
  for (const RankGap &gap : missing) {
    gaps.add([&] {
      return gap.first == gap.last
                 ? fmt::format("There is no file from rank {}.", gap.first)
                 : fmt::format("There is no file from ranks {}-{}.", gap.first, gap.last);
    });
  }
  gaps.close("gap");
}

void note_ending(const RegionProfile &profile, Ending ending, const char *of_one,
                 const char *of_many, Notes &notes) {
  constexpr size_t most_named = 8;
  size_t count = 0;
  std::string names;
  for (const Process &process : profile.processes) {
    if (process.ending != ending || ++count > most_named) continue;
    names += (count > 1 ? ", " : "") + process_name(process);
  }
  if (count > most_named) names += fmt::format(" and {} more", with_commas(count - most_named));
  if (count == 1) {
    notes.push_back(
        fmt::format("Process {} {}. The calls that it finished are included.", names, of_one));
  } else if (count > 1) {
    notes.push_back(
        fmt::format("Processes {} {}. The calls that they finished are included.", names, of_many));
  }
}

void note_endings(const RegionProfile &profile, Notes &notes) {
  note_ending(profile, Ending::running, "is still running", "are still running", notes);
  note_ending(profile, Ending::unknown,
              "left no record of its end: it called exec or _exit, was killed, or still runs on "
              "another machine",
              "left no record of their end: they called exec or _exit, were killed, or still run "
              "on another machine",
              notes);
}

void note_events(const RegionProfile &profile, Notes &notes) {
  for (const Event &event : profile.events) {
    const auto where = [&](size_t threads) {
      return threads == profile.threads
                 ? ""
                 : fmt::format(" in {} of {}", threads, quantity(profile.threads, "thread"));
    };
    size_t asked = event.counting_threads;
    for (const auto &[cause, threads] : event.causes) {
      asked += threads;
      notes.push_back(fmt::format("{} was not counted{}: {}", in_quotes(event.name), where(threads),
                                  as_sentence(cause)));
    }
    for (const StoredMetric &stored : profile.stored_metrics) {
      if (stored.name == event.name) asked += stored.threads;
    }
    if (event.machine_wide && event.counting_threads > 1) {
      notes.push_back(
          fmt::format("{} counts for a whole machine. Of the threads that shared one, the largest "
                      "count is taken.",
                      in_quotes(event.name)));
    }
    if (asked < profile.threads) {
      notes.push_back(
          fmt::format("{} was not asked for{}. Give every process the same TARE_EVENTS.",
                      in_quotes(event.name), where(profile.threads - asked)));
    }
  }
}

void note_mistakes(const RegionProfile &profile, Notes &notes) {
  const auto name_of = [&](PathId path) { return in_quotes(profile.tree.full_name(path)); };
  NoteGroup ends(notes);
  for (const auto &entry : profile.unmatched_ends) {
    ends.add([&] {
      const auto &[name, inside] = entry.first;
      return fmt::format("{} of {} matched no open region{}.", quantity(entry.second, "end"),
                         in_quotes(name), inside == no_path ? "" : ", inside " + name_of(inside));
    });
  }
  ends.close("name");

  NoteGroup abandoned(notes), open(notes);
  for (PathId path = 0; path < profile.totals.size(); path++) {
    if (profile.totals[path].abandoned() == 0) continue;
    abandoned.add([&] {
      return fmt::format(
          "{} was left open when a region around it or its thread ended. Not included: {}.",
          name_of(path), quantity(profile.totals[path].abandoned(), "call"));
    });
  }
  abandoned.close("call path");
  for (PathId path = 0; path < profile.totals.size(); path++) {
    if (profile.totals[path].open() == 0) continue;
    open.add([&] {
      return fmt::format("{} is still open in {}. An open call is not included.", name_of(path),
                         quantity(profile.totals[path].open(), "thread"));
    });
  }
  open.close("call path");
}

void note_forks(const RegionProfile &profile, Notes &notes) {
  std::vector<PathId> inherited;
  for (PathId path = 0; path < profile.totals.size(); path++) {
    if (profile.totals[path].inherited()) inherited.push_back(path);
  }
  if (inherited.empty()) return;
  const size_t others = inherited.size() - 1;
  notes.push_back(fmt::format(
      "A process was forked inside {}{}. A call that is open at a fork counts for the parent "
      "alone, so the regions inside it, which include the child's, can add up to more.",
      in_quotes(profile.tree.full_name(inherited.back())),
      others ? " and " + quantity(others, "other call path") : ""));
}

void note_teams(const RegionProfile &profile, Notes &notes) {
  const auto borrowed = std::find_if(profile.totals.begin(), profile.totals.end(),
                                     [](const PathSums &total) { return total.workers() > 0; });
  if (borrowed != profile.totals.end()) {
    notes.push_back(fmt::format(
        "Workers ran under {}. Their counts are in the regions inside it, and not in its own. Its "
        "metrics include them.",
        in_quotes(profile.tree.full_name(static_cast<PathId>(borrowed - profile.totals.begin())))));
  }
  const auto has_waits = [](const std::vector<Share> &shares) {
    return std::any_of(shares.begin(), shares.end(),
                       [](const Share &share) { return share.sums.has_waits(); });
  };
  if (std::any_of(profile.shares.begin(), profile.shares.end(), has_waits)) {
    notes.emplace_back(
        "The spread of a parallel region, and of those inside it, leaves out the waits at "
        "barriers. So its largest value is in the thread that the others waited for.");
  }
}

void note_papi(const Process &process, Notes &notes) {
  if (process.described) return;
  notes.emplace_back("PAPI wrote these files, so the cost of its marks is still in every value.");
  if (!process.has_only_totals) return;
  notes.emplace_back(
      "PAPI 6 records no nesting, so all regions stand at the top. It records no time either: "
      "elapsed is its clock ticks over the CPU's highest frequency, and may be too short.");
}

void note_dropped(const Dropped &dropped, Notes &notes) {
  const auto note = [&notes](uint64_t calls, const std::string &cause) {
    if (calls) notes.push_back(fmt::format("Dropped {}: {}.", quantity(calls, "call"), cause));
  };
  note(dropped.too_deep,
       fmt::format("regions nest at most {} deep", quantity(TARE_MAX_REGION_DEPTH, "level")));
  note(dropped.too_long,
       fmt::format("a name was null or longer than {}", quantity(TARE_MAX_REGION_NAME, "byte")));
  note(dropped.too_many, fmt::format("a process ran out of memory, or had more than {}",
                                     quantity(TARE_MAX_REGION_PATHS, "call path")));
  if (dropped.unsaved == 0) return;
  notes.push_back(
      fmt::format("Lost {} of threads, call paths or mistakes: a file could not grow. Check the "
                  "free space, the quota and `ulimit -n`.",
                  quantity(dropped.unsaved, "record")));
}

// The library's messages do.
bool names_itself(const SkippedFile &file) {
  return file.cause.find('"' + file.file + '"') != std::string::npos;
}

}  // namespace

std::string fault_of(const SkippedFile &file) {
  return names_itself(file) ? file.cause : fmt::format("\"{}\": {}", file.file, file.cause);
}

std::string describe_run(const Report &report) {
  const RegionProfile &profile = report.profile;
  std::set<std::string> hosts, commands;
  const Process *first = &profile.processes.front();
  for (const Process &process : profile.processes) {
    hosts.insert(process.host);
    commands.insert(process.command);
    if (process.order_ns < first->order_ns) first = &process;
  }
  const size_t ranks = ranks_of(profile).size();
  return fmt::format(
      "{}: {}{}\n{}{} with {} on {}, from {} UTC.",
      report.runs.size() == 1 ? "Run " + fitted(report.runs[0], 60)
                              : quantity(report.runs.size(), "run") + " added together",
      fitted(first->command, 200),
      commands.size() > 1 ? " and " + quantity(commands.size() - 1, "other command") : "",
      profile.processes.size() > 1
          ? "Merged " + quantity(profile.processes.size(), "process", "processes")
          : "1 process",
      ranks ? " (" + quantity(ranks, "rank") + ")" : "", quantity(profile.threads, "thread"),
      hosts.size() == 1 ? fitted(first->host, 64) : quantity(hosts.size(), "host"),
      date_and_time(first->started_ns));
}

std::string note_on_other_runs(const Report &report, const std::string &option) {
  if (report.other_runs.empty()) return "";
  return fmt::format(
      "Not included: {} in {}. `tare report --list` shows every run; choose with {} ID or {} all.",
      quantity(report.other_runs.size(), "other run"), in_quotes(report.location), option, option);
}

std::string note_on_limit(size_t shown, size_t all) {
  if (shown >= all) return "";
  return fmt::format("The tables have {} of {}; --limit 0 shows all.\n", with_commas(shown),
                     quantity(all, "call path"));
}

Notes notes_on_files(const std::vector<SkippedFile> &skipped) {
  Notes notes;
  for (const bool foreign : {false, true}) {
    NoteGroup files(notes);
    for (const SkippedFile &file : skipped) {
      if (file.foreign != foreign) continue;
      files.add(
          [&] { return (names_itself(file) ? "Skipped a file: " : "Skipped ") + fault_of(file); });
    }
    files.close("file");
  }
  return notes;
}

Notes notes_on(const Report &report) {
  Notes notes = notes_on_files(report.skipped);
  note_missing_ranks(report.missing_ranks, notes);
  note_papi(report.profile.processes.front(), notes);
  note_endings(report.profile, notes);
  note_events(report.profile, notes);
  note_mistakes(report.profile, notes);
  note_forks(report.profile, notes);
  note_teams(report.profile, notes);
  note_dropped(report.profile.dropped, notes);
  return notes;
}

Notes notes_on_joined_paths(const CallTree &tree,
                            const std::vector<std::pair<PathId, PathId>> &roots) {
  if (roots.empty()) return {};
  const auto &[root, other] = roots.front();
  return {fmt::format(
      "Some threads have {} where others have {}{}. Such paths show one spread, over all their "
      "threads. --flat merges them, and `tare run --auto openmp` gives workers the whole path.",
      in_quotes(tree.name(root)), in_quotes(tree.full_name(other)),
      roots.size() > 1 ? ", and so for " + quantity(roots.size() - 1, "other name") : "")};
}

std::string notes_as_text(const Notes &notes) {
  std::string text = notes.empty() ? "" : "\nNotes\n";
  for (const std::string &note : notes) text += paragraph(note, "- ");
  return text;
}

}  // namespace tare::cli::report
