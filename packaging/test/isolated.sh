#!/usr/bin/env bash
# Runs a check in the namespaces that run.sh has made, with the machine's system folders read-only.
set -euo pipefail

if (($$ != 1)); then
  echo "run this through make test-dist" >&2
  exit 1
fi
for folder in /etc /usr /var; do
  mount --rbind $folder $folder
  mount -o remount,bind,ro $folder
done
# The checkout and the target folder may lie in one of those.
for folder in "$PWD" "$(dirname "$CACHE")"; do
  mount --rbind "$folder" "$folder"
  mount -o remount,bind,rw "$folder"
done
cd "$PWD"
mount -t tmpfs -o mode=755 scratch "$SCRATCH"
TMPDIR=$SCRATCH "$1"
