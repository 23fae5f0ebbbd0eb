#!/usr/bin/env bash
# Prints the licences of the crates that the binary is built from.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C
shopt -s nullglob

echo "mctiny is built with Rust's standard library (MIT OR Apache-2.0) and these crates."
"${CARGO:-cargo}" tree --locked --package mctiny --edges normal,no-proc-macro --prefix none \
  --no-dedupe --color never --format '{p}|{l}' | sort -u |
  while IFS='|' read -r crate licence; do
    read -r name version origin <<<"$crate"
    # Only the workspace's own crates have a path after their version.
    [[ -z $origin ]] || continue
    printf '\n======== %s %s: %s\n' "$name" "$version" "$licence"
    copies=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$name-${version#v}"/)
    for file in "${copies[0]:?the source of $name is not in the cargo home}"{LICEN[CS]E,COPY,NOTICE}*; do
      [[ -f $file ]] || continue
      printf '\n-------- %s\n\n' "${file##*/}"
      cat "$file"
    done
  done
