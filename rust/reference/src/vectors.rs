//! Reads `vectors/`, whose README describes the fields.

use crate::json::{Fields, Value};
use crate::{expand_array, workspace_root};
use mctiny_params::Params;
use mctiny_spec::bytes::{Key, concat};
use mctiny_spec::nonce::{Position, Prefix};
use mctiny_spec::rotation::CookieKey;
use mctiny_spec::server::DropReason;
use mctiny_spec::shake::hash;
use std::path::{Path, PathBuf};

/// The file of the vectors that no parameter set changes.
pub const PRIMITIVES: &str = "primitives.json";

/// The folder of the built-in sets' vectors.
pub fn tracked_folder() -> PathBuf {
    workspace_root().join("vectors")
}

/// The file of a set's vectors.
pub fn file_name(params: &Params) -> String {
    format!("{}.json", params.name)
}

pub(crate) fn read(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
    text.and_then(|text| serde_json::from_str(&text).map_err(|error| error.to_string()))
        .unwrap_or_else(|error| panic!("{}: {error}; `make vectors` writes it", path.display()))
}

/// The vectors of the primitives and of key rotation.
pub fn primitives() -> Value {
    read(&tracked_folder().join(PRIMITIVES))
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

/// A case's `position`.
pub fn position(case: &Value) -> Position {
    match case.numbers("position")[..] {
        [0] => Position::Open,
        [1, i, j] => Position::Block(i, j),
        [2, p] => Position::Piece(p),
        [3] => Position::Finish,
        _ => panic!("{} is not a position", case["position"]),
    }
}

/// The N or M that the server draws for the packet of this number in the exchange of this name.
pub fn reply_prefix(exchange: &str, packet: usize) -> Prefix {
    expand_array(&format!("{exchange}/prefix/{packet}"))
}

/// For each phase, the hash of its datagrams end to end.
pub fn phase_digests<'a>(datagrams: impl IntoIterator<Item = (Position, &'a [u8])>) -> [Key; 4] {
    let mut phases: [Vec<u8>; 4] = Default::default();
    for (position, datagram) in datagrams {
        let phase = match position {
            Position::Open => 0,
            Position::Block(..) => 1,
            Position::Piece(_) => 2,
            Position::Finish => 3,
        };
        phases[phase].extend_from_slice(datagram);
    }
    phases.map(|bytes| hash(&bytes))
}

/// A cookie key as it is stored: the secret, then the index byte.
pub fn cookie_key_bytes(key: &CookieKey) -> Vec<u8> {
    concat(&key.secret, &[key.index])
}

/// What the vectors call a reason for a drop.
pub fn drop_reason_name(reason: DropReason) -> &'static str {
    match reason {
        DropReason::Malformed => "malformed",
        DropReason::UnknownIdentity => "unknown_identity",
        DropReason::BadCiphertext => "bad_ciphertext",
        DropReason::UnknownCookieKey => "unknown_cookie_key",
        DropReason::BadCookie => "bad_cookie",
        DropReason::BadQuery => "bad_query",
        DropReason::BadBlockCookie => "bad_block_cookie",
        DropReason::BadSyndrome => "bad_syndrome",
        DropReason::UnknownClient => "unknown_client",
        DropReason::BadRequest => "bad_request",
        DropReason::Replay => "replay",
        DropReason::NoChunk => "no_chunk",
    }
}
