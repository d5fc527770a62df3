#include "profile/names/demangle.h"

#ifdef TARE_HAS_LIBIBERTY
// Without this, libiberty declares a basename() that conflicts with the C library's.
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // as on Fedora
#endif
#else
// GCC's runtime has libiberty's C++ demangler. Unlike __cxa_demangle(), this entry can be stopped.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __gcclibcxx_demangle_callback(const char *, void (*)(const char *, size_t, void *),
                                             void *);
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

using Demangler = bool (*)(const char *name, Demangling *result);

#ifdef TARE_HAS_LIBIBERTY
template <auto demangle>
bool by_libiberty(const char *name, Demangling *result) {
  return demangle(name, DMGL_PARAMS | DMGL_ANSI, add_demangled, result);
}

// Rust's older names are valid C++ ones too.
constexpr Demangler demanglers[] = {by_libiberty<rust_demangle_callback>,
                                    by_libiberty<cplus_demangle_v3_callback>};
#else
bool by_runtime(const char *name, Demangling *result) {
  return __gcclibcxx_demangle_callback(name, add_demangled, result) == 0;
}

constexpr Demangler demanglers[] = {by_runtime};
#endif

bool demangle_by(Demangler demangler, const char *name, Demangling &result) {
  result.text.clear();
  if (setjmp(result.too_long)) return false;
  return demangler(name, &result) && !result.text.empty();
}

}  // namespace

std::string demangled(const std::string &name) {
  std::string plain = name.substr(0, name.find('@', 1));
  if (plain.compare(0, 2, "_Z") != 0 && plain.compare(0, 2, "_R") != 0) return plain;
  Demangling result{};
  for (const Demangler demangler : demanglers)
    if (demangle_by(demangler, plain.c_str(), result)) return std::move(result.text);
  return plain;
}

}  // namespace tare::cli::profile
