//! All that the helper can be asked. Each request is one packet of a fixed size, and so is its reply.

use super::Peer;
use crate::{Key, Secret};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

pub const REQUEST_BYTES: usize = 1 + 32 + 32 + 8;
pub const REPLY_BYTES: usize = 8;

/// What the kernel chooses a UDP datagram's route by.
#[derive(Clone, Copy, Debug)]
pub struct Way {
    /// The address and the port can each be unspecified.
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub mark: u32,
    pub user: u32,
}

#[derive(Debug)]
pub enum Request {
    /// Gives the peer this key until that time on the [steady clock](crate::system_clock::steady), and then a random
    /// one.
    Set { peer: Peer, key: Key, until: Duration },
    /// The reply is the interface's fwmark, or 0.
    Mark,
    /// The reply is 1 if that way leads into the interface.
    Route(Way),
    /// Ends all keys that were set over this connection, as closing it does.
    End,
}

impl Request {
    pub fn write(&self) -> Secret<REQUEST_BYTES> {
        let mut bytes = Secret::default();
        let mut rest = &mut bytes.expose_mut()[..];
        let mut put = |parts: &[&[u8]]| {
            for part in parts {
                rest.split_off_mut(..part.len()).expect("it fits").copy_from_slice(part);
            }
        };
        match self {
            Request::Set { peer, key, until } => {
                put(&[&[1], peer, key.expose(), &(until.as_millis() as u64).to_le_bytes()]);
            }
            Request::Mark => put(&[&[2]]),
            Request::Route(Way { from, to, mark, user }) => {
                put(&[&[3], &mark.to_le_bytes(), &user.to_le_bytes()]);
                for address in [from, to] {
                    let ip = match address.ip() {
                        IpAddr::V4(ip) => ip.to_ipv6_mapped(),
                        IpAddr::V6(ip) => ip,
                    };
                    put(&[&ip.octets(), &address.port().to_le_bytes()]);
                }
            }
            Request::End => put(&[&[4]]),
        }
        bytes
    }

    pub fn parse(bytes: &[u8]) -> Option<Request> {
        let (kind, rest) = bytes.split_first().filter(|_| bytes.len() == REQUEST_BYTES)?;
        let rest = &mut { rest };
        let address = |rest: &mut &[u8]| {
            let ip = IpAddr::from(*take::<16>(rest)?).to_canonical();
            Some(SocketAddr::new(ip, u16::from_le_bytes(*take(rest)?)))
        };
        Some(match kind {
            1 => Request::Set {
                peer: *take(rest)?,
                key: take(rest)?.into(),
                until: Duration::from_millis(u64::from_le_bytes(*take(rest)?)),
            },
            2 => Request::Mark,
            3 => Request::Route(Way {
                mark: u32::from_le_bytes(*take(rest)?),
                user: u32::from_le_bytes(*take(rest)?),
                from: address(rest)?,
                to: address(rest)?,
            }),
            4 => Request::End,
            _ => return None,
        })
    }
}

fn take<'a, const N: usize>(rest: &mut &'a [u8]) -> Option<&'a [u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

/// A value, or the negated number of an error.
pub fn write_reply(outcome: io::Result<u32>) -> [u8; REPLY_BYTES] {
    let negated = |cause: io::Error| -i64::from(cause.raw_os_error().unwrap_or(libc::EIO));
    outcome.map_or_else(negated, i64::from).to_le_bytes()
}

pub fn parse_reply(bytes: [u8; REPLY_BYTES]) -> io::Result<u32> {
    let value = i64::from_le_bytes(bytes);
    value.try_into().map_err(|_| io::Error::from_raw_os_error(value.wrapping_neg() as i32))
}

#[test]
fn only_a_packet_of_the_one_size_and_a_known_kind_is_a_request() {
    for (kind, length) in
        (0..=255).flat_map(|kind| (0..2 * REQUEST_BYTES).map(move |it| (kind, it)))
    {
        let bytes = Vec::from_iter([kind].into_iter().chain(1..=255).take(length));
        let request = Request::parse(&bytes);
        assert_eq!(request.is_some(), (1..=4).contains(&kind) && length == REQUEST_BYTES);
        if let Some(request) = request {
            let used = [REQUEST_BYTES, 1, 45, 1][usize::from(kind) - 1];
            assert_eq!(request.write().expose()[..used], bytes[..used]);
        }
    }
}
