#!/bin/sh
# Makes the user and the folders. A first installation starts nothing, since it has no identity.
set -e

[ "$1" = configure ] || exit 0
systemd-sysusers mctiny.conf
systemd-tmpfiles --create mctiny.conf
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  # deb-systemd-invoke obeys the machine's policy on services.
  if [ -n "${2:-}" ] && systemctl is-active --quiet mctiny.service; then
    deb-systemd-invoke restart mctiny.service ||
      echo "mctiny did not restart: see journalctl -u mctiny" >&2
  fi
fi
