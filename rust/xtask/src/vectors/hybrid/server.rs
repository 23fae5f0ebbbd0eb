//! Single datagrams at a server of either suite or both: those that it answers, and those that it
//! drops.

use super::exchanges::{BOTH, Exchange, Setting};
use super::psk_field;
use crate::vectors::exchanges::Exchange as PlainExchange;
use crate::vectors::format::{hex_list, merge};
use hex::encode as hex;
use mctiny_reference::hybrid_vectors::recorded_reason;
use mctiny_reference::inputs;
use mctiny_reference::vectors::drop_reason_name;
use mctiny_reference::{expand, expand_array, flip_bit};
use mctiny_spec::Params;
use mctiny_spec::bytes::{KEY_BYTES, Key, concat};
use mctiny_spec::client::{Connection, query3, seal_query};
use mctiny_spec::cookie::{Secrets, seal_cookie0};
use mctiny_spec::endpoint::{self, Suite};
use mctiny_spec::hybrid::client::{open_reply, query_with_cookie};
use mctiny_spec::hybrid::cookie::{open_session_cookie, seal_deposit_cookie, seal_opening_cookie};
use mctiny_spec::nonce::{Direction, NONCE_BYTES, PREFIX_BYTES, Position};
use mctiny_spec::packet::{
    DEPOSIT_COOKIE_BYTES, Kind as Step, classify, open_query, position_bytes, query_body_bytes,
};
use mctiny_spec::params::{EXTENSION_BYTES, SESSION_COOKIE_BYTES};
use mctiny_spec::rotation::{CookieKeys, WINDOW};
use mctiny_spec::server::DropReason::{self, *};
use mctiny_spec::server::Randomness;
use serde_json::{Value, json};

/// The steps that only the hybrid suite has.
const OWN_STEPS: [Step; 4] = [Step::Reopen, Step::Offer, Step::Deposit, Step::Combine];

/// How a case's server is set up.
#[derive(Clone, Copy)]
struct Server {
    suites: &'static [&'static str],
    psk: Option<Key>,
    rotations: usize,
}

const USUAL: Server = Server { suites: BOTH, psk: None, rotations: 0 };
const PLAIN_ONLY: Server = Server { suites: &["plain"], ..USUAL };
const HYBRID_ONLY: Server = Server { suites: &["hybrid"], ..USUAL };

/// Cases that start from the packets of the hybrid exchange without a pre-shared key.
struct Cases<'a> {
    params: &'a Params,
    setting: &'a Setting<'a>,
    exchange: &'a Exchange<'a>,
    connection: &'a Connection,
    seed: Key,
    cases: Vec<Value>,
}

/// Each pair of exchanges is one without a pre-shared key, and one with it.
pub fn generate(
    setting: &Setting,
    [exchange, hybrid_psk]: [&Exchange; 2],
    [plain, plain_psk]: [&PlainExchange; 2],
) -> Vec<Value> {
    let mut cases = Cases {
        params: &setting.parties.params,
        setting,
        exchange,
        connection: &exchange.outcome.connection,
        seed: exchange.seeds[exchange.seeds.len() - 1],
        cases: Vec::new(),
    };
    cases.every_step();
    cases.openings();
    cases.reopenings();
    cases.deposits();
    cases.combinations();
    cases.suites(plain);
    cases.policies(hybrid_psk, [plain, plain_psk]);
    cases.cases
}

