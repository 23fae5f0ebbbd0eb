//! Reads `vectors/`, whose README describes the fields.

use crate::exchange::Client;
use crate::hybrid::Server;
use crate::json::{Fields, Value};
use crate::{expand_array, workspace_root};
use mctiny_params::Params;
use mctiny_spec::bytes::{KEY_BYTES, Key, concat, key_at};
use mctiny_spec::endpoint::{Admission, Inputs};
use mctiny_spec::kem::{self, KeyPair};
use mctiny_spec::packet::{Kind, classify};
use mctiny_spec::rotation::{CookieKey, CookieKeys, install, only};
use mctiny_spec::session::{Answer, Message, server::Grant};
use mctiny_spec::{hybrid::identity, nonce::Prefix, psk::Clients, server::DropReason};
use mctiny_spec::{puzzle::Challenge, server::Randomness, shake::hash};
use std::mem::discriminant;
use std::path::{Path, PathBuf};

/// The file of the symmetric primitives and of key rotation.
pub const PRIMITIVES: &str = "primitives.json";
/// The file of ML-KEM, X25519 and the labels.
pub const HYBRID_PRIMITIVES: &str = "primitives.hybrid.json";
/// The file of sessions and downloads.
pub const SESSIONS: &str = "sessions.json";
/// The file of puzzles.
pub const PUZZLES: &str = "puzzles.json";
/// The file of tunnels.
pub const TUNNELS: &str = "tunnels.json";
/// The file of exported keys.
pub const EXPORTS: &str = "exports.json";
/// The file of service records.
pub const RECORDS: &str = "records.json";
/// The sets that have a file for the hybrid suite and pre-shared keys.
pub const HYBRID_SETS: [&str; 2] = ["mctiny6960119", "mctiny348864"];

/// What the vectors call the kinds of packet that have no index.
pub const LABELS: [(Kind, &str); 5] = [
    (Kind::Open, "Open"),
    (Kind::Reopen, "Reopen"),
    (Kind::Offer, "Fetch"),
    (Kind::Deposit, "Deposit"),
    (Kind::Combine, "Combine"),
];

/// The folder of the built-in sets' vectors.
pub fn tracked_folder() -> PathBuf {
    workspace_root().join("vectors")
}

/// The file of a set's vectors.
pub fn file_name(params: &Params) -> String {
    format!("{}.json", params.name)
}

/// That of its hybrid vectors, if it has any.
pub fn hybrid_file_name(params: &Params) -> Option<String> {
    HYBRID_SETS.contains(&params.name).then(|| format!("{}.hybrid.json", params.name))
}

pub(crate) fn read(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
    text.and_then(|text| serde_json::from_str(&text).map_err(|error| error.to_string()))
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The tracked file of this name.
pub fn file(name: &str) -> Value {
    read(&tracked_folder().join(name))
}

/// A set's vectors: from the tracked folder, or else from `$MCTINY_CUSTOM_DIR/vectors`.
pub fn for_set(params: &Params) -> Value {
    for_set_in(params, std::env::var_os("MCTINY_CUSTOM_DIR").as_ref().map(Path::new))
}

/// [`for_set`], with the value of `MCTINY_CUSTOM_DIR` given.
pub fn for_set_in(params: &Params, custom: Option<&Path>) -> Value {
    let tracked = tracked_folder().join(file_name(params));
    let path = match custom {
        // Cargo runs each crate's tests in its own folder, so a relative path starts at the root.
        Some(custom) if !tracked.exists() => {
            workspace_root().join(custom).join("vectors").join(file_name(params))
        }
        _ => tracked,
    };
    let vectors = read(&path);
    let Params { kem, x, y, v, .. } = *params;
    let found = ["m", "n", "t", "x", "y", "v"].map(|field| vectors["params"].number(field));
    assert_eq!(
        (found, vectors["params"].flag("confirmation")),
        ([kem.m, kem.n, kem.t, x, y, v], kem.confirmation),
        "{} is for other parameters",
        path.display()
    );
    vectors
}

/// The cases of one kind. There is always at least one, so a loop over them checks something.
pub fn cases<'a>(vectors: &'a Value, kind: &str) -> &'a [Value] {
    let cases = vectors.list(kind);
    assert!(!cases.is_empty(), "there are no `{kind}` vectors");
    cases
}

/// The case of one kind that has this name.
pub fn named<'a>(vectors: &'a Value, kind: &str, name: &str) -> &'a Value {
    let case = vectors.list(kind).iter().find(|case| case["name"] == name);
    case.unwrap_or_else(|| panic!("no `{kind}` vector is named {name:?}"))
}

/// A case's `position` or `step`.
pub fn kind(case: &Value) -> Kind {
    let Some(step) = case["step"].as_str() else {
        return match case.numbers("position")[..] {
            [0] => Kind::Open,
            [1, i, j] => Kind::Block(i, j),
            [2, p] => Kind::Piece(p),
            [3] => Kind::Finish,
            _ => panic!("{} is not a position", case["position"]),
        };
    };
    match step {
        "block" => Kind::Block(case.number("i"), case.number("j")),
        "piece" => Kind::Piece(case.number("p")),
        _ => LABELS.iter().find(|(_, label)| label.to_lowercase() == step).expect("a step").0,
    }
}

/// Whom a case or its `server` serves.
pub fn clients(case: &Value) -> Clients {
    let named = case.get("named").map(|_| Clients::Named(case.arrays("named")));
    named.unwrap_or(mctiny_spec::psk::holders(psk(case)))
}

