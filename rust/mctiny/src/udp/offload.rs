//! Linux: `UDP_SEGMENT` sends a run of datagrams as one message, and `UDP_GRO` receives one so.

#![allow(unsafe_code)]

use super::control::{self, Control, Name, checked, message_of, vector_into, vector_of};
use super::runs::MAX_RUN;
use arrayvec::ArrayVec;
use libc::{c_int, msghdr};
use std::io;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;

pub const SEGMENT: Name = (libc::SOL_UDP, libc::UDP_SEGMENT);
const COALESCE: Name = (libc::SOL_UDP, libc::UDP_GRO);

/// A kernel before 4.18 ignores the control message, and would send a run as one long datagram. The
/// option is read, since a sandbox may pretend to set one that it does not know.
pub fn can_segment(socket: &UdpSocket) -> bool {
    control::option(socket, SEGMENT).is_ok()
}

/// Lets a read of this socket give a run of datagrams, and says whether the kernel agreed.
pub fn coalesce(socket: &UdpSocket) -> bool {
    control::set_option(socket, COALESCE, 1).is_ok()
}

/// Has the message of `header` leave as datagrams of `length` bytes.
pub fn segment(header: &mut msghdr, control: &mut Control, length: usize) {
    control.push(header, SEGMENT, &(length as u16).to_ne_bytes());
}

/// The length of all but the last datagram of a message that was received, if it is a run.
pub fn segment_bytes(header: &msghdr, control: &Control) -> Option<usize> {
    c_int::from_ne_bytes(*control.find(header, COALESCE)?.first_chunk()?).try_into().ok()
}

/// Sends all of a run on a connected socket, or none of it.
pub fn send(socket: &UdpSocket, run: &[&[u8]]) -> io::Result<()> {
    let vectors: ArrayVec<_, MAX_RUN> = run.iter().copied().map(vector_of).collect();
    let (mut header, mut control) = (message_of(&vectors), Control::EMPTY);
    segment(&mut header, &mut control, run[0].len());
    // SAFETY: the header points to buffers of the stated sizes, which outlive the call.
    checked(unsafe { libc::sendmsg(socket.as_raw_fd(), &raw const header, 0) }).map(drop)
}

/// Reads a message from a connected socket. Returns its length, and that of its segments.
pub fn receive(socket: &UdpSocket, buffer: &mut [u8]) -> io::Result<(usize, Option<usize>)> {
    let (vectors, mut control) = ([vector_into(buffer)], Control::EMPTY);
    let mut header = message_of(&vectors);
    control.lend_to(&mut header);
    // SAFETY: as in `send`, and nothing else uses the buffers during the call.
    let length = checked(unsafe { libc::recvmsg(socket.as_raw_fd(), &raw mut header, 0) })?;
    Ok((length, segment_bytes(&header, &control)))
}
