//! Exchanges with a server that is flooded, and with a forger of challenges.

use crate::seconds;
use mctiny::params::{CHALLENGE_BYTES, SOLUTION_BYTES};
use mctiny::{Backend, Kind, Suite};
use mctiny_core::client::Failure;
use mctiny_core::kernels::Hasher;
use mctiny_core::nonce::Direction;
use mctiny_core::packet::classify;
use mctiny_core::puzzle::{Challenge, MAX_BITS};
use mctiny_core::server::Nature;
use mctiny_testkit::link::{Dice, Faults, ms};
use mctiny_testkit::pair::{KEY_GENERATION, Pair, Run, address};
use mctiny_testkit::{SMALL, assert_says};
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

/// The server's budget, in queries a second. A flood has ten times that.
const RATE: u32 = 200;
const SOURCES: u32 = 2000;
const HYBRID_STEPS: [Kind; 4] = [Kind::Reopen, Kind::Offer, Kind::Deposit, Kind::Combine];

struct Flood {
    pair: Pair,
    /// The queries of an earlier exchange, which it replays in turn.
    queries: Vec<Vec<u8>>,
    sent: usize,
    /// What its senders spend on puzzles in a millisecond, and have not spent yet.
    hashes: (i64, i64),
    dice: Dice,
}

impl Flood {
    fn new(suite: Suite, kinds: &[Kind], hashes: i64) -> Flood {
        let mut pair = Pair::in_suite(suite, SMALL, Faults::round_trip(10), 0);
        pair.with_client().finish();
        pair.run_for(ms(100));
        let steps = pair.clients.remove(0).steps.into_iter();
        let queries = steps.filter(|(kind, _)| kinds.contains(kind)).map(|it| it.1).collect();
        pair.server.limit(RATE);
        let mut flood = Flood { pair, queries, sent: 0, hashes: (hashes, 0), dice: Dice(1) };
        let warm = flood.pair.now + seconds(3);
        flood.run_until(|pair| pair.now >= warm);
        flood
    }

    /// The flood comes first in each millisecond, so it takes all that the budget has gained.
    fn run_until(&mut self, stop: impl Fn(&Pair) -> bool) {
        while !stop(&self.pair) {
            self.hashes.1 += self.hashes.0;
            self.pair.server.set_time(self.pair.now + ms(1));
            (0..RATE / 100).for_each(|_| self.send());
            self.pair.tick = ms(1);
            self.pair.run_for(ms(1));
        }
    }

    fn send(&mut self) {
        let source = IpAddr::V4(Ipv4Addr::from_bits(self.dice.next() as u32 % SOURCES));
        let mut query = self.queries[self.sent % self.queries.len()].clone();
        self.sent += 1;
        let challenge = self.pair.server.answer_from(source, &query);
        let challenge = challenge.and_then(|reply| Challenge::parse(&reply));
        if let Some(challenge) = challenge.filter(|_| self.hashes.1 > 0) {
            self.hashes.1 -= 1 << challenge.bits;
            let hasher = &mut Hasher::new(Backend::best()).unwrap();
            let solution = challenge.search(hasher, self.dice.next() >> 8..u64::MAX).unwrap();
            // The box no longer opens, but that shows only after the decapsulation.
            let end = query.len() - 2;
            query[end - SOLUTION_BYTES..end].copy_from_slice(&solution);
            self.pair.server.answer_from(source, &query);
        }
    }

    /// The first attempts of so many new clients, who come 50 ms apart.
    fn admit(&mut self, clients: usize) -> Vec<Run> {
        for _ in 0..clients {
            let next = self.pair.with_client().now + ms(50);
            self.run_until(|pair| pair.now >= next);
        }
        self.run_until(|pair| pair.clients.iter().all(|client| !client.runs.is_empty()));
        self.pair.finish()
    }

    fn hardest(&self) -> u8 {
        let bits = |it: &Nature| if let Nature::Challenge { bits, .. } = it { *bits } else { 0 };
        self.pair.server.host.natures.iter().map(bits).max().unwrap()
    }
}

fn assert_all_within(runs: &[Run], most: Duration) {
    for run in runs {
        assert!(run.result.is_ok() && run.time <= most && run.traffic.restarts == 0, "{run:?}");
    }
    assert!(runs.iter().filter(|run| run.traffic.challenges.packets > 0).count() > runs.len() / 2);
}

#[test]
fn under_a_flood_from_2000_addresses_20_of_20_new_clients_finish_within_a_second() {
    assert_all_within(&Flood::new(Suite::Plain, &[Kind::Open], 0).admit(20), seconds(1));
}

#[test]
fn senders_that_solve_puzzles_make_them_harder_and_20_of_20_still_finish_within_5_seconds() {
    let mut flood = Flood::new(Suite::Plain, &[Kind::Open], 200);
    assert_all_within(&flood.admit(20), seconds(5));
    assert!(flood.hardest() >= 11, "{}", flood.hardest());
}

#[test]
fn replays_of_the_hybrid_steps_from_forged_addresses_hold_up_no_exchange() {
    let mut flood = Flood::new(Suite::Hybrid, &HYBRID_STEPS, 0);
    assert_all_within(&flood.admit(5), KEY_GENERATION + ms(200));
    let steps = Vec::from_iter(flood.pair.clients.iter().flat_map(|client| &client.steps));
    for kind in HYBRID_STEPS {
        let solved_bytes = SMALL.query_bytes(kind) + SOLUTION_BYTES;
        assert!(steps.iter().any(|it| it.0 == kind && it.1.len() == solved_bytes), "{kind:?}");
    }
}

