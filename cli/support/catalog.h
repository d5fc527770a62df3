#pragma once

#include <tare/events.h>

#include <memory>
#include <string>
#include <vector>

namespace tare::cli {

// An entry with its operands. Its strings last as long as the catalog.
struct Entry : tare_entry {
  std::vector<tare_operand> operands;

  // Whether it counts the measured tasks' own work, unlike elapsed time or a whole machine's
  // events.
  bool follows_tasks() const;
};

// Owns a catalog of names. The query's size is filled in here.
class Catalog {
 public:
  static Catalog list(tare_query query);
  static Catalog describe(const std::string &events, tare_query query);

  const std::vector<Entry> &entries() const { return entries_; }

 private:
  explicit Catalog(tare_catalog *opened);

  std::unique_ptr<tare_catalog, decltype(&tare_catalog_close)> catalog_;
  std::vector<Entry> entries_;
};

}  // namespace tare::cli
