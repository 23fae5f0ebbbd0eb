//! Vectors that no parameter set changes: ML-KEM-768, X25519, and the keys that labels derive.

use hex::encode as hex;
use mctiny_reference::vectors::cookie_key_bytes;
use mctiny_reference::{expand_array, flip_bit};
use mctiny_spec::bytes::{KEY_BYTES, Key};
use mctiny_spec::hybrid::{cookie, schedule};
use mctiny_spec::mlkem::{self, CIPHERTEXT_BYTES, VECTOR_BYTES};
use mctiny_spec::psk;
use mctiny_spec::rotation::{CookieKeys, first_keys};
use mctiny_spec::shake::hash;
use mctiny_spec::x25519::x25519;
use serde_json::{Value, json};

pub fn generate() -> Value {
    json!({
        "mlkem": ([0, 1, 2, 3].map(mlkem_case)),
        "mlkem_rejections": rejections(),
        "mlkem_key_checks": key_checks(),
        "x25519": x25519_cases(),
        "cookie_keys": ([0, 1].map(cookie_key_case)),
        "short_term_secrets": ([0, 1].map(short_term_case)),
    })
}

fn mlkem_case(index: usize) -> Value {
    let seed = expand_array(&format!("mlkem/{index}/seed"));
    let random = expand_array(&format!("mlkem/{index}/random"));
    let pair = mlkem::key_gen(&seed);
    let sent = mlkem::encaps(&pair.encapsulation_key, &random).expect("an honest key");
    assert_eq!(mlkem::decaps(&pair.decapsulation_key, &sent.ciphertext), Ok(sent.key));
    json!({
        "seed": hex(seed),
        "encapsulation_key": hex(pair.encapsulation_key),
        "decapsulation_key_hash": hex(hash(&pair.decapsulation_key)),
        "random": hex(random),
        "ciphertext": hex(sent.ciphertext),
        "key": hex(sent.key),
    })
}

/// A ciphertext changed at either end, and the two constant ones.
fn rejections() -> Vec<Value> {
    let seed = expand_array("mlkem/rejections");
    let pair = mlkem::key_gen(&seed);
    let sent = mlkem::encaps(&pair.encapsulation_key, &[0; KEY_BYTES]).expect("an honest key");
    let changed = [0, 8 * CIPHERTEXT_BYTES - 1].map(|bit| flip_bit(&sent.ciphertext, bit));
    let constant = [0, 0xff].map(|byte| vec![byte; CIPHERTEXT_BYTES]);
    let cases = changed.into_iter().chain(constant).map(|ciphertext| {
        let key = mlkem::decaps(&pair.decapsulation_key, &ciphertext).expect("the right length");
        assert_eq!(key, hash(&[&seed[KEY_BYTES..], &ciphertext].concat()));
        json!({"seed": hex(seed), "ciphertext": hex(ciphertext), "key": hex(key)})
    });
    cases.collect()
}

/// Keys whose first or last coefficient is q − 1 or q.
fn key_checks() -> Vec<Value> {
    let honest = mlkem::key_gen(&expand_array("mlkem/key checks")).encapsulation_key;
    let mut cases = Vec::new();
    for (start, shift) in [(0, 0), (VECTOR_BYTES - 2, 4)] {
        for (coefficient, valid) in [(3328u16, true), (3329, false)] {
            let mut key = honest.clone();
            let others = u16::from_le_bytes([key[start], key[start + 1]]) & !(0xfff << shift);
            key[start..start + 2].copy_from_slice(&(others | coefficient << shift).to_le_bytes());
            assert_eq!(mlkem::is_encapsulation_key(&key), valid);
            cases.push(json!({"encapsulation_key": hex(key), "valid": valid}));
        }
    }
    cases
}

fn x25519_cases() -> Vec<Value> {
    let point = |first: u8, middle: u8, last: u8| {
        let mut u: Key = [middle; KEY_BYTES];
        (u[0], u[KEY_BYTES - 1]) = (first, last);
        u
    };
    let random = |name: &str| expand_array(&format!("x25519/{name}"));
    let (scalar, base) = (random("scalar"), point(9, 0, 0));
    let mut cases = vec![
        ("the base point", scalar, base),
        ("a scalar of zeros", [0; KEY_BYTES], base),
        ("a scalar of ones", [0xff; KEY_BYTES], base),
        ("the base point with the top bit set", scalar, point(9, 0, 0x80)),
        ("the base point plus p", scalar, point(0xf6, 0xff, 0x7f)),
        ("a point of ones", scalar, [0xff; KEY_BYTES]),
        ("0", scalar, point(0, 0, 0)),
        ("1", scalar, point(1, 0, 0)),
        ("p - 1", scalar, point(0xec, 0xff, 0x7f)),
        ("p", scalar, point(0xed, 0xff, 0x7f)),
    ];
    cases.extend(
        (0..8).map(|k| ("random", random(&format!("{k}/scalar")), random(&format!("{k}/u")))),
    );
    let cases = cases.iter().map(|(name, scalar, u)| {
        json!({"name": name, "scalar": hex(scalar), "u": hex(u), "product": hex(x25519(scalar, u))})
    });
    cases.collect()
}

fn cookie_key_case(index: usize) -> Value {
    let ring = first_keys(&expand_array(&format!("labels/{index}/key")));
    let secret = expand_array(&format!("labels/{index}/psk"));
    let with_psk = psk::cookie_keys(&psk::Clients::Shared(secret), &ring);
    let current = |keys: &CookieKeys| hex(cookie_key_bytes(&keys.current));
    json!({
        "key": current(&ring),
        "psk": hex(secret),
        "plain_psk": current(&with_psk),
        "hybrid": current(&cookie::cookie_keys(&ring)),
        "hybrid_psk": current(&cookie::cookie_keys(&with_psk)),
    })
}

fn short_term_case(index: usize) -> Value {
    let seed = expand_array(&format!("short-term secrets/{index}"));
    let (mlkem_seed, scalar) = schedule::short_term_secrets(&seed);
    json!({"seed": hex(seed), "mlkem_seed": hex(mlkem_seed), "x25519_scalar": hex(scalar)})
}
