//! The hybrid suite on bad paths, in virtual time.

use crate::rig::link::{Faults, ms};
use crate::rig::parties::Keys;
use crate::rig::simulator::{Run, Simulator};
use crate::rig::targets;
use mctiny::client::Count;
use mctiny::params::DEFAULT;
use mctiny::{Params, Suite};
use mctiny_core::client::Failure;
use mctiny_testkit::SMALL;

fn started(params: &'static Params, faults: Faults, seed: u64) -> Simulator {
    let mut simulator = Simulator::with_keys(Keys::in_suite(Suite::Hybrid, params), faults, seed);
    simulator.with_client();
    simulator
}

fn run(params: &'static Params, faults: Faults, seed: u64) -> Run {
    started(params, faults, seed).finish()[0]
}

#[test]
fn it_adds_three_packets_each_way_and_one_round_trip() {
    for round_trip in [40, 400] {
        let path = Faults::round_trip(round_trip);
        let (plain, hybrid) = (Simulator::run(DEFAULT, path, 0), run(DEFAULT, path, 0));
        let first = |counts: [Count; mctiny::Kind::ALL.len()]| counts.into_iter().sum::<Count>();
        assert_eq!(first(hybrid.traffic.queries), Count { packets: 974, bytes: 1_192_199 });
        assert_eq!(first(hybrid.traffic.replies), Count { packets: 974, bytes: 137_546 });
        // The pacer spaces the three queries too.
        assert!(
            hybrid.time <= plain.time + ms(round_trip + round_trip / 20),
            "{hybrid:?} {plain:?}"
        );
    }
}

#[test]
fn the_plain_suites_targets_are_met() {
    for target in targets() {
        for seed in 0..if target.faults.loss > 0.0 { 10 } else { 1 } {
            let run = run(DEFAULT, target.faults, seed);
            let first_try = run.result.is_ok() && run.traffic.restarts == 0;
            assert!(
                first_try && run.time <= target.time && run.queries() <= target.queries,
                "{run:?}"
            );
        }
    }
}

#[test]
fn every_fault_at_once_with_rotations_never_reuses_a_nonce() {
    let path = Faults::round_trip(40).with_loss(0.15).with_queue(5.0, ms(20));
    let faults = Faults { jitter: ms(15), duplication: 0.3, late: 0.1, lateness: ms(700), ..path };
    for seed in 0..20 {
        let mut simulator = started(SMALL, faults, seed);
        for replies in [1, 2, 80, 120, 160, 200, 240] {
            simulator.run_until(|it| it.client().answered() >= replies);
            simulator.server.rotate(1);
        }
        let run = simulator.finish()[0];
        assert_eq!((run.result, run.traffic.restarts), (Ok(()), 0));
    }
}

#[test]
fn an_expired_cookie_of_any_kind_starts_a_new_exchange() {
    // CA, C0, and all that Combine needs.
    for replies in [1, 2, Suite::Hybrid.total_packets(SMALL) - 1] {
        let mut simulator = started(SMALL, Faults::round_trip(40), 0);
        simulator.run_until(|it| it.client().answered() >= replies);
        simulator.server.rotate(8);
        let run = simulator.finish()[0];
        assert_eq!((run.result, run.traffic.restarts), (Ok(()), 1));
    }
}

#[test]
fn an_exchange_outlasts_the_window_while_it_makes_progress() {
    let mut simulator = started(SMALL, Faults::round_trip(40).with_queue(0.25, ms(100)), 0);
    for rotation in 1..=20 {
        simulator.run_until(|it| it.client().answered() >= 11 * rotation);
        simulator.server.rotate(1);
    }
    let run = simulator.finish()[0];
    assert_eq!((run.result, run.traffic.restarts), (Ok(()), 0));
}

#[test]
fn dropping_one_hybrid_step_ends_in_failure_and_never_in_the_plain_protocol() {
    let holes: [fn(&[u8]) -> bool; 4] = [
        |query| query.ends_with(&[0, 1]),
        |query| query.ends_with(&[0, 2]),
        |query| query.ends_with(&[0, 3]),
        |query| query.ends_with(&[254, 254]),
    ];
    for hole in holes {
        let mut simulator = started(SMALL, Faults::round_trip(40), 0);
        simulator.black_hole = hole;
        let run = simulator.finish()[0];
        assert!(run.result.is_err_and(|failure| failure != Failure::Finished), "{run:?}");
        assert_eq!(run.traffic.queries[mctiny::Kind::Finish as usize].packets, 0);
        assert!(simulator.server.session_keys.is_empty());
    }
}
