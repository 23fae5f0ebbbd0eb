#!/bin/sh
# No key is deleted, even on a purge. The user stays too, so that no other gets its number and keys.
set -e

if [ "$1" = purge ]; then
  rm -f /etc/systemd/system/multi-user.target.wants/mctiny.service
  for folder in /var/lib/mctiny /run/mctiny/cookie-keys; do
    [ -z "$(ls -A "$folder" 2>/dev/null)" ] || echo "mctiny: the keys in $folder are kept"
  done
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi
