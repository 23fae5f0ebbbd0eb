#!/bin/sh
# Makes the users and the folders. A first installation starts nothing, since it has no keys.
set -e

[ "$1" = configure ] || exit 0
systemd-sysusers mctiny.conf
systemd-tmpfiles --create mctiny.conf
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  [ -n "${2:-}" ] || exit 0
  # The end of a WireGuard helper ends those that use it, so it comes first.
  for pattern in 'mctiny-wireguard@*.service' mctiny.service 'mctiny-client@*.service'; do
    running=$(systemctl list-units --plain --no-legend --full --state=active,activating "$pattern")
    for unit in $(printf '%s\n' "$running" | cut -d ' ' -f 1); do
      # deb-systemd-invoke obeys the machine's policy on services.
      deb-systemd-invoke restart "$unit" || echo "$unit did not restart: see journalctl -u $unit" >&2
    done
  done
fi
