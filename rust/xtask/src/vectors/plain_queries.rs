//! The queries of `<set>.json` that the server answers, and those that it drops.

use super::exchanges::Exchange;
use super::parties::PAPERS;
use super::server::Cases;
use mctiny_reference::{encapsulate, expand, expand_array, flip_bit};
use mctiny_spec::bytes::{KEY_BYTES, Key, concat};
use mctiny_spec::client::{self, Connection, query2, query3, seal_query};
use mctiny_spec::cookie::{Secrets, seal_block_cookie, seal_cookie0};
use mctiny_spec::hybrid::client::query_with_cookie;
use mctiny_spec::nonce::{Direction, NONCE_BYTES, Position};
use mctiny_spec::packet::{Kind::*, position_bytes};
use mctiny_spec::params::{COOKIE0_BYTES, EXTENSION_BYTES};
use mctiny_spec::parse::parse_position;
use mctiny_spec::server::DropReason::*;
use mctiny_spec::{partial::Encapsulation, rotation::WINDOW, shake::hash};
use serde_json::Value;

pub fn generate(exchange: &Exchange) -> Vec<Value> {
    let mut cases = Cases::new(exchange, PAPERS);
    for group in [framing, openings, cookie0, blocks, pieces, syndromes] {
        group(&mut cases);
    }
    cases.list
}

/// The datagram with another pair of position bytes.
fn relabelled(datagram: &[u8], bytes: [u8; 2]) -> Vec<u8> {
    concat(&datagram[..datagram.len() - bytes.len()], &bytes)
}

fn framing(cases: &mut Cases) {
    let params = cases.params;
    let (block, piece) = (Block(0, 0), Piece(0));
    let finish = cases.exchange.query(Finish);
    cases.dropped(Malformed, "empty", &[]);
    cases.dropped(Malformed, "less than a nonce", &finish[finish.len() - NONCE_BYTES + 1..]);
    cases.dropped(Malformed, "only a nonce", &finish[finish.len() - NONCE_BYTES..]);
    cases.dropped(Malformed, "reply 3", &cases.exchange.packet(Finish)[1]);
    for (phase, position) in [Open, block, piece, Finish].iter().enumerate() {
        let query = cases.exchange.query(*position);
        cases.dropped(Malformed, &format!("query {phase} a byte short"), &query[1..]);
        cases.dropped(Malformed, &format!("query {phase} a byte long"), &concat(&[0], &query));
        let turned = relabelled(&query, position_bytes(*position, Direction::Reply));
        cases.dropped(Malformed, &format!("query {phase} with a reply's nonce"), &turned);
    }
    let bytes = |position| position_bytes(position, Direction::Query);
    let outside = [
        ("query 0 at a position 2, 0", Open, [2, 0]),
        ("query 0 at a position 0, 1", Open, [0, 1]),
        ("query 3 at a position 252, 255", Finish, [252, 255]),
        ("query 3 at a position 254, 254", Finish, [254, 254]),
        ("a block column before the first", block, [0, bytes(block)[1] - 1]),
        ("a block column too many", block, bytes(Block(0, params.block_columns()))),
        ("a block row too many", block, bytes(Block(params.block_rows(), 0))),
        ("a piece too many", piece, bytes(Piece(params.pieces()))),
    ];
    for (name, position, bytes) in outside {
        let query = relabelled(&cases.exchange.query(position), bytes);
        // A set that fills a nonce domain has no position just past it.
        if parse_position(params, bytes, Direction::Query).is_none() {
            cases.dropped(Malformed, name, &query);
        }
    }
}

fn openings(cases: &mut Cases) {
    let (params, opening) = (cases.params, &cases.exchange.client.opening);
    let (server, prefix) = (cases.exchange.client.server, &cases.exchange.client.prefix);
    let query = cases.exchange.query(Open);
    cases.answered("query 0", &query);
    cases.later("query 0 after 8 rotations", WINDOW, &query, None);

    let source = concat(&hash(server), &opening.ciphertext);
    let extension = expand("extension", EXTENSION_BYTES);
    let extended = seal_query(&extension, &source, prefix, Position::Open, &opening.key);
    cases.answered("query 0 with an extension", &extended);

    let other = &cases.exchange.parties.client.public_key;
    let (_, second) = encapsulate(params, other, "second identity");
    cases.answered("query 0 to a second identity", &client::query0(other, &second, prefix));

    let ciphertext_bit = 8 * (query.len() - NONCE_BYTES - params.ciphertext_bytes());
    let unknown = flip_bit(&query, ciphertext_bit - 1);
    cases.dropped(UnknownIdentity, "query 0 to an unknown identity", &unknown);
    cases.dropped(BadQuery, "query 0 with a changed tag", &flip_bit(&query, 0));
    cases.dropped(BadQuery, "query 0 with a changed c", &flip_bit(&query, ciphertext_bit));
    if params.confirmation {
        let changed = flip_bit(&query, 8 * (query.len() - NONCE_BYTES) - 1);
        cases.dropped(BadQuery, "query 0 with a changed C", &changed);
    }
    if params.rows() % 8 != 0 {
        // Some KEM libraries return this key with their error.
        let ciphertext = flip_bit(&opening.ciphertext, params.rows());
        let padded = Encapsulation { ciphertext, key: [0xff; KEY_BYTES] };
        let query = client::query0(server, &padded, prefix);
        cases.dropped(BadCiphertext, "query 0 with a padding bit, under an all-ones S", &query);
        let both = flip_bit(&query, ciphertext_bit - 1);
        cases.dropped(UnknownIdentity, "query 0 with a padding bit and no identity", &both);
    }
}

