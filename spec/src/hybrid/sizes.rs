//! The lengths of the hybrid suite's cookies and packets.

use super::step::Step;
use crate::bytes::KEY_BYTES;
use crate::mlkem::{CIPHERTEXT_BYTES, ENCAPSULATION_KEY_BYTES};
use crate::nonce::{NONCE_BYTES, PREFIX_BYTES, Position};
use crate::params::{COOKIE_OVERHEAD, COOKIE0_BYTES, Params};
use crate::poly1305::TAG_BYTES;

/// Bytes in the cookie CA, which stands where C0 does in a plain exchange.
pub const OPENING_COOKIE_BYTES: usize = COOKIE_OVERHEAD + 2 * KEY_BYTES;
/// Bytes in the cookie CW.
pub const DEPOSIT_COOKIE_BYTES: usize = PREFIX_BYTES + COOKIE_OVERHEAD + KEY_BYTES;
/// Bytes that make an Offer query as long as its reply.
pub const OFFER_PADDING_BYTES: usize = ENCAPSULATION_KEY_BYTES - COOKIE0_BYTES;

/// Bytes of plaintext in a query.
pub fn query_body_bytes(params: &Params, step: Step) -> usize {
    match step {
        Step::Open => params.query_body_bytes(Position::Open),
        Step::Reopen => CIPHERTEXT_BYTES,
        Step::Block(i, j) => params.query_body_bytes(Position::Block(i, j)),
        Step::Piece(p) => params.query_body_bytes(Position::Piece(p)),
        Step::Offer => OFFER_PADDING_BYTES,
        Step::Deposit => CIPHERTEXT_BYTES,
        Step::Combine => params.syndrome_bytes() + 2 * KEY_BYTES + DEPOSIT_COOKIE_BYTES,
    }
}

/// Bytes in a query: the box, what lets the server recover the box's key, and the nonce.
pub fn query_bytes(params: &Params, step: Step) -> usize {
    let key_source = match step {
        Step::Open => KEY_BYTES + params.ciphertext_bytes(),
        Step::Reopen => OPENING_COOKIE_BYTES,
        _ => COOKIE0_BYTES,
    };
    TAG_BYTES + query_body_bytes(params, step) + key_source + NONCE_BYTES
}

/// Bytes in a reply: the box and the nonce.
pub fn reply_bytes(params: &Params, step: Step) -> usize {
    let overhead = TAG_BYTES + NONCE_BYTES;
    match step {
        Step::Open => overhead + OPENING_COOKIE_BYTES,
        Step::Reopen => overhead + COOKIE0_BYTES,
        Step::Block(i, j) => params.reply_bytes(Position::Block(i, j)),
        Step::Piece(p) => params.reply_bytes(Position::Piece(p)),
        Step::Offer => overhead + ENCAPSULATION_KEY_BYTES,
        Step::Deposit => overhead + COOKIE0_BYTES + DEPOSIT_COOKIE_BYTES,
        Step::Combine => params.reply_bytes(Position::Finish) + KEY_BYTES,
    }
}
