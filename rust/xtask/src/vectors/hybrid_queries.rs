//! The queries of `<set>.hybrid.json`, at a server of either suite or both.

use super::exchanges::Exchange;
use super::format::label;
use super::parties::{BOTH, NEIGHBOURS, Server};
use super::server::Cases;
use mctiny_reference::theft::{OWN_SECRETS, forged_query};
use mctiny_reference::{expand, expand_array, flip_bit};
use mctiny_spec::bytes::{KEY_BYTES, concat};
use mctiny_spec::client::{Connection, query3, seal_query};
use mctiny_spec::cookie::{Secrets, seal_cookie0};
use mctiny_spec::hybrid::client::query_with_cookie;
use mctiny_spec::hybrid::cookie::{seal_deposit_cookie, seal_opening_cookie};
use mctiny_spec::hybrid::schedule::exchange_prefix;
use mctiny_spec::nonce::{Direction, NONCE_BYTES, PREFIX_BYTES, Position, Prefix};
use mctiny_spec::packet::Kind::{self, *};
use mctiny_spec::packet::{
    DEPOSIT_COOKIE_BYTES, SOLUTION_BYTES, classify, open_query, position_bytes, query_body_bytes,
};
use mctiny_spec::puzzle::{solved_prefix, solved_query};
use mctiny_spec::{params::EXTENSION_BYTES, psk, rotation::WINDOW, server::DropReason::*};
use serde_json::Value;

/// The steps that only the hybrid suite has.
const OWN_STEPS: [Kind; 4] = [Reopen, Offer, Deposit, Combine];

const PLAIN_ONLY: Server = Server { suites: Some(&["plain"]), ..BOTH };
const HYBRID_ONLY: Server = Server { suites: Some(&["hybrid"]), ..BOTH };

/// Each pair of exchanges is one without a pre-shared key, and one with it.
pub fn generate([hybrid, hybrid_psk]: [&Exchange; 2], plain: [&Exchange; 2]) -> Vec<Value> {
    let mut cases = Cases::new(hybrid, BOTH);
    for group in [every_step, openings, reopenings, deposits, combinations, prefixes, solutions] {
        group(&mut cases);
    }
    suites(&mut cases, plain[0]);
    policies(&mut cases, hybrid_psk, plain);
    names(&mut cases, [hybrid_psk, plain[1]]);
    cases.list
}

fn every_step(cases: &mut Cases) {
    for step in OWN_STEPS {
        let (query, name) = (cases.exchange.query(step), |what| format!("{} {what}", label(step)));
        cases.later(&name("after 7 rotations"), WINDOW - 1, &query, None);
        cases.later(&name("after 8 rotations"), WINDOW, &query, Some(UnknownCookieKey));
        cases.dropped(Malformed, &name("a byte short"), &query[1..]);
        cases.dropped(Malformed, &name("a byte long"), &concat(&[0], &query));
        let turned = concat(&query[..query.len() - 2], &position_bytes(step, Direction::Reply));
        cases.dropped(Malformed, &name("with a reply's nonce"), &turned);
        let nonce_bit = 8 * (query.len() - NONCE_BYTES);
        cases.dropped(BadCookie, &name("under another prefix"), &flip_bit(&query, nonce_bit));
        cases.dropped(BadQuery, &name("with a changed tag"), &flip_bit(&query, 0));
    }
    let mut query = cases.exchange.query(Deposit);
    *query.last_mut().expect("a nonce") += 1;
    cases.dropped(Malformed, "Deposit at a position 0, 4", &query);
}

