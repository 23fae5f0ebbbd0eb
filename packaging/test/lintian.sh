#!/usr/bin/env bash
# The .deb has no error or warning under Debian's policy, and a copy without a changelog has.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh

check() { lintian --no-cfg --allow-root --fail-on error,warning "$1"; }

check "$DIST"/mctiny_*.deb
# Debian 12's lintian does not yet object to this.
unpack
for folder in bin lib sbin; do
  [[ ! -e $ROOT/$folder ]] || fail "the package installs into /$folder, which is a link into /usr"
done

dpkg-deb --raw-extract "$DIST"/mctiny_*.deb "$SCRATCH/faulty"
rm "$SCRATCH"/faulty/usr/share/doc/mctiny/changelog*.gz
dpkg-deb -Znone --build "$SCRATCH/faulty" "$SCRATCH/faulty.deb" >/dev/null
refuses no-changelog check "$SCRATCH/faulty.deb"
