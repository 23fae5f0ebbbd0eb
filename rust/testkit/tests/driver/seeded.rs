//! The fuzz targets on seeded inputs. Each test lists the outcomes that the inputs must reach.

use mctiny_testkit::expand;
use mctiny_testkit::{client, key_files, server, sessions};
use std::collections::BTreeSet;

fn outcomes(target: fn(&[u8]) -> Vec<String>, count: usize, length: usize) -> Vec<String> {
    let inputs = (0..count).map(|number| expand(&format!("input {number}"), length));
    let edges = [Vec::new(), vec![0; length], vec![0xff; length]];
    Vec::from_iter(BTreeSet::from_iter(inputs.chain(edges).flat_map(|input| target(&input))))
}

#[test]
fn the_server_agrees_with_the_spec() {
    let mut expected = [
        "BadBlockCookie",
        "BadCookie",
        "BadQuery",
        "Malformed",
        "UnknownCookieKey",
        "UnknownIdentity",
    ]
    .map(String::from)
    .to_vec();
    let params = &mctiny::params::SETS[0];
    let replies = mctiny::Kind::ALL
        .into_iter()
        .filter(|kind| kind.is_of_exchange())
        .map(|phase| format!("a reply of {}", params.reply_bytes(phase)));
    expected.extend(BTreeSet::from_iter(replies));
    assert_eq!(outcomes(server::run, 150, 200), expected);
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
fn sessions_and_downloads_agree_with_the_spec() {
    let refusals = ["BadCookie", "BadRequest", "Malformed", "UnknownClient", "UnknownCookieKey"];
    let choices = ["chunk sent", "chunk taken", "delivered", "opened by name", "reply taken"];
    let choices = choices.map(|name| [false, true].map(|made| format!("{name}: {made}")));
    let expected = [refusals.map(String::from).to_vec(), choices.concat()].concat();
    assert_eq!(outcomes(sessions::run, 600, 300), expected);
}
