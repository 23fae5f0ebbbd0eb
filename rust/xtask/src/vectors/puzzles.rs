//! The vectors of puzzles: which queries get a challenge, how one is read, and what solves it.

use super::exchanges::Exchange;
use super::format::{self, label, merge};
use super::parties::{BOTH, Server};
use hex::encode as hex;
use mctiny_reference::puzzle::{COSTLY, candidate, solutions, solve};
use mctiny_reference::vectors::reason_name;
use mctiny_reference::{expand_array, flip_bit, inputs};
use mctiny_spec::bytes::concat;
use mctiny_spec::endpoint::{Inputs, Suite, respond_or_drop};
use mctiny_spec::nonce::{NONCE_BYTES, Prefix};
use mctiny_spec::packet::{Kind, Packet, SOLUTION_BYTES, classify};
use mctiny_spec::puzzle::{self, Challenge, MAX_BITS, SALT_BYTES, SUBJECT_BYTES};
use mctiny_spec::server::Randomness;
use serde_json::{Value, json};

/// The file that no parameter set changes.
pub fn generate() -> Value {
    json!({"challenges": COSTLY.map(challenge_case), "not_challenges": not_challenges(), "solutions": solution_cases()})
}

fn challenge(name: &str, bits: u8) -> Challenge {
    let [epoch] = expand_array(&format!("puzzles/{name}/epoch"));
    Challenge { salt: expand_array(&format!("puzzles/{name}/salt")), epoch, bits }
}

fn terms(challenge: &Challenge) -> Value {
    json!({"salt": hex(challenge.salt), "epoch": challenge.epoch, "bits": challenge.bits})
}

fn asked(kind: Kind, prefix: &Prefix) -> Value {
    merge([format::kind(Suite::Hybrid, kind), json!({"prefix": hex(prefix)})])
}

fn datagram(challenge: &Challenge, kind: Kind, prefix: Prefix) -> Vec<u8> {
    let query = Packet { kind, length: 0, sealed: vec![], key_source: vec![], prefix };
    puzzle::challenge_reply(challenge, &query)
}

fn challenge_case(kind: Kind) -> Value {
    let (challenge, prefix) = (challenge(&label(kind), 10), expand_array(&label(kind)));
    let datagram = datagram(&challenge, kind, prefix);
    assert_eq!(puzzle::accept_challenge(kind, &prefix, &datagram).as_ref(), Some(&challenge));
    let solution = solve(&challenge, kind, &prefix);
    let results = json!({"datagram": hex(datagram), "first_solution": hex(solution)});
    merge([asked(kind, &prefix), terms(&challenge), results])
}

fn not_challenges() -> Vec<Value> {
    let (kind, prefix) = (Kind::Offer, expand_array("puzzles/N"));
    let with = |bits, kind, prefix| datagram(&challenge("ignored", bits), kind, prefix);
    let real = with(MAX_BITS, kind, prefix);
    assert!(puzzle::accept_challenge(kind, &prefix, &real).is_some());
    let cases = [
        ("25 bits", with(MAX_BITS + 1, kind, prefix)),
        ("for another step", with(1, Kind::Deposit, prefix)),
        ("for a block", with(1, Kind::Block(0, 0), prefix)),
        ("for another prefix", with(1, kind, expand_array("puzzles/another N"))),
        ("with other position bytes", flip_bit(&real, 8 * (real.len() - 1))),
        ("a byte short", real[1..].into()),
        ("a byte long", concat(&real, &[0])),
        ("only a salt", real[..SALT_BYTES].into()),
    ];
    let case = |(name, datagram): (&str, Vec<u8>)| {
        assert_eq!(puzzle::accept_challenge(kind, &prefix, &datagram), None, "{name}");
        merge([json!({"name": name}), asked(kind, &prefix), json!({"datagram": hex(datagram)})])
    };
    cases.map(case).into()
}

