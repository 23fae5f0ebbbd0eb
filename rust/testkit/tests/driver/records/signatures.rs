//! The streaming verifier of SLH-DSA, against NIST's known answers and the `slh-dsa` crate.

use mctiny_core::slh_dsa::{PublicKey, SIGNATURE_BYTES, Verifier};
use mctiny_testkit::json::Fields;
use mctiny_testkit::record::crate_verifies;
use mctiny_testkit::records::Sample;
use mctiny_testkit::{flip_bit, nist};

/// Our verdict, which must be the crate's.
fn verifies(message: &[u8], signature: &[u8], key: &PublicKey) -> bool {
    let mut verifier = Verifier::new(key, message);
    signature.chunks(1000).for_each(|piece| verifier.feed(piece));
    assert_eq!(verifier.is_valid(), crate_verifies(message, signature, &[], key));
    verifier.is_valid()
}

#[test]
fn nists_verdicts_are_ours() {
    let mut valid = 0;
    for case in nist::slh_dsa_cases() {
        let [message, signature, context] =
            ["message", "signature", "context"].map(|it| case.bytes(it));
        let (key, expected) = (case.array("public_key"), case.flag("valid"));
        let prefixed = [&[0, context.len() as u8], &context[..], &message].concat();
        let mut verifier = Verifier::internal(&key, prefixed);
        signature.chunks(7).for_each(|piece| verifier.feed(piece));
        assert_eq!(verifier.is_valid(), expected, "case {}", case["id"]);
        assert_eq!(verifies(&message, &signature, &key), expected && context.is_empty());
        valid += usize::from(expected);
    }
    assert_eq!(valid, 2);
}

#[test]
fn every_word_of_a_signature_and_a_key_counts_and_so_does_the_length() {
    let mut message = Sample::First.bytes();
    let signature = message.split_off(message.len() - SIGNATURE_BYTES);
    let key = *Sample::First.service_name().authority().public_key();
    assert!(verifies(&message, &signature, &key));
    for word in 0..SIGNATURE_BYTES / 16 {
        assert!(
            !verifies(&message, &flip_bit(&signature, 128 * word + word % 128), &key),
            "{word}"
        );
    }
    for bit in [0, 127, 128, 255] {
        assert!(!verifies(&message, &signature, &flip_bit(&key, bit).try_into().unwrap()));
    }
    for other in [&[][..], &signature[..SIGNATURE_BYTES - 1], &[&signature[..], &[0]].concat()] {
        assert!(!verifies(&message, other, &key));
    }
    // The way to the root starts from zeros, which must not pass for a root of zeros.
    assert!(!verifies(&message, &[], &[0; 32]));
}
