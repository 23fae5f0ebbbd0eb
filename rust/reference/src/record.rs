//! Signs service records with the `slh-dsa` crate, and reads the cases of `vectors/records.json` as
//! the spec's types.

use crate::expand;
use crate::json::{Fields, Value};
use mctiny_spec::bytes::concat;
use mctiny_spec::record::{Client, Refusal, body::Body};
use mctiny_spec::slh_dsa::{N, PublicKey};
use slh_dsa::{Shake128s, Signature, SigningKey, VerifyingKey};

/// What the vectors call each refusal.
pub const REFUSALS: [(Refusal, &str); 6] = [
    (Refusal::Malformed, "malformed"),
    (Refusal::NotWanted, "not_wanted"),
    (Refusal::BadSignature, "bad_signature"),
    (Refusal::NotNewer, "not_newer"),
    (Refusal::NotYetValid, "not_yet_valid"),
    (Refusal::Expired, "expired"),
];

/// A signing key from a fixed seed. Each signature takes seconds.
pub struct Authority(SigningKey<Shake128s>);

impl Authority {
    /// The same label gives the same key.
    pub fn new(label: &str) -> Authority {
        let seeds = expand(label, 3 * N);
        Authority(SigningKey::slh_keygen_internal(&seeds[..N], &seeds[N..2 * N], &seeds[2 * N..]))
    }

    /// What a client trusts.
    pub fn public_key(&self) -> PublicKey {
        self.0.to_bytes()[2 * N..].try_into().expect("a secret key ends with the public key")
    }

    /// Any bytes, followed by their deterministic signature with the empty context.
    pub fn sign(&self, body: &[u8]) -> Vec<u8> {
        let signature = self.0.try_sign_with_context(body, &[], None).expect("a short context");
        concat(body, &signature.to_bytes())
    }
}

/// The crate's opinion of what the spec's `slh_verify` decides.
pub fn crate_verifies(message: &[u8], signature: &[u8], context: &[u8], key: &PublicKey) -> bool {
    let key = VerifyingKey::<Shake128s>::try_from(&key[..]).expect("any 32 bytes are a key");
    Signature::try_from(signature)
        .is_ok_and(|signature| key.try_verify_with_context(message, context, &signature).is_ok())
}

/// The fields of one of `bodies` or `records`.
pub fn body(case: &Value) -> Body {
    let number = |field| case.text(field).parse().expect("a decimal number");
    let address = |it: &Value| it.as_str().expect("an address").into();
    Body {
        authority: case.array("authority"),
        serial: number("serial"),
        not_before: number("not_before"),
        not_after: number("not_after"),
        service: case.text("service").into(),
        set: case.text("set").into(),
        identities: case.arrays("identities"),
        addresses: case.list("addresses").iter().map(address).collect(),
    }
}

/// The client of one of `client_cases`.
pub fn client(case: &Value) -> Client {
    let number = |field: &str| Some(case[field].as_str()?.parse().expect("a decimal number"));
    let (authority, service) = (case.array("authority"), case.text("service").into());
    Client { authority, service, held: number("held"), now: number("now") }
}

/// The bytes that it is given, from the `records` of the same file.
pub fn given(file: &Value, case: &Value) -> Vec<u8> {
    let mut record = file.list("records")[case.number("record")].bytes("record");
    record.resize(case.number("length"), 0);
    match case["flip"].as_u64() {
        Some(bit) => crate::flip_bit(&record, bit as usize),
        None => record,
    }
}

/// Why it refuses them, if it does.
pub fn refusal(case: &Value) -> Option<Refusal> {
    let name = case["refusal"].as_str()?;
    Some(REFUSALS.iter().find(|(_, it)| *it == name).expect("a known refusal").0)
}
