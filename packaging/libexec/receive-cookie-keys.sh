#!/bin/sh
# Gives this replica the cookie keys in the tar archive on standard input. Run it as the user mctiny.
# Each key arrives by a rename, and `latest` last, so the server never sees half of one.
set -eu
keys=/run/mctiny/cookie-keys

incoming=$(mktemp -d /run/mctiny/incoming-XXXXXX)
trap 'rm -rf "$incoming"' EXIT
trap 'exit 1' HUP INT TERM
cd "$incoming"
tar -xf -
if [ ! -L latest ] || [ ! -f latest ]; then
  echo "mctiny: the archive has no current cookie key, so nothing is changed" >&2
  exit 1
fi
mv -f [0-7] $keys/
mv -fT latest $keys/latest
