//! A program with planted faults, on the same libraries as `mctiny`, for the checks to reject.
//!
//! `planted leak SECRET BACKEND` branches on a secret of the server, and indexes by it.
//! `planted avx2` calls an AVX2 kernel without asking whether the processor has AVX2.

#![allow(unsafe_code)]

mod heap;
mod secrets;

use mctiny::Backend;
use std::hint::black_box;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["leak", secret, backend] => {
            let Some(backend) = Backend::by_name(backend) else { return usage() };
            let byte = match secret {
                "long-term-key" => secrets::from_long_term_key(),
                "shared-key" => secrets::from_shared_key(backend),
                "entropy" => secrets::from_entropy(backend),
                "cookie-key" => secrets::from_cookie_key(backend),
                "key-id" => secrets::from_named_key(backend),
                _ => return usage(),
            };
            branch_on_secret(byte);
            index_by_secret(byte);
        }
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        ["avx2"] => call_avx2_kernel(),
        _ => return usage(),
    }
    ExitCode::SUCCESS
}

fn usage() -> ExitCode {
    eprintln!(
        "usage: planted leak long-term-key|shared-key|entropy|cookie-key|key-id BACKEND, or \
         planted avx2"
    );
    ExitCode::FAILURE
}

#[inline(never)]
fn branch_on_secret(byte: u8) {
    if byte & 1 == 1 {
        // A side effect, so that the branch cannot become a conditional move.
        black_box(0);
    }
}

#[inline(never)]
fn index_by_secret(byte: u8) {
    static TABLE: [u8; 256] = [0; 256];
    black_box(black_box(&TABLE)[usize::from(byte)]);
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn call_avx2_kernel() {
    use mctiny::params::HASH_BYTES;
    use mctiny::params::layout::{HASH_LANES, HASH_STRIDE};
    unsafe extern "C" {
        fn mctiny_symmetric_avx2__shake256(to: *mut u8, from: *const u8, lanes: usize, len: usize);
    }
    let (mut digests, messages) = ([0; HASH_LANES * HASH_BYTES], [0; HASH_LANES * HASH_STRIDE]);
    println!("calling the kernel");
    // SAFETY: the arrays have the kernel's size. Without AVX2 the call faults, as it is meant to.
    unsafe {
        mctiny_symmetric_avx2__shake256(digests.as_mut_ptr(), messages.as_ptr(), HASH_LANES, 0)
    };
    println!("the kernel returned {}", digests[0]);
}
