//! A reader for each kind of key.

use crate::identity::PublicIdentity;
use crate::identity::keys::SecretIdentity;
use crate::kem::KemError;
use crate::params::{HASH_BYTES, Params, SETS};
use crate::permissions::require_private;
use crate::psk::unless_it_looks_like_a_key;
use crate::small_file::{self, Head};
use crate::{Error, Result, Secret, Suite, authors};
use mctiny_core::cookie_keys::{COOKIE_KEY_BYTES, CookieKey};
use std::fmt;
use std::path::Path;
use std::time::SystemTime;

/// Reads a raw public key of either suite, and of the set `params`, or if that is `None`, of its size's default set.
/// A file that is named like a hash must be named for this key.
pub fn read_public_key(
    path: &Path,
    params: Option<&'static Params>,
) -> Result<(&'static Params, PublicIdentity)> {
    read_public_key_unadvised(path, params).map_err(|error| {
        unless_it_looks_like_a_key(path, "read the public key", error)
            .advise("use an exact copy of the file in public/ of the server's state directory")
    })
}

/// [`read_public_key`] for the server, whose way out is not the client's.
pub(crate) fn read_public_key_unadvised(
    path: &Path,
    params: Option<&'static Params>,
) -> Result<(&'static Params, PublicIdentity)> {
    let head = read_raw(path, Kind::Public, params)?;
    let (params, key) = parse_public_key(path, &head.bytes, params)?;
    if hash_in_name(path).is_some_and(|name| name != key.hash()) {
        let hash = hex::encode(key.hash());
        let fault = format_args!("is damaged or misnamed: its hash is {hash}, not its name");
        return Err(Error::key(path, fault));
    }
    Ok((params, key))
}

/// [`read_public_key`] for bytes that `name` stands for.
pub(crate) fn parse_public_key(
    name: &Path,
    bytes: &[u8],
    params: Option<&'static Params>,
) -> Result<(&'static Params, PublicIdentity)> {
    parse(name, bytes, Kind::Public, params, PublicIdentity::from_bytes)
}

pub(crate) fn longest_public_key(params: Option<&'static Params>) -> usize {
    Kind::Public.longest(params)
}

/// Reads a raw secret key, in the layout of round 4 or of 2019. `params` is as for
/// [`read_public_key`].
pub fn read_secret_key(
    path: &Path,
    params: Option<&'static Params>,
) -> Result<(&'static Params, SecretIdentity)> {
    let head = read_raw(path, Kind::Secret, params)?;
    let key = parse(path, &head.bytes, Kind::Secret, params, SecretIdentity::from_bytes)?;
    require_private(path, &head).map(|()| key)
}

/// Reads the cookie key of `slot`, and when it was written.
pub fn read_cookie_key(path: &Path, slot: usize) -> Result<(CookieKey, SystemTime)> {
    let head = read_raw(path, Kind::Cookie, None)?;
    let bytes = Secret::from_slice(&head.bytes).expect("its length is checked");
    let key = CookieKey::from_bytes(&bytes).map_err(|_| all_zeros(path, Kind::Cookie))?;
    if key.slot() != slot {
        let fault = format_args!("holds the cookie key of slot {}, not {slot}", key.slot());
        return Err(Error::key(path, fault));
    }
    require_private(path, &head)?;
    Ok((key, head.metadata.modified().map_err(Error::cannot("date", path))?))
}

/// The hash that a file's name spells, if it spells one.
pub(crate) fn hash_in_name(path: &Path) -> Option<[u8; HASH_BYTES]> {
    hex::FromHex::from_hex(path.file_name()?.as_encoded_bytes()).ok()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Public,
    Secret,
    Cookie,
}

impl Kind {
    /// The length of such a key as it is written today.
    fn length(self, params: &Params, suite: Suite) -> usize {
        match self {
            Kind::Public => suite.public_key_bytes(params),
            Kind::Secret => suite.secret_key_bytes(params),
            Kind::Cookie => COOKIE_KEY_BYTES,
        }
    }

    fn longest(self, wanted: Option<&'static Params>) -> usize {
        SETS.iter().chain(wanted).fold(0, |max, params| self.length(params, Suite::Hybrid).max(max))
    }

