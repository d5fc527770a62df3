// A catalog that closes itself, and the settings that change what names mean.
#ifndef TARE_TESTS_CATALOG_H
#define TARE_TESTS_CATALOG_H

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <tare/machine.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>

namespace support {

class Catalog {
 public:
  static tare_query query(const char *cpu = nullptr, uint64_t kinds = 0, uint64_t flags = 0) {
    return {sizeof(tare_query), flags, kinds, nullptr, cpu};
  }
  explicit Catalog(const tare_query &wanted) : count_(tare_catalog_list(&catalog_, &wanted)) {}
  explicit Catalog(const std::string &events, const tare_query &wanted = query())
      : count_(tare_catalog_describe(&catalog_, events.c_str(), &wanted)) {}
  Catalog(const Catalog &) = delete;
  Catalog &operator=(const Catalog &) = delete;
  ~Catalog() { tare_catalog_close(catalog_); }

  int count() const { return count_; }

  const tare_entry &operator[](int index) const {
    const tare_entry *entry = tare_catalog_entry(catalog_, index);
    if (entry == nullptr) throw std::runtime_error(std::string("no entry: ") + tare_last_error());
    return *entry;
  }

  int find(const std::string &name) const {
    for (int i = 0; i < count_; i++)
      if (name == (*this)[i].name) return i;
    return -1;
  }
  const tare_entry &named(const std::string &name) const { return (*this)[find(name)]; }

  const tare_operand &operand(int entry = 0, int index = 0) const {
    const tare_operand *operand = tare_catalog_operand(catalog_, entry, index);
    if (operand == nullptr) throw std::runtime_error((*this)[entry].cause);
    return *operand;
  }

  // "type:config[:config1]:modifiers" for each operand, in hexadecimal.
  std::string encoding(int entry = 0) const {
    std::ostringstream text;
    for (int i = 0; i < (*this)[entry].operand_count; i++) {
      const tare_operand &each = operand(entry, i);
      text << std::hex << (i != 0 ? " " : "") << each.type << ':' << each.config;
      if (each.config1 != 0) text << ':' << each.config1;
      text << ':' << each.modifiers;
    }
    return text.str();
  }

 private:
  tare_catalog *catalog_ = nullptr;
  int count_;
};

// The encoding of a name, or why it has none.
inline std::string encoding_of(const std::string &name, const char *cpu = nullptr) {
  const Catalog catalog(name, Catalog::query(cpu, 0, TARE_QUERY_NO_PROBES));
  if (catalog.count() < 0) return tare_last_error();
  return catalog[0].error != 0 ? catalog[0].cause : catalog.encoding();
}

inline void expect_every_name_parses_back(const tare_query &query) {
  const Catalog listed(query);
  ASSERT_GT(listed.count(), 0) << tare_last_error();
  for (int first = 0; first < listed.count(); first += 100) {
    std::string names, canonical, encodings, canonical_encodings;
    for (int i = first; i < first + 100 && i < listed.count(); i++) {
      if (listed[i].kind == TARE_KIND_GROUP) continue;
      names += std::string(listed[i].name) + ",";
      encodings += listed.encoding(i) + ";";
    }
    if (names.empty()) continue;
    const Catalog again(names, Catalog::query(query.cpu, 0, TARE_QUERY_NO_PROBES));
    std::string found, expected;
    for (int i = 0; i < again.count(); i++) {
      EXPECT_NE(again[i].availability, TARE_UNKNOWN_NAME)
          << again[i].name << ": " << again[i].cause;
      found += again.encoding(i) + ";";
      if (again[i].operand_count != 1) continue;
      canonical += std::string(again.operand(i).canonical) + ",";
      expected += again.encoding(i) + ";";
    }
    EXPECT_EQ(found, encodings) << names;
    if (canonical.empty()) continue;
    const Catalog plain(canonical, Catalog::query(query.cpu, 0, TARE_QUERY_NO_PROBES));
    for (int i = 0; i < plain.count(); i++) canonical_encodings += plain.encoding(i) + ";";
    EXPECT_EQ(canonical_encodings, expected) << canonical;
  }
}

class ScopedVariable {
 public:
  ScopedVariable(const char *name, const std::string &value) : name_(name) {
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable &) = delete;
  ScopedVariable &operator=(const ScopedVariable &) = delete;
  ~ScopedVariable() { unsetenv(name_); }

 private:
  const char *name_;
};

// A file that TARE_PRESETS names for as long as this lasts.
class UserPresets {
 public:
  explicit UserPresets(const std::string &text)
      : fd_(memfd_create("presets", MFD_CLOEXEC)), variable_("TARE_PRESETS", path()) {
    EXPECT_EQ(write(fd_, text.data(), text.size()), static_cast<ssize_t>(text.size()));
  }
  ~UserPresets() { close(fd_); }

  static std::string for_any_cpu(const std::string &lines) {
    return "tare-presets 1\n[cpu any]\n" + lines;
  }
  std::string path() const { return "/proc/self/fd/" + std::to_string(fd_); }

 private:
  int fd_;
  ScopedVariable variable_;
};

}  // namespace support

#endif
