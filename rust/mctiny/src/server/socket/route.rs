//! The way that a query came, which its reply takes back.

use crate::udp::control::{Control, Name, set_option};
use libc::{in_pktinfo, in6_pktinfo, msghdr, sockaddr_in, sockaddr_in6};
use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr, UdpSocket};

const IPV4_INFO: Name = (libc::IPPROTO_IP, libc::IP_PKTINFO);
const IPV6_INFO: Name = (libc::IPPROTO_IPV6, libc::IPV6_PKTINFO);

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Route {
    /// A `sockaddr_in6`, or at its start a `sockaddr_in`.
    source: [u8; size_of::<sockaddr_in6>()],
    destination: Destination,
}

/// The local address, as an `in_pktinfo` or an `in6_pktinfo`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Destination {
    /// The socket has only one.
    #[default]
    Bound,
    Ipv4([u8; size_of::<in_pktinfo>()]),
    Ipv6([u8; size_of::<in6_pktinfo>()]),
}

/// Has the kernel tell which address each datagram was sent to, so that its reply leaves from that.
pub fn note_destinations(socket: &UdpSocket, is_ipv6: bool) -> io::Result<()> {
    let name = if is_ipv6 { (libc::IPPROTO_IPV6, libc::IPV6_RECVPKTINFO) } else { IPV4_INFO };
    set_option(socket, name, 1)
}

impl Route {
    /// Where the query says that it came from.
    pub fn source(&self) -> IpAddr {
        let bytes = &self.source;
        match self.is_ipv4() {
            true => [bytes[4], bytes[5], bytes[6], bytes[7]].into(),
            false => Ipv6Addr::from(std::array::from_fn::<u8, 16, _>(|at| bytes[8 + at])).into(),
        }
    }

    /// The same with its port.
    pub fn sender(&self) -> SocketAddr {
        (self.source(), u16::from_be_bytes([self.source[2], self.source[3]])).into()
    }

    /// The address that the query was sent to, if the socket has several.
    pub fn destination(&self) -> Option<IpAddr> {
        match self.destination {
            Destination::Bound => None,
            Destination::Ipv4(info) => info.last_chunk::<4>().map(|&octets| octets.into()),
            Destination::Ipv6(info) => info.first_chunk::<16>().map(|&octets| octets.into()),
        }
    }

    fn is_ipv4(&self) -> bool {
        self.source.starts_with(&(libc::AF_INET as libc::sa_family_t).to_ne_bytes())
    }

    /// Has `header` receive its source here.
    pub(super) fn lend_to(&mut self, header: &mut msghdr) {
        header.msg_name = self.source.as_mut_ptr().cast();
        header.msg_namelen = self.source.len() as _;
    }

    /// Takes the local address that `header` has received.
    pub(super) fn read_destination(&mut self, header: &msghdr, control: &Control) {
        let ipv4 =
            || control.find(header, IPV4_INFO)?.first_chunk().copied().map(Destination::Ipv4);
        let ipv6 =
            || control.find(header, IPV6_INFO)?.first_chunk().copied().map(Destination::Ipv6);
        self.destination = ipv4().or_else(ipv6).unwrap_or_default();
        // Routing chooses the reply's interface, which need not be the query's. A link-local address
        // means nothing without it, though.
        match &mut self.destination {
            Destination::Bound => {}
            Destination::Ipv4(info) => info[..4].fill(0),
            Destination::Ipv6(info) if info[0] == 0xfe && info[1] & 0xc0 == 0x80 => {}
            Destination::Ipv6(info) => info[16..].fill(0),
        }
    }

    /// Whether the query was sent to a broadcast or multicast address. For IPv4, the kernel then
    /// names another local address than the one in the header.
    pub(super) fn is_to_group(&self) -> bool {
        match &self.destination {
            Destination::Bound => false,
            Destination::Ipv4(info) => info[4..8] != info[8..12],
            Destination::Ipv6(info) => info[0] == 0xff,
        }
    }

    /// Has `header` send its message back along this route.
    pub(super) fn address(&self, header: &mut msghdr, control: &mut Control) {
        let length = if self.is_ipv4() { size_of::<sockaddr_in>() } else { self.source.len() };
        (header.msg_name, header.msg_namelen) =
            (self.source.as_ptr().cast_mut().cast(), length as _);
        match &self.destination {
            Destination::Bound => {}
            Destination::Ipv4(info) => control.push(header, IPV4_INFO, info),
            Destination::Ipv6(info) => control.push(header, IPV6_INFO, info),
        }
    }

    /// A forged query can come from port 0, to which the kernel sends nothing.
    #[cfg(test)]
    pub(super) fn at_port_0(mut self) -> Route {
        self.source[2..4].fill(0);
        self
    }
}

#[test]
fn an_ipv6_destination_is_a_group_if_it_is_multicast() {
    let is_group = |address: &str| {
        let mut info = [0; _];
        info[..16].copy_from_slice(&address.parse::<Ipv6Addr>().unwrap().octets());
        Route { destination: Destination::Ipv6(info), ..Route::default() }.is_to_group()
    };
    assert_eq!(["ff02::1", "ff0e::fb", "fe80::1", "::1"].map(is_group), [true, true, false, false]);
}
