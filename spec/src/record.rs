//! Service records: an authority's signed word on where a service is, and which identities it has.
//!
//! A record is a [`body`], and then the authority's [SLH-DSA](crate::slh_dsa) signature of the body
//! with the empty context. Any server may hand it out, as a [download](crate::download) under its
//! [`name`]. A client trusts only the authority's public key, and [`take`] is its rule.

pub mod body;

use crate::bytes::Key;
use crate::download::Named;
use crate::labels::{RECORD_NAME, labelled_hash};
use crate::slh_dsa::{PublicKey, SIGNATURE_BYTES, slh_verify};
use alloc::vec::Vec;
use body::{Body, MAX_NAME_BYTES, parse_body};

/// What a client knows before it is given a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Client {
    /// The public key that it trusts.
    pub authority: PublicKey,
    /// The name of the service that it wants.
    pub service: Vec<u8>,
    /// The serial number of the record that it holds, if it has one.
    pub held: Option<u64>,
    /// Seconds since 1970, unless it declares that it has no clock.
    pub now: Option<u64>,
}

/// Why a client does not take a record. This is the first check to fail, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It is not a body and a signature's length of bytes.
    Malformed,
    /// It is of another authority or another service.
    NotWanted,
    /// The authority has not signed this body.
    BadSignature,
    /// Its serial number is not above that of the record held.
    NotNewer,
    /// Its time has not come.
    NotYetValid,
    /// Its time is over.
    Expired,
}

/// What a chunk query asks for, in place of a key's hash. `service` is a valid service name.
pub fn name(authority: &PublicKey, service: &[u8]) -> Key {
    let mut padded = service.to_vec();
    padded.resize(MAX_NAME_BYTES, 0);
    labelled_hash(RECORD_NAME, &[authority, &padded])
}

/// What a record says, whether or not its signature holds.
pub fn parse(record: &[u8]) -> Option<Body> {
    if record.len() < SIGNATURE_BYTES {
        return None;
    }
    parse_body(&record[0..record.len() - SIGNATURE_BYTES])
}

/// A record as one of a server's [keys](crate::endpoint::Keys).
pub fn named(record: &[u8]) -> Option<Named> {
    let body = parse(record)?;
    Some(Named { name: name(&body.authority, &body.service), bytes: record.to_vec() })
}

/// The body that replaces the one held, from bytes of any length. A refusal changes nothing.
pub fn take(client: &Client, record: &[u8]) -> Result<Body, Refusal> {
    let body = parse(record).ok_or(Refusal::Malformed)?;
    if body.authority != client.authority || body.service != client.service {
        return Err(Refusal::NotWanted);
    }
    let end = record.len() - SIGNATURE_BYTES;
    if !slh_verify(&record[0..end], &record[end..record.len()], &[], &client.authority) {
        return Err(Refusal::BadSignature);
    }
    let is_newer = match client.held {
        Some(held) => held < body.serial,
        None => true,
    };
    if !is_newer {
        return Err(Refusal::NotNewer);
    }
    match client.now {
        Some(now) => at_time(body, now),
        None => Ok(body),
    }
}

fn at_time(body: Body, now: u64) -> Result<Body, Refusal> {
    if now < body.not_before {
        return Err(Refusal::NotYetValid);
    }
    if now >= body.not_after {
        return Err(Refusal::Expired);
    }
    Ok(body)
}
