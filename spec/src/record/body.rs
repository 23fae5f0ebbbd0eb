//! The signed part of a service record.
//!
//! | field | bytes |
//! |---|---|
//! | L(record), and the authority's public key | 32 each |
//! | the length of the whole body | 2 |
//! | serial number, not before, not after | 8 each |
//! | the service's name, and the parameter set's | a text each |
//! | identities | a count of 1 byte, then 32 each |
//! | addresses | a count of 1 byte, then a text each |
//!
//! A text is a length of 1 byte, and so many bytes.

use crate::bytes::{KEY_BYTES, Key, concat, integer_at, integer_bytes, key_at};
use crate::labels::{RECORD, label};
use crate::slh_dsa::{PUBLIC_KEY_BYTES, PublicKey};
use alloc::vec::Vec;

/// The longest body.
pub const MAX_BODY_BYTES: usize = 1024;
/// The longest name of a service or a parameter set.
pub const MAX_NAME_BYTES: usize = 64;
/// The longest address.
pub const MAX_ADDRESS_BYTES: usize = 255;
/// The most identities, and the most addresses.
pub const MAX_ENTRIES: usize = 8;

/// Where the serial number starts, after the body's length.
const SERIAL_START: usize = KEY_BYTES + PUBLIC_KEY_BYTES + 2;

/// The bytes of a service's name.
const SERVICE_ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789-_.";

/// What a record says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    /// The key that signs it.
    pub authority: PublicKey,
    /// A record replaces those of its authority and service that have a lower one.
    pub serial: u64,
    /// The first second in which it is valid, counted from 1970.
    pub not_before: u64,
    /// The first second in which it no longer is.
    pub not_after: u64,
    /// The service's name.
    pub service: Vec<u8>,
    /// The name of its parameter set.
    pub set: Vec<u8>,
    /// The hashes of its identities, in order of preference.
    pub identities: Vec<Key>,
    /// Where it is, each as `HOST:PORT`. Whether one leads anywhere is not decided here.
    pub addresses: Vec<Vec<u8>>,
}

/// The bytes that the authority signs, for a body that [`is_valid`].
pub fn write_body(body: &Body) -> Vec<u8> {
    let mut rest = concat(&integer_bytes(body.serial, 8), &integer_bytes(body.not_before, 8));
    rest.extend_from_slice(&integer_bytes(body.not_after, 8));
    rest.extend_from_slice(&concat(&text(&body.service), &text(&body.set)));
    rest.push(body.identities.len() as u8);
    for i in 0..body.identities.len() {
        rest.extend_from_slice(&body.identities[i]);
    }
    rest.push(body.addresses.len() as u8);
    for i in 0..body.addresses.len() {
        rest.extend_from_slice(&text(&body.addresses[i]));
    }
    let length = integer_bytes((SERIAL_START + rest.len()) as u64, 2);
    concat(&concat(&label(RECORD), &body.authority), &concat(&length, &rest))
}

/// Whether a body is within every limit.
pub fn is_valid(body: &Body) -> bool {
    let mut addresses_are_words = true;
    for i in 0..body.addresses.len() {
        addresses_are_words = addresses_are_words && is_word(&body.addresses[i], MAX_ADDRESS_BYTES);
    }
    body.not_before < body.not_after
        && is_service_name(&body.service)
        && is_word(&body.set, MAX_NAME_BYTES)
        && is_count(body.identities.len(), MAX_ENTRIES)
        && is_count(body.addresses.len(), MAX_ENTRIES)
        && addresses_are_words
        && write_body(body).len() <= MAX_BODY_BYTES
}

/// The valid body that is written as exactly these bytes, if there is one.
pub fn parse_body(bytes: &[u8]) -> Option<Body> {
    let body = read(bytes);
    if is_valid(&body) && write_body(&body) == bytes { Some(body) } else { None }
}

/// Whether these are 1 to 64 lower-case letters, digits, `-`, `_` or `.`.
pub fn is_service_name(name: &[u8]) -> bool {
    let mut all = is_count(name.len(), MAX_NAME_BYTES);
    for i in 0..name.len() {
        let mut found = false;
        for letter in 0..SERVICE_ALPHABET.len() {
            found = found || name[i] == SERVICE_ALPHABET[letter];
        }
        all = all && found;
    }
    all
}

/// Whether these are 1 to `most` bytes of printable ASCII, without a blank.
fn is_word(word: &[u8], most: usize) -> bool {
    let mut all = is_count(word.len(), most);
    for i in 0..word.len() {
        all = all && word[i] >= 0x21 && word[i] < 0x7f;
    }
    all
}

fn is_count(count: usize, most: usize) -> bool {
    1 <= count && count <= most
}

/// The fields, with nothing checked.
fn read(bytes: &[u8]) -> Body {
    let head = part(bytes, 0, SERIAL_START + 24);
    let service = text_at(bytes, head.len());
    let set = text_at(bytes, head.len() + 1 + service.len());
    let start = head.len() + 2 + service.len() + set.len();
    let mut identities = Vec::new();
    for i in 0..count_at(bytes, start) {
        identities.push(key_at(&part(bytes, start + 1 + i * KEY_BYTES, KEY_BYTES), 0));
    }
    let second_start = start + 1 + identities.len() * KEY_BYTES;
    let (mut addresses, mut next) = (Vec::new(), second_start + 1);
    for _ in 0..count_at(bytes, second_start) {
        addresses.push(text_at(bytes, next));
        next += 1 + count_at(bytes, next);
    }
    Body {
        authority: key_at(&head, KEY_BYTES),
        serial: integer_at(&head, SERIAL_START, 8),
        not_before: integer_at(&head, SERIAL_START + 8, 8),
        not_after: integer_at(&head, SERIAL_START + 16, 8),
        service,
        set,
        identities,
        addresses,
    }
}

fn text(bytes: &[u8]) -> Vec<u8> {
    concat(&[bytes.len() as u8], bytes)
}

fn text_at(bytes: &[u8], start: usize) -> Vec<u8> {
    part(bytes, start + 1, count_at(bytes, start))
}

fn count_at(bytes: &[u8], start: usize) -> usize {
    part(bytes, start, 1)[0] as usize
}

/// The `len` bytes from `start` of a string that continues with zeros for ever.
fn part(bytes: &[u8], start: usize, len: usize) -> Vec<u8> {
    let mut found = bytes[start.min(bytes.len())..(start + len).min(bytes.len())].to_vec();
    found.resize(len, 0);
    found
}
