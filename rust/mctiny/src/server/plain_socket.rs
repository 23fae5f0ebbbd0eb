//! Other Unix systems: the interface of `socket.rs`, with batches of one datagram.

use super::datagrams::Datagrams;
use std::io;
use std::net::{SocketAddr, UdpSocket};

pub struct Socket {
    socket: UdpSocket,
    source: Option<SocketAddr>,
}

impl Socket {
    pub fn new(socket: UdpSocket) -> Socket {
        Socket { socket, source: None }
    }

    pub fn forget_sources(&mut self) {
        self.source = None;
    }

    pub fn receive(&mut self, queries: &mut Datagrams) -> io::Result<usize> {
        let (length, source) =
            self.socket.recv_from(queries.buffers().next().unwrap_or_default())?;
        (queries.lengths[0], self.source) = (length, Some(source));
        Ok(1)
    }

    pub fn send(&mut self, replies: &Datagrams, count: usize) -> io::Result<()> {
        match self.source {
            Some(source) if count > 0 && replies.lengths[0] > 0 => {
                self.socket.send_to(replies.get(0), source).map(drop)
            }
            _ => Ok(()),
        }
    }
}
