#!/bin/sh
# Installs gpusol for one user, without root. SOURCE is the folder or the URL that has the tarball and SHA256SUMS.
# Usage: sh install.sh SOURCE [PREFIX], by default into ~/.local
set -eu

die() {
  echo "gpusol: $*" >&2
  exit 1
}

# As one function, so that a download that breaks off runs nothing.
install_gpusol() {
  [ $# -ge 1 ] || die "name the folder or the URL that has the tarball: sh install.sh SOURCE [PREFIX]"
  machine="$(uname -s) on $(uname -m)"
  case $machine in
  "Linux on x86_64" | "Linux on amd64") name=gpusol-@VERSION@-linux-x86_64 ;;
  "Linux on aarch64" | "Linux on arm64") name=gpusol-@VERSION@-linux-aarch64 ;;
  *) die "there is no package for $machine. Install gpusol on the machine with the GPUs: Linux on x86-64 or 64-bit Arm." ;;
  esac
  mkdir -p "${2:-$HOME/.local}/opt"
  prefix=$(cd "${2:-$HOME/.local}" && pwd)
  draft=$(mktemp -d "$prefix/opt/.gpusol.XXXXXX")
  trap 'rm -rf "$draft"' EXIT

  for file in "$name.tar.gz" SHA256SUMS; do
    case $1 in
    *://*) curl --fail --silent --show-error --location --output "$draft/$file" "$1/$file" ;;
    *) cp "$1/$file" "$draft" ;;
    esac || die "cannot get $1/$file. Check the source, and that it has a build for this processor."
  done
  (cd "$draft" && grep " $name.tar.gz$" SHA256SUMS | sha256sum --check --status) ||
    die "$name.tar.gz does not have its checksum. Fetch it again."
  tar -xzf "$draft/$name.tar.gz" -C "$draft" --no-same-owner
  "$draft/$name/bin/gpusol" --version || die "it does not run here. It needs Linux with glibc 2.28 or newer."

  [ ! -e "$prefix/opt/gpusol" ] || mv "$prefix/opt/gpusol" "$draft/earlier"
  mv "$draft/$name" "$prefix/opt/gpusol"
  for path in bin/gpusol share/man/man1/gpusol.1 share/bash-completion/completions/gpusol \
    share/zsh/site-functions/_gpusol share/fish/vendor_completions.d/gpusol.fish; do
    mkdir -p "$prefix/${path%/*}"
    ln -sf "$prefix/opt/gpusol/$path" "$prefix/$path"
  done
  case :$PATH: in
  *:"$prefix/bin":*) echo "It is in $prefix/opt/gpusol. Run: gpusol" ;;
  *) echo "It is in $prefix/opt/gpusol. Add $prefix/bin to PATH, or run: $prefix/bin/gpusol" ;;
  esac
}

install_gpusol "$@"
