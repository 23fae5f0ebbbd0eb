//! Linux: one system call receives a batch, and one sends its replies.

#![allow(unsafe_code)]

use libc::{cmsghdr, iovec, mmsghdr, sockaddr_in6, socklen_t};
use mctiny_core::server::{BATCH, Datagrams};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv6Addr, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::{mem, ptr};

/// The way that a query came, which its reply takes back.
#[derive(Clone, Copy)]
pub struct Route {
    /// An IPv6 address, or at its start an IPv4 one.
    source: sockaddr_in6,
    source_length: socklen_t,
    destination: Destination,
    /// 0 unless the socket has a wildcard address.
    destination_length: usize,
}

/// The control message that holds an `in_pktinfo` or an `in6_pktinfo`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Destination {
    header: cmsghdr,
    info: [u8; 24],
}

// SAFETY: a route is plain integers, for which zero is valid.
const NO_ROUTES: [Route; BATCH] = unsafe { mem::zeroed() };

impl Default for Route {
    fn default() -> Route {
        NO_ROUTES[0]
    }
}

/// Has the kernel tell which address each datagram was sent to, so that its reply leaves from that.
pub fn note_destinations(socket: &UdpSocket, is_ipv6: bool) -> io::Result<()> {
    let (level, name) = match is_ipv6 {
        true => (libc::IPPROTO_IPV6, libc::IPV6_RECVPKTINFO),
        false => (libc::IPPROTO_IP, libc::IP_PKTINFO),
    };
    let on: libc::c_int = 1;
    let (value, length) = (ptr::from_ref(&on).cast(), size_of_val(&on) as socklen_t);
    // SAFETY: the value has the stated size, and is only read.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, value, length) }).map(drop)
}

impl Destination {
    /// Whether the datagram was sent to a broadcast or multicast address. For IPv4, the kernel then
    /// names another local address than the one in the header.
    fn is_group(&self) -> bool {
        match self.header.cmsg_level {
            libc::IPPROTO_IP => self.info[4..8] != self.info[8..12],
            _ => self.info[0] == 0xff,
        }
    }

    /// Lets routing choose the reply's interface, which need not be the query's. A link-local
    /// address means nothing without it, though.
    fn forget_interface(&mut self) {
        match self.header.cmsg_level {
            libc::IPPROTO_IP => self.info[..4].fill(0),
            _ if self.info[0] == 0xfe && self.info[1] & 0xc0 == 0x80 => {}
            _ => self.info[16..].fill(0),
        }
    }
}

