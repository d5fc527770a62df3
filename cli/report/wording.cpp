#include "report/wording.h"

#include <fmt/core.h>

#include <cmath>
#include <ctime>

#include "support/text.h"

namespace tare::cli::report {
namespace {

std::string four_digits(double number) {
  const double size = std::abs(number);
  return with_commas(number, size < 9.9995 ? 3 : size < 99.995 ? 2 : size < 999.95 ? 1 : 0);
}

bool continues_character(char byte) {
  return (byte & 0xc0) == 0x80;
}

// The length of the longest beginning that fits `width` columns.
size_t fitting_length(std::string_view text, size_t width) {
  size_t length = 0;
  while (length < text.size()) {
    size_t next = length + 1;
    while (next < text.size() && continues_character(text[next])) next++;
    const size_t more = display_width(text.substr(length, next - length));
    if (more > width) break;
    width -= more;
    length = next;
  }
  return length;
}

}  // namespace

std::string quantity(uint64_t count, std::string_view singular, std::string_view plural) {
  const std::string number = with_commas(count);
  if (count == 1) return fmt::format("{} {}", number, singular);
  return plural.empty() ? fmt::format("{} {}s", number, singular)
                        : fmt::format("{} {}", number, plural);
}

std::string short_count(double count) {
  if (std::abs(count) < 1e7) return with_commas(count, 0);
  count /= 1000;
  for (const char *prefix : {"M", "G", "T", "P"}) {
    count /= 1000;
    if (std::abs(count) < 999.95) return four_digits(count) + prefix;
  }
  return four_digits(count / 1000) + 'E';
}

std::string short_time(double ns) {
  if (std::abs(ns) < 999.5) return fmt::format("{:.0f} ns", ns);
  for (const char *unit : {" us", " ms"}) {
    ns /= 1000;
    if (std::abs(ns) < 999.95) return four_digits(ns) + unit;
  }
  ns /= 1000;
  return (std::abs(ns) < 1e7 ? four_digits(ns) : short_count(ns)) + " s";
}

std::string short_value(double count, const Event &event) {
  const double value = count * event.scale;
  if (event.unit == "ns") return short_time(value);
  const bool is_fine = value != std::floor(value) && std::abs(value) < 1000;
  return is_fine ? fmt::format("{:.4g}", value) : short_count(value);
}

std::string title_of(const Event &event) {
  const bool in_values = event.unit.empty() || event.unit == "ns";
  return in_values ? event.name : fmt::format("{} ({})", event.name, event.unit);
}

std::string Marks::net(const Amount &amount, const Event &event) {
  return mark(short_value(static_cast<double>(amount.net), event), amount.status,
              amount.within_noise());
}

std::string Marks::raw(const Amount &amount, const Event &event) {
  return mark(short_value(static_cast<double>(amount.raw), event), amount.status);
}

std::string Marks::mark(const std::string &text, Status status, bool within_noise) {
  used_[static_cast<size_t>(status)] = true;
  if (status == Status::not_counted) return "n/a";
  used_noise_ = used_noise_ || within_noise;
  constexpr const char *signs[] = {"", "~", ">"};
  return fmt::format("{}{}{}", within_noise ? "?" : "", signs[static_cast<size_t>(status)], text);
}

std::string Marks::legend() const {
  constexpr const char *meanings[] = {
      "", "  ~  estimated: counted part of the time, shared, or a call was left open\n",
      "  >  a lower bound: some ranks, threads or calls are not in it\n",
      "n/a  not counted, or no call has finished\n"};
  std::string text;
  if (used_noise_) text += "  ?  within the noise of the marks' own cost\n";
  for (size_t status = 0; status < std::size(meanings); status++) {
    if (used_[status]) text += meanings[status];
  }
  return text;
}

std::string fitted(std::string_view text, size_t width) {
  std::string safe = terminal_safe(text);
  if (display_width(safe) <= width) return safe;
  // No character takes more columns than bytes.
  size_t tail = safe.size() - (width - 3) / 3;
  while (tail < safe.size() && continues_character(safe[tail])) tail++;
  const size_t head = fitting_length(safe, width - 3 - (safe.size() - tail));
  return safe.substr(0, head) + "..." + safe.substr(tail);
}

std::string in_quotes(std::string_view name) {
  return '"' + fitted(name, 72) + '"';
}

std::string paragraph(std::string_view text, std::string_view bullet) {
  const size_t room = page_width - bullet.size();
  std::string words;
  for (const std::string_view line : split(text, '\n')) {
    const std::string safe = terminal_safe(line);
    for (std::string_view word : split(safe, ' ')) {
      do {
        const size_t length = fitting_length(word, room);
        words.append(words.empty() ? "" : " ").append(word.substr(0, length));
        word.remove_prefix(length);
      } while (!word.empty());
    }
  }
  return std::string(bullet) + wrap(words, bullet.size());
}

std::string date_and_time(int64_t ns) {
  const time_t seconds = ns / 1'000'000'000;
  tm parts{};
  gmtime_r(&seconds, &parts);
  char text[64];
  return {text, strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts)};
}

std::string member_name(const Profile &profile, size_t member) {
  const Process &process = profile.processes[profile.members[member].process];
  const int32_t thread = profile.members[member].thread;
  if (profile.members[member].several) return "several threads";
  if (process.rank < 0) {
    return thread ? fmt::format("tid {}", thread) : fmt::format("pid {}", process.pid);
  }
  return thread ? fmt::format("rank {} tid {}", process.rank, thread)
                : fmt::format("rank {}", process.rank);
}

}  // namespace tare::cli::report
