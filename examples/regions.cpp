// Scoped regions and a counter set. Run it with `tare run -- ./regions_cpp`.
#include <algorithm>
#include <cstdio>
#include <random>
#include <string>
#include <tare/tare.hpp>
#include <vector>

namespace {

std::vector<unsigned> random_numbers(size_t count) {
  TARE_SCOPED_REGION("fill");
  std::vector<unsigned> numbers(count);
  std::generate(numbers.begin(), numbers.end(), std::minstd_rand());
  return numbers;
}

void sort_some(size_t count) {
  const tare::ScopedRegion region("size " + std::to_string(count));
  std::vector<unsigned> numbers = random_numbers(count);
  TARE_SCOPED_REGION("sort");
  std::sort(numbers.begin(), numbers.end());
}

}  // namespace

int main() {
  try {
    tare::Set set("page-faults", TARE_REQUIRE_ALL);
    set.start();
    for (const size_t count : {10000, 300000}) sort_some(count);
    std::printf("%lld page faults in all\n", static_cast<long long>(set.stop()[0]));
  } catch (const tare::Error &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
