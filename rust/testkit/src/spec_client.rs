//! The spec's client on a socket, one query at a time.

use crate::{Daemon, Identity, State, Wire};
use mctiny::params::COOKIE0_BYTES;
use mctiny_reference::{exchange, expand};
use mctiny_spec::client::{Connection, accept_reply0, open_reply, query_with_cookie};
use mctiny_spec::{nonce::Position, packet::Kind, partial::Encapsulation};
use std::net::SocketAddr;

/// Its clients, each told from the others by a label.
impl Identity {
    fn labelled(&self, psk: Option<[u8; 32]>, label: &str) -> exchange::Client<'_> {
        let pair = &Identity::plain(self.params, 1).files;
        exchange::Client::new(&self.spec, &self.files.public_key, pair, psk, label)
    }

    pub fn client(&self, psk: Option<[u8; 32]>) -> exchange::Client<'_> {
        self.labelled(psk, "client")
    }

    pub fn opening(&self, label: &str) -> Encapsulation {
        self.labelled(None, label).opening
    }

    pub fn query0(&self, label: &str) -> Vec<u8> {
        let client = self.labelled(None, label);
        client.query(&client.start(), Kind::Open)
    }

    /// A whole exchange with one server.
    pub fn exchange_with(&self, server: SocketAddr) -> exchange::Outcome {
        let wire = Wire::to(server);
        self.client(None).run(|_, query| wire.ask(&query))
    }

    /// Phase 0 of the plain suite.
    #[track_caller]
    pub fn open(&self, server: SocketAddr, label: &str) -> Client {
        let [(query0, key), probe] = [label, "probe"].map(|label| {
            let client = self.labelled(None, label);
            (client.query(&client.start(), Kind::Open), client.opening.key)
        });
        let wire = Wire::to(server);
        let connection = accept_reply0(&self.spec, &key, &wire.ask(&query0)).unwrap();
        Client { wire, params: self.spec, query0, probe, connection }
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
