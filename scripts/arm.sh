# shellcheck shell=bash disable=SC2154 # lib.sh sets root.
# Part of lib.sh: what an x86-64 machine needs in order to build for aarch64.

# Prints the address of Debian's archive: DEBIAN_MIRROR, or else the one that this machine's apt uses.
debian_mirror() {
  local release
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  if [[ ${DEBIAN_MIRROR:-} ]]; then
    echo "$DEBIAN_MIRROR"
  elif grep -qx ID=debian /etc/os-release; then
    # shellcheck disable=SC2016 # apt fills that in.
    apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $release" | sed -n 1p
  fi
}

# fetch_arm_sources FOLDER: unpacks each package of deps/arm-sources.txt into FOLDER/PACKAGE, and puts its
# licence into FOLDER/licences/PACKAGE. apt keeps its lists in FOLDER too, so this needs no root.
fetch_arm_sources() (
  local list mirror package release archive licence sha256 version
  list=$(sed '/^#/d' "$root/deps/arm-sources.txt")
  mirror=$(debian_mirror)
  [[ $mirror && $(command -v apt-get) ]] ||
    die "the build for aarch64 fetches five libraries from Debian with apt-get. On another system with apt, set" \
      "DEBIAN_MIRROR to the address of a Debian mirror. To leave aarch64 out, run: scripts/package build/packages x86_64"
  mkdir -p "$1/lists/partial"
  cd "$1" || exit
  # Each archive is held against its own checksum, so Debian's keys are not needed.
  awk -v mirror="$mirror" '!seen[$2]++ { print "deb-src [trusted=yes]", mirror, $2, "main" }' <<<"$list" >sources.list
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$1"
    -o "Dir::State::Lists=$1/lists" -o Dir::State::Status=/dev/null -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update --error-on=any || die "cannot read Debian's lists of packages. The cause is above."
  while read -r package release archive licence sha256; do
    "${apt[@]}" source --download-only --tar-only --only-source "$package/$release" >/dev/null ||
      die "cannot fetch $package from Debian $release. The cause is above."
    sha256sum --check --status <<<"$sha256  $archive" ||
      die "Debian $release did not give $archive with its checksum. If it has a later one, name that in deps/arm-sources.txt."
    mkdir -p "$package" "licences/$package"
    tar --extract --file "$archive" --directory "$package" --strip-components 1 --no-same-owner
    version=${archive#*_}
    echo "$package ${version%.orig.*}: $licence" >"licences/$package/ABOUT"
    find "$package" -maxdepth 1 \( -name 'LICENSE*' -o -name '*GPL*' \) -exec install -m 644 -t "licences/$package" {} +
  done <<<"$list"
)

# Makes the three folders that cmake/arm/toolchain.cmake names, unless they are current.
use_arm_libraries() {
  make_env arm-tools
  make_env arm-libraries linux-aarch64
  # At the end of PATH, since it also has a compiler for x86-64.
  PATH=$PATH:$root/.deps/arm-tools/bin

  local prefix=$root/.deps/arm-sources inputs=("$root"/deps/{arm-sources,arm-tools,build}.txt "$root"/cmake/arm/*) path
  local work=$prefix/work
  cat "${inputs[@]}" | cmp -s - "$prefix/built-from" && return
  echo "gpusol: building the packages of deps/arm-sources.txt into .deps/arm-sources" >&2
  rm -rf "$prefix"
  fetch_arm_sources "$work" >&2
  cmake -S "$root/cmake/arm" -B "$work/build" -G Ninja --toolchain "$root/cmake/arm/toolchain.cmake" \
    --install-prefix "$prefix" --log-level=ERROR -Wno-deprecated -DSOURCES="$work" >&2
  cmake --build "$work/build" --parallel "$(nproc)" >&2
  cmake --install "$work/build" >/dev/null
  mv "$work/licences" "$prefix"
  rm -rf "$work"

  # NVIDIA's headers, and the libraries that are only headers, are the same for both processors.
  mkdir -p "$prefix"/{share/cmake,targets/sbsa-linux}
  for path in include/{boost,CLI,fast_float,toml++} share/cmake/{CLI11,FastFloat} lib/cmake/tomlplusplus; do
    ln -s "$root/.deps/build/$path" "$prefix/$path"
  done
  cp -R "$root/.deps/build/targets/x86_64-linux/include" "$prefix/targets/sbsa-linux"
  cat "${inputs[@]}" >"$prefix/built-from"
}