fn solution_cases() -> Vec<Value> {
    let mut cases = Vec::new();
    let mut case = |valid, name: &str, it: &Challenge, kind, prefix: &Prefix, solution: &[u8]| {
        assert_eq!(puzzle::solves(it, kind, prefix, solution), valid, "{name}");
        let verdict = json!({"solution": hex(solution), "valid": valid});
        cases.push(merge([json!({"name": name}), asked(kind, prefix), terms(it), verdict]));
    };
    let (open, prefix) = (Kind::Open, expand_array("puzzles/R"));
    let with_bits = |bits| challenge("solved", bits);
    for bits in [0, 1, 7, 8, 9, 13] {
        let (exact, harder) = (with_bits(bits), with_bits(bits + 1));
        let is_exact = |it: &Vec<u8>| !puzzle::solves(&harder, open, &prefix, it);
        let solution = solutions(&exact, open, &prefix).find(is_exact).expect("half of them are");
        case(true, "just enough bits", &exact, open, &prefix, &solution);
        case(false, "a bit too few", &harder, open, &prefix, &solution);
    }
    let real = with_bits(12);
    let solution = solve(&real, open, &prefix);
    let changed = |byte: usize| flip_bit(&prefix, 8 * byte).try_into().expect("as long");
    case(
        true,
        "with itself in R",
        &real,
        open,
        &puzzle::solved_prefix(&prefix, &solution),
        &solution,
    );
    case(false, "for another prefix", &real, open, &changed(SUBJECT_BYTES - 1), &solution);
    case(false, "for another step", &real, Kind::Reopen, &prefix, &solution);
    let salted = Challenge { salt: expand_array("puzzles/another salt"), ..real.clone() };
    case(false, "for another salt", &salted, open, &prefix, &solution);
    let later = Challenge { epoch: real.epoch.wrapping_add(1), ..real.clone() };
    case(false, "for another epoch", &later, open, &prefix, &solution);
    case(
        false,
        "for another epoch, at no bits",
        &with_bits(0),
        open,
        &prefix,
        &candidate(later.epoch, 0),
    );
    cases
}

/// The queries of two exchanges, at a server that has no budget left.
pub fn challenged(hybrid: &Exchange, plain: &Exchange) -> Vec<Value> {
    let (params, terms_given) = (&hybrid.client.params, challenge("no budget", 16));
    let case = |is_challenged, name: String, server: Server, query: Vec<u8>| {
        let (keys, prefix) = (hybrid.parties.keys(server), expand_array(&name));
        let usual = inputs(Randomness { seed: hybrid.seed, prefix });
        let busy = Inputs { challenge: Some(terms_given.clone()), ..usual.clone() };
        let outcome = respond_or_drop(params, &keys, &busy, &query);
        let expected = match classify(params, &query) {
            Ok(packet) if is_challenged => Ok(puzzle::challenge_reply(&terms_given, &packet)),
            _ => respond_or_drop(params, &keys, &usual, &query),
        };
        assert_eq!(outcome, expected, "{name}");
        let result = match outcome {
            Ok(reply) => json!({"prefix": hex(prefix), "reply": hex(reply)}),
            Err(reason) => json!({"drop": reason_name(reason)}),
        };
        let given =
            json!({"name": name, "suites": server.suites, "rotations": 0, "query": hex(query)});
        merge([
            given,
            json!({"challenge": terms(&terms_given), "challenged": is_challenged}),
            result,
        ])
    };
    let mut cases = Vec::from_iter(COSTLY.map(|it| case(true, label(it), BOTH, hybrid.query(it))));
    let (query0, plain_only) =
        (plain.query(Kind::Open), Server { suites: Some(&["plain"]), ..BOTH });
    let unknown =
        flip_bit(&query0, 8 * (query0.len() - NONCE_BYTES - params.ciphertext_bytes()) - 1);
    let solved = puzzle::solved_query(&hybrid.query(Kind::Combine), &[0; SOLUTION_BYTES]);
    cases.extend([
        case(true, "plain query 0".into(), BOTH, query0),
        case(true, "Combine after 6 bytes".into(), BOTH, solved),
        case(false, "query 0 to an unknown identity".into(), BOTH, unknown),
        case(false, "Combine at a plain server".into(), plain_only, hybrid.query(Kind::Combine)),
        case(false, "a block".into(), BOTH, hybrid.query(Kind::Block(0, 0))),
        case(false, "a piece".into(), BOTH, hybrid.query(Kind::Piece(0))),
        case(false, "plain query 3".into(), BOTH, plain.query(Kind::Finish)),
    ]);
    cases
}
