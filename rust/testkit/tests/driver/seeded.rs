//! The fuzz targets on seeded inputs. Each test lists the outcomes that the inputs must reach.

use mctiny::Kind;
use mctiny_testkit::expand;
use mctiny_testkit::targets::{client, key_files, records, server, sessions, tunnels};
use std::collections::BTreeSet;

fn outcomes(target: fn(&[u8]) -> Vec<String>, count: usize, length: usize) -> Vec<String> {
    let inputs = (0..count).map(|number| expand(&format!("input {number}"), length));
    let edges = [Vec::new(), vec![0; length], vec![0xff; length]];
    Vec::from_iter(BTreeSet::from_iter(inputs.chain(edges).flat_map(|input| target(&input))))
}

#[test]
fn the_server_agrees_with_the_spec() {
    let reasons = "BadBlockCookie BadCookie BadQuery BadRequest Malformed NoChunk NoTunnel Replay \
                   UnknownClient UnknownCookieKey UnknownIdentity";
    let mut expected = BTreeSet::from_iter(reasons.split(' ').map(String::from));
    for clients in ["anyone", "a shared key", "named keys"] {
        let answered = Kind::ALL.into_iter().filter(|&kind| kind != Kind::Tunnel);
        expected.extend(answered.map(|kind| format!("{kind:?} for {clients}")));
    }
    let ambiguous = ["next, with an old key's index", "old, with the next key's index"];
    let ages = ["current", "old", "next"].into_iter().chain(ambiguous);
    expected.extend(ages.map(|age| format!("a cookie whose key is {age}")));
    expected.extend((0..3).map(|client| format!("a message of {client}")));
    expected
        .extend("Answer Elsewhere Forgotten KeepAlive Lost Resent".split(' ').map(String::from));
    for kind in ["Open", "Reopen", "Offer", "Deposit", "Combine"] {
        expected.extend(["is challenged", "goes first"].map(|what| format!("{kind} {what}")));
        expected.extend((kind != "Open").then(|| format!("{kind} after a solution")));
    }
    assert_eq!(outcomes(server::run, 600, 300), Vec::from_iter(expected));
}

#[test]
fn the_client_agrees_with_the_spec() {
    let expected =
        ["BadKey", "NotAReply", "WrongSyndrome", "accepted, over: false", "accepted, over: true"];
    assert_eq!(outcomes(client::run, 400, 100), expected);
}

#[test]
fn the_key_file_readers_agree_with_the_spec() {
    let names = ["cookie", "key", "psk", "public", "rotations", "settings"];
    let expected = names.map(|name| [false, true].map(|read| format!("{name} is read: {read}")));
    assert_eq!(outcomes(key_files::run, 300, 60), expected.concat());
}

#[test]
fn a_sessions_and_a_downloads_client_agrees_with_the_spec() {
    let expected =
        ["chunk", "reply"].map(|name| [false, true].map(|is| format!("{name} taken: {is}")));
    assert_eq!(outcomes(sessions::run, 300, 100), expected.concat());
}

#[test]
fn a_tunnel_agrees_with_the_spec_and_outlasts_any_authentic_packet() {
    let both = ["order is read", "packet is taken", "verdict is read"];
    let both = both.map(|what| [false, true].map(|is| format!("{what}: {is}"))).concat();
    let others = ["data is read", "the tunnel has ended"].map(String::from);
    let expected = Vec::from_iter(BTreeSet::from_iter(both.into_iter().chain(others)));
    assert_eq!(outcomes(tunnels::run, 600, 200), expected);
}

#[test]
fn the_readers_of_records_agree_with_the_spec() {
    let expected = "Cut Forged Malformed NotARecord OtherAuthority OtherService TooLong Valid";
    assert_eq!(outcomes(records::run, 600, 100), Vec::from_iter(expected.split(' ')));
}
