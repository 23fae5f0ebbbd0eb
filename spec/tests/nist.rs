//! The KEM against NIST's known answers, for all ten round-4 variants.

use mctiny_reference::kem_variant;
use mctiny_reference::nist::{Drbg, SEED_BYTES};
use mctiny_spec::kem::{self, KemError};
use mctiny_spec::shake::hash;
use sha2::{Digest, Sha256};

/// The seed, pk, sk, ct and ss of each record of a variant's file.
fn records(variant: &str) -> impl Iterator<Item = [Vec<u8>; 5]> {
    let (params, form) = kem_variant(variant);
    let mut seeds = Drbg::new(&(0..SEED_BYTES as u8).collect::<Vec<_>>());
    std::iter::repeat_with(move || {
        let seed = seeds.draw(SEED_BYTES);
        let mut random = Drbg::new(&seed);
        let key_seed = random.draw(32).try_into().unwrap();
        let pair = kem::generate_key_pair(&params, form, &key_seed).unwrap();
        let sent = loop {
            let attempt = random.draw(kem::fixed_weight_bytes(&params));
            match kem::encapsulate(&params, &pair.public_key, &attempt) {
                Err(KemError::BadRandomness) => {}
                result => break result.unwrap(),
            }
        };
        assert_eq!(kem::decapsulate(&params, &pair.secret_key, &sent.ciphertext), Ok(sent.key));
        [seed, pair.public_key, pair.secret_key, sent.ciphertext, sent.key.to_vec()]
    })
}

/// Each variant's name and its two published digests.
fn published() -> [[&'static str; 3]; 10] {
    let lines = include_str!("nist-digests.txt").lines().filter(|line| !line.starts_with('#'));
    let rows = lines.map(|line| line.split(' ').collect::<Vec<_>>().try_into().unwrap());
    rows.collect::<Vec<_>>().try_into().unwrap()
}

#[test]
fn the_first_record_of_each_variant() {
    for [variant, digest, _] in published() {
        let mut text = "count = 0\n".to_owned();
        let record = records(variant).next().unwrap();
        for (name, bytes) in ["seed", "pk", "sk", "ct", "ss"].iter().zip(record) {
            text += &format!("{name} = {}\n", hex::encode_upper(bytes));
        }
        assert_eq!(hex::encode(Sha256::digest(text)), digest, "{variant}");
    }
}

#[test]
#[ignore = "generates 100 key pairs; run by `make test-kem`"]
fn all_ten_records_of_each_variant() {
    for [variant, _, digest] in published() {
        let fields: Vec<u8> = records(variant).take(10).flatten().flatten().collect();
        assert_eq!(hex::encode(hash(&fields)), digest, "{variant}");
    }
}