impl Cases<'_> {
    fn query(&self, step: Step) -> Vec<u8> {
        self.exchange.packet(step).query.clone()
    }

    /// The hybrid suite's cookie keys, without a pre-shared key.
    fn cookie_keys(&self, rotations: usize) -> CookieKeys {
        endpoint::cookie_keys(&self.setting.server_keys(BOTH, None, rotations), Suite::Hybrid)
    }

    fn case(&mut self, name: &str, server: Server, query: &[u8], drop: Option<DropReason>) {
        let randomness = Randomness { seed: self.seed, prefix: expand_array(name) };
        let keys = self.setting.server_keys(server.suites, server.psk, server.rotations);
        let outcome = endpoint::respond_or_drop(self.params, &keys, &inputs(randomness), query)
            .map_err(|reason| recorded_reason(self.params, query, reason));
        assert_eq!(outcome.as_ref().err(), drop.as_ref(), "{name}");
        let mut parts = vec![
            json!({"name": name, "suites": server.suites}),
            psk_field(server.psk),
            json!({"rotations": server.rotations, "query": hex(query)}),
        ];
        match outcome {
            Err(reason) => parts.push(json!({"drop": drop_reason_name(reason)})),
            Ok(reply) => {
                let seeds = hex_list(&self.exchange.seeds);
                parts.push(json!({"prefix": hex(randomness.prefix), "seeds": seeds}));
                parts.push(json!({"reply": hex(&reply)}));
                let key = &self.connection.packet_key;
                if let Some((prefix, body)) = open_reply(self.params, key, Step::Combine, &reply) {
                    let (keys, cookie) = (
                        endpoint::cookie_keys(&keys, Suite::Hybrid),
                        &body[..SESSION_COOKIE_BYTES],
                    );
                    let key = open_session_cookie(&keys, &prefix, cookie).expect("a fresh CZ");
                    parts.push(json!({"session_key": hex(key)}));
                }
            }
        }
        self.cases.push(merge(parts));
    }

    fn answered(&mut self, name: &str, query: &[u8]) {
        self.case(name, USUAL, query, None);
    }

    fn dropped(&mut self, reason: DropReason, name: &str, query: &[u8]) {
        self.case(name, USUAL, query, Some(reason));
    }

    fn every_step(&mut self) {
        for step in OWN_STEPS {
            let (query, name) = (self.query(step), |what| {
                format!("{} {what}", format!("{step:?}").replace("Offer", "Fetch"))
            });
            let (oldest, expired) = (WINDOW - 1, Server { rotations: WINDOW, ..USUAL });
            self.case(
                &name("after 7 rotations"),
                Server { rotations: oldest, ..USUAL },
                &query,
                None,
            );
            self.case(&name("after 8 rotations"), expired, &query, Some(UnknownCookieKey));
            self.dropped(Malformed, &name("a byte short"), &query[1..]);
            self.dropped(Malformed, &name("a byte long"), &concat(&[0], &query));
            let turned = concat(&query[..query.len() - 2], &position_bytes(step, Direction::Reply));
            self.dropped(Malformed, &name("with a reply's nonce"), &turned);
            let nonce_bit = 8 * (query.len() - NONCE_BYTES);
            self.dropped(BadCookie, &name("under another prefix"), &flip_bit(&query, nonce_bit));
            self.dropped(BadQuery, &name("with a changed tag"), &flip_bit(&query, 0));
        }
        let mut query = self.query(Step::Deposit);
        *query.last_mut().expect("a nonce") += 1;
        self.dropped(Malformed, "Deposit at a position 0, 4", &query);
    }

    fn openings(&mut self) {
        let (params, client, query) = (self.params, &self.exchange.client, self.query(Step::Open));
        self.answered("Open", &query);
        let source = concat(&client.server.public_key_hash, &client.opening.ciphertext);
        let with_body = |body: &[u8]| {
            seal_query(body, &source, &client.prefix, Position::Open, &client.opening.key)
        };
        self.answered("Open with an extension", &with_body(&expand("extension", EXTENSION_BYTES)));
        self.answered("Open with an X1 of zeros", &with_body(&[0; EXTENSION_BYTES]));

        let ciphertext_bit = 8 * (query.len() - NONCE_BYTES - params.ciphertext_bytes());
        let unknown = flip_bit(&query, ciphertext_bit - 1);
        self.dropped(UnknownIdentity, "Open to an unknown identity", &unknown);
        self.dropped(BadQuery, "Open with a changed tag", &flip_bit(&query, 0));
        self.dropped(BadQuery, "Open with a changed c", &flip_bit(&query, ciphertext_bit));
        if params.rows() % 8 != 0 {
            let padded = flip_bit(&query, ciphertext_bit + params.rows());
            self.dropped(BadCiphertext, "Open with a padding bit", &padded);
        }
    }

    fn reopenings(&mut self) {
        let opened = &self.exchange.outcome.opened;
        let ciphertext = self.exchange.client.reopening().ciphertext;
        let rejected = query_with_cookie(opened, Step::Reopen, &flip_bit(&ciphertext, 0));
        self.answered("Reopen with a ciphertext that ML-KEM rejects", &rejected);
        let with_c0 = query_with_cookie(self.connection, Step::Reopen, &ciphertext);
        self.dropped(BadCookie, "Reopen with C0", &with_c0);
        for step in [Step::Block(0, 0), Step::Deposit] {
            let body = vec![0; query_body_bytes(self.params, step)];
            let query = query_with_cookie(opened, step, &body);
            self.dropped(
                BadCookie,
                &format!("{} with CA", format!("{step:?}").replace("Offer", "Fetch")),
                &query,
            );
        }

        let (keys, gone) = (self.cookie_keys(0), expand_array("a retired identity"));
        let cookie = seal_opening_cookie(&keys, &opened.prefix, &opened.packet_key, &gone);
        let query =
            query_with_cookie(&Connection { cookie, ..opened.clone() }, Step::Reopen, &ciphertext);
        self.dropped(UnknownIdentity, "Reopen to a retired identity", &query);
        let both = flip_bit(&query, 0);
        self.dropped(BadQuery, "Reopen to a retired identity, with a changed tag", &both);
    }

    fn deposits(&mut self) {
        let padding = expand("padding", query_body_bytes(self.params, Step::Offer));
        let padded = query_with_cookie(self.connection, Step::Offer, &padding);
        self.answered("Fetch with padding that is not zero", &padded);
        let ciphertext = flip_bit(&self.exchange.outcome.deposit.ciphertext, 0);
        let rejected = query_with_cookie(self.connection, Step::Deposit, &ciphertext);
        self.answered("Deposit with a ciphertext that ML-KEM rejects", &rejected);
    }

    fn combinations(&mut self) {
        let (params, connection) = (self.params, self.connection);
        let (key, prefix) = (connection.packet_key, connection.prefix);
        let query = classify(params, &self.query(Step::Combine)).expect("a real query");
        let body = open_query(&query, &key).expect("a real query");
        let sealed = |body: &[u8]| query_with_cookie(connection, Step::Combine, body);
        let changed = |bit: usize| sealed(&flip_bit(&body, bit));
        let (hash_at, cookie_at) = (params.syndrome_bytes(), body.len() - DEPOSIT_COOKIE_BYTES);
        self.answered("Combine", &sealed(&body));
        self.answered("Combine with a c that is not the syndrome of e", &changed(0));
        self.answered("Combine with another H(K)", &changed(8 * hash_at));
        self.answered("Combine with the top bit of X2 set", &changed(8 * cookie_at - 1));
        let mut zeros = body.clone();
        zeros[hash_at + KEY_BYTES..cookie_at].fill(0);
        self.answered("Combine with an X2 of zeros", &sealed(&zeros));

        let (tag_bit, last_bit) = (8 * (cookie_at + PREFIX_BYTES), 8 * body.len() - 1);
        self.dropped(BadBlockCookie, "CW with a changed M", &changed(8 * cookie_at));
        self.dropped(BadBlockCookie, "CW with a changed tag", &changed(tag_bit));
        self.dropped(
            UnknownCookieKey,
            "CW with bit 7 of its index byte changed",
            &changed(last_bit),
        );
        let (keys, deposit_key) = (self.cookie_keys(0), &self.exchange.outcome.deposit.key);
        for (name, prefix, key) in [
            ("a CW made for another N", expand_array("another N"), key),
            ("a CW made for another S", prefix, expand_array("another S")),
        ] {
            let cookie = seal_deposit_cookie(&keys, &prefix, &key, &expand_array("M"), deposit_key);
            self.dropped(BadBlockCookie, name, &sealed(&concat(&body[..cookie_at], &cookie)));
        }
        let secrets = Secrets { packet_key: key, seed: self.seed };
        let cookie = seal_cookie0(&self.cookie_keys(WINDOW), &prefix, &secrets);
        let query =
            query_with_cookie(&Connection { cookie, ..connection.clone() }, Step::Combine, &body);
        let later = Server { rotations: WINDOW, ..USUAL };
        self.case("a current C0, and an expired CW", later, &query, Some(UnknownCookieKey));
        if params.rows() % 8 != 0 {
            self.dropped(BadSyndrome, "Combine with a padding bit", &changed(params.rows()));
            let both = sealed(&flip_bit(&flip_bit(&body, params.rows()), tag_bit));
            self.dropped(BadSyndrome, "Combine with a padding bit and a forged CW", &both);
        }
    }

    fn suites(&mut self, plain: &PlainExchange) {
        for (step, reason) in [
            (Step::Open, UnknownIdentity),
            (Step::Block(0, 0), BadCookie),
            (Step::Combine, Malformed),
        ] {
            let (query, name) = (self.query(step), |server| {
                format!("{} at a {server} server", format!("{step:?}").replace("Offer", "Fetch"))
            });
            self.case(&name("hybrid"), HYBRID_ONLY, &query, None);
            self.case(&name("plain"), PLAIN_ONLY, &query, Some(reason));
        }
        for (phase, position, reason) in [
            (0, Position::Open, UnknownIdentity),
            (1, Position::Block(0, 0), BadCookie),
            (3, Position::Finish, Malformed),
        ] {
            let query = &plain.packet(position).query;
            self.answered(&format!("plain query {phase}"), query);
            let name = format!("plain query {phase} at a hybrid server");
            self.case(&name, HYBRID_ONLY, query, Some(reason));
        }
        let block = flip_bit(&self.query(Step::Block(0, 0)), 0);
        self.dropped(BadQuery, "a hybrid block with a changed tag", &block);
        let finish = query3(self.connection, &self.exchange.outcome.syndrome);
        self.dropped(BadCookie, "query 3 with a hybrid C0", &finish);
        for step in OWN_STEPS {
            let body = vec![0; query_body_bytes(self.params, step)];
            let query = query_with_cookie(&plain.outcome.connection, step, &body);
            self.dropped(
                BadCookie,
                &format!("{} with a plain C0", format!("{step:?}").replace("Offer", "Fetch")),
                &query,
            );
        }
    }

    fn policies(&mut self, hybrid_psk: &Exchange, [plain, plain_psk]: [&PlainExchange; 2]) {
        // By then the server has every key of the exchanges that rotate.
        let without = Server { rotations: WINDOW - 1, ..USUAL };
        let with = Server { psk: hybrid_psk.client.psk, ..without };
        let another = Server { psk: Some(expand_array("another psk")), ..without };
        let hybrid = |step| [self.query(step), hybrid_psk.packet(step).query.clone()];
        let plain = |position| [plain, plain_psk].map(|run| run.packet(position).query.clone());
        for (name, reason, [lacks, has]) in [
            ("Open", BadQuery, hybrid(Step::Open)),
            ("Reopen", BadCookie, hybrid(Step::Reopen)),
            ("plain query 0", BadQuery, plain(Position::Open)),
            ("plain query 3", BadCookie, plain(Position::Finish)),
        ] {
            self.case(&format!("{name} with the PSK"), with, &has, None);
            self.case(&format!("{name} without the PSK"), with, &lacks, Some(reason));
            self.case(&format!("{name} with a wrong PSK"), another, &has, Some(reason));
            self.case(&format!("{name} with an unwanted PSK"), without, &has, Some(reason));
        }
    }
}
