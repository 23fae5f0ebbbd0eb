# shellcheck shell=bash
# Throw-away machines: containers that boot systemd on an overlay of this machine's files, and share
# a network that leads nowhere else. This shell is at 192.0.2.100.

declare -A nspawn
cgroups=()

start_network() {
  mount -t tmpfs run /run
  ip link set lo up
  ip link add name switch type bridge
  ip address add 192.0.2.100/24 dev switch
  ip link set switch up
  trap remove_machines EXIT
}

# make_machine NAME ADDRESS. It has the packages in /root/dist, and sees no checkout.
make_machine() {
  local folder=$SCRATCH/$1 root=$SCRATCH/$1/root
  mkdir -p "$folder"/{upper,work,root}
  mount -t overlay overlay -o "lowerdir=/,upperdir=$folder/upper,workdir=$folder/work" "$root"
  # None of this machine's own services, mounts or policies.
  rm -rf "${root:?}"/etc/{systemd/system,rc?.d,fstab,machine-id} "$root/usr/sbin/policy-rc.d"
  mkdir "$root/etc/systemd/system"
  systemd-id128 new >"$root/etc/machine-id"
  cp -rT "$DIST" "$root/root/dist"

  ip netns add "$1"
  ip link add name "to-$1" type veth peer name eth0 netns "$1"
  ip link set "to-$1" master switch up
  ip -n "$1" address add "$2/24" dev eth0
  ip -n "$1" link set eth0 up
  ip -n "$1" link set lo up
  boot "$1"
}

boot() {
  local hierarchy own lockable group groups=()
  # A machine's systemd takes over the control group that it starts in, so it gets a new one.
  while IFS=: read -r _ hierarchy own; do
    case $hierarchy in
    name=systemd) hierarchy=/sys/fs/cgroup/systemd ;;
    '') hierarchy=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) || continue ;;
    *) continue ;;
    esac
    groups+=("$(mktemp -d "$hierarchy${own%/}/mctiny-test-XXXXXX")")
  done </proc/self/cgroup
  cgroups+=("${groups[@]}")
  # By default nspawn forbids mlock, and sets a limit on it that not every root may raise again.
  # WireGuard needs the capability, which reaches only the machine's own network.
  lockable=$(awk '/^Max locked memory/ { sub("unlimited", "infinity"); print $5 }' /proc/self/limits)
  (
    for group in "${groups[@]}"; do echo 0 >"$group/cgroup.procs"; done
    exec systemd-nspawn --quiet --boot --register=no --keep-unit --console=passive --settings=no \
      --link-journal=no --resolv-conf=off --timezone=off --machine="$1" --tmpfs="$PWD" \
      --directory="$SCRATCH/$1/root" --network-namespace-path="/run/netns/$1" \
      --capability=CAP_NET_ADMIN \
      --system-call-filter=@memlock --rlimit=MEMLOCK="$lockable" -- systemd.unit=multi-user.target
  ) </dev/null >>"$SCRATCH/$1/console" &
  nspawn[$1]=$!
  eventually on "$1" systemctl is-active multi-user.target
}

halt() {
  kill "${nspawn[$1]}"
  wait "${nspawn[$1]}"
  unset "nspawn[$1]"
}

# on NAME COMMAND...
on() {
  local child init=
  for child in $(<"/proc/${nspawn[$1]}/task/${nspawn[$1]}/children"); do
    [[ $(<"/proc/$child/comm") != systemd ]] || init=$child
  done
  [[ -n $init ]] || return
  nsenter --target "$init" --all --root --wd env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root \
    DEBIAN_FRONTEND=noninteractive "${@:2}"
}

remove_machines() {
  local status=$? name
  for name in "${!nspawn[@]}"; do
    ((status == 0)) || on "$name" journalctl --no-pager -n 20 -u 'mctiny*' -u nginx >&2 || true
    halt "$name" || true
  done
  ((${#cgroups[@]} == 0)) || find "${cgroups[@]}" -depth -type d -delete
}
