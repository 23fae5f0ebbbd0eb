#!/usr/bin/env bash
# Follows docs/deploy.md on several machines, and checks what it promises.
# shellcheck source=packaging/test/common.sh
. packaging/test/common.sh
# shellcheck source=packaging/test/machines.sh
. packaging/test/machines.sh
# shellcheck source=packaging/test/blocks.sh
. packaging/test/blocks.sh
# shellcheck source=packaging/test/devices.sh
. packaging/test/devices.sh

state=/var/lib/mctiny/state
settings=/etc/mctiny/server.toml
keys=/run/mctiny/cookie-keys
metrics=/run/mctiny/metrics/mctiny.prom
public=$SCRATCH/public-key
psk=$SCRATCH/psk

metric() { on "$1" cat $metrics | awk -v name="mctiny_$2" '$1 == name { print $2 }'; }
metric_is() { [[ $(metric "$1" "$2") =~ ^$3$ ]]; }
process() { on "$1" systemctl show --value --property=MainPID mctiny; }
client() { "$ROOT/usr/bin/mctiny-client" "$public" --psk "$psk" "$@"; }
files() { on "$1" find "${@:2}" -type f -exec sha256sum {} + | sort; }
current_key() { on "$1" sha256sum $keys/latest; }
key_is_not() { [[ $(current_key "$1") != "$2" ]]; }
in_step() { [[ $(current_key one) == "$(current_key two)" ]]; }
received() { on "$1" cat /proc/net/dev | awk '$1 == "eth0:" { print $2 }'; }

# Gives this shell the identity of MACHINE, and the key of its device roof.
act_as_roof() {
  on "$1" sh -c "cat $state/public/*" >"$public"
  install -m 600 <(on "$1" cat $state/secret/peers/roof) "$psk"
}

# The unit's limits have room for them, on several addresses.
most_workers() {
  on one cp $settings /root/settings
  on one sh -ec "sed -i 's/^host = .*/host = \"127.0.0.1,127.0.0.2,127.0.0.3,192.0.2.1\"/' $settings
    echo 'workers = 256' >>$settings && systemctl restart mctiny"
  says finished client 192.0.2.1 12345
  says ' 256 workers$' on one mctiny status $state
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
  on one sh -c "cp /root/settings $settings && systemctl restart mctiny"
}

first_screen() {
  (($(grep -n -m 1 '^## ' $GUIDE | cut -d : -f 1) <= 42)) || fail "the first screen is too long"
  run one install 'cd dist'
  says '^$' on one dpkg --verify mctiny
  for tool in master rotate server client; do
    says "Usage: mctiny $tool" on one "mctiny-$tool" --help
  done
  says '^inactive$' on one systemctl show --value --property=ActiveState mctiny
  on one systemd-run --quiet --unit=back-end \
    systemd-socket-activate --listen=127.0.0.1:8080 --accept --inetd /usr/bin/tr a-z A-Z
  eventually on one bash -c ': </dev/tcp/127.0.0.1/8080'
  run one server
  refuses 'already exists' run one server
  act_as_roof one
  make_device roof 192.0.2.11
  says '^  last contact: none' run one status
  make_device cellar 192.0.2.12
  run one status | tee "$SCRATCH/status"
  says 'ago, from 192.0.2.11:' grep -A 1 '^device: roof$' "$SCRATCH/status"
  says 'ago, from 192.0.2.12:' grep -A 1 '^device: cellar$' "$SCRATCH/status"
  says '^device: roof$' on one runuser -u mctiny -- mctiny status $state
  refuses 'Permission denied' on one runuser -u nobody -- mctiny status $state
  refuses 'no reply' "$ROOT/usr/bin/mctiny-client" "$public" 192.0.2.1 12345 --timeout 1
}

single_server() {
  run one check | tee "$SCRATCH/report"
  ! grep -i warning "$SCRATCH/report" || fail "a new server has warnings"
  says '^$' on one sh -c "tar -C $state -cf /root/backup.tar ."

  local fingerprint status name files
  fingerprint=$(client 192.0.2.1 12345 2>&1 | grep -o 'key fingerprint .*')
  eventually on one journalctl -u mctiny --grep "$fingerprint"
  eventually metric_is one 'packets_total{phase="combine"}' '[1-9][0-9]*'
  run one metrics >"$SCRATCH/metrics"
  grep '^| ' $GUIDE | grep -oE 'mctiny_[a-z_]+|[a-z_]+_(budget|cookie|cookie_key)\b' |
    while read -r name; do says "$name" cat "$SCRATCH/metrics"; done

  # The unit's limit on open files lowers no other.
  files=$(on one cat "/proc/$(process one)/limits" | awk '/^Max open files/ { print $5 }')
  if ((files < $(on one systemctl show --value --property=LimitNOFILE mctiny))); then
    echo "This host grants only $files of the unit's open files, so their number was NOT CHECKED."
  else
    eventually on one journalctl -u mctiny --grep '8192 streams and 16384 flows'
  fi
  most_workers

  # The unit's confinement is in force.
  status=/proc/$(process one)/status
  says "^Uid:\s$(on one id -u mctiny)\s" on one cat "$status"
  says '^CapBnd:\s0+$' on one cat "$status"
  says '^VmLck:\s+[1-9]' on one cat "$status"
  for name in /var/lib/mctiny $state/secret/{long-term-keys,peers}; do
    refuses Read-only on one nsenter --target "$(process one)" --mount touch "$name/probe"
  done
  says '^tmpfs$' on one stat -f -c %T $state/secret/temporary-cookie-keys/
}

