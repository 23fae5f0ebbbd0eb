//! The spec's parties to a session, and the form that `vectors/sessions.json` gives them.

use crate::expand_array;
use crate::json::{Fields, Value};
use mctiny_spec::bytes::Key;
use mctiny_spec::client::Session;
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{CookieKeys, first_keys};
use mctiny_spec::server::{DropReason, Randomness};
use mctiny_spec::session::server::{self, Keys, Request};
use mctiny_spec::session::{Answer, TicketKind};
use mctiny_spec::{Params, cookie, endpoint, hybrid, packet};
use serde_json::json;

/// The file of the vectors of sessions and downloads.
pub const VECTORS: &str = "sessions.json";

/// That file.
pub fn vectors() -> Value {
    crate::vectors::read(&crate::vectors::tracked_folder().join(VECTORS))
}

/// Whom a server serves.
#[derive(Clone, Debug)]
pub enum Policy {
    /// Anyone.
    Open,
    /// The holders of one pre-shared key.
    Shared(Key),
    /// The holders of any of these.
    Named(Vec<Key>),
}

impl Policy {
    /// One of each kind.
    pub fn examples() -> [Policy; 3] {
        let keys = ["psk a", "psk b", "psk c"].map(expand_array);
        [Policy::Open, Policy::Shared(keys[0]), Policy::Named(keys.into())]
    }

    /// A server without identities, given its cookie keys before any label.
    pub fn server(&self, ring: &CookieKeys) -> endpoint::Keys {
        let clients = match self {
            Policy::Open => Clients::Anyone,
            Policy::Shared(key) => Clients::Shared(*key),
            Policy::Named(keys) => Clients::Named(keys.clone()),
        };
        let (plain, hybrid, public_keys) = Default::default();
        endpoint::Keys { plain, hybrid, public_keys, clients, cookie_keys: *ring }
    }

    /// What that server holds for sessions.
    pub fn keys(&self, ring: &CookieKeys) -> Keys {
        endpoint::session_keys(&self.server(ring))
    }

    /// A case's `server`.
    pub fn to_json(&self) -> Value {
        match self {
            Policy::Open => json!({}),
            Policy::Shared(key) => json!({"psk": hex::encode(key)}),
            Policy::Named(keys) => json!({"named": Vec::from_iter(keys.iter().map(hex::encode))}),
        }
    }

    /// The reverse.
    pub fn from_json(server: &Value) -> Policy {
        match (server.get("psk"), server.get("named")) {
            (Some(_), _) => Policy::Shared(server.array("psk")),
            (_, Some(_)) => Policy::Named(server.arrays("named")),
            _ => Policy::Open,
        }
    }
}

/// A set for sessions and downloads, whose packets are the same in all.
pub fn any_params() -> Params {
    crate::spec_params(&mctiny_params::SETS[0])
}

/// The request in a datagram.
pub fn open(keys: &Keys, datagram: &[u8]) -> Result<Request, DropReason> {
    server::open(keys, &packet::classify(&any_params(), datagram)?)
}

/// The reply of a server that has these public keys, and no identity.
pub fn chunk(public_keys: &[Vec<u8>], datagram: &[u8]) -> Option<Vec<u8>> {
    let keys = Policy::Open.server(&first_keys(&[0; _]));
    let keys = endpoint::Keys { public_keys: public_keys.to_vec(), ..keys };
    let inputs = crate::inputs(Randomness { seed: [0; _], prefix: [0; _] });
    endpoint::respond(&any_params(), &keys, &inputs, datagram)
}

/// What a client has after an exchange of the suite `kind`.
pub fn after_exchange(keys: &Keys, kind: TicketKind, label: &str) -> Session {
    let (key, prefix) = (expand_array(&format!("{label}/Z")), expand_array(&format!("{label}/M")));
    let cookie = match kind {
        TicketKind::Hybrid => {
            let ring = hybrid::cookie::cookie_keys(&keys.cookie_keys);
            hybrid::cookie::seal_session_cookie(&ring, &prefix, &key)
        }
        _ => cookie::seal_session_cookie(&keys.cookie_keys, &prefix, &key),
    };
    Session { key, cookie, prefix }
}

/// An answer as the vectors have it.
pub fn answer_to_json(answer: &Answer) -> Value {
    match answer {
        Answer::Message(bytes) => json!({"kind": 0, "message": hex::encode(bytes)}),
        Answer::Empty => json!({"kind": 1}),
        Answer::Stale => json!({"kind": 2}),
        Answer::TooLong(length) => json!({"kind": 3, "length": length}),
    }
}

/// The reverse.
pub fn answer_from_json(answer: &Value) -> Answer {
    match answer.number("kind") {
        0 => Answer::Message(answer.bytes("message")),
        1 => Answer::Empty,
        2 => Answer::Stale,
        _ => Answer::TooLong(answer.number("length")),
    }
}
