#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/draft_file.h"

namespace tare::cli::profile {

// A file that appears whole or not at all, and replaces another only if told to. "-" is standard
// output; a pipe or a device is written as it is.
class ExportFile {
 public:
  ExportFile(std::string path, bool replace);

  const std::string &path() const { return path_; }
  uint64_t size() const { return size_; }

  void write(std::string_view bytes);
  void rewrite_start(std::string_view bytes);
  void flush();
  void commit();

 private:
  const Descriptor &file() const { return draft_ ? draft_->file() : stream_; }
  [[noreturn]] void fail() const;
  [[noreturn]] void refuse_to_replace() const;

  std::string path_, target_;
  bool replace_;
  std::optional<DraftFile> draft_;
  Descriptor stream_;  // in place of a draft
  std::string buffer_;
  uint64_t size_ = 0;
};

// The files need not exist.
bool is_same_file(const std::string &a, const std::string &b);

}  // namespace tare::cli::profile
