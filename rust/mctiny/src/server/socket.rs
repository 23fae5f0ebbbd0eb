//! Linux: one system call receives a batch, and one sends its replies.

#![allow(unsafe_code)]

use super::datagrams::{BATCH, Datagrams};
use libc::{iovec, mmsghdr, sockaddr_in6, socklen_t};
use std::io::{self, ErrorKind};
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::{mem, ptr};

/// Room for an IPv4 or IPv6 address. The kernel writes it and reads it back; we never look inside.
type Address = sockaddr_in6;

// SAFETY: an address is plain integers, for which zero is valid.
const NO_SOURCES: [(Address, socklen_t); BATCH] = unsafe { mem::zeroed() };

pub struct Socket {
    socket: UdpSocket,
    /// Where each query of the last batch came from.
    sources: [(Address, socklen_t); BATCH],
}

impl Socket {
    pub fn new(socket: UdpSocket) -> Socket {
        Socket { socket, sources: NO_SOURCES }
    }

    pub fn forget_sources(&mut self) {
        self.sources = NO_SOURCES;
    }

    /// Waits for one datagram until the socket's time-out, takes those behind it too, and returns
    /// their number. A datagram that is longer than its buffer is cut to fill it.
    pub fn receive(&mut self, queries: &mut Datagrams) -> io::Result<usize> {
        let (mut headers, mut vectors) = blank_messages();
        let messages = headers.iter_mut().zip(&mut vectors);
        for (((header, vector), buffer), (source, _)) in
            messages.zip(queries.buffers()).zip(&mut self.sources)
        {
            *vector = iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
            point(header, vector, source, size_of::<Address>() as socklen_t);
        }
        let (fd, flags) = (self.socket.as_raw_fd(), libc::MSG_WAITFORONE);
        // SAFETY: each header points to a vector, a buffer and an address of the stated sizes,
        // which outlive the call and are not otherwise used during it.
        let count = checked(unsafe {
            libc::recvmmsg(fd, headers.as_mut_ptr(), BATCH as _, flags as _, ptr::null_mut())
        })?;
        for (index, header) in headers[..count].iter().enumerate() {
            queries.lengths[index] = header.msg_len as usize;
            self.sources[index].1 = header.msg_hdr.msg_namelen;
        }
        Ok(count)
    }

    /// Sends the replies to the first `count` queries of the last batch, in their order. A reply
    /// that fails does not hold up the others; the last such failure is returned.
    pub fn send(&mut self, replies: &Datagrams, count: usize) -> io::Result<()> {
        let (mut headers, mut vectors) = blank_messages();
        let sources = self.sources[..count].iter_mut().enumerate();
        let answered = sources.filter(|(index, _)| replies.lengths[*index] > 0);
        let mut total = 0;
        for ((header, vector), (index, (source, length))) in
            headers.iter_mut().zip(&mut vectors).zip(answered)
        {
            let reply = replies.get(index);
            *vector = iovec { iov_base: reply.as_ptr().cast_mut().cast(), iov_len: reply.len() };
            point(header, vector, source, *length);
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

fn point(header: &mut mmsghdr, vector: &mut iovec, address: &mut Address, length: socklen_t) {
    header.msg_hdr.msg_name = ptr::from_mut(address).cast();
    header.msg_hdr.msg_namelen = length;
    header.msg_hdr.msg_iov = vector;
    header.msg_hdr.msg_iovlen = 1;
}

fn checked(result: libc::c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

#[test]
fn a_reply_that_cannot_be_sent_does_not_hold_up_the_others() {
    let (socket, client) = super::tests::loopback_pair();
    let (mut socket, mut batch) = (Socket::new(socket), Datagrams::new(1));
    client.send(b"a").unwrap();
    assert_eq!(socket.receive(&mut batch).unwrap(), 1);
    // A forged query can come from port 0, to which the kernel sends nothing.
    socket.sources = [socket.sources[0]; BATCH];
    socket.sources[1].0.sin6_port = 0;
    batch.set(1, b"b");
    batch.set(2, b"c");
    assert_eq!(socket.send(&batch, 3).unwrap_err().kind(), ErrorKind::InvalidInput);
    for expected in *b"ac" {
        let mut reply = [0];
        client.recv(&mut reply).unwrap();
        assert_eq!(reply, [expected]);
    }
}
