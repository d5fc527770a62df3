# shellcheck shell=bash disable=SC2034
# Every Debian and Ubuntu package that the project uses.

# For this machine, by the groups that tools/setup takes. Each entry is PACKAGE:PROOF. On other
# distributions the proof, a command or a header, shows whether the equivalent is installed.
group_library=(gcc:cc libc6-dev:stdio.h cmake:cmake ninja-build:ninja)
group_command=(g++:c++ libcli11-dev:CLI/CLI.hpp libfmt-dev:fmt/format.h
  nlohmann-json3-dev:nlohmann/json.hpp libdw-dev:elfutils/libdw.h libpfm4-dev:perfmon/pfmlib.h
  libiberty-dev:libiberty/demangle.h)
[[ $HOSTTYPE != x86_64 ]] || group_command+=(libzydis-dev:Zydis/Zydis.h)
group_tests=(libgtest-dev:gtest/gtest.h libgmock-dev:gmock/gmock.h python3-pytest:pytest
  pkg-config:pkg-config gfortran:gfortran openmpi-bin:mpirun libopenmpi-dev:mpicc
  libpapi-dev:papi.h papi-tools:papi_avail
  python3-dev:python3-config python3-venv:python3 git:git)
# An entry with no proof is not asked of other distributions: tests skip without it.
group_test_tools=(python3-pip abigail-tools mpich libmpich-dev clang libomp-dev likwid
  libbenchmark-dev golang-go) # Go brings pprof
group_package_tools=(man-db bash-completion zsh fish dpkg-dev file)
# Ubuntu's perf depends on the kernel, and its Chromium is a snap.
if [[ -r /etc/os-release && $'\n'$(</etc/os-release) == *$'\n'ID=debian* ]]; then
  group_tests+=(linux-perf:perf)
  group_package_tools+=(chromium)
fi
group_deb=(python3:python3 dpkg-dev:dpkg-shlibdeps file:file)
group_abi=(python3:python3 abigail-tools:abidiff)
group_guest=(qemu-system-arm:qemu-system-aarch64 cpio:cpio)
# To build QEMU with the x86 PMU, and to unpack a kernel for it.
group_x86=(gcc:cc libc6-dev:stdio.h make:make ninja-build:ninja meson:meson pkg-config:pkg-config
  dpkg-dev:dpkg-source libglib2.0-dev:glib-mkenums libpixman-1-dev libfdt-dev:libfdt.h
  zlib1g-dev:zlib.h cpio:cpio xz-utils:xz zstd:zstd lz4:lz4)
group_cross_c=(gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc
  libc6-dev-arm64-cross:aarch64-linux-gnu-gcc)
group_cross_cxx=(g++-aarch64-linux-gnu:aarch64-linux-gnu-g++)
group_lint=(clang:clang clang-format:clang-format shellcheck:shellcheck python3-venv:python3 git:git)
# Version 22 skips system headers, which makes it several times as quick as Debian 12's default.
if [[ -r /etc/os-release && $(</etc/os-release) == *VERSION_CODENAME=bookworm* ]]; then
  group_lint+=(clang-tidy-22:clang-tidy-22)
else
  group_lint+=(clang-tidy:clang-tidy)
fi
# A cargo that is here stays, as from rustup. Debian 12's plain one, for Rust 1.63, is too old.
if command -v cargo >/dev/null; then
  group_rust=()
elif [[ -r /etc/os-release && $(</etc/os-release) == *VERSION_CODENAME=bookworm* ]]; then
  group_rust=(cargo-web rustfmt-web rust-web-clippy)
else
  group_rust=(cargo rustfmt rust-clippy)
fi
group_package_tools+=("${group_rust[@]}")
group_lint+=("${group_rust[@]}")
group_sanitizers=(clang:clang libclang-rt-dev:clang llvm:llvm-symbolizer)

# For the emulated machines, unpacked into the cache by tools/guest with the libraries they need.
guest_userland=(busybox-static libc6 libgcc-s1 libstdc++6 libgomp1 libgfortran5 libpfm4 papi-tools
  libdw-dev libfmt-dev) # a -dev package stands for its library, whose name varies
guest_userland_amd64=(libzydis-dev)
guest_kernel_debian=linux-image-cloud # with the architecture after it
guest_kernel_ubuntu=linux-image-virtual
arm64_sysroot=(libpapi-dev libpfm4-dev libdw-dev libelf-dev libcli11-dev libfmt-dev
  nlohmann-json3-dev libiberty-dev libgtest-dev libgmock-dev)
arm64_python=(python3-minimal libpython3-dev)
x86_firmware=(seabios qemu-system-data)
x86_qemu_release=bookworm # its source package is QEMU 7.2, which tools/x86-pmu/hooks fits
