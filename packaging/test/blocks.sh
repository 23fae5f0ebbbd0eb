# shellcheck shell=bash
# Running the command blocks of the guide, each of which opens with "```sh NAME".

GUIDE=docs/deploy.md

block() {
  awk -v start='```sh '"$1" '/^```/ { on = $0 == start; found += on; next } on; END { exit found != 1 }' $GUIDE ||
    fail "$GUIDE has not exactly one block named $1"
  echo "$1" >>"$SCRATCH/blocks-run"
}

# The one variable that the guide sets for all its blocks.
variables() { grep '^STATE=' $GUIDE; }

# run MACHINE BLOCK [PRELUDE]: as root there, in root's folder. Any command that fails ends the block.
run() {
  local script
  script=$(variables && echo "cd /root; ${3:-}" && block "$2")
  echo "-- $1: $2" >&2
  on "$1" bash -euo pipefail -c "$script" </dev/null
}

# Runs a block that logs in to the machines.
administer() {
  local script
  script=$(variables && block "$1")
  echo "-- admin: $1" >&2
  (
    # shellcheck disable=SC2317,SC2329 # The block calls it.
    ssh() { on "${1#root@}" sh -c "${*:2}"; }
    eval "$script"
  ) </dev/null
}

require_all_blocks_run() {
  diff <(awk '/^```/ && ++fences % 2 { print $2 }' $GUIDE | sort) <(sort -u "$SCRATCH/blocks-run") ||
    fail "$GUIDE has a block that was not run"
}
