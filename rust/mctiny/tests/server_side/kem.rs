//! The KEM's interface. The spec's own tests compare the two implementations in depth.

use mctiny::kem::{KemError, PublicKey, SecretKey, generate};
use mctiny::params::{DEFAULT, KemParams, SETS};
use mctiny_testkit::{Identity, expand_array, flip_bit};

fn seed(label: &str) -> mctiny::Key {
    (&expand_array(label)).into()
}

#[test]
fn every_set_gives_a_key_for_a_good_ciphertext_and_tells_a_bad_one() {
    for params in SETS {
        let (kem, keys) = (&params.kem, Identity::plain(params, 0));
        let (ciphertext, sent) = keys.public.encapsulate(&seed("one")).unwrap();
        assert_eq!(ciphertext.len(), kem.ciphertext_bytes());
        assert_eq!(keys.public.as_bytes().len(), kem.public_key_bytes());
        assert!(!keys.public.encapsulate(&seed("two")).unwrap().1.equals(&sent));

        for layout in [keys.secret.expose().to_vec(), keys.legacy_secret_key()] {
            let key = || SecretKey::from_bytes(kem, &layout).unwrap();
            assert!(key().decapsulate_once(&ciphertext).unwrap().equals(&sent), "{kem}");
            assert!(key().prepare().decapsulate(&ciphertext).unwrap().equals(&sent), "{kem}");
            // One bit is in the syndrome, and the other in the confirmation if there is one.
            for bad in [0, 8 * ciphertext.len() - 9].map(|bit| flip_bit(&ciphertext, bit)) {
                assert_eq!(key().decapsulate_once(&bad).err(), Some(KemError::Rejected), "{kem}");
                let substitute = key().prepare().decapsulate(&bad).unwrap();
                assert!(!substitute.equals(&sent));
                assert!(substitute.equals(&keys.secret.prepare().decapsulate(&bad).unwrap()));
            }
        }
    }
}

#[test]
fn a_padding_bit_or_a_wrong_length_never_becomes_a_key() {
    let (kem, keys) = (&DEFAULT.kem, Identity::plain(DEFAULT, 0));
    let (ciphertext, _) = keys.public.encapsulate(&seed("one")).unwrap();
    let padded = (1547..1552).map(|bit| (flip_bit(&ciphertext, bit), KemError::Padding));
    let cut = [0, 194, 225].map(|length| (ciphertext[..length].to_vec(), KemError::Length));
    for (bad, error) in padded.chain(cut) {
        assert_eq!(keys.secret.prepare().decapsulate(&bad).err(), Some(error));
        let key = SecretKey::from_bytes(kem, keys.secret.expose()).unwrap();
        assert_eq!(key.decapsulate_once(&bad).err(), Some(error));
    }
    for bit in [5413, 8 * kem.public_key_bytes() - 1] {
        let bad = flip_bit(keys.public.as_bytes(), bit);
        assert_eq!(PublicKey::from_bytes(kem, &bad).err(), Some(KemError::Padding));
    }
    assert_eq!(SecretKey::from_bytes(kem, &[]).err(), Some(KemError::Length));
    assert_eq!(PublicKey::from_bytes(kem, &[]).err(), Some(KemError::Length));
}

#[test]
fn a_kem_outside_the_standard_is_an_error() {
    let kem = KemParams { confirmation: true, ..SETS[0].kem };
    assert_eq!(generate(&kem, &seed("key")).err(), Some(KemError::Unsupported(kem)));
}
