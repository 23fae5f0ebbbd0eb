# shellcheck shell=bash
# The guide's devices, under the packaged client unit. Their server is the machine `one`.

client_process() { on "$1" systemctl show --value --property=MainPID "mctiny-client@$2"; }

# Whether a stream from this device reaches the server's back end, which answers in capitals.
# shellcheck disable=SC2016 # The variable is Perl's.
carries() {
  [[ $(on "$1" timeout 20 perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new("127.0.0.1:8080") or die;
    print $s "hello"; shutdown $s, 1; print <$s>') == HELLO ]]
}

# carry NAME MACHINE: brings a device's settings there from the server.
carry() { on one cat "/root/$1.toml" | on "$2" sh -c "umask 077 && cat >/root/${3:-$1}.toml"; }

make_device() {
  make_machine "$1" "$2"
  run "$1" install 'cd dist' >/dev/null
  carry "$1" "$1" roof
  run "$1" device
  eventually carries "$1"
}

client_unit() {
  local status cache
  status=/proc/$(client_process roof gateway)/status
  says "^Uid:\s$(on roof id -u mctiny-client)\s" on roof cat "$status"
  says '^CapBnd:\s0+$' on roof cat "$status"
  says '^VmLck:\s+[1-9]' on roof cat "$status"

  # A fault has the name of the real file, and is not tried again.
  on roof sh -c 'umask 077 && sed s/^listen/lisen/ /root/roof.toml >/etc/mctiny/wrong.toml'
  refuses failed on roof systemctl start mctiny-client@wrong
  eventually on roof journalctl -u mctiny-client@wrong --grep '"/etc/mctiny/wrong.toml", line 5: .*listen'
  says '^failed$' on roof systemctl show --value --property=ActiveState mctiny-client@wrong

  # A key that every user can read is refused, as it is on the command line.
  on roof install -m 644 /root/roof.toml /etc/mctiny/wrong.toml
  refuses failed on roof systemctl start mctiny-client@wrong
  eventually on roof journalctl -u mctiny-client@wrong --grep 'world-readable'
  on roof systemctl stop mctiny-client@wrong

  cache=$(on roof find /var/lib/mctiny-client/gateway -type f -printf '%p %T@\n')
  says "/$(on one ls /var/lib/mctiny/state/public) " echo "$cache"
  halt roof
  boot roof
  eventually carries roof
  [[ $(on roof find /var/lib/mctiny-client/gateway -type f -printf '%p %T@\n') == "$cache" ]] ||
    fail "the cache did not outlast a reboot"
}

has_the_servers_key() {
  cmp <(on roof cat /run/mctiny-client/keys/key) <(on one cat /run/mctiny/keys/shed) &&
    (($(on one cat /run/mctiny/keys/shed | wc -c) == 32))
}

# The machine `roof` is the device `shed` too.
exported_keys() {
  eventually carries cellar
  [[ $(run one peers | xargs) == "roof shed" ]] || fail "the list of devices is wrong"
  eventually on one journalctl -u mctiny --grep 'no longer serving client cellar'
  ! carries cellar || fail "a removed device is served"
  halt cellar

  run one key-dir
  carry shed roof
  run roof key-out
  eventually has_the_servers_key
  says '^  exported key: ' run one status
}

# Both ends start with different pre-shared keys, so only the units can make a ping pass.
wireguard() {
  local -A key number=([one]=1 [roof]=11) other=([one]=roof [roof]=one)
  local name
  for name in one roof; do
    key[$name]=$(on $name sh -c 'umask 077 && wg genkey | tee /root/wg.key | wg pubkey')
  done
  for name in one roof; do
    on $name sh -ec "systemd-run --quiet --unit=wg0 wireguard-go --foreground wg0"
    eventually on $name test -S /run/wireguard/wg0.sock
    on $name sh -ec "wg genpsk | wg set wg0 private-key /root/wg.key listen-port 51820 \
        peer ${key[${other[$name]}]} endpoint 192.0.2.${number[${other[$name]}]}:51820 \
        allowed-ips 198.51.100.0/24 preshared-key /dev/stdin
      ip address add 198.51.100.${number[$name]}/24 dev wg0 && ip link set wg0 up"
  done
  refuses ' 0 received' on roof ping -c 1 -W 1 198.51.100.1

  on one sh -ec "mctiny peer add /var/lib/mctiny/state laptop --host 192.0.2.1 \
      --wireguard ${key[roof]} --client-wireguard wg0:${key[one]} >/root/laptop.toml
    systemctl enable --now mctiny-wireguard@wg0.socket
    echo 'wireguard = \"wg0\"' >>/etc/mctiny/server.toml && systemctl restart mctiny"
  carry laptop roof
  on roof install -m 600 /root/laptop.toml /etc/mctiny/vpn.toml
  # Until its socket is enabled, the client has no way to the interface.
  refuses failed on roof systemctl start mctiny-client@vpn
  eventually on roof journalctl -u mctiny-client@vpn --grep 'may not set the keys of wg0'
  on roof systemctl enable --now mctiny-wireguard@wg0.socket mctiny-client@vpn
  eventually on roof ping -c 1 -W 1 198.51.100.1
  says '^CapBnd:\s0+$' on roof cat "/proc/$(client_process roof vpn)/status"
}

has_the_servers_wireguard_key() {
  [[ $(on roof wg show wg0 preshared-keys | cut -f 2) == "$(on one wg show wg0 preshared-keys | cut -f 2)" ]]
}

# An upgrade restarts each of a device's units, and a purge stops them.
end_of_a_device() {
  local name
  local -A before
  on roof sed -i "s/^key = .*/$(on roof grep ^key /etc/mctiny/gateway.toml)/" /etc/mctiny/{keys,vpn}.toml
  for name in gateway keys vpn; do before[$name]=$(client_process roof $name); done
  upgrade roof
  for name in gateway keys vpn; do
    says '^active$' on roof systemctl is-active "mctiny-client@$name"
    [[ $(client_process roof $name) != "${before[$name]}" ]] || fail "$name was not restarted"
  done
  eventually has_the_servers_wireguard_key
  eventually carries roof

  run roof purge
  ! on roof pgrep -x mctiny || fail "a purge has left a process"
  ! has_the_servers_wireguard_key || fail "a purge has left WireGuard's key"
  says '^$' on roof find /etc/systemd/system -name 'mctiny*'
  says '^preshared-key' on roof cat /etc/mctiny/gateway.toml
  halt roof
  on one sed -i /^wireguard/d /etc/mctiny/server.toml
}