fn openings(cases: &mut Cases) {
    let (params, client, query) =
        (cases.params, &cases.exchange.client, cases.exchange.query(Open));
    cases.answered("Open", &query);
    let source =
        concat(&cases.exchange.parties.hybrid.public.public_key_hash, &client.opening.ciphertext);
    let with_body = |body: &[u8]| {
        seal_query(body, &source, &client.prefix, Position::Open, &client.opening.key)
    };
    cases.answered("Open with an extension", &with_body(&expand("extension", EXTENSION_BYTES)));
    cases.answered("Open with an X1 of zeros", &with_body(&[0; EXTENSION_BYTES]));

    let ciphertext_bit = 8 * (query.len() - NONCE_BYTES - params.ciphertext_bytes());
    let unknown = flip_bit(&query, ciphertext_bit - 1);
    cases.dropped(UnknownIdentity, "Open to an unknown identity", &unknown);
    cases.dropped(BadQuery, "Open with a changed tag", &flip_bit(&query, 0));
    cases.dropped(BadQuery, "Open with a changed c", &flip_bit(&query, ciphertext_bit));
    if params.rows() % 8 != 0 {
        let padded = flip_bit(&query, ciphertext_bit + params.rows());
        cases.dropped(BadCiphertext, "Open with a padding bit", &padded);
    }
}

fn reopenings(cases: &mut Cases) {
    let opened = &cases.exchange.outcome.opened;
    let ciphertext = cases.exchange.client.reopening().ciphertext;
    let rejected = query_with_cookie(opened, Reopen, &flip_bit(&ciphertext, 0));
    cases.answered("Reopen with a ciphertext that ML-KEM rejects", &rejected);
    let with_c0 = query_with_cookie(&cases.exchange.outcome.connection, Reopen, &ciphertext);
    cases.dropped(BadCookie, "Reopen with C0", &with_c0);
    for step in [Block(0, 0), Deposit] {
        let body = vec![0; query_body_bytes(cases.params, step)];
        let query = query_with_cookie(opened, step, &body);
        cases.dropped(BadCookie, &format!("{} with CA", label(step)), &query);
    }

    let (keys, gone) = (cases.cookie_keys(0), expand_array("a retired identity"));
    let cookie = seal_opening_cookie(&keys, &opened.prefix, &opened.packet_key, &gone);
    let query = query_with_cookie(&Connection { cookie, ..opened.clone() }, Reopen, &ciphertext);
    cases.dropped(UnknownIdentity, "Reopen to a retired identity", &query);
    let both = flip_bit(&query, 0);
    cases.dropped(BadQuery, "Reopen to a retired identity, with a changed tag", &both);
}

fn deposits(cases: &mut Cases) {
    let padding = expand("padding", query_body_bytes(cases.params, Offer));
    let padded = query_with_cookie(&cases.exchange.outcome.connection, Offer, &padding);
    cases.answered(&format!("{} with padding that is not zero", label(Offer)), &padded);
    let ciphertext = flip_bit(&cases.exchange.outcome.deposit.ciphertext, 0);
    let rejected = query_with_cookie(&cases.exchange.outcome.connection, Deposit, &ciphertext);
    cases.answered("Deposit with a ciphertext that ML-KEM rejects", &rejected);
}

