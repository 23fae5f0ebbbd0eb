//! Loss recovery, congestion control, restarts and timeouts, in virtual time.

use mctiny::client::{Count, DEFAULT_TIMEOUT};
use mctiny::params::DEFAULT;
use mctiny::{Kind, Params, Suite};
use mctiny_core::client::Failure;
use mctiny_testkit::link::{Faults, Link, ms};
use mctiny_testkit::pair::{KEY_GENERATION, Pair, Reno, Run, targets};
use mctiny_testkit::{SMALL, assert_says};
use std::time::Duration;

/// `make bench-client` runs the same paths with many more.
const SEEDS: u64 = 20;

fn path() -> Faults {
    Faults::round_trip(40)
}

#[track_caller]
fn assert_within(run: Run, time: Duration, queries: usize) {
    let first_try = run.result.is_ok() && run.traffic.restarts == 0;
    assert!(first_try && run.time <= time && run.queries() <= queries, "{run:?}");
}

/// A client that has had this many replies.
fn underway(params: &'static Params, faults: Faults, seed: u64, replies: usize) -> Pair {
    let mut pair = Pair::new(params, faults, seed);
    pair.with_client().run_until(|it| it.client().answered >= replies);
    pair
}

/// Loses every query for `length`.
fn outage(pair: &mut Pair, length: Duration) {
    let (loss, end) = (pair.up.faults.loss, pair.now + length);
    pair.up.faults.loss = 1.0;
    pair.run_until(|it| it.now >= end);
    pair.up.faults.loss = loss;
}

#[test]
fn a_clean_path_carries_the_packets_of_the_papers_table_and_no_more() {
    let traffic = Pair::run(DEFAULT, path(), 0).traffic;
    assert_eq!(traffic.sent(), Count { packets: 971, bytes: 1_188_422 });
    assert_eq!(traffic.received(), Count { packets: 971, bytes: 135_977 });
    assert_eq!(mctiny::Kind::PLAIN.map(|it| traffic.queries[it as usize].packets), [1, 952, 17, 1]);
}

#[test]
fn the_targets_are_met_in_either_suite() {
    for (suite, target) in Suite::ALL.into_iter().flat_map(|suite| targets().map(|it| (suite, it)))
    {
        // Without loss, every seed gives the same run.
        for seed in 0..if target.faults.loss > 0.0 { SEEDS } else { 1 } {
            println!("{suite:?}, {}, seed {seed}", target.name);
            let run = Pair::in_suite(suite, DEFAULT, target.faults, seed).with_client().finish()[0];
            assert_within(run, target.time, target.queries);
        }
    }
}

#[test]
fn the_loss_targets_are_met_behind_the_bottleneck_too() {
    let [narrow, lossy @ ..] = targets();
    for (target, seed) in lossy.iter().flat_map(|target| (0..4).map(move |seed| (target, seed))) {
        let faults = narrow.faults.with_loss(target.faults.loss);
        assert_within(Pair::run(DEFAULT, faults, seed), target.time, target.queries);
    }
}

#[test]
fn reordering_and_duplication_cause_few_retransmissions() {
    let late = Faults { late: 0.05, lateness: ms(30), duplication: 0.2, ..path() };
    for (seed, faults) in [late, Faults { jitter: ms(10), ..path() }].into_iter().enumerate() {
        assert_within(Pair::run(DEFAULT, faults, seed as u64), ms(3000), 1000);
    }
}

#[test]
fn every_fault_at_once_with_rotations_never_reuses_a_nonce() {
    let faults = Faults {
        jitter: ms(15),
        duplication: 0.3,
        late: 0.1,
        lateness: ms(700),
        ..path().with_loss(0.15).with_queue(5.0, ms(20))
    };
    for (suite, seed) in
        Suite::ALL.into_iter().flat_map(|suite| (0..SEEDS).map(move |it| (suite, it)))
    {
        let mut pair = Pair::in_suite(suite, SMALL, faults, seed);
        pair.with_client();
        for replies in [1, [40, 2][suite as usize], 80, 120, 160, 200, 240] {
            pair.run_until(|it| it.client().answered >= replies);
            pair.server.rotate(1);
        }
        let run = pair.finish()[0];
        assert_eq!((run.result, run.traffic.restarts), (Ok(()), 0));
        assert!(run.traffic.duplicates.packets > 0 && run.traffic.retransmissions.packets > 0);
    }
}

#[test]
fn short_queues_and_policers_are_filled_but_not_flooded() {
    for (faults, queries) in [
        (path().with_queue(10.0, ms(2)), 1100),
        (path().with_queue(2.0, ms(5)), 1300),
        (path().with_queue(0.5, ms(20)), 1300),
        (path().with_policer(2.0, ms(50)), 1300),
    ] {
        let line_time = Duration::from_secs_f64(9.9 / faults.bottleneck.unwrap().megabits);
        assert_within(Pair::run(DEFAULT, faults, 0), line_time.mul_f64(1.2) + ms(600), queries);
    }
}

