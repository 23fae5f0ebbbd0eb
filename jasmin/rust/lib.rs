//! All of McTiny's work on secrets behind safe functions, apart from ML-KEM, and from Classic
//! McEliece's key generation and encapsulation.
//!
//! On x86-64 Linux the work is done by the Jasmin kernels in `jasmin/src`, in their scalar or
//! AVX2 version, and by libjade's X25519. Other machines use the portable back end.
//!
//! A server has one [`Handler`], which takes whole datagrams to their replies.
//!
//! The kernels are fastest on several inputs at once, so [`Boxes`] and [`Hasher`] take their work
//! as an iterator of jobs. Each type here owns the padded arrays that its kernels work in,
//! allocates only when it is made, and wipes those arrays on request and when dropped.
//!
//! A slice of the wrong length is a mistake of the calling program, and panics. No function's
//! control flow depends on the *content* of a slice, beyond the verdicts that it returns.

#![no_std]

extern crate alloc;

mod arrays;
mod backend;
mod boxes;
mod code;
mod curve;
mod decapsulation;
mod encryption;
mod groups;
pub mod handler;
mod hasher;
pub mod labels;
#[cfg(jasmin)]
mod native;
mod portable;
pub mod secrecy;
mod secret;

pub use backend::{Backend, Unavailable};
pub use boxes::{Boxes, MAX_BOX_BYTES, Open, Seal, Stream};
pub use curve::Curve;
pub use decapsulation::{BadCiphertext, BadSecretKey, Decapsulator};
pub use encryption::Encryption;
pub use handler::Handler;
pub use hasher::{Hash, Hasher, hash_public, shake_public};
pub use mctiny_params as params;
pub use secret::{Key, Secret};