fn combinations(cases: &mut Cases) {
    let (params, connection) = (cases.params, &cases.exchange.outcome.connection);
    let (key, prefix) = (connection.packet_key, connection.prefix);
    let query = classify(params, &cases.exchange.query(Combine)).expect("a real query");
    let body = open_query(&query, &key).expect("a real query");
    let sealed = |body: &[u8]| query_with_cookie(connection, Combine, body);
    let changed = |bit: usize| sealed(&flip_bit(&body, bit));
    let (hash_at, cookie_at) = (params.syndrome_bytes(), body.len() - DEPOSIT_COOKIE_BYTES);
    cases.answered("Combine", &sealed(&body));
    cases.answered("Combine with a c that is not the syndrome of e", &changed(0));
    cases.answered("Combine with another H(K)", &changed(8 * hash_at));
    cases.answered("Combine with the top bit of X2 set", &changed(8 * cookie_at - 1));
    let mut zeros = body.clone();
    zeros[hash_at + KEY_BYTES..cookie_at].fill(0);
    cases.answered("Combine with an X2 of zeros", &sealed(&zeros));

    let (tag_bit, last_bit) = (8 * (cookie_at + PREFIX_BYTES), 8 * body.len() - 1);
    cases.dropped(BadBlockCookie, "CW with a changed M", &changed(8 * cookie_at));
    cases.dropped(BadBlockCookie, "CW with a changed tag", &changed(tag_bit));
    cases.dropped(UnknownCookieKey, "CW with bit 7 of its index byte changed", &changed(last_bit));
    let (keys, deposit_key) = (cases.cookie_keys(0), &cases.exchange.outcome.deposit.key);
    for (name, prefix, key) in [
        ("a CW made for another N", expand_array("another N"), key),
        ("a CW made for another S", prefix, expand_array("another S")),
    ] {
        let cookie = seal_deposit_cookie(&keys, &prefix, &key, &expand_array("M"), deposit_key);
        cases.dropped(BadBlockCookie, name, &sealed(&concat(&body[..cookie_at], &cookie)));
    }
    let secrets = Secrets { packet_key: key, seed: cases.exchange.seed };
    let cookie = seal_cookie0(&cases.cookie_keys(WINDOW), &prefix, &secrets);
    let query = query_with_cookie(&Connection { cookie, ..connection.clone() }, Combine, &body);
    cases.later("a current C0, and an expired CW", WINDOW, &query, Some(UnknownCookieKey));
    if params.rows() % 8 != 0 {
        cases.dropped(BadSyndrome, "Combine with a padding bit", &changed(params.rows()));
        let both = sealed(&flip_bit(&flip_bit(&body, params.rows()), tag_bit));
        cases.dropped(BadSyndrome, "Combine with a padding bit and a forged CW", &both);
    }
}

/// The thief of the first cookie key forges a C0, and sends it after a rotation.
fn prefixes(cases: &mut Cases) {
    let (params, stolen) = (cases.params, cases.cookie_keys(0).current);
    let forged = |prefix: &Prefix, step| forged_query(params, &stolen, prefix, step);
    let victims = cases.exchange.outcome.connection.prefix;
    for step in [Block(0, 0), Piece(0), Offer, Deposit, Combine] {
        let name = format!("{} with a C0 that does not give its N", label(step));
        cases.later(&name, 1, &forged(&victims, step), Some(BadCookie));
    }
    let both = flip_bit(&forged(&victims, Block(0, 0)), 0);
    cases.later("a C0 that does not give its N, and a changed tag", 1, &both, Some(BadCookie));
    let own = forged(&exchange_prefix(&OWN_SECRETS), Block(0, 0));
    cases.later("a forged C0 that gives its N", 1, &own, None);
}

/// A server that has time checks no solution, so any bytes will do.
fn solutions(cases: &mut Cases) {
    let exchange = cases.exchange;
    let after = |count, step| solved_query(&exchange.query(step), &expand("solution", count));
    let name = |count, step| format!("{} after {count} bytes", label(step));
    for step in OWN_STEPS {
        cases.answered(&name(SOLUTION_BYTES, step), &after(SOLUTION_BYTES, step));
    }
    let wrong =
        [SOLUTION_BYTES - 1, SOLUTION_BYTES + 1, 2 * SOLUTION_BYTES].map(|it| (it, Combine));
    let others = [Open, Block(0, 0), Piece(0)].map(|step| (SOLUTION_BYTES, step));
    for (count, step) in wrong.into_iter().chain(others) {
        cases.dropped(Malformed, &name(count, step), &after(count, step));
    }
}

