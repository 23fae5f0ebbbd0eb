//! Service records: an authority's signed word on which identities serve a service, and where.
//!
//! A record is a body and its [`slh_dsa`] signature. A client asks for it by its [`name`], with the
//! packets of a [`download`](crate::download), and checks it with a [`Verifier`]. Nothing here uses the
//! heap, or knows the time.

mod body;
mod verifier;

pub use body::{Body, Record, claimed_serial, is_service_name};
pub use verifier::{Verifier, verify};

use crate::labels;
use crate::slh_dsa::{self, SIGNATURE_BYTES};
use core::fmt;
use mctiny_kernels::shake_public;
use mctiny_params::HASH_BYTES;

/// The longest body.
pub const MAX_BODY_BYTES: usize = 1024;
/// The longest record.
pub const MAX_RECORD_BYTES: usize = MAX_BODY_BYTES + SIGNATURE_BYTES;
/// The longest name of a service, or of a parameter set.
pub const MAX_NAME_BYTES: usize = 64;
/// The most identities in a record.
pub const MAX_IDENTITIES: usize = 8;
/// The most addresses in a record.
pub const MAX_ADDRESSES: usize = 8;
/// The longest address.
pub const MAX_ADDRESS_BYTES: usize = 255;

/// What a service's record is asked for by, in place of a key's hash. `None` unless `service`
/// [is a service's name](is_service_name).
pub fn name(authority: &slh_dsa::PublicKey, service: &str) -> Option<[u8; HASH_BYTES]> {
    is_service_name(service).then(|| {
        let (padding, mut name) = (&[0; MAX_NAME_BYTES][service.len()..], [0; _]);
        shake_public(&[labels::RECORD_NAME, authority, service.as_bytes(), padding], &mut name);
        name
    })
}

/// Why bytes are not the record that was wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// They do not begin as a record does.
    NotARecord,
    /// The body breaks a rule of the format.
    Malformed,
    /// They end too soon.
    Cut,
    /// Something follows the signature.
    TooLong,
    /// The body names another authority.
    OtherAuthority,
    /// The body names another service.
    OtherService,
    /// The signature is not the authority's for this body.
    Forged,
}

/// It continues a sentence that begins with the name of a file or a download.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Fault::NotARecord => "is not a service record",
            Fault::Malformed => "is a malformed record",
            Fault::Cut => "is cut short",
            Fault::TooLong => "has bytes after the end of its record",
            Fault::OtherAuthority => "is the record of another authority",
            Fault::OtherService => "is the record of another service",
            Fault::Forged => "is forged or damaged: its signature is not valid",
        })
    }
}

impl core::error::Error for Fault {}
