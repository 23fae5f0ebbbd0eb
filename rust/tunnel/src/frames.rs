//! What travels on a QUIC stream: frames of a kind, a number of three bytes, and perhaps a body.
//!
//! QUIC's own window for a stream is fixed, so a few stalled readers could take all of a tunnel's.
//! Each end therefore reads at once whatever QUIC delivers, and gives credit in frames of its own.

use crate::quota::Resource;
use std::fmt;

/// The longest name of a service.
pub const MAX_NAME_BYTES: usize = 64;
/// The longest datagram of a flow, which is the longest that IPv4 has.
pub const MAX_FLOW_DATAGRAM_BYTES: usize = 65_507;
pub const HEADER_BYTES: usize = 4;
pub const MAX_NUMBER: usize = (1 << 24) - 1;

/// What a stream carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Bytes in order, each way until its end.
    Tcp,
    /// Whole datagrams. Such a stream is called a flow.
    Udp,
}

impl Protocol {
    pub(crate) fn resource(self) -> Resource {
        [Resource::Streams, Resource::Flows][self as usize]
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["TCP", "UDP"][*self as usize])
    }
}

/// Why a stream has not ended cleanly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    /// The program at the other end has reset its connection, or gone.
    Aborted,
    /// The server has no service of that name and protocol.
    NoService,
    /// The server's back end has not taken the connection.
    Unreachable,
    /// The server is at a limit.
    Full,
    /// The tunnel has ended, or the other end has broken a rule.
    Broken,
}

impl Reset {
    pub(crate) fn from_number(number: u64) -> Reset {
        use Reset::*;
        [Aborted, NoService, Unreachable, Full]
            .into_iter()
            .find(|&it| it as u64 == number)
            .unwrap_or(Broken)
    }
}

impl fmt::Display for Reset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Reset::Aborted => "the other end has reset the connection",
            Reset::NoService => "the server forwards no service of this name and protocol",
            Reset::Unreachable => "the server cannot reach its back end",
            Reset::Full => "the server is at its limit",
            Reset::Broken => "the tunnel has ended",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    /// A client's first. The service's name follows, in so many bytes.
    Open(Protocol, usize),
    /// So many bytes follow. In a flow, they are one datagram.
    Data(usize),
    /// The peer may send so many more.
    Credit(usize),
    /// No more data follows.
    End,
    Reset(Reset),
}

impl Frame {
    pub fn parse([kind, a, b, c]: [u8; HEADER_BYTES]) -> Option<Frame> {
        let number = u32::from_le_bytes([a, b, c, 0]) as usize;
        Some(match kind {
            0 if number <= MAX_NAME_BYTES => Frame::Open(Protocol::Tcp, number),
            1 if number <= MAX_NAME_BYTES => Frame::Open(Protocol::Udp, number),
            2 => Frame::Data(number),
            3 => Frame::Credit(number),
            4 => Frame::End,
            5 => Frame::Reset(Reset::from_number(number as u64)),
            _ => return None,
        })
    }

    pub fn write(self) -> [u8; HEADER_BYTES] {
        let (kind, number) = match self {
            Frame::Open(protocol, length) => (protocol as u8, length),
            Frame::Data(length) => (2, length),
            Frame::Credit(bytes) => (3, bytes),
            Frame::End => (4, 0),
            Frame::Reset(reason) => (5, reason as usize),
        };
        let [a, b, c, _] = (number as u32).to_le_bytes();
        [kind, a, b, c]
    }
}
