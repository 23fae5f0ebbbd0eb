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
mount -t tmpfs memory /dev/shm
# Its last command keeps running, and must come to listen.
script+=$'\nuntil (: </dev/tcp/127.0.0.1/2222) 2>/dev/null; do kill -0 $!; sleep 0.2; done'
# The README's server needs a loopback to itself.
CARGO_NET_OFFLINE=true unshare --net bash -euxo pipefail -c "ip link set lo up; $script" </dev/null

[[ $(stat -c '%a %s' session.key) == '600 32' ]] || fail "the README's client left no key"
says '^identity: .*\(hybrid\)$' mctiny check state
keys=state/secret/temporary-cookie-keys
[[ $(readlink $keys) == /dev/shm/* && -z $(find state -size 33c -type f) ]] || fail "a cookie key is on the disk"
# Its server is still running, and nothing else rotates.
first=$(sha256sum <$keys/latest)
is_erased() { ! sha256sum $keys/[0-7] | grep "${first%% *}"; }
touch --date='8 minutes ago' $keys/latest
eventually is_erased
