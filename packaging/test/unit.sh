#!/usr/bin/env bash
# The packaged units are well formed and confined, and weakened copies of them are not.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh

# In tenths, on systemd's scale from 0 to 10.
THRESHOLD=12

unpack
# The units' programs and man pages must be where they say.
mount -t overlay overlay -o "lowerdir=$ROOT/usr:/usr" /usr
mount -t tmpfs run /run
units=$ROOT/usr/lib/systemd/system

# An unknown setting is only a warning, so any output counts.
verify() {
  local output
  output=$(systemd-analyze verify "$1" 2>&1) && [[ -z $output ]] && return
  echo "$output"
  return 1
}
rate() { systemd-analyze security --offline=true --threshold=$THRESHOLD --no-pager "$1"; }

for unit in "$units"/*; do
  verify "$unit"
done

for name in mctiny.service mctiny-client@.service; do
  unit=$units/$name faulty=$SCRATCH/$name
  rate "$unit" | tail -n 1
  sed 's/^ProtectHome=/ProtectHouse=/' "$unit" >"$faulty"
  refuses ProtectHouse verify "$faulty"
  for setting in User CapabilityBoundingSet SystemCallFilter RestrictNamespaces; do
    sed "/^$setting=/d" "$unit" >"$faulty"
    refuses 'Overall exposure level' rate "$faulty"
  done
done

# WireGuard's helper runs as root, with one capability.
unit=$units/mctiny-wireguard@.service faulty=$SCRATCH/mctiny-wireguard@.service THRESHOLD=18
rate "$unit" | tail -n 1
for setting in CapabilityBoundingSet SystemCallFilter RestrictAddressFamilies; do
  sed "/^$setting=/d" "$unit" >"$faulty"
  refuses 'Overall exposure level' rate "$faulty"
done

# The packaged settings are right, also with each line that is offered as a comment.
sed -E 's/^#([a-z-]+ = )/\1/' "$ROOT/etc/mctiny/server.toml" >"$SCRATCH/server.toml"
mount -t tmpfs lib /var/lib
mkdir /var/lib/mctiny
mctiny master /var/lib/mctiny/state --cookie-keys /run/keys --params mctiny348864 --plain >/dev/null 2>&1
for settings in "$ROOT/etc/mctiny/server.toml" "$SCRATCH/server.toml"; do
  says '^identity: ' mctiny check --config "$settings"
done
