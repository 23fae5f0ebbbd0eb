//! A query's parts, and the buffer that its reply is built in.

use super::primitives::{Nonce, open, seal};
use crate::Key;
use crate::handler::{Answered, Fault, Prefix};
use crate::secrecy::{declassify, wipe};
use alloc::{vec, vec::Vec};
use mctiny_params::{
    Kind, Lengths, MAX_DATAGRAM_BYTES, NONCE_BYTES, NONCE_PREFIX_BYTES, Params, SOLUTION_BYTES,
    TAG_BYTES,
};

/// `prefix | position`.
pub fn join(prefix: &Prefix, position: [u8; 2]) -> Nonce {
    let mut nonce = [0; NONCE_BYTES];
    nonce[..NONCE_PREFIX_BYTES].copy_from_slice(prefix);
    nonce[NONCE_PREFIX_BYTES..].copy_from_slice(&position);
    nonce
}

/// The nonce of the reply in this row and column of a kind. Cookies take such nonces too.
pub fn reply_nonce(prefix: &Prefix, kind: Kind, [row, column]: [usize; 2]) -> Nonce {
    let [_, [first, second]] = kind.row().position;
    join(prefix, [first + 2 * row as u8, second + column as u8])
}

/// `box | key source | nonce`.
pub struct Packet<'a> {
    kind: Kind,
    sealed: &'a [u8],
    pub key_source: &'a [u8],
    nonce: &'a Nonce,
    pub prefix: &'a Prefix,
    /// Its row and column.
    pub position: [usize; 2],
}

impl<'a> Packet<'a> {
    /// Splits a datagram that has the position bytes and the length of a query of this kind.
    pub fn parse(params: &Params, kind: Kind, datagram: &'a [u8]) -> Result<Packet<'a>, Fault> {
        Packet::split(params, kind, datagram).ok_or(Fault::Malformed)
    }

    fn split(params: &Params, kind: Kind, datagram: &'a [u8]) -> Option<Packet<'a>> {
        let datagram = match kind.row().lengths {
            Lengths::AtLeast([least, _]) => {
                (least..=MAX_DATAGRAM_BYTES).contains(&datagram.len()).then_some(datagram)?
            }
            Lengths::Bodies(_) => match datagram.len().checked_sub(params.query_bytes(kind))? {
                0 => datagram,
                SOLUTION_BYTES if kind.takes_leading_solution() => &datagram[SOLUTION_BYTES..],
                _ => return None,
            },
        };
        let (payload, nonce @ [prefix @ .., first, second]) =
            datagram.split_last_chunk::<NONCE_BYTES>()?;
        let ([origin, _], [rows, columns]) = (kind.row().position, params.grid(kind));
        let twice_row = usize::from(first.checked_sub(origin[0])?);
        let position @ [row, column] = [twice_row / 2, second.checked_sub(origin[1])?.into()];
        let (sealed, key_source) = payload.split_at(payload.len() - params.key_source_bytes(kind));
        let packet = Packet { kind, sealed, key_source, nonce, prefix, position };
        (twice_row % 2 == 0 && row < rows && column < columns).then_some(packet)
    }

    /// Writes the query's body at the start of `body`, and returns its length.
    pub fn open(&self, key: &Key, body: &mut [u8]) -> Result<usize, Fault> {
        let length = self.sealed.len() - TAG_BYTES;
        open(key, self.nonce, self.sealed, body).then_some(length).ok_or(Fault::BadQuery)
    }

    /// The nonce of its reply, with this prefix.
    pub fn reply_nonce(&self, prefix: &Prefix) -> Nonce {
        reply_nonce(prefix, self.kind, self.position)
    }
}

/// Room for a tag, and then the answer so far.
pub struct Reply {
    bytes: Vec<u8>,
    end: usize,
}

impl Reply {
    pub fn new(capacity: usize) -> Reply {
        Reply { bytes: vec![0; capacity], end: TAG_BYTES }
    }

    /// Starts a new answer.
    pub fn clear(&mut self) -> &mut Reply {
        self.end = TAG_BYTES;
        self
    }

    /// The room for the answer's next `len` bytes.
    pub fn next(&mut self, len: usize) -> &mut [u8] {
        self.end += len;
        &mut self.bytes[self.end - len..self.end]
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.next(bytes.len()).copy_from_slice(bytes);
    }

    /// `AE(answer : nonce : key) | nonce`.
    pub fn seal(&mut self, key: &Key, nonce: &Nonce, session_key: Option<Key>) -> Answered<'_> {
        seal(key, nonce, &mut self.bytes[..self.end]);
        self.push(nonce);
        let datagram = &mut self.bytes[..self.end];
        // It is made to be sent.
        declassify(datagram);
        Answered { datagram, session_key }
    }

    pub fn wipe(&mut self) {
        wipe(&mut self.clear().bytes);
    }
}
