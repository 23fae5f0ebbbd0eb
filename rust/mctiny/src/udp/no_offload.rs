//! Other Unix systems: the interface of `offload.rs`, where each message is one datagram.

use std::io;
use std::net::UdpSocket;

pub fn can_segment(_socket: &UdpSocket) -> bool {
    false
}

pub fn coalesce(_socket: &UdpSocket) -> bool {
    false
}

pub fn send(_socket: &UdpSocket, _run: &[&[u8]]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn receive(socket: &UdpSocket, buffer: &mut [u8]) -> io::Result<(usize, Option<usize>)> {
    socket.recv(buffer).map(|length| (length, None))
}
