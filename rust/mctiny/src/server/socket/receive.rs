//! Reading a batch of messages, any of which may be a run of up to 64 KiB.
//!
//! The kernel drops what does not fit a message's buffer, and 32 buffers of 64 KiB would triple the
//! server's memory. So one call peeks at the lengths of the messages that wait, and a second reads as
//! many as fit into the room for one batch. A message that is longer than that room is copied out in
//! parts. Nothing else reads the socket, so each call meets the same messages.

#![allow(unsafe_code)]

use super::{Route, Socket};
use crate::server::received::Received;
use crate::udp::control::{self, Control, Name, checked, message_of, vector_into, vector_of};
use crate::udp::offload;
use crate::udp::runs::Segments;
use arrayvec::ArrayVec;
use libc::{MSG_DONTWAIT, MSG_PEEK, MSG_TRUNC, MSG_WAITFORONE, c_int, mmsghdr};
use mctiny_core::kernels::secrecy::wipe;
use mctiny_core::server::BATCH;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::{io, mem, ptr};

/// Where in the queue's bytes a peek starts. The kernel moves that on by what a peek returns, and back
/// by what a read returns. With `MSG_TRUNC`, both return a message's whole length.
const PEEK_OFFSET: Name = (libc::SOL_SOCKET, libc::SO_PEEK_OFF);

/// What is known of the kernel's queue. Between calls, a peek starts behind these messages.
#[derive(Default)]
pub(super) struct Queue {
    /// Those of its first messages.
    lengths: ArrayVec<usize, BATCH>,
    /// The bytes of the first that have been copied out.
    taken: usize,
}

impl Socket {
    /// A socket that takes runs whole, if the kernel can both coalesce them and tell their lengths.
    pub fn coalescing(socket: UdpSocket) -> Socket {
        // The option is read back, since a sandbox may pretend to set one that it does not know.
        let can_peek = control::set_option(&socket, PEEK_OFFSET, 0).is_ok()
            && control::option(&socket, PEEK_OFFSET).is_ok_and(|offset| offset == 0);
        let queue = (can_peek && offload::coalesce(&socket)).then(Queue::default);
        Socket { queue, ..Socket::new(socket) }
    }

    /// Waits for one message until the socket's time-out, and takes those behind it too. Returns
    /// whether that emptied the queue. What was sent to a group is void, or a single forged query
    /// would draw a reply from every server in it.
    pub fn receive(&mut self, received: &mut Received<Route>) -> io::Result<bool> {
        let Socket { socket, queue: Some(queue), .. } = self else {
            let lengths = [received.longest; BATCH];
            return read(&self.socket, &lengths, received, MSG_WAITFORONE).map(|it| it < BATCH);
        };
        queue.look_ahead(socket)?;
        let has_seen_all = !queue.lengths.is_full();
        let is_long = queue.lengths[0] > received.bytes.len();
        let outcome = match is_long {
            true => queue.take_part(socket, received),
            false => queue.take_whole(socket, received),
        };
        // Another process with a copy of the socket could empty the queue.
        if outcome.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::WouldBlock) {
            *queue = Queue::default();
        }
        if is_long || outcome.is_err() {
            control::set_option(socket, PEEK_OFFSET, queue.lengths.iter().sum::<usize>() as _)?;
        }
        outcome.map(|()| has_seen_all && queue.lengths.is_empty())
    }
}

impl Queue {
    /// Learns the lengths of further messages. It waits only if it knows of none, and then fails unless
    /// it finds one.
    fn look_ahead(&mut self, socket: &UdpSocket) -> io::Result<()> {
        if self.lengths.is_full() {
            return Ok(());
        }
        let headers = &mut [without_room(); BATCH][self.lengths.len()..];
        let patience = if self.lengths.is_empty() { MSG_WAITFORONE } else { MSG_DONTWAIT };
        // SAFETY: the headers point to nothing.
        let peeked = unsafe { receive_messages(socket, headers, MSG_PEEK | MSG_TRUNC | patience) };
        let found = &headers[..*peeked.as_ref().unwrap_or(&0)];
        self.lengths.extend(found.iter().map(|header| header.msg_len as usize));
        match self.lengths.is_empty() {
            true => peeked.and(Err(io::ErrorKind::WouldBlock.into())),
            false => Ok(()),
        }
    }

