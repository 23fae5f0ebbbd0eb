//! Sending a running server a datagram for each reason that it has to drop one.

use mctiny::params::{HASH_BYTES, NONCE_BYTES, TAG_BYTES};
use mctiny::state::{CookieFiles, LongTermKeys, StateDir};
use mctiny::{Backend, Key, Kind};
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::kernels::Hasher;
use mctiny_core::server::{DropReason, Endpoint, Keys, Outcome};
use mctiny_spec::nonce::Position;
use mctiny_testkit::{Client, Daemon, State, flip_bit, wait_until};
use std::fs;
use std::path::Path;

/// A client of the server under test, whose state directory it can read and change.
pub struct Sender<'a> {
    state: &'a State,
    server: &'a Daemon,
    identities: LongTermKeys,
    client: Client,
}

impl<'a> Sender<'a> {
    pub fn new(state: &'a State, server: &'a Daemon) -> Sender<'a> {
        let folder = StateDir::open(&state.path).unwrap();
        let identities = LongTermKeys::load(&folder, Some(state.params), drop).unwrap();
        Sender { state, server, identities, client: state.open(server) }
    }

    /// Sends every bad datagram, and requires silence. Returns the reasons, each once.
    pub fn send_all(&self) -> Vec<DropReason> {
        // Replies keep their queries' order, so the next must be for this block, which no bad
        // datagram names.
        let expect_no_reply_so_far = || self.client.block(self.state.params.block_rows() - 1, 0);
        let mut reasons = vec![DropReason::NoCurrentKey];
        for (reason, datagram) in [self.bad_openings(), self.bad_queries()].concat() {
            assert_eq!(self.reason_for(&datagram), Some(reason));
            self.client.wire.send(&datagram);
            expect_no_reply_so_far();
            reasons.push(reason);
        }
        self.send_without_current_key();
        expect_no_reply_so_far();
        reasons.sort_by_key(|&reason| reason as usize);
        reasons.dedup();
        reasons
    }

    fn bad_openings(&self) -> Vec<(DropReason, Vec<u8>)> {
        let (params, query) = (self.state.params, &self.client.query0);
        let kem = params.kem;
        let hash_at = 8 * (TAG_BYTES + params.query_body_bytes(Kind::Open));
        let ciphertext_at = hash_at + 8 * HASH_BYTES;
        let mut cases = vec![
            (DropReason::Malformed, Vec::new()),
            (DropReason::Malformed, query[1..].to_vec()),
            (DropReason::Malformed, vec![0; 2 * params.max_query_bytes()]),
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

    fn bad_queries(&self) -> Vec<(DropReason, Vec<u8>)> {
        let (client, kem) = (&self.client, self.state.params.kem);
        let (cookies, syndrome) = (client.first_piece_cookies(), vec![0; kem.syndrome_bytes()]);
        let cookie_bytes = client.params.block_cookie_bytes();
        let piece = |body: &[u8]| client.query(Position::Piece(0), body);
        let mut cases = vec![
            (DropReason::BadBlockCookie, piece(&flip_bit(&cookies, 8 * cookie_bytes))),
            (DropReason::UnknownCookieKey, piece(&flip_bit(&cookies, 8 * cookies.len() - 1))),
        ];
        let finish = |syndrome: &[u8]| client.query(Position::Finish, syndrome);
        for query in [client.block_query(0, 0), piece(&cookies), finish(&syndrome)] {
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

    fn send_without_current_key(&self) {
        let folder = self.state.cookie_folder();
        let (aside, barren) = (self.state.beside("aside"), self.state.beside("barren"));
        // It has no key, and gets none, since a rotation cannot make its link.
        fs::create_dir_all(barren.join("latest-tmp")).unwrap();
        let replace = |new: &Path, old: &Path| {
            fs::rename(&folder, old).and_then(|()| fs::rename(new, &folder)).unwrap();
        };
        self.server.logs_after("answering no queries", || replace(&barren, &aside));
        assert_eq!(self.reason_for(&self.client.query0), Some(DropReason::NoCurrentKey));
        // Once the server has taken the second datagram, it is done with the first.
        for datagram in [&self.client.query0[..], &[0]] {
            self.client.wire.send(datagram);
            wait_until(|| self.server_queue_is_empty());
        }
        self.server.logs_after("current cookie key", || replace(&aside, &barren));
    }

    fn server_queue_is_empty(&self) -> bool {
        let address = format!("0100007F:{:04X}", self.server.address.port());
        fs::read_to_string("/proc/net/udp").unwrap().lines().any(|line| {
            let fields: Vec<_> = line.split_whitespace().collect();
            fields[1] == address && fields[4].ends_with(":00000000")
        })
    }

    /// Why a server on this state drops `datagram`. The one under test does not say.
    fn reason_for(&self, datagram: &[u8]) -> Option<DropReason> {
        let files = CookieFiles::read(&StateDir::open(&self.state.path).unwrap());
        let mut hasher = Hasher::new(Backend::best()).unwrap();
        let mut ring = KeyRing::new(None, &mut hasher);
        files.keys.iter().flatten().for_each(|it| ring.insert(&it.key, &mut hasher));
        ring.set_current(files.current.ok().map(|it| it.key.slot()));
        let (keys, mut reason) = (Keys { identities: &self.identities, ring: &ring }, None);
        let mut server = Endpoint::new(self.state.params, Backend::best()).unwrap();
        server.respond(keys, Key::default(), &[datagram], &mut |_, outcome: Outcome| {
            reason = outcome.err()
        });
        reason
    }
}
