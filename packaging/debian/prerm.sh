#!/bin/sh
# Stops the service on removal. During an upgrade it runs on until the new files are in place.
set -e

if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
  deb-systemd-invoke stop mctiny.service || echo "mctiny did not stop" >&2
fi
