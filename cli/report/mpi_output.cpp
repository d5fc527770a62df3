#include "report/mpi_output.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/table.h"

namespace tare::cli::report {
namespace {

// Of the ranks that have a share. It is an estimate if others have none.
MpiTime total_of(const std::vector<MpiTime> &ranks) {
  MpiTime total;
  for (const MpiTime &rank : ranks) {
    if (rank.share()) {
      total.add(rank);
    } else {
      total.status = std::max(total.status, Status::estimated);
    }
  }
  if (total.elapsed_ns == 0) total.status = Status::not_counted;
  return total;
}

std::vector<std::string> row_of(std::string label, const MpiTime &time, StatusSigns &signs) {
  const std::optional<double> share = time.share();
  return {std::move(label),
          signs.with_sign(short_time(time.mpi_ns), share ? time.status : Status::partial),
          share ? short_time(time.elapsed_ns) : signs.missing(),
          signs.with_sign(fmt::format("{:.1f}%", 100 * share.value_or(0)), time.status),
          short_time(time.init_finalize_ns)};
}

Json json_of(Json object, const MpiTime &time) {
  object.set("mpi_ns", time.mpi_ns)
      .set("elapsed_ns", time.share() ? Json(time.elapsed_ns) : Json())
      .set("init_finalize_ns", time.init_finalize_ns)
      .set("share", time.share())
      .set("status", status_name(time.status));
  return object;
}

}  // namespace

std::string mpi_table(const RegionProfile &profile, StatusSigns &signs) {
  if (profile.mpi_times.empty()) return "";
  Table table({{"time in MPI", Align::left},
               {"in MPI", Align::right},
               {"of", Align::right},
               {"share", Align::right},
               {"init, finalize", Align::right}});
  const auto add = [&](const std::string &lead, const MpiTime &rank) {
    table.add(row_of("  " + lead + rank_name(profile.processes[rank.process]), rank, signs));
  };
  std::vector<MpiTime> known;
  std::copy_if(profile.mpi_times.begin(), profile.mpi_times.end(), std::back_inserter(known),
               [](const MpiTime &rank) { return rank.share().has_value(); });
  if (profile.mpi_times.size() <= most_members_listed) {
    for (const MpiTime &rank : profile.mpi_times) add("", rank);
  } else if (!known.empty()) {
    std::stable_sort(known.begin(), known.end(),
                     [](const MpiTime &a, const MpiTime &b) { return a.share() < b.share(); });
    size_t quarters = 0;
    for (const char *place : {"least", "lower quartile", "median", "upper quartile", "most"}) {
      add(fmt::format("{}: ", place), known[(known.size() - 1) * quarters++ / 4]);
    }
  }
  if (known.size() > 1)
    table.add(row_of("  " + quantity(known.size(), "rank"), total_of(known), signs));
  const size_t unknown = profile.mpi_times.size() - known.size();
  if (unknown == 0) return '\n' + table.render();
  return '\n' + table.render() +
         paragraph(fmt::format("There is no share for {} whose end is not known.",
                               quantity(unknown, "rank")));
}

Json mpi_json(const RegionProfile &profile) {
  if (profile.mpi_times.empty()) return {};
  Json ranks = Json::array();
  for (const MpiTime &rank : profile.mpi_times) {
    const Process &process = profile.processes[rank.process];
    ranks.push(json_of(Json::object({{"rank", process.rank < 0 ? Json() : Json(process.rank)},
                                     {"host", process.host},
                                     {"pid", process.pid}}),
                       rank));
  }
  Json all = json_of(Json::object(), total_of(profile.mpi_times));
  all.set("ranks", std::move(ranks));
  return all;
}

}  // namespace tare::cli::report