#[test]
fn a_slow_link_with_a_deep_queue_is_not_bloated_and_may_outlast_the_timeout() {
    let mut pair = Pair::new(DEFAULT, path().with_queue(0.25, ms(10_000)), 0);
    let run = pair.with_client().finish()[0];
    assert_within(run, ms(41_000), 975);
    assert!(run.time > 2 * DEFAULT_TIMEOUT);
    assert!(pair.up.longest_wait < ms(1000), "{:?}", pair.up.longest_wait);
}

#[test]
fn a_round_trip_longer_than_the_first_timeout_costs_only_copies_of_query_0() {
    assert_within(Pair::run(DEFAULT, Faults::round_trip(900), 0), ms(13_000), 973);
}

#[test]
fn clients_share_a_bottleneck() {
    let mut pair = Pair::new(DEFAULT, path().with_queue(10.0, ms(50)), 0);
    let runs = pair.with_client().with_client().with_client().with_client().finish();
    for run in runs {
        // The link needs 4 s for all four.
        assert_within(run, ms(5000), 1100);
        assert!(run.time > ms(3000), "one client took more than its share: {run:?}");
    }
}

#[test]
fn a_reno_flow_neither_starves_nor_is_starved() {
    for (megabits, queue) in [(10.0, 50), (10.0, 10), (2.0, 200)] {
        let mut pair = Pair::new(DEFAULT, path().with_queue(megabits, ms(queue)), 0);
        pair.reno = Some(Reno::default());
        pair.run_until(|it| it.now >= ms(3000));
        pair.with_client().run_until(|it| it.client().answered > 0);
        let delivered = |it: &Pair| it.reno.as_ref().unwrap().delivered;
        let before = delivered(&pair);
        assert_eq!(pair.finish()[0].result, Ok(()));
        let theirs = delivered(&pair) - before;
        assert!((971 / 3..971 * 3).contains(&theirs), "{theirs} at {megabits} Mbit/s");
    }
}

#[test]
fn many_losses_at_the_end_cost_round_trips_and_not_a_doubling_each() {
    let clean = Pair::run(DEFAULT, path(), 0);
    let mut pair = underway(DEFAULT, path(), 0, 0);
    pair.run_until(|it| {
        it.client().connection.traffic().queries[Kind::Block as usize].packets >= 920
    });
    outage(&mut pair, ms(30));
    let run = pair.finish()[0];
    assert!(run.traffic.retransmissions.packets >= 32);
    assert_within(run, clean.time + ms(400), 1030);
}

#[test]
fn the_window_stops_growing_at_what_a_socket_buffer_holds() {
    let mut pair = underway(DEFAULT, Faults::round_trip(200), 0, 0);
    let mut most = 0;
    while pair.client().answered < DEFAULT.total_packets() {
        pair.step(Duration::MAX);
        let client = pair.client();
        most = most.max(client.connection.traffic().sent().packets - client.answered);
    }
    assert_eq!(most, 256);
}

#[test]
fn an_outage_is_sat_out_quietly_without_a_restart() {
    let mut pair = underway(DEFAULT, path().with_queue(10.0, ms(50)), 0, 400);
    outage(&mut pair, ms(500));
    let before = pair.client().connection.traffic().sent().packets;
    outage(&mut pair, ms(10_000));
    assert!(pair.client().connection.traffic().sent().packets - before < 40);
    assert_within(pair.finish()[0], ms(15_000), 1150);
}

#[test]
fn a_server_that_starts_late_is_not_taken_for_a_distant_one() {
    let clean = Pair::run(SMALL, path(), 0);
    let mut pair = Pair::new(SMALL, path(), 0);
    pair.timeout = ms(600_000);
    outage(pair.with_client(), ms(300_000));
    pair.run_until(|it| it.client().answered > 0);
    let first_reply = pair.now;
    assert_within(pair.finish()[0], first_reply + clean.time, 280);
}

#[test]
fn heavy_loss_is_not_taken_for_expired_cookies() {
    for seed in 0..SEEDS {
        let mut pair = Pair::new(SMALL, path().with_loss(0.45), seed);
        pair.timeout = ms(60_000);
        let run = pair.with_client().finish()[0];
        assert_eq!((run.result, run.traffic.restarts), (Ok(()), 0));
    }
}

#[test]
fn cookies_survive_seven_rotations_and_after_eight_a_new_exchange_starts() {
    for (rotations, restarts) in [(7, 0), (8, 1)] {
        for (seed, replies) in [1, 100, SMALL.total_packets() - 1].into_iter().enumerate() {
            for loss in [0.0, 0.2] {
                let mut pair = underway(SMALL, path().with_loss(loss), seed as u64, replies);
                pair.server.rotate(rotations);
                let run = pair.finish()[0];
                assert_eq!((run.result, run.traffic.restarts), (Ok(()), restarts));
            }
        }
    }
}

