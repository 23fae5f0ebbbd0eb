//! Calling the Jasmin decapsulator.

use super::{avx2, call};
use crate::decapsulation::Vector;
use crate::decapsulation::layout::{Layout, work};
use crate::secrecy::wipe;
use crate::{Backend, Decapsulator, Key, code};
use core::mem::MaybeUninit;
use mctiny_params::layout::HASH_STRIDE;
use mctiny_params::workspace::Workspace;
use mctiny_params::{KEY_BYTES, KemParams};

pub struct Kernel {
    /// (m, n, t).
    size: [usize; 3],
    decapsulate: unsafe extern "C" fn(*mut u8, *const Vector, usize),
    decapsulate_query: unsafe extern "C" fn(*mut u8, *const Vector, *mut u8, usize, usize) -> u64,
}

macro_rules! kernel {
    ($build:literal, $size:expr) => {
        Kernel {
            size: $size,
            decapsulate: export!($build, decapsulate(*mut u8, *const Vector, usize)),
            decapsulate_query: export!(
                $build,
                decapsulate_query(*mut u8, *const Vector, *mut u8, usize, usize) -> u64
            ),
        }
    };
}

static KERNELS: &[Kernel] = &include!(concat!(env!("OUT_DIR"), "/decapsulators.rs"));

#[repr(C, align(64))]
struct WorkArea([u8; work::BYTES]);

impl Kernel {
    /// The kernel of this size, if the processor can run it.
    pub fn find(kem: &KemParams) -> Option<&'static Kernel> {
        let kernel = KERNELS.iter().find(|kernel| kernel.size == [kem.m, kem.n, kem.t])?;
        avx2::get().then_some(kernel)
    }

    fn require_size(&self, kem: &KemParams, key: &[Vector]) {
        let fits = self.size == [kem.m, kem.n, kem.t] && key.len() == Layout::of(kem).key_vectors();
        assert!(fits, "a key of another size");
    }

    /// Decapsulates the query 0 in the first lane of a handler's workspace, and returns whether its
    /// padding is zero.
    // Its area must not be on the stack while ML-KEM's is, and the benchmark looks for this symbol.
    #[inline(never)]
    pub fn decapsulate_query(
        &self,
        key: &Decapsulator,
        bytes: &mut [u8],
        layout: Workspace,
    ) -> bool {
        let (kem, key) = (key.kem(), key.prepared());
        self.require_size(kem, key);
        assert!(layout.long_bytes >= HASH_STRIDE && bytes.len() >= layout.bytes());
        // The kernel takes any bytes there, and leaves zeros.
        let mut area = MaybeUninit::<WorkArea>::uninit();
        let (area, confirmed) = (area.as_mut_ptr().cast(), kem.confirmation.into());
        // SAFETY: see the parent module's comment. Both lengths were checked above.
        let padding = call(true, || unsafe {
            let (key, workspace) = (key.as_ptr(), bytes.as_mut_ptr());
            (self.decapsulate_query)(area, key, workspace, layout.long_bytes, confirmed)
        });
        padding == 0
    }
}

impl code::Decapsulation for Kernel {
    fn backend(&self) -> Backend {
        Backend::Avx2
    }

    fn decapsulate(&self, kem: &KemParams, key: &[Vector], ciphertext: &[u8], out: &mut Key) -> u8 {
        self.require_size(kem, key);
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
