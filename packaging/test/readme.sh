#!/usr/bin/env bash
# Every command block of the README, in order, on a copy of the tracked files.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh

script=$(awk '/^```/ { on = $0 == "```sh"; next } on' README.md)
"${CARGO:-cargo}" fetch --locked

# The copy takes the checkout's place, with its dates and its target folder, so cargo builds nothing twice.
copy=$SCRATCH/checkout
mkdir -p "$copy/target"
git ls-files -z | xargs -0 cp --archive --parents --target-directory "$copy"
cp --archive .git "$copy"
mount --bind "$(dirname "$CACHE")" "$copy/target"
mount --rbind "$copy" "$PWD"
cd "$PWD"

unset CARGO_TARGET_DIR
export CARGO_INSTALL_ROOT=$SCRATCH/installed XDG_CACHE_HOME=$SCRATCH/cache
export PATH=$CARGO_INSTALL_ROOT/bin:$PATH
# The README's server needs a loopback to itself.
CARGO_NET_OFFLINE=true unshare --net bash -euxo pipefail -c "ip link set lo up; $script" </dev/null

[[ $(stat -c '%a %s' session.key) == '600 32' ]] || fail "the README's client left no key"
