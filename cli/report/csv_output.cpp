#include "report/fields.h"
#include "report/view.h"
#include "support/output.h"

namespace tare::cli::report {

void write_csv(const Report &report, const Contents &contents) {
  const RegionProfile &profile = report.profile;
  const auto write_row = [&](Fields &fields, const Process &process, int32_t thread,
                             const PathSums &sums, const PathSums &total) {
    if (profile.split != Split::none) add_member(fields, process, thread);
    add_sums(fields, profile, contents, sums, total);
    fields.integer("format_version", output_version);
    write_out(fields.take() + '\n');
  };

  Fields header = csv_header_with_place();
  write_row(header, Process(), 0, PathSums(), PathSums());

  const std::vector<PathId> order = profile.tree.in_order(profile.weights());
  const std::vector<PathId> ids = number_rows(order);
  Fields row(Fields::Syntax::csv_row);
  for (const PathId path : order) {
    const PathSums &total = profile.totals[path];
    if (profile.split == Split::none) {
      add_place(row, profile.tree, path, ids);
      write_row(row, profile.processes.front(), 0, total, total);
      continue;
    }
    for (const Share &share : profile.shares[path]) {
      const Member &member = profile.members[share.member];
      add_place(row, profile.tree, path, ids);
      write_row(row, profile.processes[member.process], member.thread, share.sums, total);
    }
  }
}

}  // namespace tare::cli::report