pub struct Socket {
    socket: UdpSocket,
    /// Those of the last batch.
    routes: [Route; BATCH],
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Socket {
    pub fn new(socket: UdpSocket) -> Socket {
        Socket { socket, routes: NO_ROUTES }
    }

    pub fn forget_sources(&mut self) {
        self.routes = NO_ROUTES;
    }

    pub fn route(&self, index: usize) -> Route {
        self.routes[index]
    }

    /// Sends one reply, without waiting.
    pub fn send_along(&self, mut route: Route, reply: &[u8]) -> io::Result<()> {
        let ([mut header, ..], _) = blank_messages();
        let mut vector = iovec { iov_base: reply.as_ptr().cast_mut().cast(), iov_len: reply.len() };
        point(&mut header, &mut vector, &mut route);
        let (fd, flags) = (self.socket.as_raw_fd(), libc::MSG_DONTWAIT);
        // SAFETY: as in `send`.
        checked(unsafe { libc::sendmmsg(fd, &raw mut header, 1, flags as _) }).map(drop)
    }

    /// Where a query of the last batch says that it came from.
    pub fn source(&self, index: usize) -> IpAddr {
        let source = &self.routes[index].source;
        match i32::from(source.sin6_family) {
            // An IPv4 address lies where an IPv6 one has its flow label.
            libc::AF_INET => source.sin6_flowinfo.to_ne_bytes().into(),
            _ => Ipv6Addr::from(source.sin6_addr.s6_addr).into(),
        }
    }

    /// Waits for one datagram until the socket's time-out, takes those behind it too, and returns
    /// their number. A datagram that is longer than its buffer is cut to fill it. One that was sent to
    /// a group is emptied, or a single forged query would draw a reply from every server in it.
    pub fn receive(&mut self, queries: &mut Datagrams) -> io::Result<usize> {
        let (mut headers, mut vectors) = blank_messages();
        let messages = headers.iter_mut().zip(&mut vectors);
        for (((header, vector), buffer), route) in
            messages.zip(queries.buffers()).zip(&mut self.routes)
        {
            *vector = iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
            route.source_length = size_of_val(&route.source) as socklen_t;
            route.destination_length = size_of_val(&route.destination);
            point(header, vector, route);
        }
        let (fd, flags) = (self.socket.as_raw_fd(), libc::MSG_WAITFORONE);
        // SAFETY: each header points to a vector, a buffer and a route of the stated sizes,
        // which outlive the call and are not otherwise used during it.
        let count = checked(unsafe {
            libc::recvmmsg(fd, headers.as_mut_ptr(), BATCH as _, flags as _, ptr::null_mut())
        })?;
        for (index, header) in headers[..count].iter().enumerate() {
            queries.lengths[index] = header.msg_len as usize;
            let route = &mut self.routes[index];
            route.source_length = header.msg_hdr.msg_namelen;
            route.destination_length = header.msg_hdr.msg_controllen as _;
            if route.destination_length > 0 && route.destination.is_group() {
                queries.discard(index);
            }
            route.destination.forget_interface();
        }
        Ok(count)
    }

    /// Sends the replies to the first `count` queries of the last batch, in their order. A reply
    /// that fails does not hold up the others; the last such failure is returned.
    pub fn send(&mut self, replies: &Datagrams, count: usize) -> io::Result<()> {
        let (mut headers, mut vectors) = blank_messages();
        let routes = self.routes[..count].iter_mut().enumerate();
        let answered = routes.filter(|(index, _)| replies.lengths[*index] > 0);
        let mut total = 0;
        for ((header, vector), (index, route)) in headers.iter_mut().zip(&mut vectors).zip(answered)
        {
            let reply = replies.get(index);
            *vector = iovec { iov_base: reply.as_ptr().cast_mut().cast(), iov_len: reply.len() };
            point(header, vector, route);
            total += 1;
        }
        // A full queue loses a reply, as a router would. Waiting would stop key rotation too.
        let (fd, flags) = (self.socket.as_raw_fd(), libc::MSG_DONTWAIT);
        let (mut done, mut result) = (0, Ok(()));
        while done < total {
            let rest = &mut headers[done..total];
            // SAFETY: as in `receive`. The kernel only reads the buffers.
            let sent =
                unsafe { libc::sendmmsg(fd, rest.as_mut_ptr(), rest.len() as _, flags as _) };
            match checked(sent) {
                Ok(sent) => done += sent,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => (done, result) = (done + 1, Err(cause)),
            }
        }
        result
    }
}

fn blank_messages() -> ([mmsghdr; BATCH], [iovec; BATCH]) {
    // SAFETY: these are integers and raw pointers, for which zero is valid.
    unsafe { mem::zeroed() }
}

fn point(header: &mut mmsghdr, vector: &mut iovec, route: &mut Route) {
    header.msg_hdr.msg_name = (&raw mut route.source).cast();
    header.msg_hdr.msg_namelen = route.source_length;
    header.msg_hdr.msg_control = (&raw mut route.destination).cast();
    header.msg_hdr.msg_controllen = route.destination_length as _;
    header.msg_hdr.msg_iov = vector;
    header.msg_hdr.msg_iovlen = 1;
}

fn checked(result: libc::c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

#[test]
fn an_ipv6_destination_is_a_group_if_it_is_multicast() {
    let is_group = |address: &str| {
        let mut destination = Route::default().destination;
        destination.header.cmsg_level = libc::IPPROTO_IPV6;
        destination.info[..16].copy_from_slice(&address.parse::<Ipv6Addr>().unwrap().octets());
        destination.is_group()
    };
    assert_eq!(["ff02::1", "ff0e::fb", "fe80::1", "::1"].map(is_group), [true, true, false, false]);
}

#[test]
fn a_reply_that_cannot_be_sent_does_not_hold_up_the_others() {
    let (socket, client) = super::tests::loopback_pair();
    let (mut socket, mut batch) = (Socket::new(socket), Datagrams::new(1));
    client.send(b"a").unwrap();
    assert_eq!(socket.receive(&mut batch).unwrap(), 1);
    // A forged query can come from port 0, to which the kernel sends nothing.
    assert_eq!(socket.source(0), client.local_addr().unwrap().ip());
    socket.routes = [socket.routes[0]; BATCH];
    socket.routes[1].source.sin6_port = 0;
    batch.set(1, b"b");
    batch.set(2, b"c");
    assert_eq!(socket.send(&batch, 3).unwrap_err().kind(), ErrorKind::InvalidInput);
    for expected in *b"ac" {
        let mut reply = [0];
        client.recv(&mut reply).unwrap();
        assert_eq!(reply, [expected]);
    }
}
