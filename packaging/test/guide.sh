#!/usr/bin/env bash
# Follows docs/deploy.md on three machines, and checks what it promises.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh
# shellcheck source=packaging/test/machines.sh
. packaging/test/machines.sh
# shellcheck source=packaging/test/blocks.sh
. packaging/test/blocks.sh

state=/var/lib/mctiny/state
keys=/run/mctiny/cookie-keys
metrics=/run/mctiny/metrics/mctiny.prom
public=$SCRATCH/public-key

metric() { on "$1" cat $metrics | awk -v name="mctiny_$2" '$1 == name { print $2 }'; }
metric_is() { [[ $(metric "$1" "$2") =~ ^$3$ ]]; }
process() { on "$1" systemctl show --value --property=MainPID mctiny; }
client() { "$ROOT/usr/bin/mctiny-client" "$public" "$@"; }
files() { on "$1" find "${@:2}" -type f -exec sha256sum {} + | sort; }
current_key() { on "$1" sha256sum $keys/latest; }
key_is_not() { [[ $(current_key "$1") != "$2" ]]; }
in_step() { [[ $(current_key one) == "$(current_key two)" ]]; }
received() { on "$1" cat /proc/net/dev | awk '$1 == "eth0:" { print $2 }'; }

# The unit's limits have room for them, on several addresses.
most_workers() {
  on one cp /etc/default/mctiny /root/defaults
  on one sh -c 'echo "MCTINY_HOST=127.0.0.1,127.0.0.2,127.0.0.3,192.0.2.1
    MCTINY_OPTIONS=--workers 256" >>/etc/default/mctiny && systemctl restart mctiny'
  says finished run one client
  eventually metric_is one 'packets_total{phase="combine"}' 1
  local warnings granted=0 wanted=0 unit
  warnings=$(on one journalctl -u mctiny --output=cat | grep warning || true)
  if [[ -n $warnings ]]; then
    # Not every host lets a container have the unit's limit on locked memory.
    ! grep -v 'cannot lock all memory' <<<"$warnings" || fail "the most workers give a warning"
    [[ $warnings =~ from\ ([0-9]+)\ to\ ([0-9]+)\ KiB ]] &&
      granted=${BASH_REMATCH[1]} wanted=${BASH_REMATCH[2]}
    unit=$(($(on one systemctl show --value --property=LimitMEMLOCK mctiny) / 1024))
    ((granted < wanted && wanted <= unit)) || fail "the unit's $unit KiB are too few: $warnings"
    echo "This host grants $granted KiB of the unit's $unit, which would cover the $wanted wanted."
  fi
  on one sh -c 'cp /root/defaults /etc/default/mctiny && systemctl restart mctiny'
}

