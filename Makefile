# A thin front for CMake and the scripts in tools/. See CONTRIBUTING.md.

NATIVE := library command tests
ARM64 := $(NATIVE) cross_c cross_cxx
PARTS :=
MACHINES := all
MACHINE := skylake

.PHONY: all demo test papi-suite stage stage-arm64 deb abi abi-baseline lint format bench clean
.PHONY: papi-suite-x86 test-all test-x86 test-kernels test-faults fuzz
.NOTPARALLEL:

all:
	@tools/setup $(NATIVE)
	@tools/build native

demo:
	@tools/demo

test:
	@tools/setup $(ARM64) guest test_tools
	@tools/run_tests.py $(PARTS)

test-all:
	@tools/setup $(ARM64) guest test_tools package_tools
	@tools/setup x86 || true
	@tools/run_tests.py $(or $(PARTS),all)

test-x86:
	@tools/setup $(NATIVE) x86
	@TARE_REQUIRE_X86=1 tools/run_tests.py x86 --machines $(MACHINES)

test-kernels:
	@tools/setup $(ARM64) guest
	@tools/test-kernels

test-faults:
	@tools/setup $(NATIVE)
	@tools/build native test_faults
	@TARE_TEST_THOROUGH=1 build/native/bin/test_faults

fuzz:
	@tools/setup $(NATIVE) sanitizers
	@tools/fuzz 600

papi-suite: stage-arm64
	@tools/setup guest
	@tools/papi-suite

papi-suite-x86: stage
	@tools/setup x86
	@tools/papi-suite --machine $(MACHINE) --beside-peer

stage:
	@tools/setup $(NATIVE)
	@tools/stage native build/stage

stage-arm64:
	@tools/setup $(ARM64)
	@tools/stage arm64 build/stage-arm64

deb:
	@tools/setup $(NATIVE) deb
	@tools/build native product
	@cpack --config build/native/CPackConfig.cmake -B build/deb

abi:
	@tools/setup library abi
	@tools/build demo tare
	@tools/abi.py build/demo/lib/libtare.so

abi-baseline:
	@tools/setup library abi
	@tools/build demo tare
	@tools/abi.py --update build/demo/lib/libtare.so

lint:
	@tools/setup $(NATIVE) lint
	@tools/lint

format:
	@tools/setup lint
	@tools/lint --fix

bench:
	@tools/setup $(ARM64) guest
	@tools/bench

clean:
	rm -rf build
