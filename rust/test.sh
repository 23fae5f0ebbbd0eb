#!/usr/bin/env bash
# `make test`: runs the tests, and ends with a list of those that this machine could not run.
set -euo pipefail
cd "$(dirname "$0")/.."

MCTINY_SKIPPED=$(mktemp)
export MCTINY_SKIPPED
trap 'rm -f "$MCTINY_SKIPPED"' EXIT

"${CARGO:-cargo}" test --locked --workspace
if [[ -n ${MCTINY_PEER:-} ]]; then
  "${CARGO:-cargo}" test --locked --workspace --test server_side -- --ignored peer::
else
  echo "SKIPPED peer::*: MCTINY_PEER does not name a folder with the authors' programs" \
    >>"$MCTINY_SKIPPED"
fi

if [[ -s $MCTINY_SKIPPED ]]; then
  echo "*** No test failed, but these were NOT CHECKED, in whole or in part: ***"
  sort -u "$MCTINY_SKIPPED"
fi
