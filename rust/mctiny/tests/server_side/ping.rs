//! `mctiny ping`.

use crate::*;
use std::ffi::OsStr;

fn ping(key: impl AsRef<OsStr>, server: SocketAddr, timeout: Duration) -> Command {
    let mut command = mctiny("ping", key);
    command.args([server.ip().to_string(), server.port().to_string()]);
    command.args(["--timeout", &timeout.as_secs_f64().to_string()]);
    command
}

const BRIEFLY: Duration = Duration::from_millis(300);

#[test]
fn it_costs_the_shortest_query_and_needs_no_pre_shared_key() {
    let state = State::master(&["--hybrid"]);
    let psk = state.psk_file("psk", expand_array::<32>("psk"));
    let (server, hash) = (Daemon::of(state.server(&["--psk"]).arg(psk)), state.key_name());
    for (key, losses) in [(PathBuf::from(hash.to_uppercase()), 0), (state.key_file(), 1)] {
        let mut lengths = Vec::new();
        let watch = |packet: Packet| {
            lengths.push(packet.bytes.len());
            (lengths.len() > losses).then_some(packet)
        };
        relay::through(server.address, watch, |path| {
            let line = output_of(ping(&key, path, PATIENCE));
            assert_says(&line, &[&format!("{path} answered in "), &format!(" ms for {hash}\n")]);
        });
        assert!(lengths.len() >= 2 + losses && lengths.iter().all(|&it| it == 60), "{lengths:?}");
    }
}

#[test]
fn it_fails_for_a_server_that_cannot_serve_a_new_client_and_names_each_cause() {
    let state = State::master(&[]);
    let (hash, server) = (state.key_name(), state.start());
    let blames = |cause| {
        let ping = Process::start(ping(&hash, server.address, BRIEFLY));
        ping.wait().code() == Some(111) && ping.log().contains(cause)
    };
    let cases = [
        (state.cookie(state.slot()), "no valid cookie key"),
        (state.public(&hash), "lacks the key's file"),
        (state.secret(&hash), "lacks the identity"),
    ];
    for (file, cause) in cases {
        output_of(ping(&hash, server.address, PATIENCE));
        fs::rename(&file, state.beside("away")).unwrap();
        // A slow server fails a ping too, so it takes several in a row.
        wait_until(|| (0..5).all(|_| blames(cause)));
        fs::rename(state.beside("away"), &file).unwrap();
    }
    fails(ping("00".repeat(32), server.address, BRIEFLY), &["lacks the identity"]);
    server.stop();
    fails(ping(&hash, server.address, BRIEFLY), &["no server runs there"]);
}

#[test]
fn an_echo_is_no_answer_and_a_mistyped_hash_is_told() {
    let (silent, hash) = (BackEnd::new(), "ab".repeat(32));
    let echo = |packet: Packet| Some(packet.answered(packet.bytes.clone()));
    relay::through(silent.address(), echo, |path| fails(ping(&hash, path, BRIEFLY), &["no reply"]));
    fails(ping(&hash[1..], silent.address(), BRIEFLY), &["64 hex digits"]);
    fails(ping(&hash, silent.address(), BRIEFLY).arg("--no-clock"), &["only for service records"]);
}
