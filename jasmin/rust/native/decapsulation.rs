//! Calling the Jasmin decapsulator.

use super::{avx2, call};
use crate::decapsulation::Vector;
use crate::decapsulation::layout::{Layout, work};
use crate::secrecy::wipe;
use crate::{Backend, Key, code};
use mctiny_params::{KEY_BYTES, KemParams};

struct Kernel {
    /// (m, n, t).
    size: [usize; 3],
    decapsulate: unsafe extern "C" fn(*mut u8, *const Vector, usize),
}

macro_rules! kernel {
    ($build:literal, $size:expr) => {
        Kernel {
            size: $size,
            decapsulate: export!($build, decapsulate(*mut u8, *const Vector, usize)),
        }
    };
}

static KERNELS: &[Kernel] = &include!(concat!(env!("OUT_DIR"), "/decapsulators.rs"));

/// The kernel of this size, if the processor can run it.
pub fn find(kem: &KemParams) -> Option<&'static dyn code::Decapsulation> {
    let kernel = KERNELS.iter().find(|kernel| kernel.size == [kem.m, kem.n, kem.t])?;
    avx2::get().then_some(kernel)
}

#[repr(C, align(64))]
struct WorkArea([u8; work::BYTES]);

impl code::Decapsulation for Kernel {
    fn backend(&self) -> Backend {
        Backend::Avx2
    }

    fn decapsulate(&self, kem: &KemParams, key: &[Vector], ciphertext: &[u8], out: &mut Key) -> u8 {
        let fits = self.size == [kem.m, kem.n, kem.t] && key.len() == Layout::of(kem).key_vectors();
        assert!(fits, "a key of another size");
        let WorkArea(area) = &mut WorkArea([0; _]);
        area[work::CIPHERTEXT_AT..][..ciphertext.len()].copy_from_slice(ciphertext);
        // SAFETY: see the parent module's comment. The key's length was checked above.
        call(true, || unsafe {
            (self.decapsulate)(area.as_mut_ptr(), key.as_ptr(), kem.confirmation.into())
        });
        out.expose_mut().copy_from_slice(&area[work::SESSION_KEY_AT..][..KEY_BYTES]);
        let verdict = area[work::VERDICT_AT];
        wipe(area);
        verdict
    }
}
