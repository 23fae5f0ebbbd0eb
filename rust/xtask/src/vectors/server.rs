//! Single datagrams at the server: those that it answers, and those that it drops.

use super::exchanges::{Exchange, Parties};
use super::format::{hex_list, merge};
use hex::encode as hex;
use mctiny_reference::vectors::drop_reason_name;
use mctiny_reference::{encapsulate, expand, expand_array, flip_bit};
use mctiny_spec::Params;
use mctiny_spec::bytes::{KEY_BYTES, concat};
use mctiny_spec::client::{self, Connection, query_with_cookie, query2, query3, seal_query};
use mctiny_spec::cookie::{Secrets, seal_block_cookie, seal_cookie0};
use mctiny_spec::nonce::{Direction, NONCE_BYTES, Position, parse_position, position_bytes};
use mctiny_spec::params::{COOKIE0_BYTES, EXTENSION_BYTES};
use mctiny_spec::partial::{Encapsulation, finalise};
use mctiny_spec::rotation::WINDOW;
use mctiny_spec::seed::error_vector;
use mctiny_spec::server::DropReason::{self, *};
use mctiny_spec::server::{Randomness, classify, open_query, respond_or_drop};
use mctiny_spec::shake::hash;
use serde_json::{Value, json};

/// Cases that start from the packets of the plain exchange.
struct Cases<'a> {
    params: &'a Params,
    parties: &'a Parties,
    exchange: &'a Exchange,
    connection: &'a Connection,
    secrets: Secrets,
    cases: Vec<Value>,
}

pub fn generate(parties: &Parties, exchange: &Exchange) -> Vec<Value> {
    let seed = exchange.seeds[exchange.seeds.len() - 1];
    let mut cases = Cases {
        params: &parties.params,
        parties,
        exchange,
        connection: &exchange.outcome.connection,
        secrets: Secrets { packet_key: exchange.opening.key, seed },
        cases: Vec::new(),
    };
    cases.framing();
    cases.openings();
    cases.cookie0();
    cases.blocks();
    cases.pieces();
    cases.syndromes();
    cases.cases
}

/// The datagram with another pair of position bytes.
fn relabelled(datagram: &[u8], bytes: [u8; 2]) -> Vec<u8> {
    concat(&datagram[..datagram.len() - bytes.len()], &bytes)
}

