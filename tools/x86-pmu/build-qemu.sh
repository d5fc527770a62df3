# shellcheck shell=bash disable=SC2154
# Builds Debian's QEMU with the PMU of pmu.c, in the cache of tools/guest-packages.sh.
# The build tree is kept, so a change to pmu.c only compiles that file and links.

pmu_folder=$(realpath "${BASH_SOURCE[0]%/*}")
qemu_options=(--target-list=x86_64-softmmu --without-default-features --without-default-devices
  --with-devices-x86_64=tare --enable-tcg --enable-fdt=system --enable-trace-backends=nop
  --disable-debug-info --disable-werror --disable-install-blobs --disable-stack-protector
  --disable-qom-cast-debug --with-git-submodules=ignore)
qemu_tree=$cache/qemu-tree-$(digest "${qemu_options[@]}" "$(<"$pmu_folder/hooks")")

# For what the host lacks. `make test` goes on without the tier, which it does not after a fault.
unavailable() {
  echo "tools/guest: cannot build the x86 emulator: $*" >&2
  exit 123
}

# The mirror that this machine takes its own release from.
host_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    "Release: $(os_release VERSION_CODENAME)" | awk 'NR == 1'
}

# fetch_qemu_source STATE: unpacks it into the tree, with STATE as a folder for apt.
fetch_qemu_source() {
  local apt=(apt-get -qq "${apt_options[@]}" -oDir::Etc::SourceList="$1/sources.list"
    -oDir::Etc::SourceParts=/dev/null -oDir::State::Lists="$1/lists" -oDir::Cache="$1")
  mkdir -p "$1/lists/partial" "$1/archives/partial"
  echo "deb-src $(host_mirror) $x86_qemu_release main" >"$1/sources.list"
  (cd "$1" && "${apt[@]}" update && "${apt[@]}" source --download-only qemu) >"$1/log" 2>&1 ||
    unavailable "apt cannot fetch the source package qemu of Debian $x86_qemu_release:" \
      "$(tail -n 1 "$1/log")"
  dpkg-source -q --no-check --no-copy -x "$1"/qemu_*.dsc "$qemu_tree" >/dev/null
}

copy_if_changed() { cmp -s "$1" "$2" || cp "$1" "$2"; }

copy_pmu() {
  copy_if_changed "$pmu_folder/pmu.h" "$qemu_tree/include/tare-pmu.h"
  copy_if_changed "$pmu_folder/pmu.c" "$qemu_tree/target/i386/tcg/sysemu/tare-pmu.c"
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  "$@" >"$qemu_tree/step.log" 2>&1 && return
  tail -n 30 "$qemu_tree/step.log" >&2
  die "cannot build the x86 emulator: ${1##*/} failed; see $qemu_tree/step.log."
}

configure_qemu() (
  cd "$qemu_tree" || exit
  "$pmu_folder/hooks"
  echo CONFIG_I440FX=y >configs/devices/x86_64-softmmu/tare.mak
  mkdir objects && cd objects || exit
  quietly ../configure "${qemu_options[@]}"
  # Most of QEMU is disks, ciphers and management, which never run here. Unoptimised, they compile
  # in about half the time.
  sed -Ei '/^build (lib(block|blockdev|crypto|io|qmp|migration)\.fa|libqemuutil\.a\.p\/meson-gen)/,/^$/ s/ -O2 / -O0 /' \
    build.ninja
)

# Each of a thousand files starts with osdep.h, which takes longer than most of them. GCC picks
# from a folder of precompiled forms the one that fits its options, and otherwise reads the header.
precompile_headers() (
  cd "$qemu_tree/objects" || exit
  local object command forms=../include/qemu/osdep.h.gch
  quietly ninja config-poison.h
  mkdir $forms
  for object in libblock.fa.p/block libcommon.fa.p/cpus-common libqemu-x86_64-softmmu.fa.p/cpu; do
    command=$(ninja -t commands -s "$object.c.o")
    quietly sh -c "${command%% -MD *} -x c-header ../include/qemu/osdep.h -o $forms/${object%%.*}"
  done
)

make_qemu() {
  if [[ ! -e $qemu_tree/configured ]]; then
    echo "Building QEMU, which takes a few minutes"
    rm -rf "$qemu_tree"
    fetch_qemu_source "$1.apt"
    copy_pmu
    configure_qemu
    precompile_headers
    touch "$qemu_tree/configured"
  fi
  copy_pmu
  quietly ninja -C "$qemu_tree/objects" -j "$(nproc)" qemu-system-x86_64
  cp "$qemu_tree/objects/qemu-system-x86_64" "$1"
}

qemu_path() {
  local missing name
  name=emulator-${qemu_tree##*-}-$(digest "$(cat "$pmu_folder"/pmu.[ch])")
  if [[ ! -e $cache/$name ]]; then
    [[ $HOSTTYPE == x86_64 ]] || unavailable "its guest runs this machine's programs, so it needs an x86-64 host."
    [[ $(os_release ID) == debian ]] ||
      unavailable "it is made from Debian's source package qemu. Run this in a Debian 12 container."
    missing=$("$pmu_folder/../setup" --check x86) ||
      unavailable "these packages are missing: $missing. Run \`tools/setup x86\`."
    (refresh_index) || unavailable "apt cannot fetch the index of packages."
  fi
  cached "$name" make_qemu
}
