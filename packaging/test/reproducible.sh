#!/usr/bin/env bash
# Another checkout path, cargo home, umask and time zone give the same packages.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh
# shellcheck source=packaging/test/checkout.sh
. packaging/test/checkout.sh

umask 077
export TZ=Pacific/Auckland
second_checkout
binary=$("$CHECKOUT/packaging/build.sh")
"$CHECKOUT/packaging/pack.sh" "$binary" "$CACHE/dist"
diff --recursive "$DIST" "$CACHE/dist" || fail "$DIST and $CACHE/dist differ"
