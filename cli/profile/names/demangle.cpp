#include "profile/names/demangle.h"

// Without this, libiberty declares a basename() that conflicts with the C library's.
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // as on Fedora
#endif

#include <csetjmp>

namespace tare::cli::profile {
namespace {

// A mangled name can refer back to its own parts, so a short one may stand for gigabytes.
constexpr size_t most_demangled_bytes = 65536;

struct Demangling {
  std::string text;
  std::jmp_buf too_long;
};

// The demanglers have no other way to be stopped, and keep their state on the stack.
void add_demangled(const char *part, size_t length, void *context) {
  Demangling &result = *static_cast<Demangling *>(context);
  if (result.text.size() + length > most_demangled_bytes) std::longjmp(result.too_long, 1);
  result.text.append(part, length);
}

bool demangle_by(decltype(rust_demangle_callback) demangler, const char *name, Demangling &result) {
  result.text.clear();
  if (setjmp(result.too_long)) return false;
  return demangler(name, DMGL_PARAMS | DMGL_ANSI, add_demangled, &result) && !result.text.empty();
}

}  // namespace

std::string demangled(const std::string &name) {
  std::string plain = name.substr(0, name.find('@', 1));
  if (plain.compare(0, 2, "_Z") != 0 && plain.compare(0, 2, "_R") != 0) return plain;
  Demangling result{};
  // Rust's older names are valid C++ ones too.
  for (const auto demangler : {rust_demangle_callback, cplus_demangle_v3_callback})
    if (demangle_by(demangler, plain.c_str(), result)) return std::move(result.text);
  return plain;
}

}  // namespace tare::cli::profile
