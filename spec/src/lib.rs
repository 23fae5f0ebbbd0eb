//! McTiny (Bernstein and Lange, USENIX Security 2020) as pure functions, written for reading.
//!
//! Start at [`server`] and [`client`], which are the two sides of the paper's Figure 1.
//! [`endpoint`] is the server with this project's extensions, and is proved to treat a plain
//! exchange as [`server`] does.
//!
//! | module | defines |
//! |---|---|
//! | [`params`] | a parameter set, its sizes, and when it is valid |
//! | [`nonce`], [`parse`] | the nonce domains, and reading a nonce |
//! | [`seed`] | the error vector e that a seed E stands for |
//! | [`partial`] | the ciphertext, computed block by block and piece by piece |
//! | [`rotation`], [`cookie`] | the server's cookie keys, and the three cookies |
//! | [`kem`] | Classic McEliece |
//! | [`secretbox`], [`salsa20`], [`poly1305`] | the paper's AE |
//! | [`shake`] | the paper's hash |
//! | [`bytes`] | byte strings and bit strings |
//!
//! The rest is this project's extension, which starts at [`endpoint`].
//!
//! | module | defines |
//! |---|---|
//! | [`endpoint`] | the whole server: one `respond` for every datagram |
//! | [`packet`] | the table of all kinds of packet, and classifying a datagram by it |
//! | [`hybrid`] | the hybrid suite |
//! | [`honest`] | a whole exchange of either suite, between the clients and `respond` |
//! | [`psk`] | pre-shared keys, and whom a server serves |
//! | [`puzzle`] | challenges and their solutions, for a server under load |
//! | [`session`] | requests and replies under the session key |
//! | [`tunnel`] | the keys and packets of tunnels, and the messages that open them |
//! | [`export`] | the two messages that give both ends a key for another program |
//! | [`download`] | getting a server's public key by its hash, or a record by its name |
//! | [`record`] | service records, and which of them a client takes |
//! | [`labels`] | the labels of their hashes |
//! | [`mlkem`], [`sha3`] | ML-KEM-768 |
//! | [`x25519`] | X25519 |
//! | [`slh_dsa`] | verifying SLH-DSA-SHAKE-128s |
//!
//! # Conventions
//!
//! Indices start at 0, where the paper's start at 1. Bit k of a byte string is the bit of value
//! 2^(k mod 8) in byte k div 8, and integers are little-endian. `a | b` is concatenation.
//! Randomness is an argument. Every function that takes a [`Params`] expects one that
//! [`Params::validate`] accepts. Both `respond` functions, the clients' `accept` functions and each
//! KEM's three operations take bytes of any length; the steps inside them expect the lengths that
//! the parameters give.
//!
//! # Style
//!
//! The code aims at the subset of Rust that hax accepts, but hax has not checked it. Outside
//! [`kem`] and one `while` in [`mlkem`], it uses only `for` over ranges, `let mut`, `if`, `match`,
//! `?`, early `return` outside loops, indexing, vectors, arrays, structs and enums: no closures,
//! iterator chains, generics, traits other than derived ones, or macros other than `vec!`. What the
//! proofs mention must also stay within the subset of the translator to EasyCrypt, which
//! `proofs/README.md` gives.
//!
//! Nothing here runs in constant time or wipes a secret. Do not use it to protect traffic.

#![no_std]
#![forbid(unsafe_code)]
// These lints ask for iterators and library calls, which are outside the subset.
#![allow(clippy::needless_range_loop, clippy::manual_memcpy, clippy::manual_range_contains)]

extern crate alloc;

pub mod bytes;
pub mod client;
pub mod cookie;
pub mod download;
pub mod endpoint;
pub mod export;
pub mod honest;
pub mod hybrid;
pub mod kem;
pub mod labels;
pub mod mlkem;
pub mod nonce;
pub mod packet;
pub mod params;
pub mod parse;
pub mod partial;
pub mod poly1305;
pub mod psk;
pub mod puzzle;
pub mod record;
pub mod rotation;
pub mod salsa20;
pub mod secretbox;
pub mod seed;
pub mod server;
pub mod session;
pub mod sha3;
pub mod shake;
pub mod slh_dsa;
pub mod tunnel;
pub mod x25519;

pub use params::Params;
