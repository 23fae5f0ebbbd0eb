//! The programs at both ends of a tunnel, where a test plays them itself.

use crate::*;
use mctiny_testkit::link::Dice;
use rustix::net::sockopt;
use std::net::TcpListener;
use std::time::Duration;

/// A client's flags for the two unnamed services.
pub const LISTEN: &str = "--listen tcp://127.0.0.1:0 --listen 127.0.0.1:0";

/// Bytes that differ at each place, and for each seed.
pub fn noise(seed: usize, length: usize) -> Vec<u8> {
    let (mut dice, mut bytes) = (Dice(Dice(seed as u64).next()), vec![0; length]);
    bytes.chunks_mut(8).for_each(|it| it.copy_from_slice(&dice.next().to_le_bytes()[..it.len()]));
    bytes
}

/// As `assert_eq`, but it does not print megabytes.
#[track_caller]
pub fn assert_whole(got: &[u8], sent: &[u8]) {
    assert!(got == sent, "{} bytes differ from the {} that were sent", got.len(), sent.len());
}

fn patient(stream: TcpStream) -> TcpStream {
    stream.set_read_timeout(Some(PATIENCE)).and(stream.set_write_timeout(Some(PATIENCE))).unwrap();
    stream
}

#[track_caller]
pub fn connect(address: SocketAddr) -> TcpStream {
    patient(TcpStream::connect(address).unwrap())
}

/// A back end for each of the two unnamed services.
pub struct BackEnds {
    tcp: TcpListener,
    pub udp: BackEnd,
}

impl BackEnds {
    pub fn new() -> BackEnds {
        BackEnds::at(([127, 0, 0, 1], 0).into())
    }

    pub fn at(address: SocketAddr) -> BackEnds {
        let tcp = TcpListener::bind(address).unwrap();
        sockopt::set_socket_timeout(&tcp, sockopt::Timeout::Recv, Some(PATIENCE)).unwrap();
        BackEnds { tcp, udp: BackEnd::at(address) }
    }

    /// A server's flags for them.
    pub fn flags(&self) -> String {
        format!(
            "--forward tcp://{} --forward {}",
            self.tcp.local_addr().unwrap(),
            self.udp.address()
        )
    }

    #[track_caller]
    pub fn accept(&self) -> TcpStream {
        patient(self.tcp.accept().unwrap().0)
    }

    /// Both ends of a new connection that has carried bytes each way. The client's is first.
    #[track_caller]
    pub fn connection(&self, client: &Entrance) -> [TcpStream; 2] {
        let ends = [connect(client.tcp()), self.accept()];
        assert_talks(&ends);
        ends
    }

    /// Requires that a datagram and its reply pass at the first try. Returns where it has come from.
    #[track_caller]
    pub fn assert_flows(&self, wire: &Wire) -> SocketAddr {
        wire.send(b"question");
        let (message, source) = self.udp.receive();
        self.udp.0.send_to(b"answer", source).unwrap();
        assert_eq!((&message[..], &wire.receive()[..]), (&b"question"[..], &b"answer"[..]));
        source
    }

    /// Requires that a new connection and a new flow work.
    #[track_caller]
    pub fn assert_reached_by(&self, client: &Entrance) {
        self.connection(client);
        self.assert_flows(&Wire::to(client.udp()));
    }
}

/// Back ends, their server, and its client.
#[track_caller]
pub fn tunnel() -> (BackEnds, Gateway, Entrance) {
    let back_ends = BackEnds::new();
    let gateway = Gateway::new(&back_ends.flags());
    let client = gateway.client(LISTEN);
    (back_ends, gateway, client)
}

/// A server for the clients `roof` and `cellar`.
pub fn with_names(host: &str, flags: &str) -> (State, Command) {
    let state = State::master(&["--hybrid"]);
    let folder = state.psk_folder(&[("roof", &[201; 32]), ("cellar", &[202; 32])]);
    let mut command = Gateway::command(&state, host, flags);
    command.arg("--psk-dir").arg(folder);
    (state, command)
}

/// The flags of the client with this name.
pub fn named(gateway: &Gateway, name: &str) -> String {
    format!("{LISTEN} --psk {}", gateway.state.psk_folder(&[]).join(name).display())
}

/// Requires that what is written at one end can be read at the other.
#[track_caller]
pub fn assert_passes(mut from: impl Write + Send, mut to: impl Read, bytes: &[u8]) {
    let mut got = vec![0; bytes.len()];
    thread::scope(|scope| {
        scope.spawn(move || from.write_all(bytes).unwrap());
        to.read_exact(&mut got).unwrap();
    });
    assert_whole(&got, bytes);
}

#[track_caller]
pub fn assert_talks([near, far]: &[TcpStream; 2]) {
    assert_passes(near, far, b"question");
    assert_passes(far, near, b"answer");
}

/// All that comes before a clean end.
#[track_caller]
pub fn rest_of(mut stream: impl Read) -> Vec<u8> {
    let mut rest = Vec::new();
    stream.read_to_end(&mut rest).unwrap();
    rest
}

#[track_caller]
pub fn assert_is_reset(mut stream: impl Read) {
    let outcome = stream.read_to_end(&mut Vec::new());
    assert_eq!(outcome.map_err(|cause| cause.kind()), Err(ErrorKind::ConnectionReset));
}

/// Requires that a new connection is reset, which can happen before `connect` has returned.
#[track_caller]
pub fn assert_is_turned_away(address: SocketAddr) {
    match TcpStream::connect(address) {
        Ok(stream) => assert_is_reset(patient(stream)),
        Err(cause) => assert_eq!(cause.kind(), ErrorKind::ConnectionReset),
    }
}

pub fn reset(stream: TcpStream) {
    sockopt::set_socket_linger(&stream, Some(Duration::ZERO)).unwrap();
}

/// How a program sends its datagrams.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ports {
    One,
    NewForEach,
}

/// A program whose messages are a label and a number, and whose back end echoes them.
pub struct Asker {
    to: SocketAddr,
    ports: Ports,
    wires: Vec<Wire>,
    messages: Vec<Vec<u8>>,
}

impl Asker {
    pub fn new(client: &Entrance, ports: Ports) -> Asker {
        Asker { to: client.udp(), ports, wires: Vec::new(), messages: Vec::new() }
    }

    pub fn ask(&mut self, label: &str) {
        if self.wires.is_empty() || self.ports == Ports::NewForEach {
            self.wires.push(Wire::to(self.to));
        }
        let message = format!("{label} {}", self.messages.len()).into_bytes();
        self.wires[self.wires.len() - 1].send(&message);
        self.messages.push(message);
    }

    /// Requires that each message has come back to its own socket, with nothing else before it.
    #[track_caller]
    pub fn assert_answered(&self) {
        for (wire, message) in self.wires.iter().cycle().zip(&self.messages) {
            assert_eq!(
                wire.receive().escape_ascii().to_string(),
                message.escape_ascii().to_string()
            );
        }
    }
}

/// Calls `act` so many times, at this rate if the machine allows.
pub fn at_rate(count: u32, per_second: u32, mut act: impl FnMut()) {
    let start = Instant::now();
    for done in 0..count {
        thread::sleep((ms(1000) * done / per_second).saturating_sub(start.elapsed()));
        act();
    }
}
