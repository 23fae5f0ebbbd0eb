//! Erasing secrets, and telling valgrind where they are.
//!
//! [`mark_secret`] and [`declassify`] do nothing on a real processor. Under valgrind's memcheck they
//! mark bytes as undefined and defined, so that it reports every branch, address and system call
//! that depends on a secret. They are always compiled in, so that the binary which is checked is
//! the one that ships.

use core::mem::MaybeUninit;

/// Overwrites `bytes` with zeros, in a way that the compiler may not remove.
#[inline]
pub fn wipe(bytes: &mut [u8]) {
    overwrite(bytes, 0);
}

/// The same for bytes that may never have been initialised.
#[inline]
pub fn wipe_uninit(bytes: &mut [MaybeUninit<u8>]) {
    overwrite(bytes, MaybeUninit::new(0));
}

#[inline]
fn overwrite<Byte: Copy>(bytes: &mut [Byte], zero: Byte) {
    // Up to this length, glibc's `memset` uses vector stores rather than `rep stosb`.
    const RUN_BYTES: usize = 2048;
    for run in bytes.chunks_mut(RUN_BYTES) {
        run.iter_mut().for_each(|byte| *byte = zero);
        zeroize::optimization_barrier(run);
    }
}

/// Marks `bytes`, and all that is computed from them, as secret.
#[inline]
pub fn mark_secret(bytes: &mut [u8]) {
    memcheck(MAKE_UNDEFINED, bytes);
}

/// Marks `bytes` as public. Every call has its reason beside it.
#[inline]
pub fn declassify(bytes: &mut [u8]) {
    memcheck(MAKE_DEFINED, bytes);
}

/// Makes a verdict public, so that the caller can branch on it.
#[inline]
pub(crate) fn declassify_byte(byte: u8) -> u8 {
    let mut bytes = [byte];
    declassify(&mut bytes);
    bytes[0]
}

const MEMCHECK_REQUESTS: u64 = u32::from_be_bytes([b'M', b'C', 0, 0]) as u64;
const MAKE_UNDEFINED: u64 = MEMCHECK_REQUESTS + 1;
const MAKE_DEFINED: u64 = MEMCHECK_REQUESTS + 2;

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
#[inline]
fn memcheck(request: u64, bytes: &mut [u8]) {
    let arguments = [request, bytes.as_mut_ptr() as u64, bytes.len() as u64, 0, 0, 0];
    // SAFETY: the rotations add up to two full turns and the exchange is of a register with
    // itself, so only the flags change. Valgrind recognises the sequence, reads `arguments`,
    // and writes rdx.
    unsafe {
        core::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") arguments.as_ptr(),
            inout("rdx") 0u64 => _,
            options(nostack),
        );
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn memcheck(_request: u64, _bytes: &mut [u8]) {}