    fn fits(self, params: &Params, length: u64) -> bool {
        Suite::ALL.iter().any(|&suite| length == self.length(params, suite) as u64)
            || self == Kind::Secret && length == authors::secret_key_bytes(&params.kem) as u64
    }

    /// The default set among those whose keys of this kind have that length.
    fn default_set(self, length: u64) -> Option<&'static Params> {
        SETS.iter().find(|params| self.fits(params, length))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Public => "a public key",
            Kind::Secret => "a secret key",
            Kind::Cookie => "a cookie key",
        })
    }
}

fn parse<T>(
    path: &Path,
    bytes: &[u8],
    kind: Kind,
    wanted: Option<&'static Params>,
    from_bytes: fn(&Params, &[u8]) -> Result<T, KemError>,
) -> Result<(&'static Params, T)> {
    let params = set_of(path, kind, wanted, bytes.len() as u64)?;
    let fault = match from_bytes(params, bytes) {
        Ok(key) => return Ok((params, key)),
        Err(KemError::Padding) => format!("has padding bits set, so it is damaged or not {kind}"),
        Err(KemError::Polynomial) => "is damaged: its Goppa polynomial is not irreducible".into(),
        Err(cause) => format!("cannot be used: {cause}"),
    };
    Err(Error::key(path, fault))
}

fn set_of(
    path: &Path,
    kind: Kind,
    set: Option<&'static Params>,
    length: u64,
) -> Result<&'static Params> {
    let params = set.or(kind.default_set(length)).filter(|params| kind.fits(params, length));
    params.ok_or_else(|| Error::key(path, wrong_length(kind, set, length)))
}

/// Reads a file, and refuses content or a length that no key has. The tests run over every byte, so that
/// their time tells nothing about a real key.
fn read_raw(path: &Path, kind: Kind, wanted: Option<&'static Params>) -> Result<Head> {
    let head = small_file::read(path, kind.longest(wanted))?;
    if head.bytes.is_empty() {
        return Err(Error::key(path, format_args!("is empty, not {kind}")));
    }
    if head.bytes.iter().fold(0, |sum, byte| sum | byte) == 0 {
        return Err(all_zeros(path, kind));
    }
    let is_text = |byte: u8| (byte.wrapping_sub(b' ') < 95) | (byte.wrapping_sub(b'\t') < 5);
    if head.bytes.iter().fold(true, |all, &byte| all & is_text(byte)) {
        let fault = format_args!("is text, but {kind} is raw bytes, with no hex, base64 or armour");
        return Err(Error::key(path, fault));
    }
    set_of(path, kind, wanted, head.length).map(|_| head)
}

fn all_zeros(path: &Path, kind: Kind) -> Error {
    Error::key(path, format_args!("is all zeros, not {kind}"))
}

/// Says what a file of this length is, or else how far it is from a key.
fn wrong_length(kind: Kind, wanted: Option<&Params>, length: u64) -> String {
    if let (Some(found), Some(wanted)) = (kind.default_set(length), wanted) {
        return format!("is {kind} of {}, but the set is {}", found.name, wanted.name);
    }
    let mut kinds = [Kind::Public, Kind::Secret, Kind::Cookie].into_iter();
    if let Some(found) = kinds.find(|other| other.default_set(length).is_some()) {
        return format!("has the size of {found}, not of {kind}");
    }
    let sets = SETS.iter().filter(|_| wanted.is_none()).chain(wanted);
    let forms = sets.flat_map(|params| Suite::ALL.map(|suite| (params, suite)));
    let nearest =
        forms.min_by_key(|&(params, suite)| length.abs_diff(kind.length(params, suite) as u64));
    let (nearest, suite) = nearest.unwrap_or((crate::params::DEFAULT, Suite::Plain));
    let expected = kind.length(nearest, suite);
    let verdict = if length < expected as u64 { "short" } else { "long" };
    let set = match (kind, suite) {
        (Kind::Cookie, _) => String::new(),
        (_, Suite::Plain) => format!(" of {}", nearest.name),
        (_, Suite::Hybrid) => format!(" of hybrid {}", nearest.name),
    };
    format!("is too {verdict}: {length} bytes, where {kind}{set} has {expected}")
}
