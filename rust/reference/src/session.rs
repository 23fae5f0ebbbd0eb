//! The spec's parties to a session, and the form that `vectors/sessions.json` gives them.

use crate::expand_array;
use crate::json::{Fields, Value};
use mctiny_spec::bytes::Key;
use mctiny_spec::client::Session;
use mctiny_spec::rotation::CookieKeys;
use mctiny_spec::session::server::Keys;
use mctiny_spec::session::{Answer, NO_PSK, TicketKind};
use mctiny_spec::{cookie, hybrid, named, psk};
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

    /// What the server holds, given its cookie keys before any label.
    pub fn keys(&self, ring: &CookieKeys) -> Keys {
        let (cookie_keys, psks) = match self {
            Policy::Open => (*ring, vec![NO_PSK]),
            Policy::Shared(key) => (psk::cookie_keys(Some(*key), ring), vec![*key]),
            Policy::Named(keys) => (named::cookie_keys(ring), keys.clone()),
        };
        Keys { cookie_keys, psks }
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
