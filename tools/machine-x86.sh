# shellcheck shell=bash disable=SC2034,SC2154
# The x86 machines of tools/guest, on a QEMU that has the PMU of tools/x86-pmu.

architecture=amd64
# shellcheck source=tools/guest-packages.sh
source "${BASH_SOURCE[0]%/*}/guest-packages.sh"
# shellcheck source=tools/x86-pmu/build-qemu.sh
source "${BASH_SOURCE[0]%/*}/x86-pmu/build-qemu.sh"

make_firmware() {
  printf '%s\n' "${x86_firmware[@]}" | unpack "$1.tree"
  mkdir "$1"
  cp "$1.tree"/usr/share/seabios/bios-256k.bin "$1.tree"/usr/share/qemu/{pvh,kvmvapic}.bin "$1"
}

# header_field FILE OFFSET BYTES
header_field() { od -An -tu"$3" -j "$2" -N "$3" "$1"; }

# Unpacking takes the guest many seconds, so the host does it, and QEMU enters the kernel by PVH.
make_unpacked_kernel() {
  local image=$1.image start length tool
  make_kernel "$image" "$2"
  # The boot protocol's setup_sects, payload_offset and payload_length. The payload ends in its size.
  start=$((($(header_field "$image" 0x1f1 1) + 1) * 512 + $(header_field "$image" 0x248 4)))
  length=$(($(header_field "$image" 0x24c 4) - 4))
  dd if="$image" of="$1.packed" bs=1M iflag=skip_bytes,count_bytes skip=$start count=$length \
    status=none
  for tool in xz zstd lz4; do
    if "$tool" -dc <"$1.packed" >"$1" 2>/dev/null; then return; fi
  done
  die "cannot unpack the kernel of $2: it is not packed with xz, zstd or lz4."
}

# Without ERMS, the kernel and glibc copy by words, and do not take a step of -icount for each byte.
qemu_cpu() {
  local intel=Skylake-Client,level=0x1a,-erms,-mpx amd=EPYC-Rome,xlevel=0x80000022,-svm
  case $machine in
  skylake) echo $intel,model=85,stepping=4 ;;
  icelake) echo $intel,model=106,stepping=6 ;;
  alderlake) echo $intel,model=151,stepping=2 ;;
  zen2) echo $amd ;;
  zen4) echo $amd,family=25,model=17,stepping=1 ;;
  esac
}

prepare_machine() {
  local qemu firmware name=${kernel_choice:-$default_kernel}
  qemu=$(qemu_path)
  firmware=$(cached "firmware-$(digest "${x86_firmware[@]}")" make_firmware)
  emulator=(env TARE_PMU_MODEL="$machine" TARE_PMU_LIKE_KVM="$like_kvm" TARE_PMU_SKID="$skid"
    TARE_PMU_PEBS_NS="$pebs_ns" "$qemu" -L "$firmware" -machine pc -accel tcg -cpu "$(qemu_cpu)")
  kernel=$(cached "kernel-$name" make_unpacked_kernel "$name")
  # Without mitigations, system calls are as cheap as they get, which is the fair comparison.
  kernel_options="console=ttyS0 loglevel=0 tsc_early_khz=1000000 no_timer_check cryptomgr.notests"
  kernel_options+=" mitigations=off"
}
