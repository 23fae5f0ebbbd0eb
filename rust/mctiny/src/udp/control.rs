//! Linux: socket options, and the control messages that go beside a datagram.

#![allow(unsafe_code)]

use libc::{c_int, cmsghdr, iovec, msghdr, socklen_t};
use std::io;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::{iter, mem, ptr};

/// A control message's level and type, or an option's level and name.
pub type Name = (c_int, c_int);

const HEADER_BYTES: usize = size_of::<cmsghdr>();
/// Room for a local address and a segment's size.
const ROOM: usize = space(size_of::<libc::in6_pktinfo>()) + space(size_of::<c_int>());

const fn space(data_bytes: usize) -> usize {
    HEADER_BYTES + data_bytes.next_multiple_of(size_of::<usize>())
}

/// The control messages of one system call's message.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Control([u8; ROOM]);

impl Control {
    pub const EMPTY: Control = Control([0; ROOM]);

    /// Has `header` receive its control messages here.
    pub fn lend_to(&mut self, header: &mut msghdr) {
        (header.msg_control, header.msg_controllen) = (self.0.as_mut_ptr().cast(), ROOM as _);
    }

    /// Adds to the control messages that `header` sends from here.
    pub fn push(&mut self, header: &mut msghdr, (level, kind): Name, data: &[u8]) {
        let start: usize = header.msg_controllen as _;
        let room = &mut self.0[start..][..space(data.len())];
        // SAFETY: it is plain integers, for which zero is valid.
        let mut own: cmsghdr = unsafe { mem::zeroed() };
        own.cmsg_len = (HEADER_BYTES + data.len()) as _;
        (own.cmsg_level, own.cmsg_type) = (level, kind);
        // SAFETY: the room is longer than a header.
        unsafe { room.as_mut_ptr().cast::<cmsghdr>().write_unaligned(own) };
        room[HEADER_BYTES..][..data.len()].copy_from_slice(data);
        header.msg_controllen = (start + room.len()) as _;
        header.msg_control = self.0.as_mut_ptr().cast();
    }

    /// The data of the control message of this name, among those that `header` has received here.
    pub fn find(&self, header: &msghdr, name: Name) -> Option<&[u8]> {
        let length: usize = header.msg_controllen as _;
        let mut rest = self.0.get(..length)?;
        let mut messages = iter::from_fn(|| {
            // SAFETY: the slice has the size of a header, which is plain integers.
            let own =
                unsafe { rest.get(..HEADER_BYTES)?.as_ptr().cast::<cmsghdr>().read_unaligned() };
            let data = rest.get(HEADER_BYTES..own.cmsg_len as _)?;
            rest = rest.get(space(data.len())..).unwrap_or_default();
            Some(((own.cmsg_level, own.cmsg_type), data))
        });
        messages.find(|message| message.0 == name).map(|message| message.1)
    }
}

pub fn set_option(socket: &UdpSocket, (level, name): Name, value: c_int) -> io::Result<()> {
    let (value, length) = (ptr::from_ref(&value).cast(), size_of::<c_int>() as socklen_t);
    // SAFETY: the value has the stated size, and is only read.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, value, length) }).map(drop)
}

pub fn option(socket: &UdpSocket, (level, name): Name) -> io::Result<c_int> {
    let (mut value, mut length): (c_int, _) = (-1, size_of::<c_int>() as socklen_t);
    let (fd, room) = (socket.as_raw_fd(), (&raw mut value).cast());
    // SAFETY: the value has the stated size.
    checked(unsafe { libc::getsockopt(fd, level, name, room, &raw mut length) }).map(|_| value)
}

/// A buffer that the kernel will only read.
pub fn vector_of(bytes: &[u8]) -> iovec {
    iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() }
}

/// A buffer that the kernel will write.
pub fn vector_into(bytes: &mut [u8]) -> iovec {
    iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() }
}

/// A message of these buffers, with no address and no control message.
pub fn message_of(vectors: &[iovec]) -> msghdr {
    // SAFETY: it is integers and raw pointers, for which zero is valid.
    let mut header: msghdr = unsafe { mem::zeroed() };
    (header.msg_iov, header.msg_iovlen) = (vectors.as_ptr().cast_mut(), vectors.len() as _);
    header
}

pub fn checked(result: impl TryInto<usize>) -> io::Result<usize> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}
