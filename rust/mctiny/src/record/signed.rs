//! A whole record whose signature has been checked.

use super::{Date, Record, ServiceName};
use crate::params::HASH_BYTES;
use crate::{Error, Result, small_file};
use mctiny_core::record::{self, Fault, MAX_RECORD_BYTES};
use mctiny_core::slh_dsa::SIGNATURE_BYTES;
use std::fmt;
use std::path::Path;

/// A record that was signed by the authority that it names, which can be anyone. It may have expired.
#[derive(Clone, PartialEq, Eq)]
pub struct SignedRecord {
    bytes: Box<[u8]>,
    name: [u8; HASH_BYTES],
}

impl SignedRecord {
    /// Checks a record's form and signature.
    pub fn from_bytes(bytes: &[u8]) -> Result<SignedRecord, Fault> {
        let Record { authority, service, .. } = record::verify(bytes)?;
        let name = record::name(authority, service).ok_or(Fault::Malformed)?;
        Ok(SignedRecord { bytes: bytes.into(), name })
    }

    /// The same for a file.
    pub fn read(path: &Path) -> Result<SignedRecord> {
        SignedRecord::of_file(path, &small_file::read(path, MAX_RECORD_BYTES)?.bytes)
    }

    /// The same for what was read from a file.
    pub(crate) fn of_file(path: &Path, bytes: &[u8]) -> Result<SignedRecord> {
        SignedRecord::from_bytes(bytes).map_err(|fault| {
            let fault = if bytes.is_empty() {
                Error::file(path, "is empty")
            } else {
                Error::file(path, fault)
            };
            fault.advise("use an exact copy of a file that `mctiny authority sign` wrote")
        })
    }

    /// The body and the signature.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What it says.
    pub fn record(&self) -> Record<'_> {
        Record::parse(&self.bytes[..self.bytes.len() - SIGNATURE_BYTES]).expect("it is checked")
    }

    /// Whose record it is.
    pub fn service_name(&self) -> ServiceName {
        let Record { authority, service, .. } = self.record();
        ServiceName::new((*authority).into(), service).expect("it is checked")
    }

    /// What it is asked for by: [`ServiceName::record_name`].
    pub fn record_name(&self) -> &[u8; HASH_BYTES] {
        &self.name
    }
}

/// The service, the serial number and the end of its validity.
impl fmt::Display for SignedRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Record { serial, not_after, .. } = self.record();
        write!(f, "{}, serial {serial}, until {}", self.service_name(), Date(not_after))
    }
}

impl fmt::Debug for SignedRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
