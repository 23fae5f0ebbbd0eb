# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_mctiny_global_optspecs
    string join \n h/help V/version
end

function __fish_mctiny_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_mctiny_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_mctiny_using_subcommand
    set -l cmd (__fish_mctiny_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c mctiny -n "__fish_mctiny_needs_command" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_needs_command" -s V -l version -d 'Print version'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "master" -d 'Make a state directory with a new server identity'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "identity" -d 'Add, list or remove a server\'s identities'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "peer" -d 'Enrol, list or remove the devices that a server serves'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "rotate" -d 'Replace the oldest cookie key, or all of them'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "server" -d 'Answer key exchanges and requests over UDP'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "status" -d 'Show a running server, and when it last heard from each device'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "check" -d 'Report on a state directory, and fail if a server would refuse it'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "client" -d 'Agree on a key with a server, or carry a UDP program\'s datagrams to it'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "ping" -d 'Ask with one small packet whether a server is up, and holds an identity'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "authority" -d 'Make a key that signs service records, and sign them'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "record" -d 'Add, list or remove the service records that a server hands out'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "demo" -d 'Run a server and a client over loopback, and show their packets'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "params" -d 'Describe, check or search for a parameter set'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "wireguard" -d 'Set an interface\'s pre-shared keys for a server or a client with --wireguard, which starts this'
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l cookie-keys -d 'Keep the cookie keys in DIR, which must be new or empty, and should be on a tmpfs [default: a new folder in /dev/shm, or with --replicated and for mctiny-master, inside STATE]' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l params -d 'The parameter set' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l replicated -d 'Rotate by a hash chain, so that copies of STATE stay in step. Any one cookie key then gives all later ones'
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l plain -d 'Make the paper\'s identity, which rests on Classic McEliece alone'
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l hybrid -d 'Add ML-KEM-768 and X25519. This is the default, except for mctiny-master'
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand identity; and not __fish_seen_subcommand_from add list remove" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand identity; and not __fish_seen_subcommand_from add list remove" -f -a "add" -d 'Make a further identity, and print its hash'
complete -c mctiny -n "__fish_mctiny_using_subcommand identity; and not __fish_seen_subcommand_from add list remove" -f -a "list" -d 'Print each identity\'s hash and suite, the oldest first'
complete -c mctiny -n "__fish_mctiny_using_subcommand identity; and not __fish_seen_subcommand_from add list remove" -f -a "remove" -d 'Destroy an identity\'s secret key, and end its sessions'
complete -c mctiny -n "__fish_mctiny_using_subcommand identity; and __fish_seen_subcommand_from add" -l plain -d 'Make the paper\'s identity, which rests on Classic McEliece alone'
complete -c mctiny -n "__fish_mctiny_using_subcommand identity; and __fish_seen_subcommand_from add" -l hybrid -d 'Add ML-KEM-768 and X25519. This is the default'
complete -c mctiny -n "__fish_mctiny_using_subcommand identity; and __fish_seen_subcommand_from add" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand identity; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand identity; and __fish_seen_subcommand_from remove" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and not __fish_seen_subcommand_from add list set remove" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and not __fish_seen_subcommand_from add list set remove" -f -a "add" -d 'Enrol a device, and print the configuration to put on it'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and not __fish_seen_subcommand_from add list set remove" -f -a "list" -d 'Print each device\'s name, and its WireGuard public key if it has one'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and not __fish_seen_subcommand_from add list set remove" -f -a "set" -d 'Record an enrolled device\'s WireGuard public key, or that it has none'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and not __fish_seen_subcommand_from add list set remove" -f -a "remove" -d 'Revoke a device\'s key'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from add" -l psk-dir -d 'The folder of keys that the server is given by --psk-dir [default: STATE/secret/peers]' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from add" -l wireguard -d 'The device\'s WireGuard public key, in base64' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from add" -l host -d 'The address or name at which the device finds the server' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from add" -l port -d 'The server\'s UDP port' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from add" -l key -d 'What the device trusts: an identity\'s hash, or an authority\'s string [default: the newest hybrid identity, or else the newest]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from add" -l listen -d 'The client\'s --listen; it can be given more than once' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from add" -l client-wireguard -d 'The client\'s --wireguard: the device\'s interface, and the server\'s WireGuard public key' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from add" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from list" -l psk-dir -d 'The folder of keys that the server is given by --psk-dir [default: STATE/secret/peers]' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from set" -l psk-dir -d 'The folder of keys that the server is given by --psk-dir [default: STATE/secret/peers]' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from set" -l wireguard -d 'The device\'s WireGuard public key, in base64' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from set" -l no-wireguard -d 'Forget its WireGuard public key'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from set" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from remove" -l psk-dir -d 'The folder of keys that the server is given by --psk-dir [default: STATE/secret/peers]' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand peer; and __fish_seen_subcommand_from remove" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand rotate" -l due -d 'Rotate as often as the clock says is due, which may be not at all'
complete -c mctiny -n "__fish_mctiny_using_subcommand rotate" -l all -d 'Replace all cookie keys at once, as after a theft. This ends every session'
complete -c mctiny -n "__fish_mctiny_using_subcommand rotate" -l replicated -d 'With --all, rotate by a hash chain from now on, so that copies of STATE stay in step. Any one cookie key then gives all later ones'
complete -c mctiny -n "__fish_mctiny_using_subcommand rotate" -l fresh -d 'With --all, rotate with fresh keys from now on, and no longer by a hash chain'
complete -c mctiny -n "__fish_mctiny_using_subcommand rotate" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l psk -d 'Serve only clients that hold the pre-shared key in FILE' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l psk-dir -d 'Serve only clients that hold the pre-shared key in one of DIR\'s files [default: STATE/secret/peers, if that exists]' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l key-dir -d 'Keep each named client\'s newest exported key in DIR/NAME, with mode 0600' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l wireguard -d 'Make each enrolled device\'s exported keys its pre-shared keys on this WireGuard interface' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l workers -d 'Threads that answer queries, each with its own sockets' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l query0-rate -d 'Opening queries that each worker takes in a second [default: what half a core can do]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l metrics -d 'Keep counters in FILE, in Prometheus\'s text format' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l forward -d 'Offer clients the UDP or TCP program at [NAME=][tcp://]HOST:PORT, under that name; it can be given more than once' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l replay-entries -d 'The fewest tickets that the replay filter remembers; it takes at least the default for each worker' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l config -d 'Take the arguments that are not given here from the table [server] of this TOML file' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l rotate -d 'Rotate the cookie keys from the start, and not only once the current one is overdue'
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l allow-anyone -d 'Forward beyond loopback without a pre-shared key, so that anyone can use those programs'
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l proxy-protocol -d 'Tell those programs each client\'s address and name, in a header of the PROXY protocol, version 2'
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand status" -l timeout -d 'Give up on a server that says nothing for this long' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand status" -l json -d 'Print JSON, for a program to read'
complete -c mctiny -n "__fish_mctiny_using_subcommand status" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand check" -l psk -d 'Serve only clients that hold the pre-shared key in FILE' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand check" -l psk-dir -d 'Serve only clients that hold the pre-shared key in one of DIR\'s files [default: STATE/secret/peers, if that exists]' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand check" -l config -d 'Take the arguments that are not given here from the table [server] of this TOML file' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand check" -l rotate -d 'Rotate the cookie keys from the start, and not only once the current one is overdue'
complete -c mctiny -n "__fish_mctiny_using_subcommand check" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l key-out -d 'Store the raw session key in FILE, with mode 0600; - is standard output. With --every, FILE gets each exported key instead' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l every -d 'Keep running, and this often export a new key, which the server gets too' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l wireguard -d 'Keep running, and make each such key the pre-shared key of this WireGuard interface\'s peer, named by its public key; --every is then 120 by default, and at most that' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l timeout -d 'Give up after this long without progress' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l params -d 'The server\'s parameter set [default: the usual one for the key\'s size]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l psk -d 'The server\'s pre-shared key, in base64 as WireGuard stores it' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l poll -d 'With an authority: look for a newer record at least this often [default: 60]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l listen -d 'Keep running, and carry what comes to [NAME=][tcp://]HOST:PORT to the server\'s service of the same name and protocol; it can be given more than once' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l stdio -d 'Join standard input and output to the server\'s TCP service NAME, as ssh\'s ProxyCommand' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l renewal -d 'With --listen or --stdio, renew the keys by a new exchange after this long, which is at least 10' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l config -d 'Take the arguments that are not given here from the table [client] of this TOML file' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l no-clock -d 'With an authority: ignore each record\'s dates, on a machine without a right clock. Only serial numbers then keep an old record from being accepted'
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand ping" -l timeout -d 'Give up after this long without a reply' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand ping" -l no-clock -d 'With an authority: ignore the record\'s dates, on a machine without a right clock'
complete -c mctiny -n "__fish_mctiny_using_subcommand ping" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and not __fish_seen_subcommand_from new sign show" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and not __fish_seen_subcommand_from new sign show" -f -a "new" -d 'Make a signing key, and print the string that clients take in place of a hash'
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and not __fish_seen_subcommand_from new sign show" -f -a "sign" -d 'Sign a record of a service\'s identities and addresses'
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and not __fish_seen_subcommand_from new sign show" -f -a "show" -d 'Print a key\'s string, or what a record says; fail if the record is not valid now'
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from new" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -l identity -d 'The service\'s identities, each a hash or a public key\'s file, with the preferred one first' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -l address -d 'Where clients reach the service' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -l service -d 'The service\'s name, which clients give as NAME@AUTHORITY' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -l params -d 'The identities\' parameter set [default: that of a public key\'s file, or else that of `master`]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -l serial -d 'The serial number [default: the milliseconds since 1970, and more than the record in FILE has]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -l days -d 'For how many days it is valid' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -l not-before -d 'When it becomes valid, as 2030-01-31, 2030-01-31T12:00:00Z or @SECONDS [default: a day ago]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -l not-after -d 'When it expires, in place of --days' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -l out -d 'The file for the record, which must be new or hold an earlier record of this service' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from sign" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand authority; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand record; and not __fish_seen_subcommand_from add list remove" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand record; and not __fish_seen_subcommand_from add list remove" -f -a "add" -d 'Give a server a record to hand out, in place of that service\'s earlier ones'
complete -c mctiny -n "__fish_mctiny_using_subcommand record; and not __fish_seen_subcommand_from add list remove" -f -a "list" -d 'Print the records that a server would hand out, and warn of the other files'
complete -c mctiny -n "__fish_mctiny_using_subcommand record; and not __fish_seen_subcommand_from add list remove" -f -a "remove" -d 'Stop handing out a service\'s record'
complete -c mctiny -n "__fish_mctiny_using_subcommand record; and __fish_seen_subcommand_from add" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand record; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand record; and __fish_seen_subcommand_from remove" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand demo" -l params -d 'The parameter set' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand demo" -l hybrid -d 'Add ML-KEM-768 and X25519, so that keys stay secret if Classic McEliece falls'
complete -c mctiny -n "__fish_mctiny_using_subcommand demo" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l kem -d 'The KEM, by its standard name; a final `pc` means plaintext confirmation [default: the paper\'s]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l mtu -d 'The link\'s MTU, of which IPv6 and UDP take 48 [default for a search: 1280]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l x -d 'Columns in a block, a multiple of 8' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l y -d 'Rows in a block' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l v -d 'Block rows in a piece' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l m -d 'In place of --kem: the field has 2^M elements' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l n -d 'In place of --kem: the code\'s length' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l t -d 'In place of --kem: the weight of an error vector' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l cookie-interval -d 'The time between rotations of the cookie key [default: the set\'s, or 60]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l rate -d 'The link\'s rate for the transfer time, in Mbit/s' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l rtt -d 'The round trip for the transfer time, in milliseconds' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l confirmation -d 'In place of --kem: ciphertexts have plaintext confirmation'
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l hybrid -d 'Add ML-KEM-768 and X25519, so that keys stay secret if Classic McEliece falls'
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l json -d 'Print JSON'
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -l toml -d 'Print the set as a file for `make PARAMS=FILE`'
complete -c mctiny -n "__fish_mctiny_using_subcommand params" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand wireguard" -s h -l help -d 'Print help'
