//! `--forward` and `--listen`.

use crate::*;
use mctiny_spec::session::Answer;

/// `mctiny client --listen` for the only identity of `state`.
fn listener(state: &State, server: &Daemon) -> Daemon {
    Daemon::of(state.client(state.key_name(), server.address).args(["--listen", "127.0.0.1:0"]))
}

#[test]
fn each_reply_reaches_its_own_client_and_a_full_table_gives_up_the_oldest() {
    let (state, back_end) = (State::master(&[]), BackEnd::new());
    let server = Daemon::of(back_end.behind(&state).args(["--forward-slots", "2"]));
    let [first, second, third] = ["1", "2", "3"].map(|name| {
        let wire = server.wire();
        let talker = Talker::new(&state, name).ready(&wire);
        let sent = talker.request(Some(name.as_bytes()), 4);
        wire.send(&sent.datagram);
        let (message, source) = back_end.receive();
        assert_eq!(message, name.as_bytes());
        (talker, wire, sent, source)
    });
    back_end.0.send_to(b"three", third.3).unwrap();
    back_end.0.send_to(b"two", second.3).unwrap();
    let answers = [first, second, third]
        .map(|(mut talker, wire, sent, _)| talker.accept(&sent, &wire.receive()));
    assert_eq!(answers, [Answer::Empty, Answer::Message(b"two".into()), Answer::TooLong(5)]);
}

#[test]
fn a_back_end_that_is_down_or_silent_gives_an_empty_answer() {
    let (state, back_end) = (State::master(&[]), BackEnd::new());
    let server = Daemon::of(back_end.behind(&state));
    let wire = server.wire();
    let mut talker = Talker::new(&state, "client").ready(&wire);
    let mut ask = || talker.ask(&wire, Some(b"anyone?"));
    assert_eq!(ask(), Answer::Empty);
    // It keeps its port, and now hears nobody else.
    back_end.0.connect(back_end.address()).unwrap();
    assert_eq!(ask(), Answer::Empty);
    assert_says(&server.logged("warning: ", 0), &["cannot forward to", "refused"]);
}

#[test]
fn datagrams_pass_whole_or_with_an_error_in_the_log() {
    let (state, back_end) = (State::master(&["--hybrid"]), BackEnd::new());
    let server = Daemon::of(back_end.behind(&state));
    let client = listener(&state, &server);
    let wire = client.wire();

    wire.send(&[1; 1065]);
    assert_says(&client.logged("warning: ", 0), &["1065 bytes is over the limit of 1064"]);
    wire.send(b"much");
    assert_eq!(back_end.answer(&[2; 1065]), b"much");
    assert_says(&client.logged("warning: ", 1), &["reply of 1065 bytes", "1064"]);
    for lengths in [[0, 1064], [1064, 0], [1, 1]] {
        let [message, reply] = lengths.map(|length| expand("datagram", length));
        wire.send(&message);
        assert_eq!((back_end.answer(&reply), wire.receive()), (message, reply));
    }
    client.stop();
}

#[test]
fn too_few_file_descriptors_or_a_wildcard_to_listen_on_are_refused_at_the_start() {
    let (state, back_end) = (State::master(&[]), BackEnd::new());
    let mut command = back_end.behind(&state);
    command.args(["--forward-slots", "512"]);
    fails(after_shell("ulimit -n 256", &command), &["open files", "ulimit -n"]);
    let server = Daemon::of(after_shell("ulimit -S -n 256", &command));
    let (mut talker, wire) = (Talker::new(&state, "client"), server.wire());
    for _ in 0..512 {
        talker.keep_alive(&server.wire());
        wire.send(&talker.request(Some(b"wait"), 0).datagram);
        back_end.receive();
    }
    let mut client = state.client(state.key_name(), server.address);
    fails(client.args(["--listen", "0.0.0.0:0"]), &["wildcard", "one address"]);
}

/// Starts the first of `names` that is installed.
fn start(names: &[&str], arguments: &[&str]) -> Option<Process> {
    let found =
        names.iter().find_map(|name| Process::try_start(Command::new(name).args(arguments)).ok());
    if found.is_none() {
        report_skipped(&format!("{} is not installed", names[0]));
    }
    found
}

/// Runs a client that `arguments` point at the tunnel's port, until it prints `expected`.
fn through_tunnel(back_end: SocketAddr, program: &str, arguments: &str, expected: &str) {
    let state = State::master(&["--hybrid"]);
    let server = Daemon::of(state.server(&["--forward", &back_end.to_string()]));
    let client = listener(&state, &server);
    let arguments = arguments.replace("PORT", &client.address.port().to_string());
    let run = || Command::new(program).args(arguments.split(' ')).output();
    if run().is_err() {
        return report_skipped(&format!("{program} is not installed"));
    }
    let printed = || String::from_utf8_lossy(&run().unwrap().stdout).into_owned();
    assert!(eventually(|| printed().contains(expected).then_some(())).is_some(), "{}", printed());
}

#[test]
fn dig_gets_a_long_answer_from_dnsmasq() {
    let (address, text) = (free_address(), "x".repeat(240));
    let flags = format!(
        "--no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces \
         --listen-address=127.0.0.1 --port={} --txt-record=long.test,{text},{text},{text},{text}",
        address.port()
    );
    let flags = Vec::from_iter(flags.split(' '));
    let Some(_dnsmasq) = start(&["dnsmasq", "/usr/sbin/dnsmasq"], &flags) else { return };
    let arguments =
        "@127.0.0.1 -p PORT +bufsize=1050 +ignore +short +tries=1 +time=1 long.test TXT";
    through_tunnel(address, "dig", arguments, &vec![format!("\"{text}\""); 4].join(" "));
}

#[test]
fn coap_client_reads_from_coap_server() {
    let address = free_address();
    let flags = ["-A", "127.0.0.1", "-p", &address.port().to_string()];
    let Some(_server) = start(&["coap-server-notls"], &flags) else { return };
    let arguments = "-B 1 -m get coap://127.0.0.1:PORT/.well-known/core";
    through_tunnel(address, "coap-client-notls", arguments, "</time>");
}
