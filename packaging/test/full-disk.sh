#!/usr/bin/env bash
# `master` and `rotate` on a file system that is really full, of blocks or of inodes.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh

unpack
PATH=$ROOT/usr/bin:$PATH
ip link set lo up
disk=$SCRATCH/disk
state=$disk/state
mkdir "$disk"
mount -t tmpfs -o size=2m,nr_inodes=64 small "$disk"

# The smallest set makes its keys fastest.
master() { mctiny master --params mctiny348864 --cookie-keys "${*: -1}/secret/temporary-cookie-keys" "$@"; }
contents() { (cd "$disk" && find . ! -name lock -printf '%p %l\n' -type f -exec sha256sum {} + | sort); }

# Leaves that many pages free.
fill_blocks() {
  refuses 'No space' dd if=/dev/zero of="$disk/filler" bs=4096
  truncate --size=-$(($1 * 4096)) "$disk/filler"
}

# Leaves that many inodes free.
fill_inodes() {
  refuses 'No space' touch "$disk"/filler{0..64}
  for ((free = 0; free < $1; free++)); do rm "$disk/filler$free"; done
}

changes_nothing() {
  local before
  before=$(contents)
  refuses 'No space' "$@"
  [[ $(contents) == "$before" ]] || fail "$* changed a full disk"
}

serves() {
  mctiny check "$state" >/dev/null
  mctiny server "$state" 127.0.0.1 12345 2>"$SCRATCH/log" &
  eventually grep -q listening "$SCRATCH/log"
  says 'exchange finished' mctiny client "$state"/public/* 127.0.0.1 12345
  kill $!
  wait $!
  rm "$SCRATCH/log"
}

rotates() {
  local before
  before=$(readlink "$state/secret/temporary-cookie-keys/latest")
  says "$1" bash -c 'mctiny rotate "$@" && echo finished' - "$state"
  says "^$(((before + 1) % 8))$" readlink "$state/secret/temporary-cookie-keys/latest"
}

for mode in '' --replicated; do
  master ${mode:+"$mode"} "$state" 2>/dev/null
  pages=$(du -s --block-size=4096 "$state" | cut -f 1)
  # Another `master` runs out at its first file, or at its last.
  for free in 0 $((pages - 1)); do
    fill_blocks $free
    changes_nothing master "$disk/other"
    rm "$disk/filler"
  done
  fill_inodes 5
  changes_nothing master "$disk/other"
  rm "$disk"/filler*

  rotates finished
  for free in 0 1; do
    fill_inodes $free
    changes_nothing mctiny rotate "$state"
    rm "$disk"/filler*
  done
  fill_blocks 0
  changes_nothing mctiny rotate "$state"
  serves
  # There is room for the key, but not for the count.
  fill_blocks 1
  rotates 'rotated all the same'
  serves
  rm "$disk/filler"
  rotates finished
  says '^rotations: +3$' mctiny check "$state"
  rm -r "$state"
done