#[test]
fn a_client_that_ignores_challenges_still_gets_its_share() {
    let mut flood = Flood::new(Suite::Plain, &[Kind::Open], 0);
    flood.pair.timeout = seconds(60);
    flood.pair.reply_hole = |reply| reply.len() == CHALLENGE_BYTES;
    flood.pair.up.faults.jitter = ms(5);
    // Its queries meet the flood's in any order.
    flood.pair.with_client();
    while flood.pair.client().runs.is_empty() {
        flood.pair.run_for(Duration::from_micros(flood.dice.next() % 1000));
        flood.send();
    }
    let run = flood.pair.client().runs[0];
    assert!(run.result.is_ok() && run.traffic.challenges.packets == 0, "{run:?}");
    assert!(run.traffic.retransmissions.packets > 0, "it was never refused");
}

/// A client whose queries 0 vanish, and a challenge for them.
fn unanswered(mut pair: Pair, bits: u8) -> (Pair, Challenge) {
    pair.black_hole = |query| query.ends_with(&[0, 0]);
    let before = pair.client().steps.len();
    pair.run_until(|it| it.client().steps.len() > before);
    let query = &pair.client().steps[before].1;
    let prefix = *classify(SMALL, Direction::Query, query).unwrap().prefix;
    (pair, Challenge { salt: [1; _], epoch: 2, bits, kind: Kind::Open, prefix })
}

fn new_client() -> Pair {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    pair.with_client();
    pair
}

#[test]
fn a_challenge_counts_only_for_the_query_under_way_and_from_an_address_that_was_asked() {
    let (mut pair, challenge) = unanswered(new_client(), 4);
    for (from, challenge, is_taken) in [
        (2, challenge, false),
        (1, Challenge { kind: Kind::Reopen, ..challenge }, false),
        (1, Challenge { prefix: [0; _], ..challenge }, false),
        (1, challenge, true),
    ] {
        let connection = &mut pair.clients[0].connection;
        connection.handle_datagram(pair.now, address(from), &challenge.to_bytes());
        assert_eq!(connection.is_solving(), is_taken);
    }
    pair.run_for(ms(5));
    let solved = classify(SMALL, Direction::Query, &pair.client().steps[1].1).unwrap();
    let harder = Challenge { bits: 5, ..challenge };
    assert!(harder.check(solved.solution.unwrap()).is_some());
}

#[test]
fn endless_challenges_are_no_progress_and_cause_few_queries_and_the_error_names_the_load() {
    let (mut pair, challenge) = unanswered(new_client(), 0);
    let mut dice = Dice(3);
    while pair.client().runs.is_empty() {
        let forged = Challenge { salt: dice.bytes(), ..challenge }.to_bytes();
        pair.clients[0].connection.handle_datagram(pair.now, address(1), &forged);
        pair.run_for(ms(5));
    }
    let (run, error) = (pair.client().runs[0], &pair.client().errors[0]);
    assert_eq!((run.result, run.time), (Err(Failure::Silent), KEY_GENERATION + pair.timeout));
    assert_says(&error.to_string(), &["timed out", "under load"]);
    assert!((20..=4 * 17).contains(&run.queries()), "{}", run.queries());
}

#[test]
fn while_a_hard_puzzle_is_searched_the_session_serves_and_the_plain_query_is_repeated() {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    pair.renewal = seconds(60);
    let mut pair = crate::settled(pair);
    pair.run_for(seconds(52));
    pair.request(b"busy", Some(0)).unwrap();
    let (mut pair, challenge) = unanswered(pair, MAX_BITS);
    pair.clients[0].connection.handle_datagram(pair.now, address(1), &challenge.to_bytes());
    let start = pair.now;
    pair.request(b"meanwhile", Some(0)).unwrap();
    assert!(pair.now - start == ms(40) && pair.client().connection.is_solving());
    pair.black_hole = |_| false;
    pair.run_until(|it| it.client().runs.len() == 2);
    assert!(pair.client().runs[1].result.is_ok() && pair.now - start < seconds(1));
}

#[test]
fn a_step_that_gets_only_challenges_is_not_taken_for_expired_cookies() {
    for is_challenged in [false, true] {
        let mut pair = Pair::in_suite(Suite::Hybrid, SMALL, Faults::round_trip(40), 0);
        pair.black_hole = |query| query.ends_with(&[0, 1]);
        pair.with_client().run_until(|it| it.client().steps.len() == 2);
        let prefix = *classify(SMALL, Direction::Query, &pair.client().steps[1].1).unwrap().prefix;
        let challenge = Challenge { salt: [1; _], epoch: 2, bits: 0, kind: Kind::Reopen, prefix };
        while pair.now < seconds(5) {
            if is_challenged {
                let connection = &mut pair.clients[0].connection;
                connection.handle_datagram(pair.now, address(1), &challenge.to_bytes());
            }
            pair.run_for(ms(20));
        }
        assert_eq!(pair.client().connection.traffic().restarts == 0, is_challenged);
    }
}
