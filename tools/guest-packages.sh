# shellcheck shell=bash
# Fetches an emulated machine's kernel, userland and sysroot from the distribution's archive into a
# cache. It needs no root and leaves the host's package database alone.
# Set `architecture` first, to arm64 or amd64.

# shellcheck source=tools/packages.sh
source "${BASH_SOURCE[0]%/*}/packages.sh"

os_release() (
  # shellcheck source=/dev/null
  source /etc/os-release && echo "${!1:-}"
)

: "${architecture:?}"
ubuntu_release=$(os_release UBUNTU_CODENAME)
cache=${TARE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tare}/$(os_release ID)-$(os_release VERSION_ID)
[[ $architecture == arm64 ]] || cache+=-$architecture
[[ $architecture != amd64 ]] || guest_userland+=("${guest_userland_amd64[@]}")
apt_options=(-oAPT::Architecture="$architecture" -oAPT::Architectures="$architecture"
  -oAcquire::Languages=none -oAcquire::Retries=3 -oAPT::Sandbox::User="$(id -un)"
  -oDir::State::status=/dev/null
  -oDir::State::Lists="$cache/apt/lists" -oDir::Cache="$cache/apt"
  -oDir::Cache::pkgcache=pkgcache.bin -oDir::Cache::srcpkgcache=srcpkgcache.bin)
default_kernel=$guest_kernel_debian-$architecture
[[ -z $ubuntu_release ]] || default_kernel=$guest_kernel_ubuntu
if [[ -n $ubuntu_release && $architecture == arm64 ]]; then
  apt_options+=(-oDir::Etc::SourceList="$cache/apt/ports.list" -oDir::Etc::SourceParts=/dev/null)
fi

