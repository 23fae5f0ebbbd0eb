use super::*;
use crate::ms;

/// A path whose queue has stood for so long that the deviation is gone.
fn path(round_trip: u64, queue: u64) -> Rtt {
    let mut rtt = Rtt::default();
    rtt.sample(ms(round_trip));
    (0..500).for_each(|_| rtt.sample(ms(round_trip + queue)));
    rtt
}

fn past_slow_start(window: f64) -> Congestion {
    Congestion { window, slow_start_until: window, ..Congestion::new() }
}

fn stamp(control: &Congestion) -> Stamp {
    Stamp { window: control.window, epoch: control.epoch, filled: true }
}

fn tally(lost: f64, queries: f64) -> Tally {
    Tally { queries, lost }
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() < 1e-6, "{value} is not {expected}");
}

#[test]
fn queries_are_paced_over_the_round_trip_with_a_burst_of_a_millisecond() {
    for (mut control, interval) in [(Congestion::new(), 5), (past_slow_start(10.0), 8)] {
        control.on_sent(ms(1000), 0, &path(100, 0));
        control.on_sent(ms(1000), 1, &path(100, 0));
        assert_eq!(control.next_send(9), Some(ms(999 + 2 * interval)));
        assert_eq!(control.next_send(10), None);
    }
}

#[test]
fn only_a_window_that_is_half_full_grows() {
    for (in_flight, window) in [(3, 10.0), (4, 11.0)] {
        let mut control = Congestion::new();
        let stamp = control.on_sent(ms(0), in_flight, &path(40, 0));
        control.on_delivered(stamp, &path(40, 0));
        assert_near(control.window, window);
    }
}

#[test]
fn after_slow_start_the_window_gains_one_a_round_trip_up_to_its_limit() {
    for (before, after) in [(20.0, 20.05), (256.0, 256.0)] {
        let mut control = past_slow_start(before);
        control.on_delivered(stamp(&control), &path(40, 0));
        assert_near(control.window, after);
    }
}

#[test]
fn a_delay_is_a_backlog_beyond_an_eighth_of_the_round_trip_and_the_deviation() {
    let stamp = stamp(&past_slow_start(20.0));
    for (round_trip, queue, queries) in [(80, 10, 0.0), (80, 20, 4.0), (1, 1, 0.0), (2, 2, 10.0)] {
        assert_near(backlog(stamp, &path(round_trip, queue)), queries);
    }
    let mut jittery = path(80, 20);
    jittery.sample(ms(160));
    assert_near(backlog(stamp, &jittery), 0.0);
}

#[test]
fn more_than_three_queries_in_a_queue_end_slow_start_at_the_window_that_found_it() {
    for (sent_with, window) in [(6.0, 41.0), (7.0, 7.0)] {
        let mut control = Congestion { window: 40.0, ..Congestion::new() };
        control.on_delivered(Stamp { window: sent_with, ..stamp(&control) }, &path(40, 40));
        assert_near(control.window, window);
        assert_eq!(control.in_slow_start(), window > 40.0);
    }
}

#[test]
fn a_delay_beyond_both_100_ms_and_two_round_trips_shrinks_the_window() {
    for (round_trip, queue, window) in
        [(10, 100, 20.05), (10, 101, 14.0), (80, 160, 20.05), (80, 161, 14.0)]
    {
        let mut control = past_slow_start(20.0);
        control.on_delivered(stamp(&control), &path(round_trip, queue));
        assert_near(control.window, window);
    }
}

#[test]
fn a_loss_shrinks_the_window_once_and_only_beside_a_queue() {
    let mut control = past_slow_start(20.0);
    let sent = stamp(&control);
    (control.recent, control.history[10]) = (tally(0.0, 20.0), tally(40.0, 100.0));
    control.on_lost(sent, &path(40, 0));
    control.on_lost(Stamp { window: 2.0, ..sent }, &path(40, 40));
    assert_near(control.window, 20.0);
    control.on_lost(sent, &path(40, 40));
    assert_near(control.window, 14.0);
    control.on_lost(Stamp { window: 10.0, ..sent }, &path(40, 40));
    control.on_delivered(sent, &path(40, 0));
    assert_near(control.window, 14.0);
}

#[test]
fn loss_that_smaller_windows_did_not_have_shrinks_the_window_to_what_was_delivered() {
    // The loss itself weighs in at 1/40 of the recent queries.
    for (lost, window) in [(8.0, 14.0), (20.0, 20.0 * (19.5 / 40.0))] {
        let mut control = past_slow_start(20.0);
        (control.recent, control.history[10]) = (tally(lost, 40.0), tally(0.0, 100.0));
        control.on_lost(stamp(&control), &path(40, 0));
        assert_near(control.window, window);
    }
}

#[test]
fn chance_is_the_least_loss_of_any_range_of_windows_up_to_seven_tenths() {
    let share = |recent, history: &[(usize, Tally)]| {
        let mut control = Congestion { recent, ..Congestion::new() };
        history.iter().for_each(|&(window, tally)| control.history[window] = tally);
        control.share_delivered(20.0).unwrap_or(1.0)
    };
    let (recent, low, high) = (tally(40.0, 100.0), tally(20.0, 100.0), tally(400.0, 1000.0));
    assert_near(share(recent, &[(14, low)]), 0.75);
    assert_near(share(recent, &[(5, low), (10, high)]), 0.75);
    assert_near(share(recent, &[(4, tally(20.0, 50.0)), (5, tally(0.0, 50.0))]), 0.75);
    assert_near(share(recent, &[(10, high), (15, tally(0.0, 9000.0))]), 1.0);
    // Too few queries are no range, but for the last, where the missing ones count as delivered.
    assert_near(share(recent, &[(5, tally(0.0, 19.0)), (10, high)]), 1.0);
    assert_near(share(tally(82.0, 100.0), &[(5, tally(2.0, 2.0))]), 0.2);
    assert_near(share(tally(89.0, 100.0), &[(5, tally(90.0, 100.0))]), 0.2);
}

#[test]
fn loss_is_significant_from_two_and_a_half_standard_deviations() {
    // z is 2.37, and then 2.57.
    assert!(!tally(21.0, 100.0).lost_more_than(tally(22.0, 202.0)));
    assert!(tally(22.0, 100.0).lost_more_than(tally(22.0, 202.0)));
    assert!(!tally(0.0, 100.0).lost_more_than(tally(100.0, 200.0)));
    assert!(!tally(0.0, 100.0).lost_more_than(tally(0.0, 200.0)));
}

#[test]
fn an_outage_restarts_from_two_and_doubles_up_to_seven_tenths() {
    let mut control = past_slow_start(20.0);
    control.on_outage();
    assert_near(control.window, 2.0);
    (0..13).for_each(|_| control.on_delivered(stamp(&control), &path(40, 0)));
    assert_near(control.window, 14.0 + 1.0 / 14.0);
}
