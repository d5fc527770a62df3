// Runs marks in a fresh process, and reads back the files that it leaves.
#ifndef TARE_TESTS_REGIONS_H
#define TARE_TESTS_REGIONS_H

#include <fcntl.h>
#include <tare/region.h>
#include <tare/region_file.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>
#include <vector>

#include "child.h"
#include "first_stderr.h"

namespace support {

class RegionFile {
 public:
  explicit RegionFile(const std::string &path) {
    tare_region_file *file = nullptr;
    if (tare_region_file_open(&file, path.c_str()) < 0) throw std::runtime_error(tare_last_error());
    file_.reset(file, tare_region_file_close);
  }

  const tare_region_file *get() const { return file_.get(); }
  const tare_region_process &process() const { return *tare_region_file_process(get()); }
  const tare_region_thread &thread(size_t i = 0) const {
    return *tare_region_file_thread(get(), i);
  }
  const tare_region_column &column(size_t i) const { return *tare_region_file_column(get(), 0, i); }
  const tare_region_path &path(size_t i) const { return *tare_region_file_path(get(), i); }

  std::string full_name(size_t i) const {
    return (path(i).parent < 0 ? "" : full_name(path(i).parent) + "/") + path(i).name;
  }
  size_t find(const std::string &name) const {
    for (size_t i = 0; i < process().path_count; i++)
      if (full_name(i) == name) return i;
    throw std::runtime_error("no path " + name);
  }
  const tare_region_path &path(const std::string &name) const { return path(find(name)); }
  const tare_region_value &value(const std::string &name, size_t column = 1) const {
    return *tare_region_file_value(get(), find(name), column);
  }
  std::map<std::string, uint64_t> calls() const {
    std::map<std::string, uint64_t> found;
    for (size_t i = 0; i < process().path_count; i++) found[full_name(i)] += path(i).calls;
    return found;
  }

 private:
  std::shared_ptr<tare_region_file> file_;
};

using Calls = std::map<std::string, uint64_t>;

inline std::string contents(const std::string &path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline void pair(const char *name) {
  tare_region_begin(name);
  tare_region_end(name);
}

class RegionTest : public testing::Test {
 protected:
  void SetUp() override {
    root_ = testing::TempDir() + "tare-regions-XXXXXX";
    ASSERT_NE(mkdtemp(root_.data()), nullptr);
    folder_ = root_ + "/out/deep";
    forget_warnings();
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  // For a child process. Null events leave the default.
  void prepare(const char *events) const {
    if (events != nullptr) setenv("TARE_EVENTS", events, 1);
    setenv("TARE_OUTPUT", folder_.c_str(), 1);
    collect_warnings();
  }
  void run(const char *events, const Job &body) const {
    in_child([&] {
      prepare(events);
      body();
    });
  }
  std::vector<std::string> files() const {
    std::vector<std::string> found;
    std::error_code absent;
    for (const auto &entry : std::filesystem::directory_iterator(folder_, absent))
      found.push_back(entry.path());
    std::sort(found.begin(), found.end());
    return found;
  }
  RegionFile measure(const char *events, const Job &body) const {
    run(events, body);
    if (files().size() != 1) throw std::runtime_error("not one file; stderr has: " + messages());
    return RegionFile(files()[0]);
  }
  static std::string messages() { return contents(first_stderr_path); }
  static int64_t message_count() {
    const std::string text = messages();
    return std::count(text.begin(), text.end(), '\n');
  }

  std::string root_, folder_;
};

}  // namespace support

#endif
