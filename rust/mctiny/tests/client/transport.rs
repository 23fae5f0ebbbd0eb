//! Loss recovery, congestion control, restarts and timeouts, in virtual time.

use crate::rig::link::{Faults, ms};
use crate::rig::parties::{CoreServer, Keys};
use crate::rig::reno::Reno;
use crate::rig::simulator::{KEY_GENERATION, Run, Simulator};
use crate::rig::targets;
use mctiny::client::{Count, DEFAULT_TIMEOUT};
use mctiny::params::DEFAULT;
use mctiny::{Kind, Params};
use mctiny_core::client::{Action, Client, Failure, MAX_RESTARTS};
use mctiny_testkit::SMALL;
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
fn underway(params: &'static Params, faults: Faults, seed: u64, replies: usize) -> Simulator {
    let mut simulator = Simulator::new(params, faults, seed);
    simulator.with_client().run_until(|it| it.client().answered() >= replies);
    simulator
}

/// Loses every query for `length`.
fn outage(simulator: &mut Simulator, length: Duration) {
    let (loss, end) = (simulator.up.faults.loss, simulator.now + length);
    simulator.up.faults.loss = 1.0;
    simulator.run_until(|it| it.now >= end);
    simulator.up.faults.loss = loss;
}

#[test]
fn a_clean_path_carries_the_packets_of_the_papers_table_and_no_more() {
    let traffic = Simulator::run(DEFAULT, path(), 0).traffic;
    assert_eq!(traffic.sent(), Count { packets: 971, bytes: 1_188_422 });
    assert_eq!(traffic.received(), Count { packets: 971, bytes: 135_977 });
    assert_eq!(mctiny::Kind::PLAIN.map(|it| traffic.queries[it as usize].packets), [1, 952, 17, 1]);
}

#[test]
fn the_targets_are_met() {
    for target in targets() {
        // Without loss, every seed gives the same run.
        for seed in 0..if target.faults.loss > 0.0 { SEEDS } else { 1 } {
            println!("{}, seed {seed}", target.name);
            assert_within(
                Simulator::run(DEFAULT, target.faults, seed),
                target.time,
                target.queries,
            );
        }
    }
}

#[test]
fn the_loss_targets_are_met_behind_the_bottleneck_too() {
    let [narrow, lossy @ ..] = targets();
    for (target, seed) in lossy.iter().flat_map(|target| (0..4).map(move |seed| (target, seed))) {
        let faults = narrow.faults.with_loss(target.faults.loss);
        assert_within(Simulator::run(DEFAULT, faults, seed), target.time, target.queries);
    }
}

