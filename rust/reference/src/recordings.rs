//! Exchanges recorded between the McTiny authors' own server and client.
//!
//! A recording has megabytes of keys and packets, which all follow from what the two sides drew at
//! random. So the repository holds a summary of each: that randomness, and digests of the rest. The
//! spec rebuilds the exchange from the one, and must arrive at the others.

mod replay;

pub use replay::replay;

use crate::json::Value;
use crate::workspace_root;
use mctiny_params::{KEY_BYTES, Kind, NONCE_BYTES, NONCE_PREFIX_BYTES, Params};
use mctiny_spec::kem::KeyPair;
use mctiny_spec::shake::hash;
use serde_json::json;

/// Every recording. A name starts with its parameter set's digits.
pub const NAMES: [&str; 3] = ["6960119-plain", "6960119-rotate", "6688128-rotate"];

/// One exchange.
pub struct Recording {
    /// The parameter set.
    pub params: &'static Params,
    /// The server's long-term key.
    pub server: KeyPair,
    /// The client's short-term key.
    pub client: KeyPair,
    /// S.
    pub packet_key: [u8; KEY_BYTES],
    /// R.
    pub client_prefix: [u8; NONCE_PREFIX_BYTES],
    /// What happened, in order. The first event is a cookie key.
    pub events: Vec<Event>,
    /// Z.
    pub session_key: [u8; KEY_BYTES],
}

/// A step at the server.
pub enum Event {
    /// The current cookie key from here on, then its index byte. Each follows from the one before
    /// by the hash chain.
    CookieKey([u8; KEY_BYTES + 1]),
    /// A query and its reply.
    Packet(Packet),
}

/// A query, its reply, and what the server drew for it.
pub struct Packet {
    /// The phase.
    pub phase: Kind,
    /// Whether this is a repeat of query 0 whose reply the client never saw.
    pub injected: bool,
    /// In phase 0, every seed drawn. The last is E, and the others are invalid.
    pub seeds: Vec<[u8; KEY_BYTES]>,
    /// The prefix of the reply's nonce: N in phase 0, and M afterwards.
    pub prefix: [u8; NONCE_PREFIX_BYTES],
    /// The query.
    pub query: Vec<u8>,
    /// The reply.
    pub reply: Vec<u8>,
}

/// The summary with one of the [`NAMES`], as `cargo xtask recording` wrote it.
pub fn summary(name: &str) -> Value {
    crate::vectors::read(&workspace_root().join(format!("spec/tests/recordings/{name}.json")))
}

/// The recording with one of the [`NAMES`]. Panics unless its bytes are the authors' programs'.
pub fn load(name: &str) -> Recording {
    let summary = summary(name);
    let recording = replay(&summary);
    assert_eq!(recording.digests(), summary["digests"], "{name}");
    recording
}

impl Recording {
    /// The hash of each key, and of each phase's queries and replies, end to end in their order.
    pub fn digests(&self) -> Value {
        let digest = |bytes: &[u8]| hex::encode(hash(bytes));
        let by_phase = |side: fn(&Packet) -> &[u8]| {
            Kind::PLAIN.map(|phase| {
                let packets = self.packets().filter(|packet| packet.phase == phase);
                digest(&Vec::from_iter(packets.map(side)).concat())
            })
        };
        json!({
            "server_public_key": digest(&self.server.public_key),
            "server_secret_key": digest(&self.server.secret_key),
            "client_public_key": digest(&self.client.public_key),
            "client_secret_key": digest(&self.client.secret_key),
            "packet_key": digest(&self.packet_key),
            "queries": by_phase(|packet| &packet.query),
            "replies": by_phase(|packet| &packet.reply),
            "session_key": digest(&self.session_key),
        })
    }

    /// The ciphertext that carries S, from before the nonce of query 0.
    pub fn ciphertext(&self) -> &[u8] {
        let query = &self.packets().next().expect("query 0").query;
        let end = query.len() - NONCE_BYTES;
        &query[end - self.params.kem.ciphertext_bytes()..end]
    }

    /// The packets that the server saw, in order.
    pub fn packets(&self) -> impl Iterator<Item = &Packet> {
        self.events.iter().filter_map(|event| match event {
            Event::Packet(packet) => Some(packet),
            Event::CookieKey(_) => None,
        })
    }

    /// The packets that the client sent and received, in order.
    pub fn client_packets(&self) -> impl Iterator<Item = &Packet> {
        self.packets().filter(|packet| !packet.injected)
    }
}
