# shellcheck shell=bash
# What every check starts with.
set -euo pipefail
: "${SCRATCH:?run this through make test-dist}"
trap 'echo "FAILED: ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
set -E

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# says PATTERN COMMAND...: the command succeeds, and prints a line that matches.
says() {
  local output
  output=$("${@:2}" 2>&1) || fail "${*:2}: $output"
  grep -Eq -- "$1" <<<"$output" || fail "${*:2} does not say '$1': $output"
}

# refuses PATTERN COMMAND...: the command fails, and prints a line that matches.
refuses() {
  local output
  ! output=$("${@:2}" 2>&1) || fail "${*:2} succeeds: $output"
  grep -Eq -- "$1" <<<"$output" || fail "${*:2} does not say '$1': $output"
}

# Waits until a command succeeds. The limit only keeps a failure from hanging.
eventually() {
  local deadline=$((SECONDS + 180))
  until "$@" >"$SCRATCH/last-try" 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting for $*: $(<"$SCRATCH/last-try")"
    sleep 0.2
  done
}

# Unpacks the .deb into $ROOT, without running its scripts.
unpack() {
  ROOT=$SCRATCH/root
  dpkg-deb --extract "$DIST"/mctiny_*.deb "$ROOT"
}
