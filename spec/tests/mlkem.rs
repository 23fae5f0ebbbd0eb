//! ML-KEM-768 and its hashes, against a published digest and against other libraries.

use libcrux_ml_kem::mlkem768 as libcrux;
use mctiny_reference::{expand, expand_array, flip_bit};
use mctiny_spec::bytes::{concat, key_at};
use mctiny_spec::kem::KemError;
use mctiny_spec::mlkem::{self, CIPHERTEXT_BYTES, KeyPair, SEED_BYTES, VECTOR_BYTES};
use mctiny_spec::sha3::shake128;

#[test]
fn shake128_agrees_at_every_length_up_to_three_blocks() {
    use shake::{ExtendableOutput, Shake128, Update, XofReader};
    for len in 0..=3 * 168 {
        let message = vec![len as u8; len];
        let mut expected = vec![0; 3 * 168 - len];
        Shake128::default().chain(&message).finalize_xof().read(&mut expected);
        assert_eq!(shake128(&message, expected.len()), expected, "{len} bytes");
    }
}

/// The digest is the one that Go's `crypto/mlkem` publishes for 100 rounds. Each round takes a
/// seed, m and a junk ciphertext from SHAKE128 of nothing.
#[test]
fn a_hundred_rounds_give_the_published_digest() {
    let round_bytes = SEED_BYTES + 32 + CIPHERTEXT_BYTES;
    let mut results = Vec::new();
    for input in shake128(&[], 100 * round_bytes).chunks(round_bytes) {
        let pair = mlkem::key_gen(&mlkem::seed_at(input, 0));
        let sent = mlkem::encaps(&pair.encapsulation_key, &key_at(input, SEED_BYTES)).unwrap();
        assert_eq!(mlkem::decaps(&pair.decapsulation_key, &sent.ciphertext), Ok(sent.key));
        let rejected = mlkem::decaps(&pair.decapsulation_key, &input[SEED_BYTES + 32..]).unwrap();
        results
            .extend([&pair.encapsulation_key, &sent.ciphertext, &sent.key[..], &rejected].concat());
    }
    let published = "1114b1b6699ed191734fa339376afa7e285c9e6acf6ff0177d346696ce564415";
    assert_eq!(hex::encode(shake128(&results, 32)), published);
}

#[test]
fn libcrux_agrees_on_keys_and_on_valid_and_corrupted_ciphertexts() {
    for round in 0..64 {
        let (seed, m) =
            (expand_array(&format!("seed {round}")), expand_array(&format!("m {round}")));
        let (ours, theirs) = (mlkem::key_gen(&seed), libcrux::generate_key_pair(seed));
        assert_eq!(ours.encapsulation_key, theirs.pk());
        assert_eq!(ours.decapsulation_key, theirs.sk());
        let sent = mlkem::encaps(&ours.encapsulation_key, &m).unwrap();
        let (ciphertext, key) = libcrux::encapsulate(theirs.public_key(), m);
        assert_eq!((&sent.ciphertext[..], sent.key), (&ciphertext.as_slice()[..], key));
        let corrupted = flip_bit(&sent.ciphertext, round * (8 * CIPHERTEXT_BYTES - 1) / 63);
        for c in [&sent.ciphertext, &corrupted, &vec![4 * round as u8; CIPHERTEXT_BYTES]] {
            let array: [u8; CIPHERTEXT_BYTES] = c[..].try_into().unwrap();
            let expected = libcrux::decapsulate(theirs.private_key(), &array.into());
            assert_eq!(mlkem::decaps(&ours.decapsulation_key, c), Ok(expected));
            assert_eq!(expected == key, *c == sent.ciphertext);
        }
    }
}

#[test]
fn a_key_passes_exactly_if_its_coefficients_are_below_q() {
    let honest = mlkem::key_gen(&expand_array("seed")).encapsulation_key;
    for index in [0, 1, 255, 256, 511, 767] {
        for value in [0, 3328, 3329, 3330, 4095] {
            let mut key = honest.clone();
            for k in 0..12 {
                let at = 12 * index + k;
                key[at / 8] = key[at / 8] & !(1 << (at % 8)) | ((value >> k & 1) as u8) << (at % 8);
            }
            let expected = (value >= 3329).then_some(KemError::BadPublicKey);
            assert_eq!(mlkem::encaps(&key, &[0; 32]).err(), expected, "{value} at {index}");
        }
    }
}

#[test]
fn malformed_input_is_refused() {
    let KeyPair { encapsulation_key: ek, decapsulation_key: dk } = mlkem::key_gen(&[7; SEED_BYTES]);
    let c = expand("ciphertext", CIPHERTEXT_BYTES);
    let resized = |bytes: &[u8]| [vec![], bytes[..bytes.len() - 1].to_vec(), concat(bytes, &[0])];
    for ek in resized(&ek) {
        assert_eq!(mlkem::encaps(&ek, &[0; 32]), Err(KemError::BadPublicKey));
    }
    for c in resized(&c) {
        assert_eq!(mlkem::decaps(&dk, &c), Err(KemError::BadCiphertext));
    }
    for dk in resized(&dk).into_iter().chain([flip_bit(&dk, 8 * VECTOR_BYTES)]) {
        assert_eq!(mlkem::decaps(&dk, &c), Err(KemError::BadSecretKey));
    }
}
