use super::*;
use crate::ms;

/// Positions 0 and 1 leave at 1 s, and only 1 is answered, 80 ms later.
fn overtaken() -> Recovery<u8> {
    let mut recovery = Recovery::new(0);
    recovery.enqueue(1..2);
    assert!(recovery.is_idle());
    assert_eq!([(); 2].map(|()| recovery.next_query(ms(1000))), [Some(0), Some(1)]);
    assert_eq!((recovery.is_idle(), recovery.next_event()), (false, None));
    recovery.on_answer(ms(1080), 1);
    recovery
}

#[test]
fn an_overtaken_query_is_lost_after_nine_eighths_of_a_round_trip_and_goes_first() {
    let mut recovery = overtaken();
    assert_eq!(recovery.next_event(), Some(ms(1090)));
    assert_eq!(recovery.next_query(ms(1089)), None);
    recovery.enqueue(2..4);
    assert_eq!(recovery.next_query(ms(1090)), Some(0));
    assert_eq!(recovery.next_query(ms(1090)), None, "the pacer holds the next");
    assert_eq!(recovery.next_query(recovery.next_event().unwrap()), Some(2));
}

#[test]
fn a_reply_sooner_than_any_round_trip_or_a_second_one_shows_a_loss_to_be_false() {
    for (answered, patience) in [(1169, 2), (1170, 1)] {
        let mut recovery = overtaken();
        assert_eq!(recovery.next_query(ms(1090)), Some(0));
        recovery.on_answer(ms(answered), 0);
        assert_eq!((recovery.patience, recovery.rtt.expected()), (patience, ms(80)));
        recovery.on_duplicate(1);
        assert_eq!(recovery.patience, patience);
        recovery.on_duplicate(0);
        recovery.on_duplicate(0);
        assert_eq!(recovery.patience, patience + 1);
    }
}

#[test]
fn a_late_reply_takes_its_query_off_the_waiting_list() {
    let mut recovery = overtaken();
    recovery.enqueue(2..3);
    recovery.detect_losses(ms(1090));
    recovery.on_answer(ms(1091), 0);
    assert_eq!((recovery.patience, recovery.waiting), (2, [2].into()));
}

#[test]
fn false_losses_stretch_the_wait_to_two_round_trips_at_most() {
    let mut recovery = overtaken();
    for wait in [100, 110, 120, 130, 140, 150, 160, 160] {
        recovery.on_false_loss();
        assert_eq!(recovery.next_event(), Some(ms(1000 + wait)));
    }
}

#[test]
fn a_probe_repeats_the_newest_query_whose_reply_is_then_only_a_guess() {
    let mut recovery = Recovery::new(0);
    recovery.enqueue(1..2);
    assert_eq!([(); 3].map(|()| recovery.next_probe(ms(1000))), [Some(0), Some(1), Some(1)]);
    recovery.on_answer(ms(1100), 1);
    assert_eq!((recovery.rtt.min(), recovery.rtt.probe_timeout()), (ms(0), ms(300)));
    recovery.on_answer(ms(1100), 0);
    assert_eq!((recovery.rtt.min(), recovery.patience), (ms(100), 1));
}

#[test]
fn after_an_outage_two_queries_fill_the_window() {
    let mut recovery = Recovery::new(0);
    recovery.enqueue(1..10);
    recovery.on_outage();
    assert_eq!([(); 3].map(|()| recovery.next_query(ms(0))), [Some(0), Some(1), None]);
}

#[test]
fn a_quick_reply_to_a_query_that_was_never_given_up_is_no_false_loss() {
    let mut recovery = overtaken();
    recovery.on_answer(ms(1080), 0);
    recovery.enqueue(2..3);
    assert_eq!([(); 2].map(|()| recovery.next_probe(ms(2000))), [Some(2), Some(2)]);
    recovery.on_answer(ms(2010), 2);
    assert_eq!(recovery.patience, 1);
}

#[test]
fn a_query_that_was_challenged_is_sent_again_and_does_not_count_as_lost() {
    for is_challenged in [false, true] {
        let mut recovery = overtaken();
        recovery.on_challenge(if is_challenged { 0 } else { 1 });
        assert_eq!(recovery.next_query(ms(1090)), Some(0));
        assert_eq!(recovery.history(0).losses, u32::from(!is_challenged));
    }
}
