//! The driver's KEM against the spec's, on valid, corrupted and badly padded input.

use mctiny::Backend;
use mctiny::Params;
use mctiny::kem::{self, KemError, PublicKey, SecretKey};
use mctiny::params::{KemParams, SETS};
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
        let identity @ Identity { public, secret, .. } = Identity::plain(set, 0);
        let prepared = secret.prepare();

        let (_, from_spec) = encapsulate(&params, public.as_bytes(), "spec");
        assert_eq!(prepared.decapsulate(&from_spec.ciphertext).unwrap().expose(), &from_spec.key);
        let (valid, key) = public.encapsulate(&(&[1; 32]).into()).unwrap();
        assert_eq!(spec::decapsulate(&params, secret.expose(), &valid), Ok(*key.expose()));

        assert!(!public.encapsulate(&(&[2; 32]).into()).unwrap().1.equals(&key));
        assert_eq!(
            (valid.len(), public.as_bytes().len()),
            (set.kem.ciphertext_bytes(), set.kem.public_key_bytes())
        );
        let layouts = [secret.expose().to_vec(), identity.legacy_secret_key()];
        let copies = || layouts.iter().map(|bytes| SecretKey::from_bytes(&set.kem, bytes).unwrap());

        // Decoders treat an error at the field's zero apart, if the code has that position.
        let ordering = spec::secret_key::parse(&params, secret.expose()).unwrap().ordering;
        let zero = ordering[..n].iter().position(|&element| element == 0).unwrap_or(0);
        let from_zero = |weight| (0..weight).map(|k| (zero + k) % n);
        let mut cases = vec![
            ("a valid one", true, valid.clone()),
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
            assert_eq!(expected == *key.expose(), ciphertext == valid);
            let verdict = if holds_a_key { Ok(expected) } else { Err(KemError::Rejected) };
            for copy in copies() {
                let key = copy.prepare().decapsulate(&ciphertext).unwrap();
                let once =
                    copy.decapsulate_once(Backend::best(), &ciphertext).map(|key| *key.expose());
                assert_eq!((*key.expose(), once), (expected, verdict), "{}: {name}", set.name);
            }
        }

        let padded = (rows..8 * params.syndrome_bytes())
            .map(|bit| (flip_bit(&valid, bit), KemError::Padding));
        let cut = [0, params.syndrome_bytes(), valid.len() - 1]
            .into_iter()
            .filter(|&length| length < valid.len());
        for (ciphertext, error) in
            padded.chain(cut.map(|it| (valid[..it].into(), KemError::Length)))
        {
            let refusal = spec::decapsulate(&params, secret.expose(), &ciphertext);
            assert_eq!(refusal, Err(spec::KemError::BadCiphertext));
            assert_eq!(prepared.decapsulate(&ciphertext).err(), Some(error), "{}", set.name);
            assert_eq!(
                copies().next().unwrap().decapsulate_once(Backend::best(), &ciphertext).err(),
                Some(error)
            );
        }
        let last_row = 8 * (public.as_bytes().len() - params.row_bytes());
        for bit in (params.columns()..8 * params.row_bytes()).flat_map(|it| [it, last_row + it]) {
            let key = flip_bit(public.as_bytes(), bit);
            assert_eq!(spec::encapsulate(&params, &key, &[]), Err(spec::KemError::BadPublicKey));
            assert_eq!(PublicKey::from_bytes(&set.kem, &key).err(), Some(KemError::Padding));
        }
        assert_eq!(SecretKey::from_bytes(&set.kem, &[]).err(), Some(KemError::Length));
        assert_eq!(PublicKey::from_bytes(&set.kem, &[]).err(), Some(KemError::Length));
    }
}

#[test]
fn a_kem_outside_the_standard_is_an_error() {
    let kem = KemParams { confirmation: true, ..SETS[0].kem };
    assert_eq!(kem::generate(&kem, &<_>::default()).err(), Some(KemError::Unsupported(kem)));
}