# A stream passes under the unit's confinement, and its limit on open files lowers no other.
tunnel() {
  local files
  on one cp /etc/default/mctiny /root/defaults
  on one systemd-run --quiet --unit=back-end \
    systemd-socket-activate --listen=127.0.0.1:8080 --accept --inetd /usr/bin/tr a-z A-Z
  eventually on one bash -c ': </dev/tcp/127.0.0.1/8080'
  run one forward
  says '^HELLO$' on one sh -c "echo hello |
    mctiny client $state/public/* 127.0.0.1 12345 --psk /etc/mctiny.psk --stdio web"
  files=$(on one cat "/proc/$(process one)/limits" | awk '/^Max open files/ { print $5 }')
  if ((files < $(on one systemctl show --value --property=LimitNOFILE mctiny))); then
    echo "This host grants only $files of the unit's open files, so their number was NOT CHECKED."
  else
    eventually on one journalctl -u mctiny --grep '8192 streams and 16384 flows'
  fi
  on one sh -c 'cp /root/defaults /etc/default/mctiny && systemctl restart mctiny'
  on one systemctl stop back-end
}

single_server() {
  run one install 'cd /root/dist'
  says '^$' on one dpkg --verify mctiny
  for tool in master rotate server client; do
    says "Usage: mctiny $tool" on one "mctiny-$tool" --help
  done
  says '^inactive$' on one systemctl show --value --property=ActiveState mctiny
  run one identity
  refuses 'already exists' run one identity
  run one start
  run one check | tee "$SCRATCH/report"
  ! grep -i warning "$SCRATCH/report" || fail "a new server has warnings"

  local fingerprint status name
  fingerprint=$(run one client 2>&1 | grep -o 'key fingerprint .*')
  eventually on one journalctl -u mctiny --grep "$fingerprint"
  eventually metric_is one 'packets_total{phase="combine"}' 1
  run one metrics >"$SCRATCH/metrics"
  grep '^| ' $GUIDE | grep -oE 'mctiny_[a-z_]+|[a-z_]+_(budget|cookie|cookie_key)\b' |
    while read -r name; do says "$name" cat "$SCRATCH/metrics"; done

  most_workers
  tunnel

  # The unit's confinement is in force.
  status=/proc/$(process one)/status
  says "^Uid:\s$(on one id -u mctiny)\s" on one cat "$status"
  says '^CapBnd:\s0+$' on one cat "$status"
  says '^VmLck:\s+[1-9]' on one cat "$status"
  for name in /var/lib/mctiny $state/secret/long-term-keys; do
    refuses Read-only on one nsenter --target "$(process one)" --mount touch "$name/probe"
  done
  says '^tmpfs$' on one stat -f -c %T $state/secret/temporary-cookie-keys/
}

identities() {
  local old before
  old=$(on one ls $state/public)
  before=$(process one)
  on one cat "$state/public/$old" >"$public"
  run one add-identity
  eventually metric_is one identities 2
  says '^2$' grep -c 'exchange finished' <(run one client 2>&1)
  run one remove-identity "OLD=$old"
  eventually metric_is one identities 1
  refuses 'no reply' client 192.0.2.1 12345 --timeout 1
  on one sh -c "cat $state/public/*" >"$public"
  says finished client 192.0.2.1 12345
  [[ $(process one) == "$before" ]] || fail "the server restarted"
}

upgrade_and_reboot() {
  local before key
  before=$(process one)
  key=$(current_key one)
  on one sh -ec 'dpkg-deb --raw-extract /root/dist/mctiny_*.deb /root/newer
    sed -i "/^Version:/s/$/+1/" /root/newer/DEBIAN/control
    dpkg-deb -Znone --build /root/newer /root/newer.deb
    apt-get install --yes -qq /root/newer.deb' >/dev/null
  [[ $(process one) != "$before" ]] || fail "the upgrade did not restart the server"
  says "${key%% *}" files one $keys
  says finished client 192.0.2.1 12345

  halt one
  boot one
  eventually on one systemctl is-active mctiny
  ! files one $keys | grep "${key%% *}" || fail "a cookie key outlasted a reboot"
  says finished client 192.0.2.1 12345
}

# Kills the replica in use during an exchange through the balancer. Sets `survivor`.
fail_over() {
  local -A before
  local name victim=
  for name in one two; do
    # The victim must stay down, and the counters start at zero.
    on $name sh -ec 'mkdir -p /run/systemd/system/mctiny.service.d
      printf "[Service]\nRestart=no\n" >/run/systemd/system/mctiny.service.d/stay-down.conf
      systemctl daemon-reload && systemctl restart mctiny'
    before[$name]=$(received $name)
    # Slow enough that the exchange cannot end before the kill.
    tc qdisc add dev to-$name root tbf rate 100kbit burst 40k limit 20k
  done
  on balancer systemctl restart nginx
  client 192.0.2.3 12345 --timeout 60 2>"$SCRATCH/client" &
  local exchange=$!
  find_victim() {
    for name in one two; do
      (($(received $name) < before[$name] + 30000)) || victim=$name
    done
    [[ -n $victim ]]
  }
  eventually find_victim
  on "$victim" systemctl kill --signal=KILL mctiny
  for name in one two; do
    tc qdisc delete dev to-$name root
    [[ $name == "$victim" ]] || survivor=$name
  done
  wait $exchange || fail "the exchange failed: $(<"$SCRATCH/client")"
  cat "$SCRATCH/client"
  says '^signal$' on "$victim" systemctl show --value --property=Result mctiny
  eventually metric_is "$survivor" 'packets_total{phase="combine"}' '[1-9][0-9]*'
  on "$victim" systemctl start mctiny
}

replicas() {
  make_machine two 192.0.2.2
  make_machine balancer 192.0.2.3
  run two install 'cd /root/dist' >/dev/null
  administer copy-identity
  run balancer balancer

  administer follow
  # The test cannot push every few seconds, so `one` rotates only when told, or when a key is overdue.
  on one sh -c 'echo MCTINY_ROTATE= >>/etc/default/mctiny && systemctl restart mctiny'
  for _ in 1 2; do
    on one mctiny rotate $state
    administer push
    in_step || fail "the push did not bring the current key"
  done
  fail_over
  says 'restarts: 0$' cat "$SCRATCH/client"
  for name in one two; do on $name sed -i /^MCTINY_ROTATE=/d /etc/default/mctiny; done

  on two sh -c "systemctl stop mctiny && rm $keys/*"
  administer independent
  fail_over
  says 'restarts: [1-9]$' cat "$SCRATCH/client"

  run one new-chain
  administer join-chain
  halt two
  boot two
  refuses 'failed' on two systemctl start mctiny
  eventually on two journalctl -b -u mctiny --grep 'copy the folder from a replica'
  administer join-chain
  local key
  key=$(current_key one)
  fail_over
  says 'restarts: 0$' cat "$SCRATCH/client"
  # Both rotate by themselves, under the unit's confinement, and to the same key.
  eventually key_is_not one "$key"
  eventually in_step
  for name in one two; do
    says '^rotation: +chain' on $name mctiny check $state
    ! on $name mctiny check $state | grep warning || fail "$name has warnings"
  done
}

other_ways() {
  local before
  run two low-port
  says finished client 192.0.2.2 443

  before=$(files two $state/secret/long-term-keys $state/public)
  run two purge
  refuses 'no reply' client 192.0.2.2 443 --timeout 1
  refuses 'No such file' on two ls /usr/bin/mctiny
  [[ $(files two $state/secret/long-term-keys $state/public) == "$before" ]] || fail "a key is lost"
  says '^mctiny$' on two stat -L -c %U $keys/latest

  run balancer install-archive 'cd /root/dist'
  on balancer systemctl stop nginx
  run balancer identity
  run balancer start
  says finished run balancer client
}

unpack
start_network
make_machine one 192.0.2.1
single_server
identities
upgrade_and_reboot
replicas
other_ways
require_all_blocks_run
