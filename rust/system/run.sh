#!/usr/bin/env bash
# `make test-system`: names the missing tools, builds the release binaries, and checks them.
# Arguments go to the test harness, so that a name picks some of the checks.
set -euo pipefail
cd "$(dirname "$0")/../.."

cargo=${CARGO:-cargo}
aarch64='aarch64-unknown-linux-gnu'
aarch64_cargo=$(command -v "${AARCH64_CARGO:-$cargo}" || true)
# A cargo from outside rustup would otherwise take the first rustc on PATH.
aarch64_rustc=$(dirname "$aarch64_cargo")/rustc

if [[ $(uname -sm) != "Linux x86_64" ]]; then
  echo "make test-system runs on x86-64 Linux only" >&2
  exit 1
fi

faults=()
packages=$(rust/system/missing-packages.sh)
[[ -z $packages ]] || faults+=("Debian packages are missing: apt-get install ${packages//$'\n'/ }")
if [[ ! -d $("$aarch64_rustc" --print target-libdir --target $aarch64 2>/dev/null) ]]; then
  faults+=("${AARCH64_CARGO:-$cargo} cannot build for aarch64: run \`rustup target add $aarch64\`,
  or set AARCH64_CARGO to a cargo that can (see docs/testing.md)")
fi
if ((${#faults[@]})); then
  printf '%s\n' "${faults[@]}" >&2
  exit 1
fi

"$cargo" build --locked --release --package mctiny

# A folder of its own, since two compilers would keep rebuilding each other's build scripts.
folder=$(realpath -m "${CARGO_TARGET_DIR:-target}/aarch64")
RUSTC=$aarch64_rustc CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
  "$aarch64_cargo" build --locked --release --package mctiny --target $aarch64 --target-dir "$folder"

MCTINY_AARCH64=$folder/$aarch64/release/mctiny \
  "$cargo" test --locked --release --package mctiny-system --test system -- "$@"

# These tests of `make test`, and those that it leaves out, also run against the release binary.
if (($# == 0)); then
  MCTINY_BINARY=$(realpath "${CARGO_TARGET_DIR:-target}/release/mctiny") \
    "$cargo" test --locked --workspace --test server_side -- --include-ignored \
    erasure:: footprint:: confinement::
fi

# Another C library makes other system calls, which the filters must allow too.
musl='x86_64-unknown-linux-musl'
if [[ $# != 0 && $* != musl ]]; then
  exit
elif [[ ! -d $(rustc --print target-libdir --target $musl) ]]; then
  echo "*** the musl build was NOT CHECKED: run \`rustup target add $musl\` ***"
  exit
fi
"$cargo" build --locked --release --package mctiny --target $musl
MCTINY_BINARY=$(realpath "${CARGO_TARGET_DIR:-target}/$musl/release/mctiny") \
  "$cargo" test --locked --workspace --test server_side -- \
  confinement:: cookie_folder:: export:: network:: reload:: revocation:: takeover::
MCTINY_BINARY=$(realpath "${CARGO_TARGET_DIR:-target}/$musl/release/mctiny") \
  "$cargo" test --locked --release --package mctiny-system --test system -- wireguard::helper::
