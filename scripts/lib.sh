# shellcheck shell=bash
# Shared by the scripts in this folder: the checkout's root and its pinned environments.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Where .ci/run unpacks promtool and VictoriaMetrics.
PATH=$PATH:$root/.deps/debian/usr/bin

source "$root/scripts/arm.sh"
source "$root/scripts/pgo.sh"

die() {
  echo "gpusol: $*" >&2
  exit 1
}

# stage NAME COMMAND...: runs the command, and says how long it took.
stage() {
  local start=$SECONDS
  echo "== $1"
  "${@:2}"
  echo "== $1 took $((SECONDS - start)) s"
}

# Prints the path of a conda client. With none on PATH, it fetches micromamba's one file.
conda_client() {
  local name
  for name in micromamba mamba conda "$root/.deps/micromamba"; do
    command -v "$name" && return
  done
  [[ $(uname -m) == x86_64 ]] || die "no conda client found. Install micromamba, mamba or conda."
  local url=https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64
  local sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
  local file=$root/.deps/micromamba
  curl --fail --silent --show-error --location --output "$file.part" "$url" ||
    die "cannot download $url. Install micromamba, mamba or conda, and run this again."
  sha256sum --check --status <<<"$sha256  $file.part" ||
    die "$url has the wrong checksum. Install micromamba, mamba or conda, and run this again."
  chmod +x "$file.part" && mv "$file.part" "$file" && echo "$file"
}

# make_env NAME [PLATFORM]: makes .deps/NAME from deps/NAME.txt unless it is current.
make_env() {
  local list=$root/deps/$1.txt prefix=$root/.deps/$1
  if ! cmp -s "$list" "$prefix/packages.txt"; then
    echo "gpusol: installing the packages of deps/$1.txt into .deps/$1" >&2
    local arch client packages
    arch=$(uname -m)
    mkdir -p "$root/.deps"
    client=$(conda_client) || exit
    mapfile -t packages < <(sed -e '/^#/d' -e "s/@ARCH@/${arch#x86_}/" "$list")
    rm -rf "$prefix"
    # A client cannot see which glibc another platform has.
    env ${2:+CONDA_SUBDIR="$2" CONDA_OVERRIDE_GLIBC=2.28} \
      "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "${packages[@]}" >&2 || die "cannot install the packages of deps/$1.txt. The cause is above."
    cp "$list" "$prefix/packages.txt"
  fi
}

# use_env NAME: makes that environment, and puts it on PATH.
use_env() {
  make_env "$1"
  PATH=$root/.deps/$1/bin:$PATH
}

# use_web_packages [NPM OPTION]: installs web/package-lock.json unless it is current.
use_web_packages() {
  local stamp=$root/web/node_modules/.installed${1:-}
  cmp -s "$root/web/package-lock.json" "$stamp" && return
  (cd "$root/web" && npm ci --ignore-scripts --no-audit --no-fund --silent "$@") >&2 ||
    die "cannot install the packages of web/package.json. The cause is above."
  cp "$root/web/package-lock.json" "$stamp"
  cp "$root/web/package-lock.json" "$root/web/node_modules/.installed--omit=dev"
}

# configure PRESET: prepares build/PRESET with the pinned compiler.
configure() {
  use_env tools
  use_env build
  use_web_packages --omit=dev
  # A build folder belongs to the packages and the presets that it was configured with.
  local folder=$root/build/$1 inputs=("$root/deps/build.txt" "$root/CMakePresets.json")
  if [[ $1 == arm ]]; then
    use_arm_libraries
    inputs+=("$root/deps/arm-libraries.txt" "$root/.deps/arm-sources/built-from")
  fi
  cat "${inputs[@]}" | cmp -s - "$folder/configured-with" && return
  mkdir -p "$folder"
  (cd "$root" && CXX=$(uname -m)-conda-linux-gnu-g++ cmake --fresh --log-level=WARNING --preset "$1") >&2
  cat "${inputs[@]}" >"$folder/configured-with"
}

# package_preset PROCESSOR: prints the preset with which this machine builds the packages for that processor.
package_preset() {
  case $(uname -m):$1 in
  "$1:$1") echo package ;;
  x86_64:aarch64) echo arm ;;
  *) die "this machine cannot build for '$1'. x86_64 builds for x86_64 and aarch64, and aarch64 for itself." ;;
  esac
}

# build PRESET [TARGET]: everything that it prints goes to standard error.
build() {
  configure "$1"
  [[ $1 != package ]] || collect_profile "$root/build/$1" >&2
  cmake --build "$root/build/$1" --parallel "$(nproc)" --target "${2:-all}" >&2
}
