#!/usr/bin/env bash
# `cargo install` from a git URL gives a binary that works away from any checkout.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh
# shellcheck source=packaging/test/checkout.sh
. packaging/test/checkout.sh

second_checkout
# The build is not kept: cargo takes one from git to be current even after the commit has changed.
"${CARGO:-cargo}" install --locked --git "file://${CHECKOUT// /%20}" mctiny \
  --root "$SCRATCH/installed" --target-dir "$SCRATCH/install-build"
for sources in "$CACHE" "$PWD"; do
  mount -t tmpfs hidden "$sources"
done
cd /
"$SCRATCH/installed/bin/mctiny" demo
