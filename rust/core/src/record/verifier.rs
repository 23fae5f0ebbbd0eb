//! Checking a record, as its chunks come or all at once.

use super::body::{HEADER_BYTES, claimed_length};
use super::{Body, Fault, Record};
use crate::slh_dsa::{self, PublicKey, SIGNATURE_BYTES};
use core::cmp::Ordering;
use mctiny_params::HASH_BYTES;

/// The check of one record. It keeps the body, and none of the signature.
///
/// The caller must still judge the record's times and its serial number.
pub struct Verifier {
    authority: PublicKey,
    name: Option<[u8; HASH_BYTES]>,
    signature: slh_dsa::Verifier<Body>,
    /// The bytes that the signature still lacks.
    missing: usize,
    /// The first fault stays.
    outcome: Result<(), Fault>,
}

impl Verifier {
    /// It accepts only this authority's record of this service.
    pub fn new(authority: &PublicKey, service: &str) -> Verifier {
        Verifier {
            authority: *authority,
            name: super::name(authority, service),
            signature: slh_dsa::Verifier::new(authority, Body::new()),
            missing: SIGNATURE_BYTES,
            outcome: Ok(()),
        }
    }

    /// Takes the record's next bytes, of any number. It fails as soon as the rest is not worth fetching.
    pub fn feed(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        self.outcome = self.outcome.and_then(|()| self.take(chunk));
        self.outcome
    }

    /// The record, if what was fed is all of it and the authority has signed it.
    pub fn finish(&self) -> Result<Record<'_>, Fault> {
        self.outcome?;
        match self.missing {
            0 if self.signature.is_valid() => Record::parse(&self.signature.message),
            0 => Err(Fault::Forged),
            _ => Err(Fault::Cut),
        }
    }

    fn take(&mut self, mut chunk: &[u8]) -> Result<(), Fault> {
        while let wanted @ 1.. = self.wanted_for_body()? {
            if chunk.is_empty() {
                return Ok(());
            }
            let (taken, rest) = chunk.split_at(wanted.min(chunk.len()));
            self.signature.message.try_extend_from_slice(taken).map_err(|_| Fault::Malformed)?;
            chunk = rest;
            if self.wanted_for_body()? == 0 {
                self.check_body()?;
            }
        }
        self.missing = self.missing.checked_sub(chunk.len()).ok_or(Fault::TooLong)?;
        self.signature.feed(chunk);
        Ok(())
    }

    /// The bytes that the body lacks, or its header while that has not told the length.
    fn wanted_for_body(&self) -> Result<usize, Fault> {
        let body = &self.signature.message;
        match claimed_length(body) {
            Err(Fault::Cut) => Ok(HEADER_BYTES - body.len()),
            length => Ok(length? - body.len()),
        }
    }

    fn check_body(&self) -> Result<(), Fault> {
        let Record { authority, service, .. } = Record::parse(&self.signature.message)?;
        if *authority != self.authority {
            return Err(Fault::OtherAuthority);
        }
        (super::name(authority, service) == self.name).then_some(()).ok_or(Fault::OtherService)
    }
}

/// Checks a whole record against the authority that it names itself, as a server does before it hands
/// one out. A client must know the authority, and so uses a [`Verifier`].
pub fn verify(bytes: &[u8]) -> Result<Record<'_>, Fault> {
    let (body, signature) = bytes.split_at_checked(claimed_length(bytes)?).ok_or(Fault::Cut)?;
    let record = Record::parse(body)?;
    match signature.len().cmp(&SIGNATURE_BYTES) {
        Ordering::Less => Err(Fault::Cut),
        Ordering::Greater => Err(Fault::TooLong),
        Ordering::Equal => {
            let mut verifier = slh_dsa::Verifier::new(record.authority, body);
            verifier.feed(signature);
            verifier.is_valid().then_some(record).ok_or(Fault::Forged)
        }
    }
}
