//! An authority's secret key and its file. The crate `slh-dsa` makes keys and signatures.

use super::{Authority, Record, SignedRecord};
use crate::permissions::require_private;
use crate::small_file::Head;
use crate::{Error, Result, Secret, random};
use base64ct::{Base64, Encoding};
use mctiny_core::record::MAX_BODY_BYTES;
use mctiny_core::slh_dsa::PUBLIC_KEY_BYTES;
use slh_dsa::Shake128s;
use std::path::Path;
use zeroize::Zeroizing;

/// The standard's n.
const SEED_BYTES: usize = PUBLIC_KEY_BYTES / 2;
/// The standard's secret key is three seeds and the root that follows from them.
const KEY_BYTES: usize = 4 * SEED_BYTES;
/// The file is one line of text, so that it can be kept on paper: these words, and the key in base64.
const FILE_PREFIX: &[u8] = b"mctiny authority secret key ";

/// The key that signs records. It is wiped when dropped, but its use leaves secrets on the stack.
pub struct SigningKey(Box<slh_dsa::SigningKey<Shake128s>>);

impl SigningKey {
    /// A new key.
    pub fn generate() -> Result<SigningKey> {
        Ok(SigningKey::from_seeds(random::secret()?.expose()))
    }

    /// The key with these SK.seed, SK.prf and PK.seed.
    pub fn from_seeds(seeds: &[u8; 3 * SEED_BYTES]) -> SigningKey {
        let seed = |number: usize| &seeds[number * SEED_BYTES..][..SEED_BYTES];
        SigningKey(Box::new(slh_dsa::SigningKey::slh_keygen_internal(seed(0), seed(1), seed(2))))
    }

    /// The key in a file, or `None` if the file does not begin as a key's does.
    pub(crate) fn of_file(path: &Path, head: &Head) -> Result<Option<SigningKey>> {
        let text = head.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head.bytes);
        let Some(digits) = text.trim_ascii().strip_prefix(FILE_PREFIX) else { return Ok(None) };
        let mut stored = Secret::<KEY_BYTES>::default();
        let decoded = Base64::decode(digits.trim_ascii(), stored.expose_mut()).ok();
        let seeds = decoded.filter(|it| it.len() == KEY_BYTES).and_then(<[u8]>::first_chunk);
        let key = seeds.map(SigningKey::from_seeds).filter(|key| key.to_bytes().equals(&stored));
        let key = key.ok_or_else(|| {
            Error::key(path, "is a damaged key of an authority").advise("restore it from a backup")
        })?;
        require_private(path, head).map(|()| Some(key))
    }

    /// What its file holds.
    pub fn to_file(&self) -> Zeroizing<Vec<u8>> {
        let digits = KEY_BYTES.div_ceil(3) * 4;
        let mut text = Zeroizing::new(vec![b'\n'; FILE_PREFIX.len() + digits + 1]);
        let (prefix, rest) = text.split_at_mut(FILE_PREFIX.len());
        prefix.copy_from_slice(FILE_PREFIX);
        Base64::encode(self.to_bytes().expose(), rest).expect("there is room");
        text
    }

    /// Its public side.
    pub fn authority(&self) -> Authority {
        Authority::from(*self.to_bytes().expose().last_chunk().expect("it ends in the public key"))
    }

    /// Signs with fresh randomness, and checks the result with the verifier that clients use.
    pub fn sign(&self, record: &Record) -> Result<SignedRecord> {
        let body = record.to_body().map_err(|_| {
            Error::argument(format_args!("this does not fit a record of {MAX_BODY_BYTES} bytes"))
                .advise("give fewer or shorter addresses")
        })?;
        let signature = self.signature(&body, Some(random::secret()?.expose()));
        SignedRecord::from_bytes(&[&body[..], &signature].concat()).map_err(|fault| {
            Error::new(format_args!("the record that was just signed {fault}"))
                .advise("try again, and if it fails again, on another machine")
        })
    }

    /// The signature of any message, with the empty context. Without a hedge it is always the same.
    pub fn signature(&self, message: &[u8], hedge: Option<&[u8; SEED_BYTES]>) -> Vec<u8> {
        let signature = self.0.try_sign_with_context(message, &[], hedge.map(|it| &it[..]));
        bytes_of(signature.as_ref().expect("the context is short enough"))
    }

    fn to_bytes(&self) -> Secret<KEY_BYTES> {
        Secret::from_slice(&Zeroizing::new(self.0.to_bytes())).expect("the standard's length")
    }
}

/// In its caller's frame, this copy would push the signer's secrets past the stack that is erased.
#[inline(never)]
fn bytes_of(signature: &slh_dsa::Signature<Shake128s>) -> Vec<u8> {
    signature.to_bytes().to_vec()
}
