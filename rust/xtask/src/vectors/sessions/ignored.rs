//! Datagrams that a session's client must not take for a reply.

use hex::encode as hex;
use mctiny_reference::flip_bit;
use mctiny_spec::nonce::{Direction, Prefix, join_nonce};
use mctiny_spec::packet::{self, Kind};
use mctiny_spec::session::client::{Channel, accept};
use mctiny_spec::session::{ECHO_BYTES, GRANT_BYTES, header, reply_key};
use mctiny_spec::{bytes::concat, secretbox::seal};
use serde_json::{Value, json};

/// Those for the request with this prefix.
pub fn replies(prefix: &Prefix, channel: &Channel) -> Vec<Value> {
    let reply = |key, echoed: &Prefix, position, body: &[u8]| {
        let nonce = join_nonce(&[2; _], position);
        let sealed = seal(&concat(&[3; GRANT_BYTES], body), &nonce, &key);
        [&sealed[..], &echoed[..ECHO_BYTES], &nonce].concat()
    };
    let (key, empty, other) = (reply_key(&channel.key, prefix), header(1, 0), [1; _]);
    let position = packet::position_bytes(Kind::Request(channel.kind), Direction::Reply);
    let with_body = |body: &[u8]| reply(key, prefix, position, body);
    assert!(accept(channel, prefix, &with_body(&empty)).is_some());
    let cases = [
        ("a changed tag", flip_bit(&with_body(&empty), 0)),
        ("under the request's key", reply(channel.key, prefix, position, &empty)),
        ("for another request", reply(reply_key(&channel.key, &other), prefix, position, &empty)),
        ("with another R", reply(key, &other, position, &empty)),
        ("with a request's position", reply(key, prefix, [0, 6], &empty)),
        ("a byte short", with_body(&empty[1..])),
        ("an unknown kind", with_body(&header(6, 0))),
        ("a length past the end", with_body(&header(0, 1))),
        ("no message, with a length", with_body(&header(1, 1))),
        ("elsewhere, with a length", with_body(&header(2, 1))),
        ("lost, with a length", with_body(&header(4, 1))),
        ("forgotten, with a length", with_body(&header(5, 1))),
    ];
    let case = |(name, datagram): (&str, Vec<u8>)| {
        assert_eq!(accept(channel, prefix, &datagram), None, "{name}");
        json!({"name": name, "datagram": hex(datagram)})
    };
    cases.map(case).into()
}
