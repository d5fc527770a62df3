// Any text as a perf-PID.map. An empty line ends a reading, and a line "!" has the file rewritten.
#include <cstdio>
#include <cstdlib>

#include "record/naming/map_history.h"

namespace tare::cli::sampling::naming {
namespace {

void require(bool holds, const char *fault) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", fault);
  std::abort();
}

// What a report would make of the records, once all of their times have passed.
struct Listener final : SymbolSink {
  void put(const profile::Identity &, const KeptSymbol &) override {}
  void note(const std::string &) override {}
  void put(pid_t, const KeptSymbol &symbol) override {
    require(symbol.offset + symbol.length > symbol.offset, "a symbol is empty, or wraps around");
    require(symbol.name.size() <= most_name_bytes, "a name is too long");
    require(symbol.name.find_first_of(std::string("\n\0", 2)) == std::string::npos,
            "a name runs past its line");
    told.push_back(symbol);
  }

  std::string latest_name_at(uint64_t address) const {
    const KeptSymbol *latest = nullptr;
    for (const KeptSymbol &each : told) {
      if (address - each.offset < each.length && (!latest || each.since >= latest->since))
        latest = &each;
    }
    return latest ? latest->name : "";
  }

  std::vector<KeptSymbol> told;
};

void check_map(std::string_view text) {
  std::vector<MapLine> lines;
  for_each_map_line(text, [&](const MapLine &line) { lines.push_back(line); });
  Listener listener;
  MapHistory history(1, 1, listener);
  for (uint64_t time = 10; !text.empty(); time += 10) {
    const std::string_view part = text.substr(0, text.find("\n\n"));
    text.remove_prefix(std::min(part.size() + 2, text.size()));
    for (const MapLine &line : lines) history.hit(line.start);
    history.add({time, time + 2}, std::string(part), part.find("!\n") != part.npos);
    if (part.size() % 2) history.catch_up();
  }
  history.catch_up();
  for (const MapLine &line : lines) {
    const auto last = std::find_if(lines.rbegin(), lines.rend(), [&](const MapLine &each) {
      return each.start <= line.start && line.start < each.end;
    });
    require(listener.latest_name_at(line.start) == last->name.substr(0, most_name_bytes),
            "an address does not end up with the name of its last line");
  }
}

}  // namespace
}  // namespace tare::cli::sampling::naming

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  tare::cli::sampling::naming::check_map({reinterpret_cast<const char *>(data), size});
  return 0;
}
