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
    use mctiny::params::{TAG_BYTES, layout::BOX_LANES};
    unsafe extern "C" {
        fn mctiny_symmetric_avx2__tags_equal(a: *const u8, b: *const u8) -> u64;
    }
    let tags = [0; BOX_LANES * TAG_BYTES];
    println!("calling the kernel");
    // SAFETY: the arrays have the kernel's size. Without AVX2 the call faults, as it is meant to.
    let verdicts = unsafe { mctiny_symmetric_avx2__tags_equal(tags.as_ptr(), tags.as_ptr()) };
    println!("the kernel returned {verdicts}");
}
