//! Asking the kernel over netlink. The allocator erases the messages.

use crate::wireguard::Interface;
use mctiny_core::kernels::secrecy::wipe;
use rustix::io::{Errno, Result, retry_on_intr};
use rustix::net::{self, AddressFamily, Protocol, SocketFlags, SocketType};
use std::os::fd::OwnedFd;

const HEADER_BYTES: usize = 16;
/// The kernel makes no longer part of a dump.
const BUFFER_BYTES: usize = 32 << 10;
pub const NESTED: u16 = libc::NLA_F_NESTED as u16;

pub struct Netlink {
    socket: OwnedFd,
    buffer: Vec<u8>,
    sequence: u32,
}

impl Netlink {
    /// `None` is the protocol of routes.
    pub fn open(protocol: Option<Protocol>) -> Result<Netlink> {
        let (kind, flags) = (SocketType::RAW, SocketFlags::CLOEXEC);
        let socket = net::socket_with(AddressFamily::NETLINK, kind, flags, protocol)?;
        Ok(Netlink { socket, buffer: vec![0; BUFFER_BYTES], sequence: 0 })
    }

    /// The interface's number, which changes when it is made again.
    pub fn index_of(&self, interface: &Interface) -> Result<u32> {
        net::netdevice::name_to_index(&self.socket, &interface.0)
    }

    /// Sends one message, and gives `take` the body of each that answers it.
    pub fn ask(
        &mut self,
        (kind, flags): (u16, libc::c_int),
        body: &[u8],
        mut take: impl FnMut(&[u8]),
    ) -> Result<()> {
        self.sequence = self.sequence.wrapping_add(1);
        let (length, sequence) = ((HEADER_BYTES + body.len()) as u32, self.sequence.to_ne_bytes());
        // A dump ends with a message of its own, and anything else with the acknowledgement.
        let flags = ((flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16).to_ne_bytes();
        let parts =
            [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags, &sequence, &[0; 4], body];
        rustix::io::write(&self.socket, &parts.concat())?;
        loop {
            let length = retry_on_intr(|| rustix::io::read(&self.socket, &mut self.buffer[..]))?;
            let end = read_messages(&self.buffer[..length], sequence, &mut take);
            wipe(&mut self.buffer[..length]);
            if let Some(outcome) = end {
                return outcome;
            }
        }
    }
}

/// Returns the outcome, if one of these messages is the last.
fn read_messages(
    mut rest: &[u8],
    sequence: [u8; 4],
    take: &mut impl FnMut(&[u8]),
) -> Option<Result<()>> {
    while let Some(header) = rest.first_chunk::<HEADER_BYTES>() {
        let length = number(header)? as usize;
        let Some(body) = rest.get(HEADER_BYTES..length) else { return Some(Err(Errno::PROTO)) };
        match u16::from_ne_bytes([header[4], header[5]]).into() {
            _ if header[8..12] != sequence => {}
            libc::NLMSG_ERROR | libc::NLMSG_DONE => {
                return Some(match number(body).unwrap_or(0) as i32 {
                    error @ -4095..0 => Err(Errno::from_raw_os_error(-error)),
                    _ => Ok(()),
                });
            }
            _ => take(body),
        }
        rest = rest.get(length.next_multiple_of(4)..)?;
    }
    None
}

/// The one at the start of `bytes`.
pub fn number(bytes: &[u8]) -> Option<u32> {
    bytes.first_chunk().map(|&bytes| u32::from_ne_bytes(bytes))
}

pub fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let (length, padding) = (4 + value.len() as u16, &[0; 3][..value.len().wrapping_neg() % 4]);
    [&length.to_ne_bytes(), &kind.to_ne_bytes(), value, padding].concat()
}

/// The kind and the value of each attribute in `rest`.
pub fn attributes(mut rest: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let &[a, b, c, d] = rest.first_chunk()?;
        let length = usize::from(u16::from_ne_bytes([a, b]));
        let value = rest.get(4..length)?;
        rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some((u16::from_ne_bytes([c, d]) & libc::NLA_TYPE_MASK as u16, value))
    })
}

/// The value of the first of this kind.
pub fn find(bytes: &[u8], kind: u16) -> Option<&[u8]> {
    attributes(bytes).find(|it| it.0 == kind).map(|it| it.1)
}
