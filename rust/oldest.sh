#!/usr/bin/env bash
# `make test-oldest`: builds everything with the oldest Rust that Cargo.toml allows.
# With `--version`, it only prints that version.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
[[ $version == *.*.* ]] || version+=.0
if [[ ${1:-} == --version ]]; then
  echo "$version"
  exit
fi

cargo=${OLDEST_CARGO:-$(RUSTUP_AUTO_INSTALL=0 rustup which --toolchain "$version" cargo 2>/dev/null || true)}
# A cargo that is called by its path would otherwise take the first rustc on PATH.
RUSTC=$(dirname "$cargo")/rustc
export RUSTC
if [[ $("$RUSTC" --version 2>/dev/null) != "rustc $version "* ]]; then
  echo "Rust $version is missing: run \`rustup toolchain install $version --profile minimal\`," \
    "or set OLDEST_CARGO to the path of its cargo" >&2
  exit 1
fi

# Unoptimised, since that is much quicker. The dev profile optimises the dependencies regardless.
folder=${CARGO_TARGET_DIR:-target}/oldest
CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off \
  "$cargo" build --locked --release --workspace --all-targets --target-dir "$folder"
"$folder/release/mctiny" --version
