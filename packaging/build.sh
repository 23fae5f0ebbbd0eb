#!/usr/bin/env bash
# Builds the release binary with no path of this machine in it, and prints where it is.
set -euo pipefail
cd -P "$(dirname "$0")/.."

cargo=${CARGO:-cargo}
folder=$(realpath -m "${CARGO_TARGET_DIR:-target}/dist-build")
about=$("${RUSTC:-rustc}" -vV)

# The crates' folder is named after the registry, and exists only once they are fetched.
"$cargo" fetch --locked --target "$(sed -n 's/^host: //p' <<<"$about")"
# Of two prefixes that match, the later counts.
prefixes=("$PWD=/mctiny" "$folder=/target")
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
  prefixes+=("$registry=/crates")
done
# With the rust-src component, the standard library's paths would be local ones.
sources=$("${RUSTC:-rustc}" --print sysroot)/lib/rustlib/src/rust
prefixes+=("$sources=/rustc/$(sed -n 's/^commit-hash: //p' <<<"$about")")
flags=$(printf -- '--remap-path-prefix=%s\x1f' "${prefixes[@]}")

env -u CFLAGS -u MCTINY_CUSTOM_DIR CARGO_INCREMENTAL=0 CARGO_ENCODED_RUSTFLAGS="${flags%$'\x1f'}" \
  "$cargo" build --locked --release --package mctiny --target-dir "$folder"
echo "$folder/release/mctiny"
