// A second file with the header, which must link beside the first.
#include <tare/benchmark.hpp>

BENCHMARK_MAIN();