identities() {
  local old new before key
  old=$(on one ls $state/public)
  before=$(process one)
  new=$(run one add-identity | awk -v old="$old" '$1 != old { print $1 }')
  eventually metric_is one identities 2
  run roof new-key "NEW=$new"
  run one remove-identity "OLD=$old"
  eventually metric_is one identities 1
  refuses 'no reply' client 192.0.2.1 12345 --timeout 1
  eventually carries roof
  says "answered .* for $new" run roof ping "NEW=$new"

  key=$(current_key one)
  run one rotate-all
  ! files one $keys | grep "${key%% *}" || fail "a cookie key outlasted rotate --all"
  eventually carries roof
  act_as_roof one
  says finished client 192.0.2.1 12345
  [[ $(process one) == "$before" ]] || fail "the server restarted"
}

upgrade() {
  on "$1" sh -ec 'dpkg-deb --raw-extract /root/dist/mctiny_*.deb /root/newer
    sed -i "/^Version:/s/$/+1/" /root/newer/DEBIAN/control
    dpkg-deb -Znone --build /root/newer /root/newer.deb
    apt-get install --yes -qq /root/newer.deb' >/dev/null
}

upgrade_and_reboot() {
  local before key
  before=$(process one)
  key=$(current_key one)
  upgrade one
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
  run two install 'cd dist' >/dev/null
  administer independent
  run balancer balancer
  fail_over
  says 'restarts: [1-9]$' cat "$SCRATCH/client"

  on one sh -c "mctiny peer add $state porch --host 192.0.2.2 >/root/porch.toml"
  administer copy-new
  eventually on two journalctl -u mctiny --grep 'client porch'
  says finished on one env XDG_CACHE_HOME=/root mctiny client --config /root/porch.toml

  administer follow
  # The test cannot push every few seconds, so `one` rotates only when told, or when a key is overdue.
  on one sh -c "sed -i 's/^rotate = .*/rotate = false/' $settings && systemctl restart mctiny"
  for _ in 1 2; do
    on one mctiny rotate $state
    administer push
    in_step || fail "the push did not bring the current key"
  done
  refuses 'nothing is changed' on two sh -c "tar -C $state -cf - public |
    runuser -u mctiny -- /usr/libexec/mctiny/receive-cookie-keys"
  fail_over
  says 'restarts: 0$' cat "$SCRATCH/client"
  for name in one two; do on $name sed -i 's/^rotate = .*/rotate = true/' $settings; done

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

# What an installation with /etc/default/mctiny has, it keeps.
default_file() {
  on two sh -ec 'printf "%s\n" MCTINY_HOST=0.0.0.0 MCTINY_PORT=12346 "MCTINY_OPTIONS=--workers 2" \
    >/etc/default/mctiny && systemctl restart mctiny'
  says finished client 192.0.2.2 12346
  says ' 2 workers$' on two mctiny status $state
  says ' --rotate ' on two ps -o args= "$(process two)"
  eventually on two journalctl -u mctiny --grep 'server.toml is not read'
  on two rm /etc/default/mctiny
}

other_ways() {
  local before
  default_file
  run two low-port
  says finished client 192.0.2.2 443

  before=$(files two $state/secret/long-term-keys $state/public)
  run two purge
  refuses 'no reply' client 192.0.2.2 443 --timeout 1
  refuses 'No such file' on two ls /usr/bin/mctiny
  [[ $(files two $state/secret/long-term-keys $state/public) == "$before" ]] || fail "a key is lost"
  says '^mctiny$' on two stat -L -c %U $keys/latest

  run balancer install-archive 'cd dist'
  on balancer systemctl stop nginx
  run balancer server
  act_as_roof balancer
  says finished client 192.0.2.3 12345
}

unpack
start_network
make_machine one 192.0.2.1
first_screen
single_server
client_unit
exported_keys
wireguard
identities
end_of_a_device
upgrade_and_reboot
replicas
other_ways
require_all_blocks_run
