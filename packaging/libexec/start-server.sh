#!/bin/sh
# Starts mctiny.service, whose arguments are the settings in /etc/default/mctiny. A machine that has
# changed those is served by them, and any other by its TOML file.
set -eu
settings=/etc/mctiny/server.toml

[ "$*" != "127.0.0.1 12345 --rotate" ] || exec /usr/bin/mctiny server --config $settings
echo "mctiny: /etc/default/mctiny has settings, so $settings is not read" >&2
exec /usr/bin/mctiny server --metrics /run/mctiny/metrics/mctiny.prom /var/lib/mctiny/state "$@"
