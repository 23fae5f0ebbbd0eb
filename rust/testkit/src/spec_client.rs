//! The spec's client on a socket, one query at a time.

use crate::{Daemon, Identity, State, Wire, driver};
use mctiny::params::COOKIE0_BYTES;
use mctiny_reference::exchange::{self, Outcome};
use mctiny_reference::{expand, expand_array};
use mctiny_spec::client::{Connection, accept_reply0, open_reply, query_with_cookie, query0};
use mctiny_spec::nonce::Position;
use mctiny_spec::partial::Encapsulation;
use std::net::SocketAddr;

/// Its clients, each told from the others by a label.
impl Identity {
    pub fn opening(&self, label: &str) -> Encapsulation {
        let (ciphertext, key) = self.public.encapsulate(&(&expand_array(label)).into()).unwrap();
        Encapsulation { ciphertext, key: *key.expose() }
    }

    pub fn query0(&self, label: &str) -> Vec<u8> {
        query0(self.public.as_bytes(), &self.opening(label), &expand_array(label))
    }

    #[track_caller]
    pub fn open(&self, server: SocketAddr, label: &str) -> Client {
        let (wire, query0) = (Wire::to(server), self.query0(label));
        let connection = accept_reply0(&self.spec, &self.opening(label).key, &wire.ask(&query0));
        let probe = (self.query0("probe"), self.opening("probe").key);
        Client { wire, params: self.spec, query0, probe, connection: connection.unwrap() }
    }

    pub fn client(&self, psk: Option<[u8; 32]>) -> exchange::Client<'_> {
        let pair = &Identity::plain(self.params, 1).files;
        exchange::Client::new(&self.spec, &self.files.public_key, pair, psk, "client")
    }

    /// Runs a whole exchange, with `ask` fetching each reply.
    pub fn exchange(
        &self,
        psk: Option<[u8; 32]>,
        mut ask: impl FnMut(mctiny_core::packet::Position, Vec<u8>) -> Vec<u8>,
    ) -> Outcome {
        self.client(psk).run(|kind, query| ask(driver::position(kind), query))
    }

    /// An exchange with one server. Returns Z, and the last query.
    pub fn exchange_with(&self, server: SocketAddr) -> ([u8; 32], Vec<u8>) {
        let (wire, mut last) = (Wire::to(server), Vec::new());
        let outcome = self.exchange(None, |_, query| {
            last = query;
            wire.ask(&last)
        });
        (outcome.session.key, last)
    }
}

impl State {
    /// A client of the only identity.
    #[track_caller]
    pub fn open(&self, server: &Daemon) -> Client {
        self.identity().open(server.address, "client")
    }

    /// The same, once a block of its key has been answered too.
    #[track_caller]
    pub fn assert_served_by(&self, server: &Daemon) -> Client {
        let client = self.open(server);
        client.block(0, 0);
        client
    }
}

/// A client that has finished phase 0.
pub struct Client {
    pub wire: Wire,
    pub params: mctiny_spec::Params,
    pub query0: Vec<u8>,
    /// Another query 0, and its S.
    probe: (Vec<u8>, [u8; 32]),
    /// Its C0 stays the first, unless a test replaces it.
    pub connection: Connection,
}

impl Client {
    pub fn moved_to(self, server: &Daemon) -> Client {
        Client { wire: server.wire(), ..self }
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
        let reply = self.wire.ask(&self.probe.0);
        let probed = accept_reply0(&self.params, &self.probe.1, &reply);
        assert!(probed.is_some(), "a datagram of {} bytes was answered", datagram.len());
    }
}