    fn take_whole(&mut self, socket: &UdpSocket, received: &mut Received<Route>) -> io::Result<()> {
        let count = read(socket, &self.lengths, received, MSG_TRUNC | MSG_DONTWAIT)?;
        self.lengths.drain(..count);
        Ok(())
    }

    /// Copies out the next datagrams of the first message, and drops that message after its last.
    fn take_part(&mut self, socket: &UdpSocket, received: &mut Received<Route>) -> io::Result<()> {
        let rest = self.lengths[0] - self.taken;
        let copied = rest.min(received.bytes.len());
        control::set_option(socket, PEEK_OFFSET, self.taken as _)?;
        read(socket, &[copied], received, MSG_PEEK | MSG_DONTWAIT)?;
        // A datagram that the room ends in is left for the next part, unless it fills the room alone.
        let segments = &mut received.messages[0].segments;
        let part = match segments.step() {
            Some(step) if copied < rest => rest.min(step * (copied / step).max(1)),
            _ => rest,
        };
        *segments = Segments::new(0..part.min(copied), segments.step());
        wipe(&mut received.bytes[part.min(copied)..copied]);
        self.taken += part;
        if part == rest {
            // SAFETY: the header points to nothing.
            unsafe { receive_messages(socket, &mut [without_room()], MSG_DONTWAIT) }?;
            self.lengths.remove(0);
            self.taken = 0;
        }
        Ok(())
    }
}

/// Reads as many messages of these lengths as fit, and returns their number.
fn read(
    socket: &UdpSocket,
    lengths: &[usize],
    received: &mut Received<Route>,
    flags: c_int,
) -> io::Result<usize> {
    let (mut vectors, mut controls) = ([[vector_of(&[])]; BATCH], [Control::EMPTY; BATCH]);
    let (mut rest, mut headers) = (&mut received.bytes[..], ArrayVec::<_, BATCH>::new());
    let parts = vectors.iter_mut().zip(&mut controls).zip(&mut *received.messages);
    for (&length, ((vector, control), message)) in lengths.iter().zip(parts) {
        let Some((room, behind)) = mem::take(&mut rest).split_at_mut_checked(length) else { break };
        (*vector, rest) = ([vector_into(room)], behind);
        let mut header = message_of(vector);
        control.lend_to(&mut header);
        message.route.lend_to(&mut header);
        headers.push(mmsghdr { msg_hdr: header, msg_len: 0 });
    }
    // SAFETY: each header points to a vector, a buffer, a route and room for control messages, of the
    // stated sizes, which outlive the call and are not otherwise used during it.
    let count = unsafe { receive_messages(socket, &mut headers, flags) }?;
    let (mut start, parts) = (0, headers.iter().zip(&controls).zip(lengths));
    for (message, ((header, control), &room)) in received.messages[..count].iter_mut().zip(parts) {
        let bytes = start..start + room.min(header.msg_len as usize);
        message.segments = Segments::new(bytes, offload::segment_bytes(&header.msg_hdr, control));
        message.route.read_destination(&header.msg_hdr, control);
        message.is_void = message.route.is_to_group();
        start += room;
    }
    received.waiting = 0..count;
    Ok(count)
}

fn without_room() -> mmsghdr {
    mmsghdr { msg_hdr: message_of(&[]), msg_len: 0 }
}

/// # Safety
/// The kernel must be free to write to all that the headers point to.
unsafe fn receive_messages(
    socket: &UdpSocket,
    headers: &mut [mmsghdr],
    flags: c_int,
) -> io::Result<usize> {
    let (fd, count) = (socket.as_raw_fd(), headers.len());
    // SAFETY: the caller's promise.
    checked(unsafe {
        libc::recvmmsg(fd, headers.as_mut_ptr(), count as _, flags as _, ptr::null_mut())
    })
}
