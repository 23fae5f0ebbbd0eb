//! The signed part of a record. `docs/protocol.md` gives its bytes.

use super::{Fault, MAX_ADDRESSES, MAX_BODY_BYTES, MAX_IDENTITIES, MAX_NAME_BYTES};
use crate::labels;
use crate::slh_dsa::{PUBLIC_KEY_BYTES, PublicKey};
use arrayvec::ArrayVec;
use mctiny_params::HASH_BYTES;

const LENGTH_AT: usize = labels::RECORD.len() + PUBLIC_KEY_BYTES;
/// The label, the authority and the body's length.
pub(super) const HEADER_BYTES: usize = LENGTH_AT + size_of::<u16>();

/// The bytes of a body.
pub type Body = ArrayVec<u8, MAX_BODY_BYTES>;

/// What a body says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// The key that signs it.
    pub authority: &'a PublicKey,
    /// A later record of the same service has a higher one.
    pub serial: u64,
    /// The first second at which it is valid, since 1970.
    pub not_before: u64,
    /// The first second at which it has expired.
    pub not_after: u64,
    /// The service's name.
    pub service: &'a str,
    /// The name of the identities' parameter set, which this build may not have.
    pub set: &'a str,
    /// The hashes of the service's public keys, in order of preference.
    pub identities: &'a [[u8; HASH_BYTES]],
    /// Each is meant as `HOST:PORT`, and is known to be printable ASCII without blanks.
    pub addresses: ArrayVec<&'a str, MAX_ADDRESSES>,
}

impl<'a> Record<'a> {
    /// Reads a whole body. Nothing that it says is to be believed before its signature is checked.
    pub fn parse(body: &'a [u8]) -> Result<Record<'a>, Fault> {
        let is_whole = claimed_length(body)? == body.len();
        let record = Reader(&body[labels::RECORD.len()..]).record();
        record.filter(|record| is_whole && record.keeps_the_rules()).ok_or(Fault::Malformed)
    }

    /// The body that says this, or [`Fault::Malformed`] if there is none.
    pub fn to_body(&self) -> Result<Body, Fault> {
        self.write().filter(|_| self.keeps_the_rules()).ok_or(Fault::Malformed)
    }

    /// Whether it is valid at that second since 1970.
    pub fn is_valid_at(&self, now: u64) -> bool {
        (self.not_before..self.not_after).contains(&now)
    }

    fn keeps_the_rules(&self) -> bool {
        let is_word = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_graphic());
        self.not_before < self.not_after
            && is_service_name(self.service)
            && is_word(self.set)
            && self.set.len() <= MAX_NAME_BYTES
            && (1..=MAX_IDENTITIES).contains(&self.identities.len())
            && !self.addresses.is_empty()
            && self.addresses.iter().all(|address| is_word(address))
    }

    fn write(&self) -> Option<Body> {
        let mut body = Body::new();
        let numbers = [self.serial, self.not_before, self.not_after].map(u64::to_le_bytes);
        for part in [&labels::RECORD[..], self.authority, &[0; 2], numbers.as_flattened()] {
            body.try_extend_from_slice(part).ok()?;
        }
        let mut counted = |count: usize, bytes: &[u8]| {
            body.try_push(count.try_into().ok()?).ok()?;
            body.try_extend_from_slice(bytes).ok()
        };
        counted(self.service.len(), self.service.as_bytes())?;
        counted(self.set.len(), self.set.as_bytes())?;
        counted(self.identities.len(), self.identities.as_flattened())?;
        counted(self.addresses.len(), &[])?;
        self.addresses.iter().try_for_each(|it| counted(it.len(), it.as_bytes()))?;
        let length = (body.len() as u16).to_le_bytes();
        body[LENGTH_AT..HEADER_BYTES].copy_from_slice(&length);
        Some(body)
    }
}

/// Whether `text` has 1 to 64 of the characters a-z, 0-9, `-`, `_` and `.`.
pub fn is_service_name(text: &str) -> bool {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.');
    (1..=MAX_NAME_BYTES).contains(&text.len()) && text.bytes().all(is_allowed)
}

/// The serial number that a record's first bytes claim. Anyone can claim any, so it tells only whether
/// the rest is worth fetching.
pub fn claimed_serial(first_chunk: &[u8]) -> Option<u64> {
    claimed_length(first_chunk).ok()?;
    Reader(&first_chunk[HEADER_BYTES..]).number()
}

/// The length of the body that begins with these bytes. It is more than the header's.
pub(super) fn claimed_length(start: &[u8]) -> Result<usize, Fault> {
    if start.iter().zip(labels::RECORD).any(|(found, expected)| found != expected) {
        return Err(Fault::NotARecord);
    }
    let length = start.get(LENGTH_AT..).and_then(<[u8]>::first_chunk).ok_or(Fault::Cut)?;
    let length = usize::from(u16::from_le_bytes(*length));
    (HEADER_BYTES < length && length <= MAX_BODY_BYTES).then_some(length).ok_or(Fault::Malformed)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// All that follows the label.
    fn record(mut self) -> Option<Record<'a>> {
        let (authority, _length) = (self.array()?, self.array::<2>()?);
        let mut record = Record {
            authority,
            serial: self.number()?,
            not_before: self.number()?,
            not_after: self.number()?,
            service: self.text()?,
            set: self.text()?,
            identities: self.counted(HASH_BYTES)?.as_chunks().0,
            addresses: ArrayVec::new(),
        };
        for _ in 0..self.array::<1>()?[0] {
            record.addresses.try_push(self.text()?).ok()?;
        }
        self.0.is_empty().then_some(record)
    }

    fn array<const N: usize>(&mut self) -> Option<&'a [u8; N]> {
        self.0.split_off(..N)?.first_chunk()
    }

    fn number(&mut self) -> Option<u64> {
        self.array().copied().map(u64::from_le_bytes)
    }

    /// A count, and so many items of this size.
    fn counted(&mut self, item_bytes: usize) -> Option<&'a [u8]> {
        let count = usize::from(*self.0.split_off_first()?);
        self.0.split_off(..count * item_bytes)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.counted(1)?).ok()
    }
}