#[test]
fn expired_block_cookies_start_a_new_exchange_while_cookie_0_lives() {
    let mut pair = underway(SMALL, path(), 0, 2);
    pair.server.rotate(4);
    // C0 is renewed, and piece 0 is not yet complete.
    pair.run_until(|it| it.client().answered > 15);
    pair.server.rotate(4);
    pair.run_until(|it| it.client().connection.traffic().restarts > 0);
    let replies = pair.client().connection.traffic().replies;
    assert_eq!(
        Kind::PLAIN.map(|kind| replies[kind as usize].packets),
        [1, SMALL.packets(Kind::Block), SMALL.pieces() - 1, 0]
    );
    assert_eq!(pair.finish()[0].result, Ok(()));
}

#[test]
fn a_silent_server_is_given_up_at_the_timeout() {
    for timeout in [ms(100), DEFAULT_TIMEOUT, ms(1_000_000)] {
        let mut pair = Pair::new(SMALL, path().with_loss(1.0), 0);
        pair.timeout = timeout;
        let run = pair.with_client().finish()[0];
        assert_eq!((run.result, run.time), (Err(Failure::Silent), KEY_GENERATION + timeout));
        assert!(run.queries() < 25, "{run:?}");
    }
}

#[test]
fn the_timeout_runs_from_the_last_new_reply_and_duplicates_do_not_extend_it() {
    let echoes = Faults { duplication: 1.0, late: 0.5, lateness: ms(5000), ..path() };
    let mut pair = underway(SMALL, path(), 0, 100);
    pair.down.faults = echoes;
    pair.black_hole = |_| true;
    let (mut answered, mut last_new) = (0, Duration::ZERO);
    while pair.now < ms(10_000) {
        pair.step(Duration::MAX);
        if std::mem::replace(&mut answered, pair.client().answered) != answered {
            last_new = pair.now;
        }
    }
    let run = pair.finish()[0];
    assert_eq!((run.result, run.time), (Err(Failure::Stalled), last_new + DEFAULT_TIMEOUT));
    assert_says(
        &pair.client().errors[0].to_string(),
        &["no progress", &format!("after {answered} of")],
    );
}

#[test]
fn reply_0_restarts_the_timeout_only_in_the_first_exchange_and_a_block_does_in_any() {
    for (restarts, replies, is_progress) in [(0, 1, true), (1, 1, false), (1, 2, true)] {
        let mut pair = underway(SMALL, path(), 0, 0);
        let mut last_progress = Duration::ZERO;
        if restarts > 0 {
            pair.run_until(|it| it.client().answered > 0);
            pair.server.rotate(8);
            last_progress = pair.now;
            pair.run_until(|it| it.client().answered == 0);
        }
        pair.run_until(|it| it.client().answered == replies);
        last_progress = if is_progress { pair.now } else { last_progress };
        pair.down = Link::new(path().with_loss(1.0), 0);
        assert_eq!(pair.finish()[0].time, last_progress + DEFAULT_TIMEOUT, "{restarts}, {replies}");
    }
}

#[test]
fn a_path_that_drops_long_datagrams_is_reported_within_the_timeout() {
    for timeout in [ms(1000), ms(5000), DEFAULT_TIMEOUT] {
        let mut pair = Pair::new(SMALL, path(), 0);
        pair.timeout = timeout;
        pair.black_hole = |query| query.len() > 1000;
        let run = pair.with_client().finish()[0];
        assert_eq!(run.result, Err(Failure::OnlyQuery0Answered));
        assert!(run.time <= 2 * KEY_GENERATION + ms(40) + timeout, "{run:?}");
    }
}

#[test]
fn restarts_do_not_go_on_for_ever() {
    let mut pair = Pair::new(SMALL, path(), 0);
    pair.black_hole = |query| query.ends_with(&[254, 255]);
    let run = pair.with_client().finish()[0];
    assert_eq!(run.result, Err(Failure::CookiesKeepExpiring));
    assert_eq!(run.traffic.restarts, 3);
}

#[test]
fn the_longest_timeout_does_not_overflow() {
    let mut pair = Pair::new(SMALL, path().with_loss(1.0), 0);
    pair.timeout = Duration::MAX;
    pair.with_client().clients[0].connection.send(ms(1), 0, [0; _], vec![].into(), None);
    (0..101).for_each(|_| pair.step(Duration::MAX));
    assert_eq!(
        (pair.client().connection.traffic().sent().packets, pair.client().runs.len()),
        (100, 0)
    );
}
