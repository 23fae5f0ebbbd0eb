//! Vectors that no parameter set changes: the symmetric primitives and key rotation.

use hex::encode as hex;
use mctiny_reference::vectors::cookie_key_bytes;
use mctiny_reference::{expand, expand_array, flip_bit};
use mctiny_spec::poly1305::{TAG_BYTES, poly1305};
use mctiny_spec::rotation::{WINDOW, first_keys, rotate_chain, rotate_fresh};
use mctiny_spec::salsa20::{hsalsa20, xsalsa20};
use mctiny_spec::secretbox;
use mctiny_spec::shake::{RATE, hash, shake256};
use serde_json::{Value, json};

/// Lengths around the ends of Poly1305's and Salsa20's blocks (the latter also as shifted by a
/// box's Poly1305 key), around runs of 4 and 8 Salsa20 blocks, and of a full packet.
const LENGTHS: [usize; 24] = [
    0, 1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 96, 97, 223, 224, 225, 479, 480, 481, 512,
    513, 1200,
];

pub fn generate() -> Value {
    let hash_lengths = [0, 1, 7, 8, 9, 32, 33, 64, RATE - 2, RATE - 1, RATE, RATE + 1];
    let long_hash_lengths = [2 * RATE - 1, 2 * RATE, 2 * RATE + 1, 1200];
    let hashes = hash_lengths.into_iter().chain(long_hash_lengths).map(hash_case);
    json!({
        "hash": hashes.collect::<Vec<_>>(),
        "shake256": ([1, RATE - 1, RATE, RATE + 1, 3 * RATE].map(shake_case)),
        "hsalsa20": ([0, 1, 2].map(hsalsa20_case)),
        "xsalsa20": LENGTHS.map(xsalsa20_case),
        "poly1305": poly1305_cases(),
        "secretbox": LENGTHS.map(secretbox_case),
        "secretbox_forgeries": forgeries(),
        "rotation": rotations(),
    })
}

fn hash_case(len: usize) -> Value {
    let message = expand(&format!("hash/{len}"), len);
    json!({"message": hex(&message), "digest": hex(hash(&message))})
}

fn shake_case(len: usize) -> Value {
    let message = expand(&format!("shake256/{len}"), 33);
    json!({"message": hex(&message), "output": hex(shake256(&message, len))})
}

fn hsalsa20_case(index: usize) -> Value {
    let key = expand_array(&format!("hsalsa20/{index}/key"));
    let input = expand(&format!("hsalsa20/{index}/input"), 16);
    json!({"key": hex(key), "input": hex(&input), "output": hex(hsalsa20(&key, &input))})
}

fn xsalsa20_case(len: usize) -> Value {
    let key = expand_array(&format!("xsalsa20/{len}/key"));
    let nonce = expand_array(&format!("xsalsa20/{len}/nonce"));
    json!({"key": hex(key), "nonce": hex(nonce), "keystream": hex(xsalsa20(&key, &nonce, len))})
}

fn poly1305_cases() -> Vec<Value> {
    let random = LENGTHS.map(|len| {
        let message = expand(&format!("poly1305/{len}/message"), len);
        (expand_array(&format!("poly1305/{len}/key")), message)
    });
    // With r = 1, these two blocks add up to the prime plus `offset` − 1.
    let near_prime = (0..4).map(|offset| {
        let mut key = [0; 32];
        key[0] = 1;
        (key, [u128::MAX.to_le_bytes(), (u128::MAX - 4 + offset).to_le_bytes()].concat())
    });
    let all_carries = [16, 64, 257].map(|len| ([0xff; 32], vec![0xff; len]));
    let cases = random.into_iter().chain(near_prime).chain(all_carries).map(|(key, message)| {
        json!({"key": hex(key), "message": hex(&message), "tag": hex(poly1305(&key, &message))})
    });
    cases.collect()
}

fn secretbox_case(len: usize) -> Value {
    let key = expand_array(&format!("secretbox/{len}/key"));
    let nonce = expand_array(&format!("secretbox/{len}/nonce"));
    let plaintext = expand(&format!("secretbox/{len}/plaintext"), len);
    let sealed = secretbox::seal(&plaintext, &nonce, &key);
    json!({"key": hex(key), "nonce": hex(nonce), "plaintext": hex(plaintext), "box": hex(sealed)})
}

/// A box with one bit changed in each byte of its tag, and at each end of its ciphertext.
fn forgeries() -> Vec<Value> {
    let (key, nonce) = (expand_array("forgery/key"), expand_array("forgery/nonce"));
    let sealed = secretbox::seal(&expand("forgery/plaintext", 33), &nonce, &key);
    let bits = (0..=TAG_BYTES).map(|byte| 8 * byte + byte % 8).chain([8 * sealed.len() - 1]);
    let cases = bits.map(|bit| {
        let forged = flip_bit(&sealed, bit);
        assert_eq!(secretbox::open(&forged, &nonce, &key), None);
        json!({"key": hex(key), "nonce": hex(nonce), "box": hex(forged)})
    });
    cases.collect()
}

/// Both successors of a key in each slot.
fn rotations() -> Vec<Value> {
    let mut keys = first_keys(&expand_array("rotation/first"));
    let cases = (0..WINDOW).map(|step| {
        let random = expand_array(&format!("rotation/{step}"));
        let case = json!({
            "key": hex(cookie_key_bytes(&keys.current)),
            "chain": hex(cookie_key_bytes(&rotate_chain(&keys).current)),
            "random": hex(random),
            "fresh": hex(cookie_key_bytes(&rotate_fresh(&keys, &random).current)),
        });
        keys = rotate_chain(&keys);
        case
    });
    cases.collect()
}
