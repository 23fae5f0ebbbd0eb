//! Datagrams that the client of an exchange must refuse.

use super::exchanges::Exchange;
use super::format::{self, label, merge};
use hex::encode as hex;
use mctiny_reference::vectors::reason_name;
use mctiny_reference::{encapsulate, expand_array, flip_bit};
use mctiny_spec::hybrid::client::Refusal::{self, *};
use mctiny_spec::hybrid::client::open_reply;
use mctiny_spec::packet::Kind::{self, *};
use mctiny_spec::{bytes::concat, endpoint::Suite, nonce::NONCE_BYTES};
use mctiny_spec::{packet::seal_reply, params::SESSION_COOKIE_BYTES};
use serde_json::{Value, json};

pub fn generate(exchange: &Exchange) -> Vec<Value> {
    let (client, outcome) = (&exchange.client, &exchange.outcome);
    let (params, suite, is_plain) =
        (&client.params, client.suite(), client.suite() == Suite::Plain);
    let mut cases = Vec::new();
    let mut case = |expected: Refusal, name: &str, kind: Kind, datagram: Vec<u8>| {
        assert_eq!(client.accept(&mut outcome.clone(), kind, &datagram), Err(expected), "{name}");
        let rest = json!({"datagram": hex(datagram), "refusal": reason_name(expected)});
        cases.push(merge([json!({"name": name}), format::kind(suite, kind), rest]));
    };
    let [s0, s1, s] =
        [client.opening.key, outcome.opened.packet_key, outcome.connection.packet_key];
    let key = |kind| if kind == Open { &s1 } else { &s };
    let opened =
        |kind| open_reply(params, key(kind), kind, &exchange.packet(kind)[1]).expect("a reply");
    let sealed = |kind, body: &[u8]| seal_reply(body, &opened(kind).0, kind, key(kind));

    let (kinds, last) = match suite {
        Suite::Plain => (vec![Open, Block(0, 0), Piece(0)], Finish),
        Suite::Hybrid => (vec![Open, Reopen, Offer, Deposit], Combine),
    };
    for kind in kinds.into_iter().chain([last]) {
        let ([_, reply], (prefix, body)) = (exchange.packet(kind), opened(kind));
        case(NotAReply, "a changed tag", kind, flip_bit(reply, 0));
        if is_plain {
            let nonce_at = reply.len() - NONCE_BYTES;
            case(NotAReply, "a changed nonce", kind, flip_bit(reply, 8 * nonce_at));
            case(NotAReply, "only a nonce", kind, reply[nonce_at..].to_vec());
        }
        case(NotAReply, "a body that is a byte short", kind, sealed(kind, &body[1..]));
        case(NotAReply, "a body that is a byte long", kind, sealed(kind, &concat(&body, &[0])));
        let (name, other) = match suite {
            Suite::Plain => ("under another S", expand_array("another S")),
            Suite::Hybrid => ("under the key before", if kind == Open { s0 } else { s1 }),
        };
        case(NotAReply, name, kind, seal_reply(&body, &prefix, kind, &other));
    }

    if is_plain {
        case(NotAReply, "its own query 3", Finish, exchange.query(Finish));
    } else {
        case(NotAReply, &format!("its own {}", label(Offer)), Offer, exchange.query(Offer));
        let unreduced = concat(&[0xff; 2], &opened(Offer).1[2..]);
        case(BadKey, "a coefficient above q", Offer, sealed(Offer, &unreduced));
    }
    let (_, body) = opened(last);
    let changed = |bit| sealed(last, &flip_bit(&body, 8 * SESSION_COOKIE_BYTES + bit));
    case(WrongSyndrome, "a changed c", last, changed(0));
    if is_plain {
        let (_, other) = encapsulate(params, &client.key_pair.public_key, "another ciphertext");
        let replaced = sealed(last, &concat(&body[..SESSION_COOKIE_BYTES], &other.ciphertext));
        case(WrongSyndrome, "another valid ciphertext", last, replaced);
    }
    if params.confirmation {
        let (first_bit, last_bit) =
            (8 * params.syndrome_bytes(), 8 * params.ciphertext_bytes() - 1);
        case(
            BadCiphertext,
            "a changed C",
            last,
            changed(if is_plain { last_bit } else { first_bit }),
        );
    }
    cases
}