# Ubuntu keeps arm64 on a mirror of its own, which an x86 host's sources do not name.
write_ubuntu_sources() {
  local suite keyring=/usr/share/keyrings/ubuntu-archive-keyring.gpg
  local mirror=${TARE_UBUNTU_PORTS:-http://ports.ubuntu.com/ubuntu-ports}
  for suite in "$ubuntu_release"{,-updates,-security}; do
    echo "deb [signed-by=$keyring] $mirror $suite main universe"
  done >"$cache/apt/ports.list"
}

# The archive drops superseded packages, so an old index names files that are gone.
refresh_index() {
  command -v apt-get >/dev/null ||
    die "cannot fetch the emulated machine: it is made of Debian or Ubuntu packages, and this" \
      "system has no apt-get. Run this in a Debian or Ubuntu container."
  mkdir -p "$cache/apt/lists/partial" "$cache/apt/archives/partial"
  [[ -z $(find "$cache/apt" -maxdepth 1 -name updated -mmin -60) ]] || return 0
  [[ -z $ubuntu_release ]] || write_ubuntu_sources
  # An unrelated repository that fails must not stop us, so judge by what the index holds.
  apt-get -qq "${apt_options[@]}" update 2>"$cache/apt/update.log" || true
  if ! apt-cache "${apt_options[@]}" show busybox-static &>/dev/null; then
    cat "$cache/apt/update.log" >&2
    die "cannot fetch the index of $architecture packages. Check the network and apt's sources."
  fi
  touch "$cache/apt/updated"
}

# with_dependencies REGEX PACKAGE...: the packages and, recursively, their dependencies that match.
# Asking apt spares us the names that change with each release, such as libpapi7.1t64.
with_dependencies() {
  local follow=$1 known='' grown
  shift
  grown=$(printf '%s\n' "$@" | sort -u)
  while [[ $grown != "$known" ]]; do
    known=$grown
    grown=$({
      echo "$known"
      xargs apt-cache "${apt_options[@]}" depends --important <<<"$known" |
        awk -v follow="$follow" '$1 ~ /Depends:$/ && $2 ~ follow { print $2 }'
    } | sort -u)
  done
  echo "$known"
}

# unpack DIRECTORY: unpacks the packages named on standard input.
unpack() {
  local deb
  mkdir -p "$1" "$1.debs"
  (cd "$1.debs" && xargs apt-get -qq "${apt_options[@]}" download) ||
    die "cannot download the $architecture packages. Check the network and the names above."
  for deb in "$1.debs"/*.deb; do dpkg-deb -x "$deb" "$1"; done
}

# Debian 12 still ships some files in /lib and /bin; later releases expect links there.
merge_usr() {
  local directory
  for directory in bin sbin lib; do
    mkdir -p "$1/usr/$directory"
    if [[ -d $1/$directory && ! -L $1/$directory ]]; then
      cp -a "$1/$directory/." "$1/usr/$directory"
      rm -r "${1:?}/$directory"
    fi
    ln -sfn "usr/$directory" "$1/$directory"
  done
}

archive() { (cd "$1" && find . | cpio -o -H newc -R 0:0 --quiet); }

make_userland() {
  local tree=$1.tree
  with_dependencies '^z?lib' "${guest_userland[@]}" | grep -v -e '-dev$' -e '-dev-' | unpack "$tree"
  merge_usr "$tree"
  rm -rf "$tree"/usr/share/{doc,man,locale,lintian} "$tree"/usr/lib/*/gconv
  archive "$tree" >"$1"
}

make_sysroot() {
  local link
  # The cross compilers have their own C and C++ runtime.
  with_dependencies '^z?lib' "${arm64_sysroot[@]}" |
    grep -Ev '^lib(c6|c-|gcc|stdc|crypt|nsl|tirpc|krb5|k5|gssapi|ssl|com-err|keyutils)' |
    unpack "$1"
  merge_usr "$1"
  find "$1" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$1$(readlink "$link")" "$link"
  done
}

make_python() {
  with_dependencies '^((lib)?python3|libexpat1$|libffi)' "${arm64_python[@]}" | unpack "$1"
  merge_usr "$1"
  rm -rf "${1:?}"/usr/share "$1"/usr/lib/python3*/{config-*,test} "$1"/usr/lib/*/libpython*
}

# The newest package of a version of Linux, such as 6.12, or nothing.
kernel_of_version() {
  apt-cache "${apt_options[@]}" search --names-only \
    "^linux-image-${1//./\\.}\..*-cloud-$architecture\$" | cut -d' ' -f1 | sort -V | tail -n 1
}

make_kernel() {
  local package=$2
  [[ $2 != [0-9]* ]] || package=$(kernel_of_version "$2")
  [[ -n $package ]] || die "this distribution has no package of Linux $2 for $architecture."
  with_dependencies '^linux-(image|binary)-' "$package" | unpack "$1.tree"
  find "$1.tree" -type f -name 'vmlinuz*' -exec mv {} "$1" \;
  [[ -f $1 ]] || die "the package $2 holds no kernel. Name one such as $default_kernel."
}

# cached NAME MAKER [ARGUMENT...]: prints the path of NAME, which MAKER makes on first use.
# Only a finished result gets its name, so concurrent and interrupted runs see all or nothing.
cached() (
  local result=$cache/$1 work=$cache/unfinished
  if [[ ! -e $result ]]; then
    mkdir -p "$cache"
    exec 9>"$cache/lock"
    flock 9
  fi
  if [[ ! -e $result ]]; then
    echo "Putting the emulated machine's ${1%%-*} into $cache" >&2
    refresh_index >&2
    rm -rf "$work"
    mkdir "$work"
    "$2" "$work/result" "${@:3}" >&2
    mv "$work/result" "$result"
    rm -rf "$work"
  fi
  echo "$result"
)

# A changed package list gives a new name, and so a new download.
digest() { cksum <<<"$*" | cut -d' ' -f1; }

userland_path() { cached "userland-$(digest "${guest_userland[@]}").cpio" make_userland; }
sysroot_path() { cached "sysroot-$(digest "${arm64_sysroot[@]}")" make_sysroot; }
python_path() { cached "python-$(digest "${arm64_python[@]}")" make_python; }
