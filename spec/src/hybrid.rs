//! The hybrid suite: McTiny with ML-KEM-768 and X25519 beside Classic McEliece. It is this
//! project's extension, and has had no outside review. `docs/protocol.md` gives the reasons for it.
//!
//! | step | the client sends | the server returns |
//! |---|---|---|
//! | Open | a McEliece ciphertext and an X25519 key X1, for the long-term keys | the cookie CA |
//! | Reopen | an ML-KEM ciphertext, for the long-term key | the cookie C0 |
//! | Block, Piece | as in phases 1 and 2 | as in phases 1 and 2 |
//! | Offer | padding | a short-term ML-KEM key ek |
//! | Deposit | a ciphertext for ek | C0, and the cookie CW |
//! | Combine | c, H(K), an X25519 key X2, and CW | CZ, c, C, and a short-term X25519 key Y |
//!
//! Offer and Deposit may run beside the blocks and pieces.

pub mod client;
pub mod cookie;
pub mod identity;
pub mod schedule;
pub mod server;
