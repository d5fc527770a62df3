# shellcheck shell=bash disable=SC2034,SC2154
# The arm64 machine of tools/guest, on the distribution's QEMU.

architecture=arm64
# shellcheck source=tools/guest-packages.sh
source "${BASH_SOURCE[0]%/*}/guest-packages.sh"

prepare_machine() {
  local missing name=${kernel_choice:-$default_kernel}
  missing=$("$tools/setup" --check guest) ||
    die "the emulated machine needs these packages: $missing. Run \`tools/setup guest\`."
  emulator=(qemu-system-aarch64 -machine virt -cpu "$cpu")
  kernel=$(cached "kernel-$name" make_kernel "$name")
  kernel_options="console=ttyAMA0 loglevel=1"
}
