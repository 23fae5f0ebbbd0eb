//! The driver's KEM against the spec's, on valid, corrupted and badly padded input.

use mctiny::Params;
use mctiny::kem::{KemError, PublicKey, SecretKey};
use mctiny::params::SETS;
use mctiny_spec::kem as spec;
use mctiny_spec::partial::finalise;
use mctiny_testkit::{Identity, encapsulate, flip_bit, spec_params};

/// The ciphertext of a chosen error vector.
fn ciphertext_of(set: &Params, public: &PublicKey, ones: impl Iterator<Item = usize>) -> Vec<u8> {
    let params = spec_params(set);
    let error = ones.fold(vec![0; params.error_bytes()], |error, bit| flip_bit(&error, bit));
    finalise(&params, &error, &spec::encode(&params, public.as_bytes(), &error)).ciphertext
}

#[test]
fn both_kems_decapsulate_alike() {
    for set in SETS {
        let params = spec_params(set);
        let (n, t, rows) = (params.n, params.t, params.rows());
        let Identity { public, secret, .. } = Identity::plain(set, 0);
        let prepared = secret.prepare();

        let (_, from_spec) = encapsulate(&params, public.as_bytes(), "spec");
        assert_eq!(prepared.decapsulate(&from_spec.ciphertext).unwrap().expose(), &from_spec.key);
        let (valid, key) = public.encapsulate(&(&[1; 32]).into()).unwrap();
        assert_eq!(spec::decapsulate(&params, secret.expose(), &valid), Ok(*key.expose()));

        // Decoders treat an error at the field's zero apart, if the code has that position.
        let ordering = spec::secret_key::parse(&params, secret.expose()).unwrap().ordering;
        let zero = ordering[..n].iter().position(|&element| element == 0).unwrap_or(0);
        let from_zero = |weight| (0..weight).map(|k| (zero + k) % n);
        let mut cases = vec![
            ("an error at zero", true, ciphertext_of(set, public, from_zero(t))),
            ("weight t - 1", false, ciphertext_of(set, public, from_zero(t).skip(1))),
            ("weight t + 1", false, ciphertext_of(set, public, from_zero(t + 1))),
            ("weight 0", false, ciphertext_of(set, public, from_zero(0))),
            ("a changed c", false, flip_bit(&valid, rows - 1)),
        ];
        if params.confirmation {
            cases.push(("a changed C", false, flip_bit(&valid, 8 * valid.len() - 1)));
        }
        for (name, holds_a_key, ciphertext) in cases {
            let expected = spec::decapsulate(&params, secret.expose(), &ciphertext).unwrap();
            let key = prepared.decapsulate(&ciphertext).unwrap();
            assert_eq!(key.expose(), &expected, "{}: {name}", set.name);
            let copy = SecretKey::from_bytes(&set.kem, secret.expose()).unwrap();
            let once = copy.decapsulate_once(&ciphertext).map(|key| *key.expose());
            let verdict = if holds_a_key { Ok(expected) } else { Err(KemError::Rejected) };
            assert_eq!(once, verdict, "{}: {name}", set.name);
        }

        let padded = (rows..8 * params.syndrome_bytes()).map(|bit| flip_bit(&valid, bit));
        for ciphertext in padded.chain([valid[1..].to_vec()]) {
            let refusal = spec::decapsulate(&params, secret.expose(), &ciphertext);
            assert_eq!(refusal, Err(spec::KemError::BadCiphertext));
            assert!(prepared.decapsulate(&ciphertext).is_err(), "{}", set.name);
        }
        for bit in params.columns()..8 * params.row_bytes() {
            let key = flip_bit(public.as_bytes(), bit);
            assert_eq!(spec::encapsulate(&params, &key, &[]), Err(spec::KemError::BadPublicKey));
            assert_eq!(PublicKey::from_bytes(&set.kem, &key).err(), Some(KemError::Padding));
        }
    }
}
