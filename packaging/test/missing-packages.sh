#!/usr/bin/env bash
# Prints the Debian packages that `make test-dist` needs and this machine lacks, one a line.
set -euo pipefail

for package in binutils dpkg-dev fish git iproute2 iputils-ping libnginx-mod-stream lintian man-db \
  nginx systemd systemd-container wireguard-go wireguard-tools zsh; do
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' $package 2>/dev/null) == installed ]] ||
    echo $package
done