fn cookie0(cases: &mut Cases) {
    for (phase, position) in [(1, Block(0, 0)), (2, Piece(0))] {
        let query = cases.exchange.query(position);
        cases.later(&format!("query {phase} after 7 rotations"), WINDOW - 1, &query, None);
        let name = format!("query {phase} after 8 rotations");
        cases.later(&name, WINDOW, &query, Some(UnknownCookieKey));
    }
    let query = cases.exchange.query(Finish);
    cases.later("query 3 after 7 rotations", WINDOW - 1, &query, None);
    cases.later("query 3 after 8 rotations", WINDOW, &query, Some(UnknownCookieKey));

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
        cases.dropped(reason, name, &flip_bit(&query, bit));
    }
    let both = flip_bit(&flip_bit(&query, 0), cookie_bit);
    cases.dropped(BadCookie, "C0 and query 3 both with changed tags", &both);

    let mut renamed = query.clone();
    renamed[index_bit / 8] = cases.cookie_keys(WINDOW).current.index;
    cases.later("an expired C0 that names its slot's new key", WINDOW, &renamed, Some(BadCookie));
}

fn blocks(cases: &mut Cases) {
    let params = cases.params;
    let last = Block(params.block_rows() - 1, params.block_columns() - 1);
    let query = cases.exchange.query(Block(0, 0));
    cases.answered("query 1", &query);
    cases.answered("the last query 1", &cases.exchange.query(last));
    let block = vec![0xff; params.block_bytes()];
    let ones = query_with_cookie(&cases.exchange.outcome.connection, last, &block);
    cases.answered("the last query 1, with ones inside and outside the matrix", &ones);
    cases.dropped(BadQuery, "query 1 with a changed tag", &flip_bit(&query, 0));
    if last != Block(0, 0) {
        let moved = relabelled(&query, position_bytes(last, Direction::Query));
        cases.dropped(BadQuery, "query 1 moved to another position", &moved);
    }
}

/// The first query 2, with some of its block cookies replaced.
fn query2_with(cases: &Cases, connection: &Connection, changes: &[(usize, Vec<u8>)]) -> Vec<u8> {
    let mut cookies = cases.exchange.outcome.block_cookies.clone();
    for (index, cookie) in changes {
        cookies[*index] = cookie.clone();
    }
    query2(cases.params, connection, &cookies, 0)
}

/// The cookie of a zero partial syndrome, for the block with this number.
fn block_cookie(cases: &Cases, rotations: usize, key: &Key, block: usize) -> Vec<u8> {
    let (keys, columns) = (cases.cookie_keys(rotations), cases.params.block_columns());
    let position = Position::Block(block / columns, block % columns);
    let partial = vec![0; cases.params.partial_bytes()];
    seal_block_cookie(&keys, &cases.exchange.outcome.connection.prefix, key, position, &partial)
}

fn pieces(cases: &mut Cases) {
    let (params, connection, key) =
        (cases.params, &cases.exchange.outcome.connection, cases.exchange.client.opening.key);
    let cookies = &cases.exchange.outcome.block_cookies;
    let (first, last_piece) = (cases.exchange.query(Piece(0)), params.pieces() - 1);
    cases.answered("query 2", &first);
    cases.answered("the last query 2", &cases.exchange.query(Piece(last_piece)));
    cases.dropped(BadQuery, "query 2 with a changed tag", &flip_bit(&first, 0));

    let per_piece = params.v * params.block_columns();
    if !cookies.len().is_multiple_of(per_piece) {
        let mut body = cookies[last_piece * per_piece..].concat();
        body.resize(per_piece * params.block_cookie_bytes(), 0xa5);
        let query = query_with_cookie(connection, Piece(last_piece), &body);
        cases.answered("the last query 2, with filler that is not zero", &query);
    }

    let count = per_piece.min(cookies.len());
    let last = count - 1;
    let query = query2_with(cases, connection, &[(last, block_cookie(cases, 1, &key, last))]);
    cases.later("an old C0, and the last block cookie under the current key", 1, &query, None);
    let mixed: Vec<_> = (0..count).map(|k| (k, block_cookie(cases, k % WINDOW, &key, k))).collect();
    let query = query2_with(cases, connection, &mixed);
    cases.later("block cookies under different keys", WINDOW - 1, &query, None);

    let secrets = Secrets { packet_key: key, seed: cases.exchange.seed };
    let cookie = seal_cookie0(&cases.cookie_keys(WINDOW), &connection.prefix, &secrets);
    let query = query2_with(cases, &Connection { cookie, ..connection.clone() }, &[]);
    cases.later("a current C0, and expired block cookies", WINDOW, &query, Some(UnknownCookieKey));

    let index_bit = 8 * (params.block_cookie_bytes() - 1);
    let changed = |k: usize, bit: usize| (k, flip_bit(&cookies[k], bit));
    let foreign = block_cookie(cases, 0, &expand_array("another S"), last);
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
        cases.dropped(reason, name, &query2_with(cases, connection, &changes));
    }
}

fn syndromes(cases: &mut Cases) {
    let (params, syndrome) = (cases.params, &cases.exchange.outcome.syndrome);
    cases.answered("query 3", &cases.exchange.query(Finish));
    let other = query3(&cases.exchange.outcome.connection, &flip_bit(syndrome, params.rows() - 1));
    cases.answered("query 3 with a c that is not the syndrome of e", &other);
    for bit in params.rows()..8 * syndrome.len() {
        let query = query3(&cases.exchange.outcome.connection, &flip_bit(syndrome, bit));
        cases.dropped(BadSyndrome, &format!("query 3 with padding bit {bit} set"), &query);
    }
}
