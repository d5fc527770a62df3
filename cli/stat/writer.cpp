#include "stat/writer.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::totals {

Writer::Writer(const Request &request, const Plan &plan) : request_(request), plan_(plan) {
  if (request_.log_fd) {
    file_name_ = fmt::format("descriptor {}", request_.log_fd);
    file_ = Descriptor(fcntl(static_cast<int>(request_.log_fd), F_DUPFD_CLOEXEC, 0));
    if (!file_) throw os_error("cannot write to " + file_name_);
    if (request_.append) lseek(file_.get(), 0, SEEK_END);
  }
  if (request_.output) {
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (request_.append ? O_APPEND : O_TRUNC);
    file_name_ = '"' + *request_.output + '"';
    file_ = Descriptor(open(request_.output->c_str(), flags, 0666));
    if (!file_) throw os_error("cannot write to " + file_name_);
    const time_t now = std::time(nullptr);
    put(fmt::format("# started on {}\n", std::ctime(&now)));
  }
  for (const Event &event : plan_.events) {
    if (request_.verbosity < 2 || event.encoding.empty()) continue;
    write_error(terminal_safe(fmt::format("{} is {}", event.name, event.encoding)) + '\n');
  }
}

// perf's lines: the count before scaling, and the times enabled and running.
void Writer::trace(const Readings &readings) {
  for (size_t place = 0; request_.verbosity > 0 && place < readings.size(); place++) {
    const std::string &label = plan_.places[place].label;
    for (size_t event = 0; event < plan_.events.size(); event++) {
      const Reading &reading = readings[place][event];
      if (reading.empty() || !reading[0].is_supported) continue;
      put(fmt::format("{}: {} {} {}\n",
                      terminal_safe(plan_.events[event].name + (label.empty() ? "" : ": " + label)),
                      reading[0].unscaled, reading[0].enabled_ns, reading[0].running_ns));
    }
  }
}

void Writer::write(const Report &report) {
  for (const Row &row : report.rows) remember_cause(row);
  if (request_.format == Format::separated) {
    put(as_separated(report, request_));
  } else if (request_.format == Format::json) {
    put(as_json_lines(report, request_));
  } else {
    put((report.ends_at && !has_written_ ? interval_heading(request_) : "") +
        as_table(report, request_));
  }
  has_written_ = true;
}

void Writer::note(std::string sentence) {
  notes_.push_back(std::move(sentence));
}

void Writer::remember_cause(const Row &row) {
  if (row.cause.empty()) return;
  const char *if_missing = row.is_supported ? "not counted" : "not supported";
  const std::string verdict = row.amount ? "estimated" : if_missing;
  auto cause = std::find_if(causes_.begin(), causes_.end(), [&](const Cause &known) {
    return known.verdict == verdict && known.text == row.cause;
  });
  if (cause == causes_.end()) cause = causes_.insert(cause, {verdict, row.cause, {}});
  std::vector<std::string> &events = cause->events;
  if (std::find(events.begin(), events.end(), row.event.name) == events.end()) {
    events.push_back(row.event.name);
  }
}

bool Writer::finish() {
  std::string text;
  const auto add = [&text](const std::string &sentence) {
    text += ' ' + wrap(terminal_safe(sentence), 1) + '\n';
  };
  for (const Cause &cause : causes_) {
    add(as_sentence(fmt::format("{} {}: {}", join(cause.events, ", "), cause.verdict, cause.text)));
  }
  for (const std::string &sentence : notes_) add(sentence);

  // Sentences would break a script that parses standard error.
  if (request_.format == Format::text) {
    put((request_.interval_ms && !text.empty() ? "\n" : "") + text);
  } else if (request_.output || request_.verbosity > 0 || isatty(STDERR_FILENO)) {
    write_error(text);
  }
  return !has_failed_;
}

// What the file does not take goes to standard error, so that no count is lost.
void Writer::put(std::string_view text) {
  for (std::string_view rest = text; file_ && !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file_.get(), rest.data(), rest.size()));
    if (written < 0) {
      warn(os_error("cannot write to " + file_name_).what());
      has_failed_ = true;
      file_ = Descriptor();
    } else {
      rest.remove_prefix(static_cast<size_t>(written));
    }
  }
  if (!file_) write_error(text);
}

}  // namespace tare::cli::totals
