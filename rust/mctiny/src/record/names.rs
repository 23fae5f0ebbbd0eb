//! Authorities and services, as people write them.

use crate::escape::shown;
use crate::params::HASH_BYTES;
use crate::text::trimmed;
use crate::{Error, Result};
use mctiny_core::kernels::hash_public;
use mctiny_core::record::{self, MAX_NAME_BYTES};
use mctiny_core::slh_dsa::{PUBLIC_KEY_BYTES, PublicKey};
use std::fmt::{self, Write};
use std::str::FromStr;

/// The service that is meant if none is named.
pub const DEFAULT_SERVICE: &str = "default";

const PREFIX: &str = "mctiny:";
/// Base 32 as in RFC 4648, in which eight digits stand for five bytes.
const DIGITS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
const CHECKSUM_BYTES: usize = 3;
const DIGIT_COUNT: usize = (PUBLIC_KEY_BYTES + CHECKSUM_BYTES) / 5 * 8;

/// The public key that signs a service's records.
///
/// It is written as `mctiny:` and 56 letters and digits, which hold a checksum. It parses in either
/// case, and blanks around it are dropped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Authority(PublicKey);

impl Authority {
    /// The key of SLH-DSA-SHAKE-128s.
    pub fn public_key(&self) -> &PublicKey {
        &self.0
    }
}

impl From<PublicKey> for Authority {
    fn from(public_key: PublicKey) -> Authority {
        Authority(public_key)
    }
}

impl fmt::Display for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = [&self.0, &hash_public(&self.0)[..CHECKSUM_BYTES]].concat();
        f.write_str(PREFIX)?;
        bytes.chunks(5).try_for_each(|group| {
            let number = group.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
            let digit = |place: u64| DIGITS[(number >> (5 * place)) as usize % DIGITS.len()];
            (0..8).rev().try_for_each(|place| f.write_char(digit(place).into()))
        })
    }
}

impl fmt::Debug for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Authority {
    type Err = Error;

    fn from_str(given: &str) -> Result<Authority> {
        let refusal = |cause: &str| {
            Error::argument(format_args!("{} is not an authority: {cause}", shown(given)))
                .advise("copy the string that `mctiny authority show` prints for its key")
        };
        let text = trimmed(given).to_ascii_lowercase();
        let digits = text.strip_prefix(PREFIX);
        let digits =
            digits.ok_or_else(|| refusal(&format!("it does not begin with {PREFIX:?}")))?;
        let value = |digit: char| {
            let value = DIGITS.iter().position(|&it| char::from(it) == digit);
            value.ok_or_else(|| refusal(&format!("it has {digit:?}, where a-z and 2-7 can stand")))
        };
        let values = digits.chars().map(value).collect::<Result<Vec<_>>>()?;
        if values.len() != DIGIT_COUNT {
            let count = values.len();
            return Err(refusal(&format!(
                "{count} characters follow the colon, not {DIGIT_COUNT}"
            )));
        }
        let mut bytes = values.chunks(8).flat_map(|group| {
            let number = group.iter().fold(0, |sum, &value| sum << 5 | value as u64);
            number.to_be_bytes().into_iter().skip(3)
        });
        let authority = Authority([(); _].map(|()| bytes.next().expect("the length is checked")));
        let is_intact = authority.to_string() == text;
        is_intact.then_some(authority).ok_or_else(|| refusal("its checksum shows a typing error"))
    }
}

/// A service of an authority. It parses from `[SERVICE@]AUTHORITY`, in either case, and displays without
/// the service if that is [`DEFAULT_SERVICE`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServiceName {
    authority: Authority,
    service: String,
}

impl ServiceName {
    /// A service's name has 1 to 64 letters, digits, `-`, `_` and `.`. It is kept in lower case.
    pub fn new(authority: Authority, service: &str) -> Result<ServiceName> {
        let name = ServiceName { authority, service: trimmed(service).to_ascii_lowercase() };
        record::is_service_name(&name.service).then_some(name).ok_or_else(|| {
            Error::argument(format_args!("{} is not the name of a service", shown(service))).advise(
                format_args!("that has 1 to {MAX_NAME_BYTES} of a-z, 0-9, '-', '_' and '.'"),
            )
        })
    }

    /// Whether `text` is meant as a service and not as a hash or a file, though it may be mistyped.
    pub fn is_meant_by(text: &str) -> bool {
        let text = trimmed(text).to_ascii_lowercase();
        let authority = text.split_once('@').map_or(&*text, |(_, authority)| authority);
        !text.contains('/') && trimmed(authority).starts_with(PREFIX)
    }

    /// Who signs its records.
    pub fn authority(&self) -> &Authority {
        &self.authority
    }

    /// The name alone.
    pub fn service(&self) -> &str {
        &self.service
    }

    /// What a server is asked for, in place of a key's hash.
    pub fn record_name(&self) -> [u8; HASH_BYTES] {
        record::name(&self.authority.0, &self.service).expect("the name is checked")
    }

    /// A check that accepts only a record of this service.
    pub fn verifier(&self) -> record::Verifier {
        record::Verifier::new(&self.authority.0, &self.service)
    }
}

impl fmt::Display for ServiceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.service {
            DEFAULT_SERVICE => write!(f, "{}", self.authority),
            service => write!(f, "{service}@{}", self.authority),
        }
    }
}

impl FromStr for ServiceName {
    type Err = Error;

    fn from_str(text: &str) -> Result<ServiceName> {
        let (service, authority) = text.split_once('@').unwrap_or((DEFAULT_SERVICE, text));
        ServiceName::new(authority.parse()?, service)
    }
}
