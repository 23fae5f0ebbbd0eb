#!/usr/bin/env bash
# `make dist`: unless a proof is stale, builds the binary, checks its machine code, and packs it
# into target/dist.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $(uname -sm) != "Linux x86_64" ]]; then
  echo "make dist runs on x86-64 Linux only" >&2
  exit 1
fi
if ! command -v dpkg-shlibdeps >/dev/null; then
  echo "Debian packages are missing: apt-get install dpkg-dev" >&2
  exit 1
fi

xtask=("${CARGO:-cargo}" run --locked --quiet --package xtask --)
"${xtask[@]}" fresh
binary=$(packaging/build.sh)
"${xtask[@]}" machine-code "$binary"
packaging/pack.sh "$binary" "${CARGO_TARGET_DIR:-target}/dist"
