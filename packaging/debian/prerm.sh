#!/bin/sh
# Stops the units on removal. During an upgrade they run on until the new files are in place.
set -e

if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
  deb-systemd-invoke stop mctiny.service 'mctiny-client@*.service' 'mctiny-wireguard@*.socket' \
    'mctiny-wireguard@*.service' || echo "mctiny did not stop" >&2
fi
