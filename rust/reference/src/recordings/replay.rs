//! The spec's client and server, run on the randomness of a recording's summary.

use super::{Event, Packet, Recording};
use crate::exchange::Client;
use crate::json::{Fields, Value};
use crate::{identity, spec_params};
use mctiny_params::Kind;
use mctiny_spec::Params;
use mctiny_spec::bytes::{KEY_BYTES, key_at};
use mctiny_spec::cookie::open_session_cookie;
use mctiny_spec::kem::{self, Form, KemError};
use mctiny_spec::packet;
use mctiny_spec::rotation::{CookieKey, first_keys, rotate_chain};
use mctiny_spec::seed::first_valid_seed;
use mctiny_spec::server::{Keys, Randomness, respond_or_drop};
use std::slice;

/// The exchange that the spec makes of a summary's randomness. It reads none of the digests.
pub fn replay(summary: &Value) -> Recording {
    let set = mctiny_params::by_name(summary.text("set")).expect("a built-in set");
    let params = spec_params(set);
    let [server_pair, client_pair] = ["server_key_seed", "client_key_seed"].map(|name| {
        let seed = summary.array(name);
        kem::generate_key_pair(&params, Form::Systematic, &seed).expect("a systematic key")
    });
    let attempts = summary.byte_strings("encapsulation_random");
    let (last, failed) = attempts.split_last().expect("an attempt to encapsulate");
    let encapsulate = |random| kem::encapsulate(&params, &server_pair.public_key, random);
    for random in failed {
        assert_eq!(encapsulate(random), Err(KemError::BadRandomness));
    }
    let opening = encapsulate(last).expect("the last attempt succeeds");

    let (first, script) = summary.list("events").split_first().expect("a first cookie key");
    let first = first.array("cookie_key");
    let keys = Keys { identities: vec![identity(&server_pair)], cookie_keys: first_keys(&first) };
    let events = vec![Event::CookieKey(first)];
    let mut server = Server { params, keys, script: script.iter(), events };
    let client = Client {
        opening,
        prefix: summary.array("client_prefix"),
        cookie_delay: summary.number("cookie_delay"),
        ..Client::new(&params, &server_pair.public_key, &client_pair, None, "unused")
    };
    let session = client.run(|kind, query| server.ask(kind, query)).session;
    assert!(server.script.next().is_none(), "more events than the spec has packets");
    let at_server = open_session_cookie(&server.keys.cookie_keys, &session.prefix, &session.cookie);
    assert_eq!(at_server, Ok(session.key));
    Recording {
        params: set,
        client_prefix: client.prefix,
        packet_key: client.opening.key,
        server: server_pair,
        client: client_pair,
        events: server.events,
        session_key: session.key,
    }
}

struct Server<'a> {
    params: Params,
    keys: Keys,
    /// The summary's events that are still to come.
    script: slice::Iter<'a, Value>,
    events: Vec<Event>,
}

impl Server<'_> {
    /// Plays the events up to and including the reply to the client's next query.
    fn ask(&mut self, kind: packet::Kind, query: Vec<u8>) -> Vec<u8> {
        let phase = match kind {
            packet::Kind::Open => Kind::Open,
            packet::Kind::Block(..) => Kind::Block,
            packet::Kind::Piece(_) => Kind::Piece,
            _ => Kind::Finish,
        };
        loop {
            let event = self.script.next().expect("as many events as the spec has packets");
            if event.get("cookie_key").is_some() {
                let file = event.array("cookie_key");
                self.keys.cookie_keys = rotate_chain(&self.keys.cookie_keys);
                let recorded = CookieKey { secret: key_at(&file, 0), index: file[KEY_BYTES] };
                assert_eq!(self.keys.cookie_keys.current, recorded);
                self.events.push(Event::CookieKey(file));
            } else if event["injected"] == true {
                let Event::Packet(first) = &self.events[1] else { panic!("no query 0 to repeat") };
                self.answer(event, Kind::Open, first.query.clone());
            } else {
                return self.answer(event, phase, query);
            }
        }
    }

    fn answer(&mut self, event: &Value, phase: Kind, query: Vec<u8>) -> Vec<u8> {
        let seeds = if phase == Kind::Open { event.arrays("seeds") } else { Vec::new() };
        let seed = first_valid_seed(&self.params, &seeds);
        assert_eq!(seed.as_ref(), seeds.last(), "only the last seed drawn is valid");
        let (prefix, injected) = (event.array("prefix"), event["injected"] == true);
        let drawn = Randomness { seed: seed.unwrap_or_default(), prefix };
        let reply = respond_or_drop(&self.params, &self.keys, &drawn, &query).expect("a reply");
        let packet = Packet { phase, injected, seeds, prefix, query, reply: reply.clone() };
        self.events.push(Event::Packet(packet));
        reply
    }
}
