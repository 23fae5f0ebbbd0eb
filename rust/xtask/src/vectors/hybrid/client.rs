//! Datagrams that the client of the hybrid exchange must refuse.

use super::exchanges::Exchange;
use super::step_fields;
use crate::vectors::format::merge;
use hex::encode as hex;
use mctiny_reference::flip_bit;
use mctiny_reference::hybrid::Outcome;
use mctiny_spec::Params;
use mctiny_spec::bytes::concat;
use mctiny_spec::hybrid::client::{self, Refusal, open_reply};
use mctiny_spec::packet::Kind as Step;
use mctiny_spec::packet::seal_reply;
use mctiny_spec::params::SESSION_COOKIE_BYTES;
use serde_json::{Value, json};

/// How the client takes a datagram while it waits for the reply at one of the suite's own steps.
fn refusal(params: &Params, exchange: &Exchange, step: Step, datagram: &[u8]) -> Option<Refusal> {
    let (drawn, Outcome { opened, connection, syndrome, deposit, .. }) =
        (&exchange.client, &exchange.outcome);
    let ignored = |accepted: bool| (!accepted).then_some(Refusal::NotAReply);
    match step {
        Step::Open => ignored(drawn.accept_open(params, datagram).is_some()),
        Step::Reopen => {
            ignored(client::accept_reopen(params, opened, &drawn.reopening(), datagram).is_some())
        }
        Step::Offer => {
            client::accept_offer(params, connection, &drawn.deposit_random, datagram).err()
        }
        Step::Deposit => ignored(client::accept_deposit(params, connection, datagram).is_some()),
        _ => {
            let (pair, scalar) = (drawn.key_pair, &drawn.combining_scalar);
            client::accept_combine(params, connection, syndrome, pair, scalar, deposit, datagram)
                .err()
        }
    }
}

pub fn generate(params: &Params, exchange: &Exchange) -> Vec<Value> {
    let mut cases = Vec::new();
    let mut case = |expected: Refusal, name: &str, step: Step, datagram: Vec<u8>| {
        assert_eq!(refusal(params, exchange, step, &datagram), Some(expected), "{name}");
        let refusal = match expected {
            Refusal::NotAReply => "not_a_reply",
            Refusal::BadKey => "bad_key",
            Refusal::WrongSyndrome => "wrong_syndrome",
            Refusal::BadCiphertext => "bad_ciphertext",
        };
        let rest = json!({"datagram": hex(datagram), "refusal": refusal});
        cases.push(merge([json!({"name": name}), step_fields(step), rest]));
    };
    let (s0, s1) = (&exchange.client.opening.key, &exchange.outcome.opened.packet_key);
    let s = &exchange.outcome.connection.packet_key;
    let opened = |step, key| {
        open_reply(params, key, step, &exchange.packet(step).reply).expect("a real reply")
    };

    let later = [Step::Reopen, Step::Offer, Step::Deposit, Step::Combine].map(|step| (step, s, s1));
    for (step, key, earlier_key) in [(Step::Open, s1, s0)].into_iter().chain(later) {
        let (prefix, body) = opened(step, key);
        let datagrams = [
            ("a changed tag", flip_bit(&exchange.packet(step).reply, 0)),
            ("a body that is a byte short", seal_reply(&body[1..], &prefix, step, key)),
            ("a body that is a byte long", seal_reply(&concat(&body, &[0]), &prefix, step, key)),
            ("under the key before", seal_reply(&body, &prefix, step, earlier_key)),
        ];
        for (name, datagram) in datagrams {
            case(Refusal::NotAReply, name, step, datagram);
        }
    }

    let (offer, combine) = (Step::Offer, Step::Combine);
    case(Refusal::NotAReply, "its own Fetch", offer, exchange.packet(offer).query.clone());
    let (prefix, mut key) = opened(offer, s);
    key[..2].fill(0xff);
    case(Refusal::BadKey, "a coefficient above q", offer, seal_reply(&key, &prefix, offer, s));
    let (prefix, body) = opened(combine, s);
    let changed = |byte: usize| seal_reply(&flip_bit(&body, 8 * byte), &prefix, combine, s);
    case(Refusal::WrongSyndrome, "a changed c", combine, changed(SESSION_COOKIE_BYTES));
    if params.confirmation {
        let changed = changed(SESSION_COOKIE_BYTES + params.syndrome_bytes());
        case(Refusal::BadCiphertext, "a changed C", combine, changed);
    }
    cases
}
