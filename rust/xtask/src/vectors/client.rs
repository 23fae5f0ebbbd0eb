//! Datagrams that the client of the plain exchange must refuse.

use super::exchanges::{Exchange, Parties};
use super::format;
use hex::encode as hex;
use mctiny_reference::{encapsulate, expand_array, flip_bit};
use mctiny_spec::bytes::concat;
use mctiny_spec::client::{self, Refusal, open_reply};
use mctiny_spec::nonce::{NONCE_BYTES, Position};
use mctiny_spec::params::SESSION_COOKIE_BYTES;
use mctiny_spec::server::seal_reply;
use serde_json::{Value, json};

/// How the client takes a datagram while it waits for the reply at `position`.
fn refusal(
    parties: &Parties,
    exchange: &Exchange,
    position: Position,
    datagram: &[u8],
) -> Option<Refusal> {
    let (params, connection) = (&parties.params, &exchange.outcome.connection);
    let accepted = match position {
        Position::Open => client::accept_reply0(params, &connection.packet_key, datagram).is_some(),
        Position::Block(i, j) => {
            client::accept_reply1(params, connection, i, j, datagram).is_some()
        }
        Position::Piece(p) => client::accept_reply2(params, connection, p, datagram).is_some(),
        Position::Finish => {
            let (secret_key, syndrome) = (&parties.client.secret_key, &exchange.outcome.syndrome);
            return client::accept_reply3(params, connection, secret_key, syndrome, datagram).err();
        }
    };
    (!accepted).then_some(Refusal::NotAReply)
}

pub fn generate(parties: &Parties, exchange: &Exchange) -> Vec<Value> {
    let (params, key) = (&parties.params, &exchange.opening.key);
    let mut cases = Vec::new();
    let mut case = |expected: Refusal, name: &str, position: Position, datagram: Vec<u8>| {
        assert_eq!(refusal(parties, exchange, position, &datagram), Some(expected), "{name}");
        let refusal = match expected {
            Refusal::NotAReply => "not_a_reply",
            Refusal::WrongSyndrome => "wrong_syndrome",
            Refusal::BadCiphertext => "bad_ciphertext",
        };
        cases.push(json!({
            "name": name,
            "position": format::position(position),
            "datagram": hex(datagram),
            "refusal": refusal,
        }));
    };
    let opened = |position| {
        open_reply(params, key, position, &exchange.packet(position).reply).expect("a real reply")
    };

    for position in [Position::Open, Position::Block(0, 0), Position::Piece(0), Position::Finish] {
        let (reply, (prefix, body)) = (&exchange.packet(position).reply, opened(position));
        let datagrams = [
            ("a changed tag", flip_bit(reply, 0)),
            ("a changed nonce", flip_bit(reply, 8 * (reply.len() - NONCE_BYTES))),
            ("only a nonce", reply[reply.len() - NONCE_BYTES..].to_vec()),
            ("a body that is a byte short", seal_reply(&body[1..], &prefix, position, key)),
            (
                "a body that is a byte long",
                seal_reply(&concat(&body, &[0]), &prefix, position, key),
            ),
            ("under another S", seal_reply(&body, &prefix, position, &expand_array("another S"))),
        ];
        for (name, datagram) in datagrams {
            case(Refusal::NotAReply, name, position, datagram);
        }
    }

    let finish = Position::Finish;
    case(Refusal::NotAReply, "its own query 3", finish, exchange.packet(finish).query.clone());
    let (prefix, body) = opened(finish);
    let sealed = |body: Vec<u8>| seal_reply(&body, &prefix, finish, key);
    let changed = sealed(flip_bit(&body, 8 * SESSION_COOKIE_BYTES));
    case(Refusal::WrongSyndrome, "a changed c", finish, changed);
    let (_, other) = encapsulate(params, &parties.client.public_key, "another ciphertext");
    let replaced = sealed(concat(&body[..SESSION_COOKIE_BYTES], &other.ciphertext));
    case(Refusal::WrongSyndrome, "another valid ciphertext", finish, replaced);
    if params.confirmation {
        let changed = sealed(flip_bit(&body, 8 * body.len() - 1));
        case(Refusal::BadCiphertext, "a changed C", finish, changed);
    }
    cases
}
