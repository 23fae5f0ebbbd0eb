//! The spec's client on a socket, one query at a time.

use super::{PATIENCE, pair, seed};
use mctiny::kem::PublicKey;
use mctiny::params::COOKIE0_BYTES;
use mctiny::{Key, Params};
use mctiny_spec::client::{Connection, accept_reply0, open_reply, query_with_cookie, query0};
use mctiny_spec::kem::KeyPair;
use mctiny_spec::nonce::Position;
use mctiny_spec::partial::Encapsulation;
use mctiny_testkit::{exchange, expand, expand_array, spec_params};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Duration;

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
        Wire(socket)
    }

    pub fn send(&self, datagram: &[u8]) {
        self.0.send(datagram).unwrap();
    }

    pub fn receive_within(&self, limit: Duration) -> Option<Vec<u8>> {
        self.0.set_read_timeout(Some(limit)).unwrap();
        let mut buffer = [0; 2048];
        self.0.recv(&mut buffer).ok().map(|length| buffer[..length].to_vec())
    }

    #[track_caller]
    pub fn receive(&self) -> Vec<u8> {
        self.receive_within(PATIENCE).expect("a reply")
    }

    #[track_caller]
    pub fn ask(&self, query: &[u8]) -> Vec<u8> {
        self.send(query);
        self.receive()
    }
}

/// A client that has yet to send query 0.
pub struct Opening {
    pub encapsulation: Encapsulation,
    pub query: Vec<u8>,
}

impl Opening {
    /// `label` tells it from other clients.
    pub fn new(server_key: &PublicKey, label: &str) -> Opening {
        let (ciphertext, key) = server_key.encapsulate(&seed(label)).unwrap();
        let encapsulation = Encapsulation { ciphertext, key: *key.expose() };
        let query = query0(server_key.as_bytes(), &encapsulation, &expand_array(label));
        Opening { encapsulation, query }
    }
}

/// A client that has finished phase 0.
pub struct Client {
    pub wire: Wire,
    pub params: mctiny_spec::Params,
    pub opening: Opening,
    probe: Opening,
    /// Its C0 stays the first, unless a test replaces it.
    pub connection: Connection,
}

impl Client {
    #[track_caller]
    pub fn open(params: &Params, server: SocketAddr, key: &PublicKey, label: &str) -> Client {
        let (wire, params) = (Wire::to(server), spec_params(params));
        let opening = Opening::new(key, label);
        let reply = wire.ask(&opening.query);
        let connection = accept_reply0(&params, &opening.encapsulation.key, &reply).unwrap();
        Client { wire, params, opening, probe: Opening::new(key, "probe"), connection }
    }

    pub fn query(&self, position: Position, body: &[u8]) -> Vec<u8> {
        query_with_cookie(&self.connection, position, body)
    }

    /// Query 1, with some block.
    pub fn block_query(&self, i: usize, j: usize) -> Vec<u8> {
        self.query(Position::Block(i, j), &expand("block", self.params.block_bytes()))
    }

    /// The body of the next reply, which must be for `position`.
    #[track_caller]
    pub fn receive(&self, position: Position) -> Vec<u8> {
        let reply = self.wire.receive();
        let opened = open_reply(&self.params, &self.connection.packet_key, position, &reply);
        opened.unwrap_or_else(|| panic!("expected the reply for {position:?}")).1
    }

    /// C0 and the block cookie for some block.
    #[track_caller]
    pub fn block(&self, i: usize, j: usize) -> (Vec<u8>, Vec<u8>) {
        self.wire.send(&self.block_query(i, j));
        let mut body = self.receive(Position::Block(i, j));
        let cookie = body.split_off(COOKIE0_BYTES);
        (body, cookie)
    }

    /// The block cookies of piece 0, end to end.
    pub fn first_piece_cookies(&self) -> Vec<u8> {
        let columns = self.params.block_columns();
        (0..self.params.v * columns).flat_map(|k| self.block(k / columns, k % columns).1).collect()
    }

    /// Requires silence. Replies keep their queries' order, so no time-out is needed: the next one
    /// must be for a query 0 that follows, under an S of its own.
    #[track_caller]
    pub fn assert_dropped(&self, datagram: &[u8]) {
        self.wire.send(datagram);
        let reply = self.wire.ask(&self.probe.query);
        let probed = accept_reply0(&self.params, &self.probe.encapsulation.key, &reply);
        assert!(probed.is_some(), "a datagram of {} bytes was answered", datagram.len());
    }
}

/// Runs a whole exchange, with `ask` fetching each reply. Returns the client's outcome and Z.
pub fn exchange(
    params: &Params,
    server_key: &PublicKey,
    ask: impl FnMut(Position, Vec<u8>) -> Vec<u8>,
) -> (exchange::Outcome, Key) {
    let short_term = pair(params, 1);
    let client = exchange::Client {
        server_public_key: server_key.as_bytes(),
        opening: &Opening::new(server_key, "exchange").encapsulation,
        prefix: expand_array("R"),
        key_pair: &KeyPair {
            public_key: short_term.public.as_bytes().to_vec(),
            secret_key: short_term.secret.expose().to_vec(),
        },
        cookie_delay: 0,
    };
    let outcome = exchange::run(&spec_params(params), &client, ask);
    let key = Key::from(&outcome.session.key);
    (outcome, key)
}

/// [`exchange`] with one server. Returns Z.
pub fn exchange_with(params: &Params, server: SocketAddr, server_key: &PublicKey) -> Key {
    let wire = Wire::to(server);
    exchange(params, server_key, |_, query| wire.ask(&query)).1
}
