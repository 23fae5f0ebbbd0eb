#!/usr/bin/env bash
# pack.sh BINARY FOLDER: puts the release archive, the .deb and their checksums in FOLDER.
# Every date in them is SOURCE_DATE_EPOCH, or else that of the last commit.
set -euo pipefail
binary=$(realpath -e "${1:?give the binary}")
out=$(realpath -m "${2:?give the folder for the packages}")
cd "$(dirname "$0")/.."
umask 022
export LC_ALL=C TZ=UTC
unset GZIP TAR_OPTIONS XZ_DEFAULTS XZ_OPT
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH

read -r _ version _ < <("$binary" --version)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
docs=usr/share/doc/mctiny

put() { install -D -m 644 "$1" "$root/$2"; }

install -D "$binary" "$root/usr/bin/mctiny"
for tool in master rotate server client; do
  ln -s mctiny "$root/usr/bin/mctiny-$tool"
done
for script in packaging/libexec/*.sh; do
  install -D "$script" "$root/usr/libexec/mctiny/$(basename "$script" .sh)"
done
for unit in packaging/systemd/*.{service,socket}; do
  put "$unit" "usr/lib/systemd/system/${unit##*/}"
done
put packaging/systemd/mctiny.sysusers usr/lib/sysusers.d/mctiny.conf
put packaging/systemd/mctiny.tmpfiles usr/lib/tmpfiles.d/mctiny.conf
put packaging/systemd/server.toml etc/mctiny/server.toml
put packaging/completions/mctiny usr/share/bash-completion/completions/mctiny
put packaging/completions/_mctiny usr/share/zsh/vendor-completions/_mctiny
put packaging/completions/mctiny.fish usr/share/fish/vendor_completions.d/mctiny.fish
for page in packaging/man/*.1; do
  put "$page" "usr/share/man/man1/${page##*/}"
done
gzip -9n "$root"/usr/share/man/man1/*
while IFS= read -r -d '' file; do
  put "$file" "$docs/$file"
done < <(find docs -type f ! -name '.*' -print0 && printf '%s\0' LICENSE-*)
for file in README.md SOUNDNESS.md; do
  [[ ! -e $file ]] || put "$file" "$docs/$file"
done
put CHANGELOG.md "$docs/CHANGELOG.md"
packaging/notices.sh >"$root/$docs/THIRD-PARTY"
{
  printf '%s\n' "mctiny is under the MIT licence below, or at your choice the Apache License 2.0," \
    "in /usr/share/common-licenses/Apache-2.0. THIRD-PARTY covers the crates in it." ""
  cat LICENSE-MIT
} >"$root/$docs/copyright"

name=mctiny-$version-$(uname -m)-linux
mkdir "$work/out"
cp -a "$root" "$work/$name"
tar -C "$work" -c --format=gnu --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 \
  --numeric-owner "$name" | gzip -9n >"$work/out/$name.tar.gz"

# With a Debian revision, the package has a changelog of its own beside the project's.
version+=-1
# Debian's formats need an address. The project has none, and .invalid is reserved for saying so.
fields="s/@VERSION@/$version/; s/@MAINTAINER@/mctiny <no-address@mctiny.invalid>/"
sed -e "$fields" -e "s/@DATE@/$(date -R -d "@$SOURCE_DATE_EPOCH")/" packaging/debian/changelog |
  gzip -9n >"$root/$docs/changelog.Debian.gz"
gzip -9n <CHANGELOG.md >"$root/$docs/changelog.gz"
put packaging/debian/lintian-overrides usr/share/lintian/overrides/mctiny
put packaging/debian/conffiles DEBIAN/conffiles
# dpkg-shlibdeps runs only where there is a debian/control.
install -D /dev/null "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/mctiny)
architecture=$(dpkg --print-architecture)
# Not from `du`, whose answer depends on the file system.
size=$(find "$root" -type f -printf '%s\n' | awk '{ sum += int(($1 + 1023) / 1024) } END { print sum }')
for script in postinst prerm postrm; do
  install "packaging/debian/$script.sh" "$root/DEBIAN/$script"
done
sed -e "$fields" -e "s/@ARCHITECTURE@/$architecture/; s/@SIZE@/$size/" \
  -e "s/@LIBRARIES@/${libraries#*=}/" packaging/debian/control >"$root/DEBIAN/control"
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
find "$root" -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +
dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/out/mctiny_${version}_$architecture.deb" >/dev/null

(cd "$work/out" && sha256sum mctiny* >SHA256SUMS)
mkdir -p "$out"
rm -f "$out"/mctiny_*.deb "$out"/mctiny-*-linux.tar.gz
cp "$work"/out/* "$out"
cat "$out/SHA256SUMS"
