#!/usr/bin/env bash
# Every command block of the README, in order, in a second checkout and with no other setup.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh
# shellcheck source=packaging/test/checkout.sh
. packaging/test/checkout.sh

second_checkout
script=$(awk '/^```/ { on = $0 == "```sh"; next } on' README.md)
cd "$CHECKOUT"
git clean --quiet --force -d
export PATH=$CARGO_HOME/bin:$PATH XDG_CACHE_HOME=$SCRATCH/cache
# The README's server needs a loopback to itself.
"${CARGO:-cargo}" fetch --locked
CARGO_NET_OFFLINE=true unshare --net bash -euxo pipefail -c "ip link set lo up; $script" </dev/null

[[ $(stat -c '%a %s' session.key) == '600 32' ]] || fail "the README's client left no key"
git clean --quiet --force -d
