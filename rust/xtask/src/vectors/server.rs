//! Gives single datagrams to a server, and records what it answers and what it drops.

use super::exchanges::Exchange;
use super::format::{self, hex_list, merge};
use super::parties::Server;
use hex::encode as hex;
use mctiny_reference::vectors::{drop_name, reason_name};
use mctiny_reference::{expand_array, inputs, session_key};
use mctiny_spec::endpoint::{self, Suite, respond_or_drop};
use mctiny_spec::hybrid::client::open_reply;
use mctiny_spec::packet::{Kind, classify};
use mctiny_spec::server::{DropReason, Randomness};
use mctiny_spec::{Params, params::SESSION_COOKIE_BYTES, rotation::CookieKeys};
use serde_json::{Value, json};

/// The cases that start from the packets of one exchange.
pub struct Cases<'a> {
    pub params: &'a Params,
    pub exchange: &'a Exchange<'a>,
    /// The server of a case that names none.
    usual: Server,
    pub list: Vec<Value>,
}

impl<'a> Cases<'a> {
    pub fn new(exchange: &'a Exchange, usual: Server) -> Cases<'a> {
        Cases { params: &exchange.client.params, exchange, usual, list: Vec::new() }
    }

    /// The cookie keys of the exchange's suite after some rotations.
    pub fn cookie_keys(&self, rotations: usize) -> CookieKeys {
        let keys = self.exchange.parties.keys(Server { rotations, ..self.usual });
        endpoint::cookie_keys(&keys, self.exchange.client.suite())
    }

    pub fn answered(&mut self, name: &str, query: &[u8]) {
        self.case(name, self.usual, query, None);
    }

    pub fn dropped(&mut self, reason: DropReason, name: &str, query: &[u8]) {
        self.case(name, self.usual, query, Some(reason));
    }

    pub fn later(&mut self, name: &str, rotations: usize, query: &[u8], drop: Option<DropReason>) {
        self.case(name, Server { rotations, ..self.usual }, query, drop);
    }

    pub fn case(&mut self, name: &str, server: Server, query: &[u8], drop: Option<DropReason>) {
        let (params, exchange, prefix) = (self.params, self.exchange, expand_array(name));
        let (keys, suite) = (exchange.parties.keys(server), exchange.client.suite());
        let inputs = inputs(Randomness { seed: exchange.seed, prefix });
        let outcome = respond_or_drop(params, &keys, &inputs, query);
        let outcome = outcome.map_err(|reason| drop_name(params, query, reason));
        assert_eq!(outcome.clone().err(), drop.map(reason_name), "{name}");
        let mut case = merge([
            json!({"name": name}),
            server.suites.map_or(json!({}), |suites| json!({"suites": suites})),
            format::clients(&keys.clients),
            json!({"rotations": server.rotations, "query": hex(query)}),
        ]);
        match outcome {
            Err(reason) => case["drop"] = reason.into(),
            Ok(reply) => {
                let kind = classify(params, query).expect("it was answered").kind;
                case["prefix"] = hex(prefix).into();
                if suite == Suite::Hybrid {
                    case["seeds"] = hex_list(&exchange.seeds).into();
                }
                case["reply"] = hex(&reply).into();
                if kind == Kind::Open {
                    case["seeds"] = hex_list(&exchange.seeds).into();
                }
                if let (Suite::Plain, Kind::Finish) | (Suite::Hybrid, Kind::Combine) = (suite, kind)
                {
                    let key = &exchange.outcome.connection.packet_key;
                    let (_, body) = open_reply(params, key, kind, &reply).expect("a real reply");
                    let key = session_key(&keys, suite, &prefix, &body[..SESSION_COOKIE_BYTES]);
                    case["session_key"] = hex(key.expect("a fresh CZ")).into();
                }
            }
        }
        self.list.push(case);
    }
}
