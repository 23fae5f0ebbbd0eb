#!/usr/bin/env bash
# Prints the Debian packages that `make test-system` needs and this machine lacks, one a line.
set -euo pipefail

command -v valgrind >/dev/null || echo valgrind
command -v readelf >/dev/null || echo binutils
{ command -v qemu-x86_64 && command -v qemu-aarch64; } >/dev/null || echo qemu-user
command -v aarch64-linux-gnu-gcc >/dev/null || echo gcc-aarch64-linux-gnu
[[ -e /usr/aarch64-linux-gnu/lib/libc.so ]] || echo libc6-dev-arm64-cross
command -v musl-gcc >/dev/null || echo musl-tools
command -v wireguard-go >/dev/null || echo wireguard-go
command -v wg >/dev/null || echo wireguard-tools
PATH=$PATH:/usr/sbin command -v ip >/dev/null || echo iproute2
command -v ping >/dev/null || echo iputils-ping
