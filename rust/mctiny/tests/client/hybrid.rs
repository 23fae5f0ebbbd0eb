//! The hybrid suite on bad paths, in virtual time.

use mctiny::client::Count;
use mctiny::params::DEFAULT;
use mctiny::{Params, Suite};
use mctiny_testkit::SMALL;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::Pair;

fn started(params: &'static Params, faults: Faults, seed: u64) -> Pair {
    let mut pair = Pair::in_suite(Suite::Hybrid, params, faults, seed);
    pair.with_client();
    pair
}

#[test]
fn it_adds_three_packets_each_way_and_one_round_trip() {
    for round_trip in [40, 400] {
        let path = Faults::round_trip(round_trip);
        let (plain, hybrid) = (Pair::run(DEFAULT, path, 0), started(DEFAULT, path, 0).finish()[0]);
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
fn an_expired_cookie_of_any_kind_starts_a_new_exchange() {
    // CA, C0, and all that Combine needs.
    for replies in [1, 2, Suite::Hybrid.total_packets(SMALL) - 1] {
        let mut pair = started(SMALL, Faults::round_trip(40), 0);
        pair.run_until(|it| it.client().answered >= replies);
        pair.server.rotate(8);
        let run = pair.finish()[0];
        assert_eq!((run.result, run.traffic.restarts), (Ok(()), 1));
    }
}

#[test]
fn an_exchange_outlasts_the_window_while_it_makes_progress() {
    let mut pair = started(SMALL, Faults::round_trip(40).with_queue(0.25, ms(100)), 0);
    for rotation in 1..=20 {
        pair.run_until(|it| it.client().answered >= 11 * rotation);
        pair.server.rotate(1);
    }
    let run = pair.finish()[0];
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
        let mut pair = started(SMALL, Faults::round_trip(40), 0);
        pair.black_hole = hole;
        let run = pair.finish()[0];
        assert!(run.result.is_err(), "{run:?}");
        assert_eq!(run.traffic.queries[mctiny::Kind::Finish as usize].packets, 0);
        assert!(pair.server.session_keys().is_empty());
    }
}