#[test]
fn reordering_and_duplication_cause_few_retransmissions() {
    let late = Faults { late: 0.05, lateness: ms(30), duplication: 0.2, ..path() };
    for (seed, faults) in [late, Faults { jitter: ms(10), ..path() }].into_iter().enumerate() {
        assert_within(Simulator::run(DEFAULT, faults, seed as u64), ms(3000), 1000);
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
    for seed in 0..SEEDS {
        let mut simulator = underway(SMALL, faults, seed, 0);
        for replies in [1, 40, 80, 120, 160, 200, 240] {
            simulator.run_until(|it| it.client().answered() >= replies);
            simulator.server.rotate(1);
        }
        let run = simulator.finish()[0];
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
        assert_within(
            Simulator::run(DEFAULT, faults, 0),
            line_time.mul_f64(1.2) + ms(600),
            queries,
        );
    }
}

#[test]
fn a_slow_link_with_a_deep_queue_is_not_bloated_and_may_outlast_the_timeout() {
    let mut simulator = Simulator::new(DEFAULT, path().with_queue(0.25, ms(10_000)), 0);
    let run = simulator.with_client().finish()[0];
    assert_within(run, ms(41_000), 975);
    assert!(run.time > 2 * DEFAULT_TIMEOUT);
    assert!(simulator.up.longest_wait < ms(1000), "{:?}", simulator.up.longest_wait);
}

#[test]
fn a_round_trip_longer_than_the_first_timeout_costs_only_copies_of_query_0() {
    assert_within(Simulator::run(DEFAULT, Faults::round_trip(900), 0), ms(13_000), 973);
}

#[test]
fn clients_share_a_bottleneck() {
    let mut simulator = Simulator::new(DEFAULT, path().with_queue(10.0, ms(50)), 0);
    let runs = simulator.with_client().with_client().with_client().with_client().finish();
    for run in runs {
        // The link needs 4 s for all four.
        assert_within(run, ms(5000), 1100);
        assert!(run.time > ms(3000), "one client took more than its share: {run:?}");
    }
}

#[test]
fn a_reno_flow_neither_starves_nor_is_starved() {
    for (megabits, queue) in [(10.0, 50), (10.0, 10), (2.0, 200)] {
        let mut simulator = Simulator::new(DEFAULT, path().with_queue(megabits, ms(queue)), 0);
        simulator.reno = Some(Reno::default());
        simulator.run_until(|it| it.now >= ms(3000));
        simulator.with_client().run_until(|it| it.client().answered() > 0);
        let delivered = |it: &Simulator| it.reno.as_ref().unwrap().delivered;
        let before = delivered(&simulator);
        assert_eq!(simulator.finish()[0].result, Ok(()));
        let theirs = delivered(&simulator) - before;
        assert!((971 / 3..971 * 3).contains(&theirs), "{theirs} at {megabits} Mbit/s");
    }
}

#[test]
fn many_losses_at_the_end_cost_round_trips_and_not_a_doubling_each() {
    let clean = Simulator::run(DEFAULT, path(), 0);
    let mut simulator = underway(DEFAULT, path(), 0, 0);
    simulator.run_until(|it| it.client().traffic().queries[Kind::Block as usize].packets >= 920);
    outage(&mut simulator, ms(30));
    let run = simulator.finish()[0];
    assert!(run.traffic.retransmissions.packets >= 32);
    assert_within(run, clean.time + ms(400), 1030);
}

#[test]
fn the_window_stops_growing_at_what_a_socket_buffer_holds() {
    let mut simulator = underway(DEFAULT, Faults::round_trip(200), 0, 0);
    let mut most = 0;
    while simulator.client().answered() < DEFAULT.total_packets() {
        simulator.step();
        let client = simulator.client();
        most = most.max(client.traffic().sent().packets - client.answered());
    }
    assert_eq!(most, 256);
}

#[test]
fn an_outage_is_sat_out_quietly_without_a_restart() {
    let mut simulator = underway(DEFAULT, path().with_queue(10.0, ms(50)), 0, 400);
    outage(&mut simulator, ms(500));
    let before = simulator.client().traffic().sent().packets;
    outage(&mut simulator, ms(10_000));
    assert!(simulator.client().traffic().sent().packets - before < 40);
    assert_within(simulator.finish()[0], ms(15_000), 1150);
}

#[test]
fn a_server_that_starts_late_is_not_taken_for_a_distant_one() {
    let clean = Simulator::run(SMALL, path(), 0);
    let mut simulator = Simulator::new(SMALL, path(), 0);
    simulator.timeout = ms(600_000);
    outage(simulator.with_client(), ms(300_000));
    simulator.run_until(|it| it.client().answered() > 0);
    let first_reply = simulator.now;
    assert_within(simulator.finish()[0], first_reply + clean.time, 280);
}

#[test]
fn heavy_loss_is_not_taken_for_expired_cookies() {
    for seed in 0..SEEDS {
        let mut simulator = Simulator::new(SMALL, path().with_loss(0.45), seed);
        simulator.timeout = ms(60_000);
        let run = simulator.with_client().finish()[0];
        assert_eq!((run.result, run.traffic.restarts), (Ok(()), 0));
    }
}

#[test]
fn cookies_survive_seven_rotations_and_after_eight_a_new_exchange_starts() {
    for (rotations, restarts) in [(7, 0), (8, 1)] {
        for (seed, replies) in [1, 100, SMALL.total_packets() - 1].into_iter().enumerate() {
            for loss in [0.0, 0.2] {
                let mut simulator = underway(SMALL, path().with_loss(loss), seed as u64, replies);
                simulator.server.rotate(rotations);
                let run = simulator.finish()[0];
                assert_eq!((run.result, run.traffic.restarts), (Ok(()), restarts));
            }
        }
    }
}

#[test]
fn expired_block_cookies_start_a_new_exchange_while_cookie_0_lives() {
    let mut simulator = underway(SMALL, path(), 0, 2);
    simulator.server.rotate(4);
    // C0 is renewed, and piece 0 is not yet complete.
    simulator.run_until(|it| it.client().answered() > 15);
    simulator.server.rotate(4);
    simulator.run_until(|it| it.client().traffic().restarts > 0);
    let replies = simulator.client().traffic().replies.map(|count| count.packets);
    assert_eq!(replies[..4], [1, SMALL.packets(Kind::Block), SMALL.pieces() - 1, 0]);
    assert_eq!(simulator.finish()[0].result, Ok(()));
}

#[test]
fn a_silent_server_is_given_up_at_the_timeout() {
    for timeout in [ms(100), DEFAULT_TIMEOUT, ms(1_000_000)] {
        let mut simulator = Simulator::new(SMALL, path().with_loss(1.0), 0);
        simulator.timeout = timeout;
        let run = simulator.with_client().finish()[0];
        assert_eq!((run.result, run.time), (Err(Failure::NoReply), KEY_GENERATION + timeout));
        assert!(run.queries() < 25, "{run:?}");
    }
}

#[test]
fn the_timeout_runs_from_the_last_new_reply_and_duplicates_do_not_extend_it() {
    let echoes = Faults { duplication: 1.0, late: 0.5, lateness: ms(5000), ..path() };
    let mut simulator = underway(SMALL, path(), 0, 100);
    simulator.down.faults = echoes;
    simulator.black_hole = |_| true;
    let (mut answered, mut last_new) = (0, Duration::ZERO);
    while simulator.now < ms(10_000) {
        simulator.step();
        if std::mem::replace(&mut answered, simulator.client().answered()) != answered {
            last_new = simulator.now;
        }
    }
    let run = simulator.finish()[0];
    assert_eq!((run.result, run.time), (Err(Failure::Stalled), last_new + DEFAULT_TIMEOUT));
}

#[test]
fn reply_0_restarts_the_timeout_only_in_the_first_exchange_and_a_block_does_in_any() {
    let keys = Keys::of(SMALL);
    for (restarts, replies, last_progress) in [(0, 1, 10_u64), (1, 1, 0), (1, 2, 20)] {
        let mut server = CoreServer::new(keys, 0);
        let mut client = Client::new(ms(0), keys.exchange(0), ms(1000));
        (0..restarts).for_each(|_| client.restart(ms(0), keys.exchange(1)));
        for now in (0..replies).map(|number| 10 * number) {
            let Action::Send(query) = client.poll(ms(now)) else { panic!("no query at {now} ms") };
            assert!(client.receive(ms(now + 10), &server.answer(&query).unwrap()));
        }
        let is_done = |now: u64| matches!(client.poll(ms(last_progress + now)), Action::Done(_));
        assert_eq!([999, 1000].map(is_done), [false, true], "{restarts}, {replies}");
    }
}

#[test]
fn a_path_that_drops_long_datagrams_is_reported_within_the_timeout() {
    for timeout in [ms(1000), ms(5000), DEFAULT_TIMEOUT] {
        let mut simulator = Simulator::new(SMALL, path(), 0);
        simulator.timeout = timeout;
        simulator.black_hole = |query| query.len() > 1000;
        let run = simulator.with_client().finish()[0];
        assert_eq!(run.result, Err(Failure::OnlyQuery0Answered));
        assert!(run.time <= 2 * KEY_GENERATION + ms(40) + timeout, "{run:?}");
    }
}

#[test]
fn restarts_do_not_go_on_for_ever() {
    let mut simulator = Simulator::new(SMALL, path(), 0);
    simulator.black_hole = |query| query.ends_with(&[254, 255]);
    let run = simulator.with_client().finish()[0];
    assert_eq!(run.result, Err(Failure::CookiesKeepExpiring));
    assert_eq!(run.traffic.restarts, MAX_RESTARTS);
}

#[test]
fn the_longest_timeout_does_not_overflow() {
    let mut client = Client::new(ms(1), Keys::of(SMALL).exchange(0), Duration::MAX);
    let mut now = ms(1);
    for _ in 0..200 {
        match client.poll(now) {
            Action::WaitUntil(time) => now = time,
            action => assert!(matches!(action, Action::Send(_)), "{action:?}"),
        }
    }
    assert_eq!(client.traffic().sent().packets, 100);
}
