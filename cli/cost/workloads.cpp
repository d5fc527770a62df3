#include "cost/workloads.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "support/errors.h"

namespace tare::cli::cost {
namespace {

template <typename Element>
class SharedArray {
 public:
  explicit SharedArray(size_t count) : bytes_(count * sizeof(Element)) {
    void *memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw os_error("cannot get memory for the workload");
    data_ = static_cast<Element *>(memory);
  }
  SharedArray(const SharedArray &) = delete;
  SharedArray &operator=(const SharedArray &) = delete;
  ~SharedArray() { munmap(data_, bytes_); }

  Element &operator[](size_t index) const { return data_[index]; }

 private:
  size_t bytes_;
  Element *data_ = nullptr;
};

// The image is x^2 + xy + 2y^2, whose gradient the filter gives exactly, times 8.
class Sobel : public Workload {
 public:
  std::string description() const override {
    return fmt::format("a Sobel filter over {0} x {0} pixels, with a read after each row", side);
  }
  size_t steps() const override { return side - 2; }
  size_t most_runs() const override { return 100; }

  void prepare() override {
    for (size_t y = 0; y < side; y++) {
      for (size_t x = 0; x < side; x++) {
        image_[y * side + x] = static_cast<int32_t>(x * x + x * y + 2 * y * y);
        edges_[y * side + x] = 0;
      }
    }
  }

  void step(size_t number) override {
    const int32_t *above = &image_[number * side], *row = above + side, *below = row + side;
    for (size_t x = 1; x < side - 1; x++) {
      const int32_t across = above[x + 1] + 2 * row[x + 1] + below[x + 1] -
                             (above[x - 1] + 2 * row[x - 1] + below[x - 1]);
      const int32_t down =
          below[x - 1] + 2 * below[x] + below[x + 1] - (above[x - 1] + 2 * above[x] + above[x + 1]);
      edges_[(number + 1) * side + x] = std::abs(across) + std::abs(down);
    }
  }

  bool is_right() const override {
    for (size_t y = 1; y < side - 1; y++) {
      for (size_t x = 1; x < side - 1; x++) {
        if (edges_[y * side + x] != static_cast<int32_t>(8 * (3 * x + 5 * y))) return false;
      }
    }
    return true;
  }

 private:
  static constexpr size_t side = 256;
  SharedArray<int32_t> image_{side * side}, edges_{side * side};
};

class Stream : public Workload {
 public:
  explicit Stream(size_t mib) : mib_(mib), length_((mib << 20) / 3 / sizeof(double)) {}

  std::string description() const override {
    return fmt::format("STREAM's copy, scale, add and triad over {} MiB, with a read after each",
                       mib_);
  }
  size_t steps() const override { return 4; }
  size_t most_runs() const override { return 25; }

  void prepare() override {
    for (size_t i = 0; i < length_; i++) a_[i] = initial(i), b_[i] = c_[i] = 0;
  }

  void step(size_t number) override {
    double *a = &a_[0], *b = &b_[0], *c = &c_[0];
    if (number == 0) each([=](size_t i) { c[i] = a[i]; });
    if (number == 1) each([=](size_t i) { b[i] = 3 * c[i]; });
    if (number == 2) each([=](size_t i) { c[i] = a[i] + b[i]; });
    if (number == 3) each([=](size_t i) { a[i] = b[i] + 3 * c[i]; });
  }

  // The values are small whole numbers, so nothing is rounded.
  bool is_right() const override {
    for (size_t i = 0; i < length_; i++) {
      if (a_[i] != 15 * initial(i)) return false;
    }
    return true;
  }

 private:
  static double initial(size_t i) { return static_cast<double>(1 + i % 1024); }

  template <typename Body>
  void each(Body body) const {
    for (size_t i = 0, length = length_; i < length; i++) body(i);
  }

  size_t mib_, length_;
  SharedArray<double> a_{length_}, b_{length_}, c_{length_};
};

// Right-looking, with partial pivoting. A step applies the last panel and factorises the next.
class BlockedLu : public Workload {
 public:
  std::string description() const override {
    return fmt::format("LU of a {0} x {0} matrix, with a read after each panel of {1} columns",
                       order, width);
  }
  size_t steps() const override { return order / width; }
  size_t most_runs() const override { return 25; }

  void prepare() override {
    for (size_t row = 0; row < order; row++) {
      origin_[row] = row;
      for (size_t column = 0; column < order; column++) at(row, column) = initial(row, column);
    }
  }

  void step(size_t number) override {
    if (number > 0) apply_panel((number - 1) * width);
    factorise_panel(number * width);
  }

  // Compares L(Ux) with PAx.
  bool is_right() const override {
    const auto x = [](size_t i) { return 1 + static_cast<double>(i) / order; };
    std::array<double, order> ux{};
    for (size_t row = 0; row < order; row++) {
      for (size_t column = row; column < order; column++) ux[row] += at(row, column) * x(column);
      double residual = ux[row];
      for (size_t column = 0; column < row; column++) residual += at(row, column) * ux[column];
      for (size_t i = 0; i < order; i++) residual -= initial(origin_[row], i) * x(i);
      if (!(std::abs(residual) < 1e-9)) return false;
    }
    return true;
  }

 private:
  static constexpr size_t order = 256, width = 32;

  // Scattered between -0.5 and 0.5.
  static double initial(size_t row, size_t column) {
    uint64_t bits = (row * order + column + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15;
    return static_cast<double>(bits >> 40) / (1 << 24) - 0.5;
  }

  double &at(size_t row, size_t column) const { return matrix_[row * order + column]; }

  void eliminate(size_t row, size_t pivot, size_t from, size_t to) {
    const double factor = at(row, pivot);
    for (size_t column = from; column < to; column++) at(row, column) -= factor * at(pivot, column);
  }

  void factorise_panel(size_t first) {
    for (size_t pivot = first; pivot < first + width; pivot++) {
      size_t largest = pivot;
      for (size_t row = pivot; row < order; row++) {
        if (std::abs(at(row, pivot)) > std::abs(at(largest, pivot))) largest = row;
      }
      for (size_t i = 0; i < order; i++) std::swap(at(pivot, i), at(largest, i));
      std::swap(origin_[pivot], origin_[largest]);
      for (size_t row = pivot + 1; row < order; row++) {
        at(row, pivot) /= at(pivot, pivot);
        eliminate(row, pivot, pivot + 1, first + width);
      }
    }
  }

  void apply_panel(size_t first) {
    const size_t end = first + width;
    for (size_t row = first + 1; row < order; row++) {
      for (size_t pivot = first; pivot < std::min(row, end); pivot++) {
        eliminate(row, pivot, end, order);
      }
    }
  }

  SharedArray<double> matrix_{order * order};
  std::array<size_t, order> origin_{};
};

size_t mib_beyond_the_cache() {
  long cache = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
  cache = std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 0L);
#endif
  return std::clamp<size_t>(2 * static_cast<size_t>(cache) >> 20, 48, 256);
}

}  // namespace

std::unique_ptr<Workload> make_workload(const std::string &name, size_t stream_mib) {
  if (name == "sobel") return std::make_unique<Sobel>();
  if (name == "lu") return std::make_unique<BlockedLu>();
  return std::make_unique<Stream>(stream_mib ? stream_mib : mib_beyond_the_cache());
}

}  // namespace tare::cli::cost
