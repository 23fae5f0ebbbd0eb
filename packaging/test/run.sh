#!/usr/bin/env bash
# `make test-dist`: builds the packages and runs the checks named, or else all of them.
# With DIST set to a folder of packages, it checks those and builds none.
set -euo pipefail
cd "$(dirname "$0")/../.."

faults=()
packages=$(packaging/test/missing-packages.sh)
[[ -z $packages ]] || faults+=("Debian packages are missing: apt-get install ${packages//$'\n'/ }")
((EUID == 0)) || faults+=("make test-dist needs root, for its mounts and containers")
all=(lintian unit manual full-disk guide reproducible cargo-install readme)
for check; do
  [[ " ${all[*]} " == *" $check "* ]] || faults+=("no check ${check@Q}: choose from ${all[*]}")
done
if ((${#faults[@]})); then
  printf '%s\n' "${faults[@]}" >&2
  exit 1
fi
(($#)) || set -- "${all[@]}"

[[ -n ${DIST:-} ]] || packaging/dist.sh
DIST=$(realpath -e "${DIST:-${CARGO_TARGET_DIR:-target}/dist}")
# What is worth keeping from one run to the next.
CACHE=$(realpath -m "${CARGO_TARGET_DIR:-target}/test-dist")
mkdir -p "$CACHE"
SCRATCH=$(mktemp -d)
trap 'rmdir "$SCRATCH"' EXIT
export DIST CACHE SCRATCH

for check; do
  echo "== $check"
  # A check's mounts and processes end with it. Only those that fetch crates keep the network.
  isolation=(--mount --pid --fork --kill-child --mount-proc)
  [[ $check == reproducible || $check == cargo-install || $check == readme ]] || isolation+=(--net)
  unshare "${isolation[@]}" packaging/test/isolated.sh "packaging/test/$check.sh"
done
echo "passed: $*"
