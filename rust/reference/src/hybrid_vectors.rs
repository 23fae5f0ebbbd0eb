//! Reads the `.hybrid.json` files of `vectors/`, whose README describes the fields.

use crate::hybrid::{Client, Server};
use crate::json::{Fields, Value};
use crate::vectors::{read, tracked_folder};
use mctiny_spec::bytes::{KEY_BYTES, Key, key_at};
use mctiny_spec::hybrid::identity;
use mctiny_spec::kem::{self, KeyPair};
use mctiny_spec::packet::Kind as Step;
use mctiny_spec::rotation::{CookieKey, CookieKeys, install, only};
use mctiny_spec::server::DropReason;
use mctiny_spec::shake::hash;
use mctiny_spec::{Params, endpoint};

/// The file of the vectors that no parameter set changes.
pub const PRIMITIVES: &str = "primitives.hybrid.json";

/// The sets that have a file.
pub const SETS: [&str; 2] = ["mctiny6960119", "mctiny348864"];

/// What the vectors call each kind of step, in the order of an exchange.
pub const KINDS: [&str; 7] = ["open", "reopen", "fetch", "deposit", "block", "piece", "combine"];

/// The file of a set's vectors.
pub fn file_name(params: &mctiny_params::Params) -> String {
    format!("{}.hybrid.json", params.name)
}

/// The vectors of ML-KEM, X25519 and the labels.
pub fn primitives() -> Value {
    read(&tracked_folder().join(PRIMITIVES))
}

/// A set's vectors, if it is one of [`SETS`].
pub fn for_set(params: &mctiny_params::Params) -> Option<Value> {
    SETS.contains(&params.name).then(|| read(&tracked_folder().join(file_name(params))))
}

/// A step's index in [`KINDS`].
pub fn kind(step: Step) -> usize {
    match step {
        Step::Open => 0,
        Step::Reopen => 1,
        Step::Offer => 2,
        Step::Deposit => 3,
        Step::Block(..) => 4,
        Step::Piece(_) => 5,
        Step::Combine => 6,
        _ => panic!("a hybrid exchange has no {step:?}"),
    }
}

/// A case's `step`.
pub fn step(case: &Value) -> Step {
    match case.text("step") {
        "open" => Step::Open,
        "reopen" => Step::Reopen,
        "fetch" => Step::Offer,
        "deposit" => Step::Deposit,
        "block" => Step::Block(case.number("i"), case.number("j")),
        "piece" => Step::Piece(case.number("p")),
        "combine" => Step::Combine,
        other => panic!("{other} is not a step"),
    }
}

/// For each kind of step, the hash of its datagrams end to end.
pub fn step_digests<'a>(datagrams: impl IntoIterator<Item = (Step, &'a [u8])>) -> [Key; 7] {
    let mut kinds: [Vec<u8>; 7] = Default::default();
    for (step, datagram) in datagrams {
        kinds[kind(step)].extend_from_slice(datagram);
    }
    kinds.map(|bytes| hash(&bytes))
}

/// The pre-shared key of a case or an exchange, if it has one.
pub fn psk(case: &Value) -> Option<Key> {
    case.get("psk").map(|_| case.array("psk"))
}

/// The cookie keys, before any label, of a server that has made some rotations.
pub fn cookie_keys(vectors: &Value, rotations: usize) -> CookieKeys {
    let stored = vectors.byte_strings("cookie_keys");
    let key = |k: usize| CookieKey { secret: key_at(&stored[k], 0), index: stored[k][KEY_BYTES] };
    (1..=rotations).fold(only(key(0)), |keys, k| install(&keys, key(k)))
}

/// The hybrid identity, given the McEliece key named `server`.
pub fn identity(params: &Params, vectors: &Value, mceliece: &KeyPair) -> Server {
    let added = &vectors["identity"];
    let (seed, scalar) = (added.array("mlkem_seed"), added.array("x25519_scalar"));
    Server::from_files(params, identity::key_pair(mceliece, &seed, &scalar))
}

/// The reason that a case records for a query that the whole server drops for `reason`. The cases
/// are about exchanges, so one with a request's position and length is `malformed` there, while the
/// server goes on to refuse its ticket.
pub fn recorded_reason(params: &Params, query: &[u8], reason: DropReason) -> DropReason {
    let kind = mctiny_spec::packet::classify(params, query).map(|packet| packet.kind);
    if matches!(kind, Ok(Step::Request(_))) { DropReason::Malformed } else { reason }
}

/// What the server of one of the `server_cases` holds, given the McEliece key named `server`.
pub fn server_keys(
    vectors: &Value,
    case: &Value,
    mceliece: &KeyPair,
    hybrid: &Server,
) -> endpoint::Keys {
    let serves = |suite: &str| case.list("suites").iter().any(|name| name == suite);
    endpoint::Keys {
        plain: serves("plain").then(|| crate::identity(mceliece)).into_iter().collect(),
        hybrid: serves("hybrid").then(|| hybrid.secret.clone()).into_iter().collect(),
        public_keys: Vec::new(),
        clients: mctiny_spec::psk::holders(psk(case)),
        cookie_keys: cookie_keys(vectors, case.number("rotations")),
    }
}

/// The client of one of the `hybrid_exchanges`, given the McEliece key named `client`.
pub fn client<'a>(
    params: &Params,
    exchange: &Value,
    server: &'a Server,
    key_pair: &'a KeyPair,
) -> Client<'a> {
    let random = exchange.bytes("encapsulation_random");
    let opening = kem::encapsulate(params, &server.public.mceliece, &random);
    Client {
        server: &server.public,
        psk: psk(exchange),
        opening: opening.expect("random bytes that give a ciphertext"),
        prefix: exchange.array("client_prefix"),
        opening_scalar: exchange.array("opening_scalar"),
        reopening_random: exchange.array("reopening_random"),
        deposit_random: exchange.array("deposit_random"),
        combining_scalar: exchange.array("combining_scalar"),
        key_pair,
        cookie_delay: 0,
    }
}
