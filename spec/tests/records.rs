//! SLH-DSA against NIST's known answers and the `slh-dsa` crate, and service records through the
//! whole server. The generator of `vectors/records.json` asserts each limit and each refusal.

use mctiny_reference::json::{Fields, Value};
use mctiny_reference::record::{body, client, crate_verifies, given, refusal};
use mctiny_reference::session::record_chunk;
use mctiny_reference::{expand_array, flip_bit, nist, vectors};
use mctiny_spec::record::body::{parse_body, write_body};
use mctiny_spec::record::{self, Client};
use mctiny_spec::slh_dsa::{N, SIGNATURE_BYTES, slh_verify};
use mctiny_spec::{bytes::concat, download};

fn file() -> Value {
    vectors::file(vectors::RECORDS)
}

/// The spec's verdict, which must be the crate's.
fn verifies(message: &[u8], signature: &[u8], context: &[u8], key: &[u8; 32]) -> bool {
    let verdict = slh_verify(message, signature, context, key);
    assert_eq!(verdict, crate_verifies(message, signature, context, key));
    verdict
}

fn parts(case: &Value) -> [Vec<u8>; 3] {
    ["message", "signature", "context"].map(|field| case.bytes(field))
}

#[test]
fn nists_verdicts_are_the_specs() {
    let verdicts = nist::slh_dsa_cases().into_iter().map(|case| {
        let [message, signature, context] = parts(&case);
        let verdict = verifies(&message, &signature, &context, &case.array("public_key"));
        assert_eq!(verdict, case.flag("valid"), "case {}", case["id"]);
        verdict
    });
    let (valid, invalid): (Vec<_>, Vec<_>) = verdicts.partition(|&verdict| verdict);
    assert_eq!((valid.len(), invalid.len()), (2, 12));
}

#[test]
fn every_hash_in_a_signature_or_a_key_counts() {
    let case = &file()["records"][0];
    let (message, key) = (case.bytes("body"), case.array("authority"));
    let signature = &case.bytes("record")[message.len()..];
    assert!(verifies(&message, signature, &[], &key));
    for hash in 0..SIGNATURE_BYTES / N {
        let changed = flip_bit(signature, 8 * N * hash + hash % (8 * N));
        assert!(!slh_verify(&message, &changed, &[], &key), "hash {hash}");
    }
    for bit in [0, 8 * N] {
        assert!(!verifies(&message, signature, &[], &flip_bit(&key, bit).try_into().unwrap()));
    }
}

#[test]
fn a_context_is_kept_apart_from_the_message() {
    let cases = nist::slh_dsa_cases();
    let valid = |length| {
        let case = cases.iter().find(|it| it.flag("valid") && it.bytes("context").len() == length);
        (parts(case.unwrap()), case.unwrap().array("public_key"))
    };
    let ([message, signature, context], key) = valid(255);
    assert!(!verifies(&concat(&context, &message), &signature, &[], &key));
    // The length 256 would be written as 0, which is this signature's.
    let ([message, signature, _], key) = valid(0);
    assert!(!verifies(&message[256..], &signature, &message[..256], &key));
}

#[test]
fn the_vectors_read_back_as_the_specs_values() {
    let file = file();
    for case in file.list("bodies").iter().chain(file.list("records")) {
        assert_eq!(write_body(&body(case)), case.bytes("body"), "{}", case["name"]);
    }
    for case in file.list("client_cases") {
        let taken = record::take(&client(case), &given(&file, case));
        assert_eq!(taken.err(), refusal(case), "{}", case["name"]);
    }
}

#[test]
fn no_part_of_a_body_is_a_body() {
    for case in file().list("bodies") {
        let bytes = case.bytes("body");
        assert!((0..bytes.len()).all(|end| parse_body(&bytes[..end]).is_none()));
    }
}

#[test]
fn one_server_hands_out_the_records_of_several_services() {
    let file = file();
    let named = |case: &Value| record::named(&case.bytes("record")).unwrap();
    let (held, prefix) =
        (Vec::from_iter(file.list("records").iter().map(named)), expand_array("R"));
    for wanted in file.list("records").iter().map(body) {
        let (name, mut bytes) = (record::name(&wanted.authority, &wanted.service), Vec::new());
        while let Some(reply) =
            record_chunk(&held, &download::query(&name, bytes.len(), &prefix, 700))
        {
            bytes.extend(download::accept(&prefix, 700, &reply).unwrap().bytes);
        }
        let (authority, service) = (wanted.authority, wanted.service.clone());
        let client = Client { authority, service, held: None, now: Some(wanted.not_before) };
        assert_eq!(record::take(&client, &bytes), Ok(wanted));
    }
}
