//! Sockets on loopback that a test steers.

use crate::{Daemon, PATIENCE, State, eventually};
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::process::Command;
use std::time::Duration;

fn receive_within(socket: &UdpSocket, limit: Duration) -> Option<(Vec<u8>, SocketAddr)> {
    socket.set_read_timeout(Some(limit)).unwrap();
    let mut buffer = [0; 1 << 16];
    match socket.recv_from(&mut buffer) {
        // With a time-out, no call is restarted, and another test's child may end at any moment.
        Err(error) if error.kind() == ErrorKind::Interrupted => receive_within(socket, limit),
        received => received.ok().map(|(length, source)| (buffer[..length].into(), source)),
    }
}

/// An address that was free a moment ago, for a program that cannot say which port it got.
pub fn free_address() -> SocketAddr {
    BackEnd::new().address()
}

/// A socket for talking to one server.
pub struct Wire(UdpSocket);

impl Wire {
    pub fn to(server: SocketAddr) -> Wire {
        Wire::between(server.ip(), server)
    }

    /// It hears only what comes from exactly `server`.
    pub fn between(source: IpAddr, server: SocketAddr) -> Wire {
        let socket = UdpSocket::bind((source, 0)).unwrap();
        socket.connect(server).unwrap();
        mctiny::udp::enlarge(&socket);
        Wire(socket)
    }

    pub fn send(&self, datagram: &[u8]) {
        self.0.send(datagram).unwrap();
    }

    /// Sends one message, which holds datagrams of `step` bytes and perhaps a shorter last one.
    #[cfg(target_os = "linux")]
    pub fn send_run(&self, bytes: &[u8], step: usize) {
        use mctiny::udp::{control::set_option, offload::SEGMENT};
        set_option(&self.0, SEGMENT, step as _).unwrap();
        self.send(bytes);
        set_option(&self.0, SEGMENT, 0).unwrap();
    }

    pub fn receive_within(&self, milliseconds: u64) -> Option<Vec<u8>> {
        receive_within(&self.0, Duration::from_millis(milliseconds)).map(|(reply, _)| reply)
    }

    /// Drops the replies that have come, and returns their number.
    pub fn discard_waiting(&self) -> usize {
        let take =
            || rustix::net::recv(&self.0, &mut [0; 1], rustix::net::RecvFlags::DONTWAIT).ok();
        std::iter::from_fn(take).count()
    }

    #[track_caller]
    pub fn receive(&self) -> Vec<u8> {
        receive_within(&self.0, PATIENCE).expect("a reply").0
    }

    #[track_caller]
    pub fn ask(&self, query: &[u8]) -> Vec<u8> {
        self.send(query);
        self.receive()
    }

    /// Sends one query after another until there is a reply.
    #[track_caller]
    pub fn insist(&self, mut query: impl FnMut() -> Vec<u8>) {
        let attempt = || {
            self.send(&query());
            self.receive_within(100)
        };
        eventually(attempt).expect("a reply");
    }

    /// Requires silence, from a server that has no reply to follow it with.
    #[track_caller]
    pub fn assert_silence(&self, queries: &[Vec<u8>]) {
        queries.iter().for_each(|query| self.send(query));
        assert_eq!(self.receive_within(300), None);
    }
}

impl Daemon {
    pub fn wire(&self) -> Wire {
        Wire::to(self.address)
    }
}

/// A UDP program for a server to forward to.
pub struct BackEnd(pub UdpSocket);

impl BackEnd {
    #[allow(clippy::new_without_default)]
    pub fn new() -> BackEnd {
        BackEnd::at(([127, 0, 0, 1], 0).into())
    }

    pub fn at(address: SocketAddr) -> BackEnd {
        let socket = UdpSocket::bind(address).unwrap();
        mctiny::udp::enlarge(&socket);
        BackEnd(socket)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }

    /// `mctiny server --forward` to this.
    pub fn behind(&self, state: &State) -> Command {
        state.server(&["--forward", &self.address().to_string()])
    }

    pub fn behind_at(&self, state: &State, host: &str, port: u16) -> Daemon {
        let arguments = [host, &port.to_string(), "--forward", &self.address().to_string()];
        Daemon::of(state.command("server", &arguments))
    }

    pub fn receive_within(&self, milliseconds: u64) -> Option<(Vec<u8>, SocketAddr)> {
        receive_within(&self.0, Duration::from_millis(milliseconds))
    }

    #[track_caller]
    pub fn receive(&self) -> (Vec<u8>, SocketAddr) {
        receive_within(&self.0, PATIENCE).expect("a message")
    }

    /// Answers the next message, and returns it.
    #[track_caller]
    pub fn answer(&self, reply: &[u8]) -> Vec<u8> {
        let (message, source) = self.receive();
        self.0.send_to(reply, source).unwrap();
        message
    }
}
