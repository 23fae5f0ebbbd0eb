//! Linux: a batch is received at once, and one system call sends its replies.

mod receive;
mod route;
mod send;
#[cfg(test)]
mod tests;

pub use route::{Route, note_destinations};

use crate::udp::offload;
use crate::udp::runs::Segmenter;
use std::net::UdpSocket;
use std::os::fd::{AsFd, BorrowedFd};

pub struct Socket {
    socket: UdpSocket,
    segmenter: Segmenter,
    /// `None` if each message is one datagram.
    queue: Option<receive::Queue>,
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Socket {
    /// It changes nothing about the socket, so it suits a copy that only sends.
    pub fn new(socket: UdpSocket) -> Socket {
        let mut segmenter = Segmenter::default();
        segmenter.is_possible = offload::can_segment(&socket);
        Socket { socket, segmenter, queue: None }
    }
}
