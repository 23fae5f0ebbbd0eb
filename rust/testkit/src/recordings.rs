//! Exchanges recorded between the McTiny authors' own server and client, with all their
//! randomness. They are not part of the repository, so the tests that replay them can be skipped.

use crate::json::{Fields, Value};
use crate::{report_skipped, workspace_root};
use mctiny_params::{KEY_BYTES, NONCE_BYTES, NONCE_PREFIX_BYTES, Params, Phase};
use std::fs::File;
use std::io::{BufRead, BufReader};

/// Every recording. A name starts with its parameter set's digits.
pub const NAMES: [&str; 3] = ["6960119-plain", "6960119-rotate", "6688128-rotate"];

/// One exchange.
pub struct Recording {
    /// The parameter set.
    pub params: &'static Params,
    /// The server's long-term key.
    pub server: RecordedKey,
    /// H(pk) of the server's key.
    pub server_key_hash: [u8; KEY_BYTES],
    /// The client's short-term key.
    pub client: RecordedKey,
    /// The random bytes of each attempt to encapsulate S. Only the last succeeds.
    pub encapsulation_random: Vec<Vec<u8>>,
    /// S.
    pub packet_key: [u8; KEY_BYTES],
    /// R.
    pub client_prefix: [u8; NONCE_PREFIX_BYTES],
    /// What happened, in order. The first event is a cookie key.
    pub events: Vec<Event>,
    /// Z.
    pub session_key: [u8; KEY_BYTES],
}

/// A KEM key pair.
pub struct RecordedKey {
    /// The seed of key generation, which was not the `f` variant.
    pub seed: [u8; KEY_BYTES],
    /// The public key.
    pub public_key: Vec<u8>,
    /// The secret key.
    pub secret_key: Vec<u8>,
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
    pub phase: Phase,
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

fn key(line: &Value) -> RecordedKey {
    RecordedKey {
        seed: line.array("keygen_seed"),
        public_key: line.bytes("pk"),
        secret_key: line.bytes("sk"),
    }
}

fn packet(line: &Value) -> Packet {
    let phase = Phase::PLAIN[line.number("phase")];
    let (seeds, prefix) = match phase {
        Phase::Open => ([line.arrays("rejected_E"), vec![line.array("E")]].concat(), "N"),
        _ => (Vec::new(), "M"),
    };
    Packet {
        phase,
        injected: line["injected"] == true,
        seeds,
        prefix: line.array(prefix),
        query: line.bytes("query"),
        reply: line.bytes("reply"),
    }
}

/// The recording with one of the [`NAMES`]. If the folder of recordings is absent, this reports the
/// test as skipped and returns `None`; a file missing from the folder fails the test.
pub fn load(name: &str) -> Option<Recording> {
    let folder = workspace_root().join("../shared/recordings");
    if !folder.exists() {
        report_skipped(&format!("no recordings at {}", folder.display()));
        return None;
    }
    let path = folder.join(format!("{name}.jsonl.gz"));
    let file = File::open(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let lines: Vec<Value> = BufReader::new(flate2::read::GzDecoder::new(file))
        .lines()
        .map(|line| serde_json::from_str(&line.expect("gzipped text")).expect("a JSON line"))
        .collect();
    let only = |kind: &str| {
        let line = lines.iter().find(|line| line["type"] == kind);
        line.unwrap_or_else(|| panic!("{}: no `{kind}` line", path.display()))
    };
    let (server, client) = (only("server_keys"), only("client_keys"));
    let events = lines.iter().filter_map(|line| match line.text("type") {
        "cookie_key" => Some(Event::CookieKey(line.array("file"))),
        "packet" => Some(Event::Packet(packet(line))),
        _ => None,
    });
    let digits = name.split('-').next().unwrap_or(name);
    Some(Recording {
        params: mctiny_params::by_name(&format!("mctiny{digits}")).expect("a built-in set"),
        server: key(server),
        server_key_hash: server.array("pk_hash"),
        client: key(client),
        encapsulation_random: client.byte_strings("encap_random"),
        packet_key: client.array("S"),
        client_prefix: client.array("R"),
        events: events.collect(),
        session_key: only("result").array("Z"),
    })
}

impl Recording {
    /// The recorded client had many queries in flight. This is how many more it sent with the old
    /// C0 after the first query that the server answered with a new one.
    pub fn cookie_delay(&self) -> usize {
        let (mut current, mut stale) = (0, 0_usize);
        for event in &self.events {
            match event {
                Event::CookieKey(file) => current = file[KEY_BYTES],
                Event::Packet(Packet { phase: Phase::Open, .. }) => {}
                Event::Packet(Packet { query, .. }) => {
                    stale += usize::from(query[query.len() - NONCE_BYTES - 1] != current);
                }
            }
        }
        stale.saturating_sub(1)
    }

    /// The packets that the client sent and received, in order.
    pub fn client_packets(&self) -> impl Iterator<Item = &Packet> {
        self.events.iter().filter_map(|event| match event {
            Event::Packet(packet) if !packet.injected => Some(packet),
            _ => None,
        })
    }
}
