#include "doctor/validation/arena.h"

#include <sys/mman.h>

#include <utility>

namespace tare::cli::validation {

Arena::Arena(size_t slots, size_t stride, Pages pages, std::string_view code)
    : walk_{nullptr, slots, stride}, pages_(pages), code_(code) {}

Arena::~Arena() {
  if (mapping_) munmap(mapping_, mapped_bytes_);
}

Walk *Arena::walk() {
  if (!std::exchange(was_tried_, true)) is_ready_ = map();
  return is_ready_ ? &walk_ : nullptr;
}

bool Arena::map() {
  constexpr size_t huge_page = 2 << 20;
  const size_t bytes = (walk_.slots * walk_.stride + huge_page - 1) / huge_page * huge_page;
  const bool is_written = pages_ != Pages::small_alike;
  mapped_bytes_ = bytes + huge_page;
  void *mapping = mmap(nullptr, mapped_bytes_, is_written ? PROT_READ | PROT_WRITE : PROT_READ,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return false;
  mapping_ = mapping;
  walk_.base = static_cast<char *>(mapping) + -reinterpret_cast<uintptr_t>(mapping) % huge_page;
  madvise(walk_.base, bytes, pages_ == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);

  // Every page is faulted in now, and none in the middle of a count.
  constexpr size_t least_page = 4096;
  const size_t step = code_.empty() && walk_.stride < least_page ? least_page : walk_.stride;
  for (char *slot = walk_.base; slot < walk_.base + walk_.slots * walk_.stride; slot += step) {
    volatile char *first = slot;
    if (!is_written) {
      [[maybe_unused]] const char zero = *first;
    } else if (code_.empty()) {
      *first = 0;
    } else {
      __builtin___clear_cache(slot, slot + code_.copy(slot, code_.size()));
    }
  }
  return code_.empty() || mprotect(walk_.base, bytes, PROT_READ | PROT_EXEC) == 0;
}

}  // namespace tare::cli::validation
