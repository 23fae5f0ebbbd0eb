//! The spec's session client on a socket, and a back end for the server to forward to.

use super::PATIENCE;
use super::client::Wire;
use super::process::{Daemon, mctiny, server_command};
use super::state::State;
use mctiny_spec::nonce::Prefix;
use mctiny_spec::session::client::{self, Channel};
use mctiny_spec::session::{Answer, TicketKind};
use mctiny_testkit::expand_array;
use mctiny_testkit::session::{Policy, after_exchange};
use std::net::{SocketAddr, UdpSocket};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Sent {
    pub prefix: Prefix,
    pub datagram: Vec<u8>,
}

pub struct Talker(pub Channel);

impl Talker {
    /// As after a plain exchange with a server of `state`, by the client of the policy's first key.
    pub fn new(state: &State, policy: &Policy, label: &str) -> Talker {
        let keys = policy.keys(&state.current());
        let end = after_exchange(&keys, TicketKind::Plain, label);
        Talker(client::start(&end, TicketKind::Plain, &keys.psks[0]))
    }

    pub fn request(&self, message: Option<&[u8]>, room: usize) -> Sent {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let prefix = expand_array(&format!("R {}", COUNT.fetch_add(1, Relaxed)));
        Sent { prefix, datagram: client::request(&self.0, &prefix, message, room).unwrap() }
    }

    #[track_caller]
    pub fn accept(&mut self, sent: &Sent, reply: &[u8]) -> Answer {
        assert!(reply.len() <= sent.datagram.len());
        let answer;
        (self.0, answer) =
            client::accept(&self.0, &sent.prefix, reply).expect("this request's reply");
        answer
    }

    #[track_caller]
    pub fn keep_alive(&mut self, wire: &Wire) -> Answer {
        let sent = self.request(None, 0);
        self.accept(&sent, &wire.ask(&sent.datagram))
    }

    /// Requires silence. Replies to keep-alives come in order, so no time-out is needed.
    #[track_caller]
    pub fn assert_dropped(&mut self, wire: &Wire, datagram: &[u8]) {
        wire.send(datagram);
        self.keep_alive(wire);
    }
}

/// A UDP program that a test steers.
pub struct BackEnd(pub UdpSocket);

impl BackEnd {
    pub fn new() -> BackEnd {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        BackEnd(socket)
    }

    pub fn server_command(&self, state: &State) -> Command {
        forwarder(state, self.0.local_addr().unwrap())
    }

    #[track_caller]
    pub fn receive(&self) -> (Vec<u8>, SocketAddr) {
        let mut buffer = [0; 2048];
        let (length, source) = self.0.recv_from(&mut buffer).expect("a message");
        (buffer[..length].to_vec(), source)
    }

    /// Answers the next message, and returns it.
    #[track_caller]
    pub fn answer(&self, reply: &[u8]) -> Vec<u8> {
        let (message, source) = self.receive();
        self.0.send_to(reply, source).unwrap();
        message
    }
}

pub fn forwarder(state: &State, back_end: SocketAddr) -> Command {
    let mut command = server_command(&state.path);
    command.args(["--forward", &back_end.to_string()]);
    command
}

/// `mctiny client HASH`, with a cache of the test's own.
pub fn client_by_hash(state: &State, hash: &str, server: SocketAddr) -> Command {
    let mut command = mctiny("client", hash);
    command.args([server.ip().to_string(), server.port().to_string()]);
    command.env("XDG_CACHE_HOME", state.parent.path().join("cache"));
    command
}

/// `mctiny client --listen` for the only identity of `state`.
pub fn listener(state: &State, server: &Daemon) -> Daemon {
    let mut command = client_by_hash(state, &state.key_name(), server.address);
    Daemon::of(command.args(["--listen", "127.0.0.1:0"]))
}