fn suites(cases: &mut Cases, plain: &Exchange) {
    for (step, reason) in [(Open, UnknownIdentity), (Block(0, 0), BadCookie), (Combine, Malformed)]
    {
        let (query, name) =
            (cases.exchange.query(step), |server| format!("{} at a {server} server", label(step)));
        cases.case(&name("hybrid"), HYBRID_ONLY, &query, None);
        cases.case(&name("plain"), PLAIN_ONLY, &query, Some(reason));
    }
    for (phase, position, reason) in
        [(0, Open, UnknownIdentity), (1, Block(0, 0), BadCookie), (3, Finish, Malformed)]
    {
        let query = &plain.query(position);
        cases.answered(&format!("plain query {phase}"), query);
        let name = format!("plain query {phase} at a hybrid server");
        cases.case(&name, HYBRID_ONLY, query, Some(reason));
    }
    let block = flip_bit(&cases.exchange.query(Block(0, 0)), 0);
    cases.dropped(BadQuery, "a hybrid block with a changed tag", &block);
    let finish = query3(&cases.exchange.outcome.connection, &cases.exchange.outcome.syndrome);
    cases.dropped(BadCookie, "query 3 with a hybrid C0", &finish);
    for step in OWN_STEPS {
        let body = vec![0; query_body_bytes(cases.params, step)];
        let query = query_with_cookie(&plain.outcome.connection, step, &body);
        cases.dropped(BadCookie, &format!("{} with a plain C0", label(step)), &query);
    }
}

fn policies(cases: &mut Cases, hybrid_psk: &Exchange, [plain, plain_psk]: [&Exchange; 2]) {
    // By then the server has every key of the exchanges that rotate.
    let without = Server { rotations: WINDOW - 1, ..BOTH };
    let with = Server { psk: hybrid_psk.client.psk, ..without };
    let another = Server { psk: Some(expand_array("another psk")), ..without };
    let hybrid = |step| [cases.exchange.query(step), hybrid_psk.query(step)];
    let plain = |position| [plain, plain_psk].map(|run| run.query(position));
    for (name, reason, [lacks, has]) in [
        ("Open", BadQuery, hybrid(Open)),
        ("Reopen", BadCookie, hybrid(Reopen)),
        ("plain query 0", BadQuery, plain(Open)),
        ("plain query 3", BadCookie, plain(Finish)),
    ] {
        cases.case(&format!("{name} with the PSK"), with, &has, None);
        cases.case(&format!("{name} without the PSK"), with, &lacks, Some(reason));
        cases.case(&format!("{name} with a wrong PSK"), another, &has, Some(reason));
        cases.case(&format!("{name} with an unwanted PSK"), without, &has, Some(reason));
    }
}

/// The first query of each exchange with a pre-shared key, sealed again under other prefixes R.
fn names(cases: &mut Cases, exchanges: [&Exchange; 2]) {
    for (step, exchange) in ["Open", "plain query 0"].into_iter().zip(exchanges) {
        let (client, real) = (&exchange.client, exchange.query(Open));
        let packet = classify(cases.params, &real).expect("a real query");
        let key = psk::packet_key(client.psk, &client.opening.key);
        let body = open_query(&packet, &key).expect("a real query");
        let under = |prefix| seal_query(&body, &packet.key_source, &prefix, Position::Open, &key);
        let naming = |label| {
            under(psk::opening_prefix(
                Some(expand_array(label)),
                &client.opening.key,
                &client.prefix,
            ))
        };
        let solved = under(solved_prefix(&packet.prefix, &expand("solution", SOLUTION_BYTES)));
        let shared = Server { psk: client.psk, ..BOTH };
        let named = Server { is_named: true, ..shared };
        let without = Server { psk: Some(expand_array("another psk")), ..named };
        for (what, server, query, drop) in [
            ("that names its key", named, real.clone(), None),
            ("that names its key, with a solution", named, solved, None),
            ("that names a removed key", without, real, Some(BadQuery)),
            ("that names an unknown key", named, naming("another psk"), Some(BadQuery)),
            ("that names another client's key", named, naming(NEIGHBOURS[0]), Some(BadQuery)),
            ("with a random R, at named keys", named, under(client.prefix), Some(BadQuery)),
            ("with a random R, at one PSK", shared, under(client.prefix), None),
        ] {
            cases.case(&format!("{step} {what}"), server, &query, drop);
        }
    }
}
