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
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "rotate" -d 'Replace the oldest cookie key'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "server" -d 'Answer key exchanges and requests over UDP'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "check" -d 'Report on a state directory, and fail if a server would refuse it'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "client" -d 'Agree on a key with a server, or carry a UDP program\'s datagrams to it'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "demo" -d 'Run a server and a client over loopback, and show their packets'
complete -c mctiny -n "__fish_mctiny_needs_command" -f -a "params" -d 'Describe, check or search for a parameter set'
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l cookie-keys -d 'Keep the cookie keys in DIR, which must be new or empty, and should be on a tmpfs [default: a new folder in /dev/shm, or with --replicated and for mctiny-master, inside STATE]' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l params -d 'The parameter set' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l replicated -d 'Rotate by a hash chain, so that copies of STATE stay in step. Any one cookie key then gives all later ones'
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l plain -d 'Make the paper\'s identity, which rests on Classic McEliece alone'
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -l hybrid -d 'Add ML-KEM-768 and X25519. This is the default, except for mctiny-master'
complete -c mctiny -n "__fish_mctiny_using_subcommand master" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand rotate" -l due -d 'Rotate as often as the clock says is due, which may be not at all'
complete -c mctiny -n "__fish_mctiny_using_subcommand rotate" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l psk -d 'Serve only clients that hold the pre-shared key in FILE' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l psk-dir -d 'Serve only clients that hold the pre-shared key in one of DIR\'s files' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l workers -d 'Threads that answer queries, each with its own sockets' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l query0-rate -d 'Opening queries that each worker takes in a second [default: what half a core can do]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l metrics -d 'Keep counters in FILE, in Prometheus\'s text format' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l forward -d 'Offer clients the UDP or TCP program at [NAME=][tcp://]HOST:PORT, under that name; it can be given more than once' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l replay-entries -d 'The fewest tickets that the replay filter remembers; it takes at least the default for each worker' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l rotate -d 'Rotate the cookie keys from the start, and not only once the current one is overdue'
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l allow-anyone -d 'Forward beyond loopback without a pre-shared key, so that anyone can use those programs'
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -l proxy-protocol -d 'Tell those programs each client\'s address and name, in a header of the PROXY protocol, version 2'
complete -c mctiny -n "__fish_mctiny_using_subcommand server" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand check" -l psk -d 'Serve only clients that hold the pre-shared key in FILE' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand check" -l psk-dir -d 'Serve only clients that hold the pre-shared key in one of DIR\'s files' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand check" -l rotate -d 'Rotate the cookie keys from the start, and not only once the current one is overdue'
complete -c mctiny -n "__fish_mctiny_using_subcommand check" -s h -l help -d 'Print help'
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l key-out -d 'Store the raw session key in FILE, with mode 0600; - is standard output' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l timeout -d 'Give up after this long without progress' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l params -d 'The server\'s parameter set [default: the usual one for the key\'s size]' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l psk -d 'The server\'s pre-shared key, in base64 as WireGuard stores it' -r -F
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l listen -d 'Keep running, and carry what comes to [NAME=][tcp://]HOST:PORT to the server\'s service of the same name and protocol; it can be given more than once' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l stdio -d 'Join standard input and output to the server\'s TCP service NAME, as ssh\'s ProxyCommand' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -l renewal -d 'With --listen or --stdio, renew the keys by a new exchange after this long, which is at least 10' -r
complete -c mctiny -n "__fish_mctiny_using_subcommand client" -s h -l help -d 'Print help'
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