/// The pre-shared key of a case or an exchange, if it has one.
pub fn psk(case: &Value) -> Option<Key> {
    case.get("psk").map(|_| case.array("psk"))
}

/// A session's `answer` or `received`.
pub fn answer(answer: &Value) -> Answer {
    match answer.number("kind") {
        0 => Answer::Message(answer.bytes("message")),
        1 => Answer::Empty,
        2 => Answer::Elsewhere,
        3 => Answer::TooLong(answer.number("length")),
        4 => Answer::Lost,
        5 => Answer::Forgotten,
        kind => panic!("no answer has the kind {kind}"),
    }
}

/// The message of a session's step, unless that is a keep-alive.
pub fn message(step: &Value) -> Option<Message> {
    let message = || Message { id: step.bytes("message_id"), bytes: step.bytes("message") };
    (!step["message"].is_null()).then(message)
}

/// What the server is given for a session's step or case.
pub fn request_inputs(case: &Value) -> Inputs {
    let admission = match case.text("admission") {
        "fresh" => Admission::Fresh,
        "working" => Admission::Working,
        "kept" => Admission::Kept(case.bytes("kept")),
        "lost" => Admission::Lost,
        "forgotten" => Admission::Forgotten,
        other => panic!("{other:?} is not an admission"),
    };
    Inputs {
        randomness: Randomness { seed: [0; _], prefix: case.array("reply_prefix") },
        challenge: None,
        cookie_prefix: case.array("cookie_prefix"),
        grant: Grant { stamp: case.array("stamp"), life: case.number("life") as u8 },
        admission,
        answer: answer(&case["answer"]),
    }
}

/// A case's `reply`, or else its `drop`.
pub fn outcome(case: &Value) -> Result<Vec<u8>, String> {
    case.get("reply").map(|_| case.bytes("reply")).ok_or_else(|| case.text("drop").into())
}

/// The challenge with a case's `salt`, `epoch` and `bits`.
pub fn challenge(case: &Value) -> Challenge {
    let [epoch, bits] = ["epoch", "bits"].map(|field| case.number(field) as u8);
    Challenge { salt: case.array("salt"), epoch, bits }
}

/// The cookie keys, before any label, of a server that has made some rotations.
pub fn cookie_keys(vectors: &Value, rotations: usize) -> CookieKeys {
    let stored = vectors.byte_strings("cookie_keys");
    let key = |k: usize| CookieKey { secret: key_at(&stored[k], 0), index: stored[k][KEY_BYTES] };
    (1..=rotations).fold(only(key(0)), |keys, k| install(&keys, key(k)))
}

/// The hybrid identity, given the McEliece key named `server`.
pub fn hybrid_identity(params: &mctiny_spec::Params, vectors: &Value, key: &KeyPair) -> Server {
    let added = &vectors["identity"];
    let (seed, scalar) = (added.array("mlkem_seed"), added.array("x25519_scalar"));
    Server::from_files(params, identity::key_pair(key, &seed, &scalar))
}

/// `client`, with the pre-shared key and the randomness of an exchange.
pub fn client<'a>(exchange: &Value, mut client: Client<'a>) -> Client<'a> {
    let key = &client.server[..client.params.public_key_bytes()];
    let opening = kem::encapsulate(&client.params, key, &exchange.bytes("encapsulation_random"));
    client.opening = opening.expect("random bytes that give a ciphertext");
    (client.psk, client.prefix) = (psk(exchange), exchange.array("client_prefix"));
    if client.hybrid.is_some() {
        client.opening_scalar = exchange.array("opening_scalar");
        client.reopening_random = exchange.array("reopening_random");
        client.deposit_random = exchange.array("deposit_random");
        client.combining_scalar = exchange.array("combining_scalar");
    }
    client
}

/// The N or M that the server draws for the packet of this number in the exchange of this name.
pub fn reply_prefix(exchange: &str, packet: usize) -> Prefix {
    expand_array(&format!("{exchange}/prefix/{packet}"))
}

/// An exchange's `query_hashes` and `reply_hashes`, from its packets in order.
pub fn digests(packets: &[(Kind, [Vec<u8>; 2])]) -> [Vec<Key>; 2] {
    [0, 1].map(|side| {
        let runs = packets.chunk_by(|a, b| discriminant(&a.0) == discriminant(&b.0));
        runs.map(|run| hash(&Vec::from_iter(run.iter().map(|it| &it.1[side][..])).concat()))
            .collect()
    })
}

/// A cookie key as it is stored: the secret, then the index byte.
pub fn cookie_key_bytes(key: &CookieKey) -> Vec<u8> {
    concat(&key.secret, &[key.index])
}

/// What the vectors call a drop or a refusal: `bad_cookie` for `BadCookie`.
pub fn reason_name(reason: impl std::fmt::Debug) -> String {
    let letters = format!("{reason:?}")
        .chars()
        .map(|letter| match letter {
            'A'..='Z' => format!("_{}", letter.to_ascii_lowercase()),
            _ => letter.into(),
        })
        .collect::<String>();
    letters[1..].to_owned()
}

/// The `drop` of a set's case. Those cases are about exchanges, so a query with a request's position
/// and length is `malformed` there, while the whole server goes on to refuse its ticket.
pub fn drop_name(params: &mctiny_spec::Params, query: &[u8], reason: DropReason) -> String {
    let is_request = matches!(classify(params, query).map(|it| it.kind), Ok(Kind::Request(_)));
    reason_name(if is_request { DropReason::Malformed } else { reason })
}