impl Cases<'_> {
    fn query(&self, position: Position) -> Vec<u8> {
        self.exchange.packet(position).query.clone()
    }

    fn case(&mut self, name: &str, rotations: usize, query: &[u8], drop: Option<DropReason>) {
        let randomness = Randomness { seed: self.secrets.seed, prefix: expand_array(name) };
        let keys = self.parties.server_keys(rotations);
        let outcome = respond_or_drop(self.params, &keys, &randomness, query);
        assert_eq!(outcome.as_ref().err(), drop.as_ref(), "{name}");
        let mut parts = vec![json!({"name": name, "rotations": rotations, "query": hex(query)})];
        match outcome {
            Err(reason) => parts.push(json!({"drop": drop_reason_name(reason)})),
            Ok(reply) => {
                parts.push(json!({"prefix": hex(randomness.prefix), "reply": hex(reply)}));
                parts.push(self.extras(query));
            }
        }
        self.cases.push(merge(parts));
    }

    /// What else the server draws or learns in answering a query.
    fn extras(&self, query: &[u8]) -> Value {
        let query = classify(self.params, query).expect("it was answered");
        match query.position {
            Position::Open => json!({"seeds": hex_list(&self.exchange.seeds)}),
            Position::Finish => {
                let syndrome = open_query(&query, &self.secrets.packet_key).expect("it opened");
                let error = error_vector(self.params, &self.secrets.seed);
                json!({"session_key": hex(finalise(self.params, &error, &syndrome).key)})
            }
            _ => json!({}),
        }
    }

    fn answered(&mut self, name: &str, rotations: usize, query: &[u8]) {
        self.case(name, rotations, query, None);
    }

    fn dropped(&mut self, reason: DropReason, name: &str, query: &[u8]) {
        self.case(name, 0, query, Some(reason));
    }

    fn framing(&mut self) {
        let params = self.params;
        let (block, piece) = (Position::Block(0, 0), Position::Piece(0));
        let finish = self.query(Position::Finish);
        self.dropped(Malformed, "empty", &[]);
        self.dropped(Malformed, "less than a nonce", &finish[finish.len() - NONCE_BYTES + 1..]);
        self.dropped(Malformed, "only a nonce", &finish[finish.len() - NONCE_BYTES..]);
        self.dropped(Malformed, "reply 3", &self.exchange.packet(Position::Finish).reply);
        for (phase, position) in [Position::Open, block, piece, Position::Finish].iter().enumerate()
        {
            let query = self.query(*position);
            self.dropped(Malformed, &format!("query {phase} a byte short"), &query[1..]);
            self.dropped(Malformed, &format!("query {phase} a byte long"), &concat(&[0], &query));
            let turned = relabelled(&query, position_bytes(*position, Direction::Reply));
            self.dropped(Malformed, &format!("query {phase} with a reply's nonce"), &turned);
        }
        let bytes = |position| position_bytes(position, Direction::Query);
        let outside = [
            ("query 0 at a position 2, 0", Position::Open, [2, 0]),
            ("query 0 at a position 0, 1", Position::Open, [0, 1]),
            ("query 3 at a position 252, 255", Position::Finish, [252, 255]),
            ("query 3 at a position 254, 254", Position::Finish, [254, 254]),
            ("a block column before the first", block, [0, bytes(block)[1] - 1]),
            ("a block column too many", block, bytes(Position::Block(0, params.block_columns()))),
            ("a block row too many", block, bytes(Position::Block(params.block_rows(), 0))),
            ("a piece too many", piece, bytes(Position::Piece(params.pieces()))),
        ];
        for (name, position, bytes) in outside {
            let query = relabelled(&self.query(position), bytes);
            // A set that fills a nonce domain has no position just past it.
            if parse_position(params, bytes, Direction::Query).is_none() {
                self.dropped(Malformed, name, &query);
            }
        }
    }

    fn openings(&mut self) {
        let (params, opening) = (self.params, &self.exchange.opening);
        let (server, prefix) = (&self.parties.server.public_key, &self.exchange.client_prefix);
        let query = self.query(Position::Open);
        self.answered("query 0", 0, &query);
        self.answered("query 0 after 8 rotations", WINDOW, &query);

        let source = concat(&hash(server), &opening.ciphertext);
        let extension = expand("extension", EXTENSION_BYTES);
        let extended = seal_query(&extension, &source, prefix, Position::Open, &opening.key);
        self.answered("query 0 with an extension", 0, &extended);

        let other = &self.parties.client.public_key;
        let (_, second) = encapsulate(params, other, "second identity");
        self.answered("query 0 to a second identity", 0, &client::query0(other, &second, prefix));

        let ciphertext_bit = 8 * (query.len() - NONCE_BYTES - params.ciphertext_bytes());
        let unknown = flip_bit(&query, ciphertext_bit - 1);
        self.dropped(UnknownIdentity, "query 0 to an unknown identity", &unknown);
        self.dropped(BadQuery, "query 0 with a changed tag", &flip_bit(&query, 0));
        self.dropped(BadQuery, "query 0 with a changed c", &flip_bit(&query, ciphertext_bit));
        if params.confirmation {
            let changed = flip_bit(&query, 8 * (query.len() - NONCE_BYTES) - 1);
            self.dropped(BadQuery, "query 0 with a changed C", &changed);
        }
        if params.rows() % 8 != 0 {
            // Some KEM libraries return this key with their error.
            let ciphertext = flip_bit(&opening.ciphertext, params.rows());
            let padded = Encapsulation { ciphertext, key: [0xff; KEY_BYTES] };
            let query = client::query0(server, &padded, prefix);
            self.dropped(BadCiphertext, "query 0 with a padding bit, under an all-ones S", &query);
            let both = flip_bit(&query, ciphertext_bit - 1);
            self.dropped(UnknownIdentity, "query 0 with a padding bit and no identity", &both);
        }
    }

    fn cookie0(&mut self) {
        for (phase, position) in [(1, Position::Block(0, 0)), (2, Position::Piece(0))] {
            let query = self.query(position);
            self.answered(&format!("query {phase} after 7 rotations"), WINDOW - 1, &query);
            let name = format!("query {phase} after 8 rotations");
            self.case(&name, WINDOW, &query, Some(UnknownCookieKey));
        }
        let query = self.query(Position::Finish);
        self.answered("query 3 after 7 rotations", WINDOW - 1, &query);
        self.case("query 3 after 8 rotations", WINDOW, &query, Some(UnknownCookieKey));

        let nonce_bit = 8 * (query.len() - NONCE_BYTES);
        let (cookie_bit, index_bit) = (nonce_bit - 8 * COOKIE0_BYTES, nonce_bit - 8);
        let changes = [
            (UnknownCookieKey, "C0 names an empty slot", index_bit),
            (UnknownCookieKey, "C0 with bit 3 of its index byte changed", index_bit + 3),
            (UnknownCookieKey, "C0 with bit 7 of its index byte changed", index_bit + 7),
            (BadCookie, "C0 with a changed tag", cookie_bit),
            (BadCookie, "C0 with a changed E", index_bit - 1),
            (BadCookie, "C0 under another N", nonce_bit),
            (BadQuery, "query 3 with a changed tag", 0),
            (BadQuery, "query 3 with a changed body", cookie_bit - 1),
        ];
        for (reason, name, bit) in changes {
            self.dropped(reason, name, &flip_bit(&query, bit));
        }
        let both = flip_bit(&flip_bit(&query, 0), cookie_bit);
        self.dropped(BadCookie, "C0 and query 3 both with changed tags", &both);

        let mut renamed = query.clone();
        renamed[index_bit / 8] = self.parties.server_keys(WINDOW).cookie_keys.current.index;
        self.case("an expired C0 that names its slot's new key", WINDOW, &renamed, Some(BadCookie));
    }

    fn blocks(&mut self) {
        let params = self.params;
        let last = Position::Block(params.block_rows() - 1, params.block_columns() - 1);
        let query = self.query(Position::Block(0, 0));
        self.answered("query 1", 0, &query);
        self.answered("the last query 1", 0, &self.query(last));
        let ones = query_with_cookie(self.connection, last, &vec![0xff; params.block_bytes()]);
        self.answered("the last query 1, with ones inside and outside the matrix", 0, &ones);
        self.dropped(BadQuery, "query 1 with a changed tag", &flip_bit(&query, 0));
        if last != Position::Block(0, 0) {
            let moved = relabelled(&query, position_bytes(last, Direction::Query));
            self.dropped(BadQuery, "query 1 moved to another position", &moved);
        }
    }

    /// The first query 2, with some of its block cookies replaced.
    fn query2_with(&self, connection: &Connection, changes: &[(usize, Vec<u8>)]) -> Vec<u8> {
        let mut cookies = self.exchange.outcome.block_cookies.clone();
        for (index, cookie) in changes {
            cookies[*index] = cookie.clone();
        }
        query2(self.params, connection, &cookies, 0)
    }

    /// The cookie of a zero partial syndrome, for the block with this number.
    fn block_cookie(
        &self,
        rotations: usize,
        packet_key: &[u8; KEY_BYTES],
        block: usize,
    ) -> Vec<u8> {
        let (keys, columns) = (self.parties.server_keys(rotations), self.params.block_columns());
        let position = Position::Block(block / columns, block % columns);
        let partial = vec![0; self.params.partial_bytes()];
        seal_block_cookie(
            &keys.cookie_keys,
            &self.connection.prefix,
            packet_key,
            position,
            &partial,
        )
    }

    fn pieces(&mut self) {
        let (params, connection, key) = (self.params, self.connection, self.secrets.packet_key);
        let cookies = &self.exchange.outcome.block_cookies;
        let (first, last_piece) = (self.query(Position::Piece(0)), params.pieces() - 1);
        self.answered("query 2", 0, &first);
        self.answered("the last query 2", 0, &self.query(Position::Piece(last_piece)));
        self.dropped(BadQuery, "query 2 with a changed tag", &flip_bit(&first, 0));

        let per_piece = params.v * params.block_columns();
        if !cookies.len().is_multiple_of(per_piece) {
            let mut body = cookies[last_piece * per_piece..].concat();
            body.resize(per_piece * params.block_cookie_bytes(), 0xa5);
            let query = query_with_cookie(connection, Position::Piece(last_piece), &body);
            self.answered("the last query 2, with filler that is not zero", 0, &query);
        }

        let count = per_piece.min(cookies.len());
        let last = count - 1;
        let query = self.query2_with(connection, &[(last, self.block_cookie(1, &key, last))]);
        self.answered("an old C0, and the last block cookie under the current key", 1, &query);
        let mixed: Vec<_> =
            (0..count).map(|k| (k, self.block_cookie(k % WINDOW, &key, k))).collect();
        let query = self.query2_with(connection, &mixed);
        self.answered("block cookies under different keys", WINDOW - 1, &query);

        let newest = self.parties.server_keys(WINDOW).cookie_keys;
        let cookie = seal_cookie0(&newest, &connection.prefix, &self.secrets);
        let query = self.query2_with(&Connection { cookie, ..connection.clone() }, &[]);
        self.case(
            "a current C0, and expired block cookies",
            WINDOW,
            &query,
            Some(UnknownCookieKey),
        );

        let index_bit = 8 * (params.block_cookie_bytes() - 1);
        let changed = |k: usize, bit: usize| (k, flip_bit(&cookies[k], bit));
        let foreign = self.block_cookie(0, &expand_array("another S"), last);
        let mut faults = vec![
            (BadBlockCookie, "the first block cookie with a changed tag", vec![changed(0, 0)]),
            (BadBlockCookie, "the last block cookie changed", vec![changed(last, index_bit - 1)]),
            (BadBlockCookie, "a block cookie made for another S", vec![(last, foreign)]),
            (UnknownCookieKey, "a block cookie names an empty slot", vec![changed(0, index_bit)]),
            (UnknownCookieKey, "a block cookie's index bit 7", vec![changed(last, index_bit + 7)]),
        ];
        if last > 0 {
            let swapped = vec![(0, cookies[last].clone()), (last, cookies[0].clone())];
            let forged_first = vec![changed(0, 0), changed(1, index_bit)];
            let unknown_first = vec![changed(0, index_bit), changed(1, 0)];
            faults.extend([
                (BadBlockCookie, "two block cookies swapped", swapped),
                (BadBlockCookie, "a forged block cookie before an unknown key", forged_first),
                (UnknownCookieKey, "an unknown key before a forged block cookie", unknown_first),
            ]);
        }
        for (reason, name, changes) in faults {
            self.dropped(reason, name, &self.query2_with(connection, &changes));
        }
    }

    fn syndromes(&mut self) {
        let (params, syndrome) = (self.params, &self.exchange.outcome.syndrome);
        self.answered("query 3", 0, &self.query(Position::Finish));
        let other = query3(self.connection, &flip_bit(syndrome, params.rows() - 1));
        self.answered("query 3 with a c that is not the syndrome of e", 0, &other);
        for bit in params.rows()..8 * syndrome.len() {
            let query = query3(self.connection, &flip_bit(syndrome, bit));
            self.dropped(BadSyndrome, &format!("query 3 with padding bit {bit} set"), &query);
        }
    }
}
