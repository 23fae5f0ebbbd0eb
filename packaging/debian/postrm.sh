#!/bin/sh
# No key is deleted, even on a purge. The users stay too, so that no other gets their numbers and keys.
set -e

if [ "$1" = purge ]; then
  rm -f /etc/systemd/system/*.wants/mctiny.service /etc/systemd/system/*.wants/mctiny-client@* \
    /etc/systemd/system/*.wants/mctiny-wireguard@*
  for folder in /etc/mctiny /var/lib/mctiny /run/mctiny/keys /run/mctiny/cookie-keys; do
    [ -z "$(ls -A "$folder" 2>/dev/null)" ] || echo "mctiny: the keys in $folder are kept"
  done
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi
