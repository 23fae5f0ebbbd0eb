//! Calling the Jasmin kernels and libjade's X25519.
//!
//! What makes the calls sound: a kernel is handed out only if the processor can run it and it was
//! compiled for the caller's parameters; both sides take their array sizes from
//! [`mctiny_params::layout`], which the build script checks; and `make ct` shows that each kernel
//! stays within those sizes whatever its other arguments are.

#![allow(unsafe_code)]

use crate::arrays::{BoxArrays, EncryptionArrays, HashArrays};
use crate::code;
use mctiny_params::{KemParams, Params};

pub struct Symmetric {
    avx2: bool,
    xsalsa20_xor: unsafe extern "C" fn(*mut u8, *const u8, *const u8, *const u8, usize, usize),
    seal: unsafe extern "C" fn(*mut u8, *mut u8, *const u8, *const u8, usize, usize),
    open: unsafe extern "C" fn(*const u8, *mut u8, *const u8, *const u8, usize, usize) -> u64,
    shake256: unsafe extern "C" fn(*mut u8, *const u8, usize, usize),
    finalise: unsafe extern "C" fn(*mut u8, *mut u8, usize, usize, usize),
}

pub struct Encryption {
    avx2: bool,
    shape: [usize; 6],
    seed_is_valid: unsafe extern "C" fn(*const u8) -> u64,
    error_slice: unsafe extern "C" fn(*mut u8, *const u8, usize, usize),
    block_product: unsafe extern "C" fn(*mut u8, *const u8, *const u8),
    assemble_piece: unsafe extern "C" fn(*mut u8, *const u8, usize),
}

/// The exported function `$name` of a build.
macro_rules! export {
    ($build:literal, $name:ident($($argument:ty),*) $(-> $result:ty)?) => {{
        unsafe extern "C" {
            #[link_name = concat!($build, "__", stringify!($name))]
            fn $name($(_: $argument),*) $(-> $result)?;
        }
        $name
    }};
}

macro_rules! symmetric {
    ($build:literal, $avx2:literal) => {
        Symmetric {
            avx2: $avx2,
            xsalsa20_xor: export!(
                $build,
                xsalsa20_xor(*mut u8, *const u8, *const u8, *const u8, usize, usize)
            ),
            seal: export!($build, seal(*mut u8, *mut u8, *const u8, *const u8, usize, usize)),
            open: export!(
                $build,
                open(*const u8, *mut u8, *const u8, *const u8, usize, usize) -> u64
            ),
            shake256: export!($build, shake256(*mut u8, *const u8, usize, usize)),
            finalise: export!($build, finalise(*mut u8, *mut u8, usize, usize, usize)),
        }
    };
}

macro_rules! encryption {
    ($build:literal, $avx2:literal, $shape:expr) => {
        Encryption {
            avx2: $avx2,
            shape: $shape,
            seed_is_valid: export!($build, seed_is_valid(*const u8) -> u64),
            error_slice: export!($build, error_slice(*mut u8, *const u8, usize, usize)),
            block_product: export!($build, block_product(*mut u8, *const u8, *const u8)),
            assemble_piece: export!($build, assemble_piece(*mut u8, *const u8, usize)),
        }
    };
}

pub mod decapsulation;
pub mod workspace;

// Defines SYMMETRIC and ENCRYPTION, with one entry for each build.
include!(concat!(env!("OUT_DIR"), "/builds.rs"));

cpufeatures::new!(avx2, "avx2");

pub fn symmetric(avx2: bool) -> Option<&'static dyn code::Symmetric> {
    let code = SYMMETRIC.iter().find(|code| code.avx2 == avx2)?;
    (!avx2 || avx2::get()).then_some(code)
}

pub fn encryption(params: &Params, avx2: bool) -> Option<&'static dyn code::Encryption> {
    let code = ENCRYPTION.iter().find(|code| code.avx2 == avx2 && code.shape == params.shape())?;
    (!avx2 || avx2::get()).then_some(code)
}

/// Runs a kernel. The Jasmin compiler emits no `vzeroupper`, without which Intel
/// processors run the SSE code that follows AVX code slowly.
#[inline]
fn call<T>(avx2: bool, kernel: impl FnOnce() -> T) -> T {
    let result = kernel();
    if avx2 {
        // SAFETY: an AVX2 kernel has just run, and the vector registers are declared lost.
        unsafe {
            core::arch::asm!(
                "vzeroupper",
                clobber_abi("C"),
                options(nomem, nostack, preserves_flags)
            )
        }
    }
    result
}

impl code::Symmetric for Symmetric {
    fn xsalsa20_xor(&self, arrays: &mut BoxArrays, lanes: usize, blocks: usize) {
        let [input, output] = &mut arrays.staging;
        let (output, input) = (output.as_mut_ptr(), input.as_ptr());
        let (keys, nonces) = (arrays.keys.as_ptr().cast(), arrays.nonces.as_ptr().cast());
        // SAFETY: see the module's comment.
        call(self.avx2, || unsafe {
            (self.xsalsa20_xor)(output, input, keys, nonces, lanes * blocks, blocks)
        })
    }

    fn seal(&self, arrays: &mut BoxArrays, lanes: usize, len: usize) {
        let (tags, staging) = (arrays.tags.as_mut_ptr().cast(), arrays.staging.as_mut_ptr().cast());
        let (keys, nonces) = (arrays.keys.as_ptr().cast(), arrays.nonces.as_ptr().cast());
        // SAFETY: see the module's comment.
        call(self.avx2, || unsafe { (self.seal)(tags, staging, keys, nonces, lanes, len) })
    }

    fn open(&self, arrays: &mut BoxArrays, lanes: usize, len: usize) -> u8 {
        let (tags, staging) = (arrays.tags.as_ptr().cast(), arrays.staging.as_mut_ptr().cast());
        let (keys, nonces) = (arrays.keys.as_ptr().cast(), arrays.nonces.as_ptr().cast());
        // SAFETY: see the module's comment.
        call(self.avx2, || unsafe { (self.open)(tags, staging, keys, nonces, lanes, len) }) as u8
    }

    fn x25519(&self, scalar: &[u8; 32], point: &[u8; 32], product: &mut [u8; 32]) {
        // Copies, since the binding asks for mutable pointers.
        let (mut scalar, mut point) = (zeroize::Zeroizing::new(*scalar), *point);
        // SAFETY: it touches 32 bytes behind each pointer, and needs no processor extension.
        unsafe {
            libjade_sys::jade_scalarmult_curve25519_amd64_ref5(
                product.as_mut_ptr(),
                scalar.as_mut_ptr(),
                point.as_mut_ptr(),
            );
        }
    }

    fn shake256(&self, arrays: &mut HashArrays, lanes: usize, len: usize) {
        let (digests, messages) = (arrays.digests.as_mut_ptr(), arrays.messages.as_ptr());
        // SAFETY: see the module's comment.
        call(self.avx2, || unsafe { (self.shake256)(digests.cast(), messages.cast(), lanes, len) })
    }

    fn finalise(&self, kem: &KemParams, arrays: &mut HashArrays) {
        let (result, messages) = (arrays.digests.as_mut_ptr(), arrays.messages.as_mut_ptr());
        let (e, c, confirmation) =
            (kem.error_bytes(), kem.syndrome_bytes(), kem.confirmation_bytes());
        // SAFETY: see the module's comment. The result takes two of the four digests.
        call(self.avx2, || unsafe {
            (self.finalise)(result.cast(), messages.cast(), e, c, confirmation)
        })
    }
}

impl code::Encryption for Encryption {
    fn seed_is_valid(&self, _: &Params, arrays: &EncryptionArrays) -> u8 {
        // SAFETY: see the module's comment.
        call(self.avx2, || unsafe { (self.seed_is_valid)(arrays.stream.as_ptr()) }) as u8
    }

    fn error_slice(&self, _: &Params, arrays: &mut EncryptionArrays, start: usize, bits: usize) {
        let (error, stream) = (arrays.error.as_mut_ptr(), arrays.stream.as_ptr());
        // SAFETY: see the module's comment.
        call(self.avx2, || unsafe { (self.error_slice)(error, stream, start, bits) })
    }

    fn block_product(&self, _: &Params, arrays: &mut EncryptionArrays) {
        let (block, slice) = (arrays.block.as_ptr(), arrays.slice.as_ptr());
        // SAFETY: see the module's comment.
        call(self.avx2, || unsafe {
            (self.block_product)(arrays.partial.as_mut_ptr(), block, slice)
        })
    }

    fn assemble_piece(&self, _: &Params, arrays: &mut EncryptionArrays, rows: usize) {
        let (piece, partials) = (arrays.piece.as_mut_ptr(), arrays.partials.as_ptr());
        // SAFETY: see the module's comment.
        call(self.avx2, || unsafe { (self.assemble_piece)(piece, partials, rows) })
    }
}
