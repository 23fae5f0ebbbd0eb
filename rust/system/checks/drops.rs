//! Sending a running server a datagram for each reason that it has to drop one.

use crate::process::{PATIENCE, Running, wait_for};
use mctiny::kem::PublicKey;
use mctiny::params::{HASH_BYTES, NONCE_BYTES, TAG_BYTES};
use mctiny::state::{CookieFiles, LongTermKeys, StateDir};
use mctiny::{Backend, Key, Kind, Params};
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::kernels::Hasher;
use mctiny_core::server::{DropReason, Endpoint, Keys, Outcome};
use mctiny_spec::client::{self, Connection};
use mctiny_spec::{nonce::Position, partial::Encapsulation};
use mctiny_testkit::{expand, expand_array, flip_bit, spec_params};
use std::fs;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::Path;

/// A client of the server under test, whose state directory it can read and change.
pub struct Sender<'a> {
    params: &'static Params,
    state: &'a Path,
    identities: LongTermKeys,
    socket: UdpSocket,
    opening: Encapsulation,
    query0: Vec<u8>,
}

impl<'a> Sender<'a> {
    pub fn new(
        params: &'static Params,
        state: &'a Path,
        key: &PublicKey,
        server: SocketAddr,
    ) -> Sender<'a> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        socket.connect(server).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let (ciphertext, shared) = key.encapsulate(&Key::from(&expand_array("drops"))).unwrap();
        let opening = Encapsulation { ciphertext, key: *shared.expose() };
        let query0 = client::query0(key.as_bytes(), &opening, &expand_array("R"));
        let identities = LongTermKeys::load(&StateDir::open(state).unwrap(), Some(params), drop);
        Sender { params, state, identities: identities.unwrap(), socket, opening, query0 }
    }

    /// Sends every bad datagram, and requires silence. Returns the reasons, each once.
    pub fn send_all(&self, server: &mut Running) -> Vec<DropReason> {
        let spec = spec_params(self.params);
        let connection = client::accept_reply0(&spec, &self.opening.key, &self.ask(&self.query0));
        let connection = connection.unwrap();
        let mut cases = self.bad_openings();
        cases.extend(self.bad_queries(&connection));
        for (reason, datagram) in &cases {
            assert_eq!(self.reason_for(datagram), Some(*reason));
            self.socket.send(datagram).unwrap();
            self.expect_no_reply_so_far(&connection);
        }
        self.send_without_current_key(server);
        self.expect_no_reply_so_far(&connection);

        let mut reasons = vec![DropReason::NoCurrentKey];
        reasons.extend(cases.iter().map(|(reason, _)| reason));
        reasons.sort_by_key(|&reason| reason as usize);
        reasons.dedup();
        reasons
    }

    fn bad_openings(&self) -> Vec<(DropReason, Vec<u8>)> {
        let (kem, query) = (self.params.kem, &self.query0);
        let hash_at = 8 * (TAG_BYTES + self.params.query_body_bytes(Kind::Open));
        let ciphertext_at = hash_at + 8 * HASH_BYTES;
        let mut cases = vec![
            (DropReason::Malformed, Vec::new()),
            (DropReason::Malformed, query[1..].to_vec()),
            (DropReason::Malformed, vec![0; 2 * self.params.max_query_bytes()]),
            (DropReason::UnknownIdentity, flip_bit(query, hash_at)),
            (DropReason::BadQuery, flip_bit(query, 0)),
            // The KEM rejects this one implicitly.
            (DropReason::BadQuery, flip_bit(query, ciphertext_at)),
        ];
        if !kem.rows().is_multiple_of(8) {
            cases.push((DropReason::BadCiphertext, flip_bit(query, ciphertext_at + kem.rows())));
        }
        cases
    }

    fn bad_queries(&self, connection: &Connection) -> Vec<(DropReason, Vec<u8>)> {
        let (params, kem) = (self.params, self.params.kem);
        let (columns, cookie_bytes) = (params.block_columns(), params.block_cookie_bytes());
        let cookies: Vec<u8> = (0..params.v * columns)
            .flat_map(|at| self.block_cookie(connection, at / columns, at % columns))
            .collect();
        let syndrome = vec![0; kem.syndrome_bytes()];
        let piece = |body: &[u8]| client::query_with_cookie(connection, Position::Piece(0), body);
        let mut cases = vec![
            (DropReason::BadBlockCookie, piece(&flip_bit(&cookies, 8 * cookie_bytes))),
            (DropReason::UnknownCookieKey, piece(&flip_bit(&cookies, 8 * cookies.len() - 1))),
        ];
        let finish = |syndrome: &[u8]| client::query3(connection, syndrome);
        for query in [self.block_query(connection, 0, 0), piece(&cookies), finish(&syndrome)] {
            assert_eq!(self.reason_for(&query), None);
            let index_byte_at = 8 * (query.len() - NONCE_BYTES - 1);
            cases.push((DropReason::UnknownCookieKey, flip_bit(&query, index_byte_at + 7)));
            cases.push((DropReason::BadCookie, flip_bit(&query, index_byte_at - 1)));
            cases.push((DropReason::BadQuery, flip_bit(&query, 0)));
        }
        if !kem.rows().is_multiple_of(8) {
            cases.push((DropReason::BadSyndrome, finish(&flip_bit(&syndrome, kem.rows()))));
        }
        cases
    }

    fn send_without_current_key(&self, server: &mut Running) {
        let folder = self.state.join("secret/temporary-cookie-keys");
        let (aside, barren) = (self.state.join("aside"), self.state.join("barren"));
        // It has no key, and gets none, since a rotation cannot make its link.
        fs::create_dir_all(barren.join("latest-tmp")).unwrap();
        let replace = |new: &Path, old: &Path| {
            fs::rename(&folder, old).and_then(|()| fs::rename(new, &folder)).unwrap();
        };
        server.prints_after("answering no queries", || replace(&barren, &aside));
        assert_eq!(self.reason_for(&self.query0), Some(DropReason::NoCurrentKey));
        // Once the server has taken the second datagram, it is done with the first.
        for datagram in [&self.query0[..], &[0]] {
            self.socket.send(datagram).unwrap();
            wait_for("the server to read", || self.server_queue_is_empty().then_some(()));
        }
        server.prints_after("current cookie key", || replace(&aside, &barren));
    }

    fn server_queue_is_empty(&self) -> bool {
        let address = format!("0100007F:{:04X}", self.socket.peer_addr().unwrap().port());
        fs::read_to_string("/proc/net/udp").unwrap().lines().any(|line| {
            let fields: Vec<_> = line.split_whitespace().collect();
            fields[1] == address && fields[4].ends_with(":00000000")
        })
    }

    /// Why a server on this state drops `datagram`. The one under test does not say.
    fn reason_for(&self, datagram: &[u8]) -> Option<DropReason> {
        let files = CookieFiles::read(&StateDir::open(self.state).unwrap());
        let mut hasher = Hasher::new(Backend::best()).unwrap();
        let mut ring = KeyRing::new(None, &mut hasher);
        files.keys.iter().flatten().for_each(|it| ring.insert(&it.key, &mut hasher));
        ring.set_current(files.current.ok().map(|it| it.key.slot()));
        let (keys, mut reason) = (Keys { identities: &self.identities, ring: &ring }, None);
        let mut server = Endpoint::new(self.params, Backend::best()).unwrap();
        server.respond(keys, Key::default(), &[datagram], &mut |_, outcome: Outcome| {
            reason = outcome.err()
        });
        reason
    }

    /// Replies keep their queries' order, so the next must be for this block, which no bad
    /// datagram names.
    fn expect_no_reply_so_far(&self, connection: &Connection) {
        self.block_cookie(connection, self.params.block_rows() - 1, 0);
    }

    fn block_query(&self, connection: &Connection, i: usize, j: usize) -> Vec<u8> {
        let block = expand("block", self.params.block_bytes());
        client::query_with_cookie(connection, Position::Block(i, j), &block)
    }

    fn block_cookie(&self, connection: &Connection, i: usize, j: usize) -> Vec<u8> {
        let reply = self.ask(&self.block_query(connection, i, j));
        let accepted = client::accept_reply1(&spec_params(self.params), connection, i, j, &reply);
        accepted.expect("the next reply is this block's").1
    }

    fn ask(&self, query: &[u8]) -> Vec<u8> {
        self.socket.send(query).unwrap();
        let mut reply = vec![0; query.len()];
        let length = self.socket.recv(&mut reply).expect("a reply");
        reply[..length].to_vec()
    }
}
