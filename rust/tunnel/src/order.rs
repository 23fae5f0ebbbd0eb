//! The session's messages that open, renew and look for a tunnel, and their replies.

use crate::parts::LEAST_LIMIT;
use mctiny_kernels::{Key, Secret};
use mctiny_params::{KEY_BYTES, MAX_DATAGRAM_BYTES, TUNNEL_NAME_BYTES};

/// Bytes in an order.
pub const ORDER_BYTES: usize = 1 + TUNNEL_NAME_BYTES + KEY_BYTES + size_of::<u16>();
/// Bytes in a verdict.
pub const VERDICT_BYTES: usize = 1 + KEY_BYTES;

/// What only a tunnel's two ends know it by, until it is renewed.
pub type Name = Secret<TUNNEL_NAME_BYTES>;

/// What a client asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A new tunnel.
    Open,
    /// New keys for the named one.
    Renew,
    /// Whether this process still holds the named one.
    Probe,
}

/// A client's message.
#[derive(Clone, Debug)]
pub struct Order {
    /// What it asks for.
    pub purpose: Purpose,
    /// Zeros in an opening.
    pub name: Name,
    /// The client's share c of the new root. It is zeros in a probe.
    pub share: Key,
    /// The longest datagram that either end may send.
    pub limit: usize,
}

impl Order {
    /// `None` if the message is no order.
    pub fn parse(message: &[u8]) -> Option<Order> {
        let (&kind, rest) = message.split_first()?;
        let (name, rest) = rest.split_first_chunk()?;
        let (share, limit) = rest.split_first_chunk()?;
        let purpose = *[Purpose::Open, Purpose::Renew, Purpose::Probe].get(usize::from(kind))?;
        let limit = u16::from_le_bytes(limit.try_into().ok()?).into();
        let order = Order { purpose, name: name.into(), share: share.into(), limit };
        (LEAST_LIMIT..=MAX_DATAGRAM_BYTES).contains(&limit).then_some(order)
    }

    /// Its bytes.
    pub fn write(&self) -> Secret<ORDER_BYTES> {
        let limit = (self.limit as u16).to_le_bytes();
        join(&[&[self.purpose as u8], self.name.expose(), self.share.expose(), &limit])
    }
}

/// The server's reply.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// With the server's share s of the new root, or zeros for a probe.
    Granted(Key),
    /// This process holds no such tunnel for this client.
    Unknown,
    /// The server, or this client, has as many tunnels as it may. A renewal has come too soon after another.
    Full,
}

impl Verdict {
    /// `None` if the reply is no verdict.
    pub fn parse(reply: &[u8]) -> Option<Verdict> {
        let (status, share) = reply.split_first()?;
        let share = Key::from_slice(share)?;
        match status {
            0 => Some(Verdict::Granted(share)),
            1 => Some(Verdict::Unknown),
            2 => Some(Verdict::Full),
            _ => None,
        }
    }

    /// Its bytes.
    pub fn write(&self) -> Secret<VERDICT_BYTES> {
        match self {
            Verdict::Granted(share) => join(&[&[0], share.expose()]),
            Verdict::Unknown => join(&[&[1]]),
            Verdict::Full => join(&[&[2]]),
        }
    }
}

/// The parts end to end, and then zeros.
fn join<const N: usize>(parts: &[&[u8]]) -> Secret<N> {
    let mut joined = Secret::default();
    let bytes = parts.iter().copied().flatten();
    joined.expose_mut().iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
    joined
}
