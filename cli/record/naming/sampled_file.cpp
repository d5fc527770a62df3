#include "record/naming/sampled_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/names/kernel_functions.h"
#include "record/naming/recorded_file.h"
#include "support/files.h"

namespace tare::cli::sampling::naming {
namespace {

using profile::ElfFile;
using Kind = profile::Identity::Kind;

// libdwfl's search would follow the process's links with the recorder's root and rights.
Descriptor open_debug_file(const ElfFile &file, const std::string &path, const ProcessView &view) {
  const std::string &id = file.build_id(), &link = file.debug_link();
  if (id.size() < 4 || file.section(".symtab")) return Descriptor();
  const std::string system = "/usr/lib/debug", beside = path.substr(0, path.rfind('/') + 1);
  std::vector<std::string> places = {
      fmt::format("{}/.build-id/{}/{}.debug", system, id.substr(0, 2), id.substr(2))};
  if (!link.empty())
    places.insert(places.end(), {beside + link, beside + ".debug/" + link, system + beside + link});
  for (const std::string &place : places) {
    Descriptor found = view.open_file(place);
    const auto debug = found ? ElfFile::read(found) : nullptr;
    if (debug && debug->build_id() == id && debug->section(".symtab") &&
        file.has_addresses_of(*debug)) {
      return found;
    }
  }
  return Descriptor();
}

}  // namespace

void SampledFile::seen_in(const tare_mapping &mapping) {
  source_ = mapping;
}

void SampledFile::hold() {
  constexpr int most_failures = 16;
  if (file_ || identity_.kind != Kind::file || source_.record.pid == last_tried_ ||
      failures_ == most_failures) {
    return;
  }
  tare_mapping mapping = source_;
  mapping.path = identity_.path.c_str();
  mapping.build_id = identity_.build_id.c_str();
  mapping.file_size = identity_.size;
  mapping.file_mtime_ns = identity_.mtime_ns;
  std::optional<ProcessView> view = ProcessView::of(mapping.record.pid);
  if (!view) view = ProcessView::of_ended_process();
  file_ = open_recorded_file(mapping, *view);
  if (const auto file = file_ ? ElfFile::read(file_) : nullptr) {
    debug_file_ = open_debug_file(*file, identity_.path, *view);
  } else {
    last_tried_ = mapping.record.pid;
    failures_++;
  }
}

// Whatever lies inside is kept too, so that later samples there need no second look.
void SampledFile::keep(const profile::Symbol &function, uint64_t shift,
                       const profile::SymbolTable &named) {
  std::vector<profile::Symbol> symbols = named.within(function);
  symbols.push_back(function);
  for (const profile::Symbol &symbol : symbols) {
    if (kept_bytes_ > most_bytes_) return;
    if (symbol.end <= symbol.start || !kept_bounds_.emplace(symbol.start, symbol.end).second)
      continue;
    kept_.push_back({symbol.start - shift, symbol.end - symbol.start,
                     symbol.name.empty() ? fmt::format("+{:#x}", symbol.start)
                                         : symbol.name.substr(0, most_name_bytes)});
    kept_bytes_ += kept_.back().bytes();
  }
  covered_.put(function.start - shift, {function.end - shift});
}

void SampledFile::resolve_in(const ElfFile &file, const ElfFile *debug_file) {
  profile::FileFunctions functions(file, debug_file);
  for (const uint64_t offset : waiting_) {
    const auto address = covered_.at(offset) ? std::nullopt : file.address_of(offset);
    const profile::Symbol *function = address ? functions.at(*address) : nullptr;
    if (function) keep(*function, *address - offset, functions.named());
  }
}

// The kernel is slow to list its functions, so its own are held. Those of modules go stale.
void SampledFile::resolve_in_kernel() {
  const auto name_by = [&](const profile::SymbolTable &functions) {
    for (auto each = waiting_.begin(); each != waiting_.end();) {
      const profile::Symbol *function = functions.find(*each);
      if (function && !covered_.at(*each)) keep(*function, 0, functions);
      each = function ? waiting_.erase(each) : std::next(each);
    }
  };
  if (!kernel_) kernel_ = profile::kernel_functions(false);
  name_by(*kernel_);
  if (!waiting_.empty() && !kernel_->empty() && !first_line_of("/proc/modules").empty())
    name_by(profile::kernel_functions(true));
}

void SampledFile::resolve(SymbolSink &sink, size_t room_bytes) {
  if (waiting_.empty()) return;
  const size_t told = kept_.size();
  most_bytes_ = kept_bytes_ + room_bytes;
  hold();
  if (identity_.kind == Kind::kernel) {
    resolve_in_kernel();
  } else if (identity_.kind == Kind::vdso) {
    const auto vdso = identity_.size == sizeof(void *) ? ElfFile::own_vdso() : nullptr;
    if (vdso) resolve_in(*vdso, nullptr);
  } else if (const auto file = ElfFile::read(file_); file && file->is(identity_)) {
    // Either may have been written over since it was opened.
    const auto debug = ElfFile::read(debug_file_);
    resolve_in(*file, debug && debug->build_id() == identity_.build_id ? debug.get() : nullptr);
  }
  waiting_ = {};
  for (size_t index = told; index < kept_.size(); index++) sink.put(identity_, kept_[index]);
  if (kept_bytes_ > most_bytes_) {
    sink.note(
        fmt::format("The recording keeps at most {} MB of names, so a report needs the "
                    "recorded files for the rest.",
                    most_kept_bytes >> 20));
  }
}

void SampledFile::restate(SymbolSink &sink) const {
  for (const KeptSymbol &symbol : kept_) sink.put(identity_, symbol);
}

}  // namespace tare::cli::sampling::naming
