#include <algorithm>

#include "report/fields.h"
#include "report/json_output.h"
#include "report/notes.h"
#include "report/view.h"
#include "report/wording.h"
#include "support/output.h"
#include "support/table.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

void add_run(Fields &fields, const Run &run) {
  fields.text("run", run.id);
  fields.integer("started_ns", run.processes.front().started_ns);
  fields.integer("processes", static_cast<int64_t>(run.processes.size()));
  fields.text("command", run.processes.front().command);
  if (!fields.is_json()) fields.integer("format_version", output_version);
}

std::string table_of_runs(const std::vector<Run> &runs) {
  // An id is never cut, as it is there to be typed.
  constexpr size_t other_columns = 34, least_room = 12;
  size_t id_width = 3;
  for (const Run &run : runs) id_width = std::max(id_width, display_width(terminal_safe(run.id)));
  const size_t room = page_width - std::min(other_columns + id_width, page_width - least_room);

  Table table({{"run", Align::left},
               {"started (UTC)", Align::left},
               {"processes", Align::right},
               {"command", Align::left}});
  for (const Run &run : runs) {
    const Process &first = run.processes.front();
    table.add({run.id, date_and_time(first.started_ns), with_commas(run.processes.size()),
               fitted(first.command, room)});
  }
  return table.render();
}

}  // namespace

void write_run_list(const Folder &folder, Format format) {
  require_runs(folder);
  for (const std::string &note : notes_on_files(folder.skipped)) warn(note);
  if (format == Format::text) return write_out(table_of_runs(folder.runs));

  if (format == Format::csv) {
    Fields header(Fields::Syntax::csv_header), row(Fields::Syntax::csv_row);
    add_run(header, folder.runs.front());
    write_out(header.take() + '\n');
    for (const Run &run : folder.runs) {
      add_run(row, run);
      write_out(row.take() + '\n');
    }
    return;
  }
  write_up_to_array(Json::object({{"format", "tare-runs"}, {"version", output_version}}), "runs");
  Fields fields(Fields::Syntax::json);
  for (const Run &run : folder.runs) {
    add_run(fields, run);
    print_out("{}\n    {{{}}}", &run == &folder.runs.front() ? "" : ",", fields.take());
  }
  write_out("\n  ]\n}\n");
}

}  // namespace tare::cli::report
