//! NIST's known answers. The keys of the `f` variants come from the driver's key generation.

use super::{Holders, generate};
use mctiny::params::BUILT_IN;
use mctiny_reference::nist::{Drbg, SEED_BYTES};
use mctiny_spec::kem::{self as spec, Form};
use mctiny_spec::shake::hash;
use mctiny_testkit::{kem_variant, spec_params};
use sha2::{Digest, Sha256};
use std::iter::repeat_with;

/// The seed, pk, sk, ct and ss of each record, where every decapsulator has given that ss.
fn records(variant: &str) -> impl Iterator<Item = [Vec<u8>; 5]> {
    let (params, form) = kem_variant(variant);
    let set = BUILT_IN.iter().find(|set| spec_params(set) == params).unwrap();
    let mut seeds = Drbg::new(&Vec::from_iter(0..SEED_BYTES as u8));
    repeat_with(move || {
        let seed = seeds.draw(SEED_BYTES);
        let mut random = Drbg::new(&seed);
        let key_seed = random.draw(32).try_into().unwrap();
        let pair = match form {
            Form::SemiSystematic => generate(set, &key_seed),
            Form::Systematic => spec::generate_key_pair(&params, form, &key_seed).unwrap(),
        };
        let mut attempts = repeat_with(|| random.draw(spec::fixed_weight_bytes(&params)));
        let attempt = attempts.find(|it| spec::fixed_weight(&params, it).is_some()).unwrap();
        let sent = spec::encapsulate(&params, &pair.public_key, &attempt).unwrap();
        Holders::new(set, &pair.secret_key).give(variant, &sent.ciphertext, Some(sent.key));
        [seed, pair.public_key, pair.secret_key, sent.ciphertext, sent.key.to_vec()]
    })
}

/// Each variant's name, the digest of its first record, and that of all ten.
fn published() -> [[&'static str; 3]; 10] {
    let text = include_str!("../../../../../spec/tests/nist-digests.txt");
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let rows = lines.map(|line| Vec::from_iter(line.split(' ')).try_into().unwrap());
    Vec::from_iter(rows).try_into().unwrap()
}

#[test]
fn the_first_record_of_each_f_variant() {
    for [variant, digest, _] in published().into_iter().filter(|[name, ..]| name.ends_with('f')) {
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
        let fields = Vec::from_iter(records(variant).take(10).flatten().flatten());
        assert_eq!(hex::encode(hash(&fields)), digest, "{variant}");
    }
}
