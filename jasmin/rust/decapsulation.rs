//! Classic McEliece decapsulation, as `docs/decapsulation.md` describes it.
//!
//! A key is prepared by portable code, and then serves the Jasmin kernel or the portable decoder.

mod basis;
mod batch;
mod decode;
pub(crate) mod layout;
mod network;
mod prepare;
mod recurrence;
#[cfg(test)]
mod tests;
mod transform;
mod vector;

pub(crate) use vector::Vector;

use crate::Key;
use crate::backend::Backend;
use crate::code;
use crate::secrecy::{declassify_byte, mark_secret, wipe};
use alloc::{vec, vec::Vec};
use core::fmt;
use layout::Layout;
use mctiny_params::KemParams;
use zeroize::Zeroizing;

/// Why a secret key cannot be prepared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadSecretKey {
    /// No standard KEM has this m, n and t.
    Size,
    /// It is not as long as a round-4 key of its size.
    Length,
    /// A coefficient of the Goppa polynomial has more than m bits.
    Padding,
    /// The Goppa polynomial has a root in the support, or a repeated factor.
    Polynomial,
}

/// A fault in a ciphertext that anyone can see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadCiphertext {
    /// It has the wrong length.
    Length,
    /// A padding bit of the syndrome is set.
    Padding,
}

/// A secret key that has been checked, and is ready to decapsulate. It is wiped when dropped.
pub struct Decapsulator {
    kem: KemParams,
    code: &'static dyn code::Decapsulation,
    /// As [`Layout`] arranges it.
    prepared: Zeroizing<Vec<Vector>>,
}

impl Decapsulator {
    /// Checks and prepares a key in the round-4 encoding. Its time depends on the key only through
    /// the error that it returns. The Jasmin kernel is used if `backend` is [`Backend::Avx2`] and
    /// the machine can run it, and otherwise the portable decoder.
    pub fn new(
        kem: &KemParams,
        backend: Backend,
        secret_key: &[u8],
    ) -> Result<Decapsulator, BadSecretKey> {
        if !KemParams::standard().any(|it| (it.m, it.n, it.t) == (kem.m, kem.n, kem.t)) {
            return Err(BadSecretKey::Size);
        }
        if secret_key.len() != kem.secret_key_bytes() {
            return Err(BadSecretKey::Length);
        }
        // The caller's bytes are not ours to change, so valgrind's mark goes on a copy.
        let mut marked = secret_key.to_vec();
        mark_secret(&mut marked);
        let mut prepared = Zeroizing::new(vec![Vector::NONE; Layout::of(kem).key_vectors()]);
        let faults = match kem.m {
            12 => prepare::prepare::<12, 16>(kem, &marked, &mut prepared),
            _ => prepare::prepare::<13, 32>(kem, &marked, &mut prepared),
        };
        wipe(&mut marked);
        // No key that was generated has either fault, and one that has is never used.
        match [faults.padding, faults.polynomial].map(declassify_byte) {
            [0, 0] => Ok(Decapsulator { kem: *kem, code: backend.decapsulation(kem), prepared }),
            [0, _] => Err(BadSecretKey::Polynomial),
            _ => Err(BadSecretKey::Padding),
        }
    }

    /// The back end that decapsulates: [`Backend::Avx2`] or [`Backend::Portable`].
    pub fn backend(&self) -> Backend {
        self.code.backend()
    }

    /// The KEM that the key is for.
    pub(crate) fn kem(&self) -> &KemParams {
        &self.kem
    }

    #[cfg(jasmin)]
    pub(crate) fn prepared(&self) -> &[Vector] {
        &self.prepared
    }

    /// The key inside `ciphertext`. One that was not made for this key gives, in the same time, a
    /// key that nobody else can compute. It does not allocate.
    // The benchmark finds its instructions by this symbol.
    #[inline(never)]
    pub fn decapsulate(&self, ciphertext: &[u8]) -> Result<Key, BadCiphertext> {
        let mut key = Key::default();
        self.run(ciphertext, &mut key)?;
        Ok(key)
    }

    /// The key inside `ciphertext`, or `None` if it was not made for this key. Whoever learns which
    /// of many ciphertexts a key rejects can work out that key, so this uses it up.
    pub fn decapsulate_once(self, ciphertext: &[u8]) -> Result<Option<Key>, BadCiphertext> {
        let mut key = Key::default();
        let verdict = self.run(ciphertext, &mut key)?;
        // The caller asked for this bit.
        Ok((declassify_byte(verdict) != 0).then_some(key))
    }

    fn run(&self, ciphertext: &[u8], key: &mut Key) -> Result<u8, BadCiphertext> {
        let kem = &self.kem;
        if ciphertext.len() != kem.ciphertext_bytes() {
            return Err(BadCiphertext::Length);
        }
        let last = kem.syndrome_bytes() - 1;
        if u32::from(ciphertext[last]) >> (kem.rows() - 8 * last) != 0 {
            return Err(BadCiphertext::Padding);
        }
        Ok(self.code.decapsulate(kem, &self.prepared, ciphertext, key))
    }
}

impl fmt::Debug for Decapsulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Decapsulator({}, {})", self.kem, self.backend())
    }
}
