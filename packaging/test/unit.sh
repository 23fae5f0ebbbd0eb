#!/usr/bin/env bash
# The packaged unit is well formed and confined, and weakened copies of it are not.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh

# In tenths, on systemd's scale from 0 to 10.
THRESHOLD=12

unpack
# The unit's program and man page must be where it says.
mount -t overlay overlay -o "lowerdir=$ROOT/usr:/usr" /usr
mount -t tmpfs run /run
unit=$ROOT/usr/lib/systemd/system/mctiny.service
faulty=$SCRATCH/mctiny.service

# An unknown setting is only a warning, so any output counts.
verify() {
  local output
  output=$(systemd-analyze verify "$1" 2>&1) && [[ -z $output ]] && return
  echo "$output"
  return 1
}
rate() { systemd-analyze security --offline=true --threshold=$THRESHOLD --no-pager "$1"; }

verify "$unit"
rate "$unit" | tail -n 1

sed 's/^ProtectHome=/ProtectHouse=/' "$unit" >"$faulty"
refuses ProtectHouse verify "$faulty"
for setting in User CapabilityBoundingSet SystemCallFilter RestrictNamespaces; do
  sed "/^$setting=/d" "$unit" >"$faulty"
  refuses 'Overall exposure level' rate "$faulty"
done
