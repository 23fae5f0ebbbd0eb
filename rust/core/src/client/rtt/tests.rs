use super::*;
use crate::ms;

#[test]
fn the_first_deviation_is_half_the_first_sample() {
    let mut rtt = Rtt::default();
    assert_eq!(rtt.probe_timeout(), ms(250));
    rtt.sample(ms(80));
    assert_eq!([rtt.smoothed(), rtt.deviation(), rtt.probe_timeout()], [80, 40, 240].map(ms));
}

#[test]
fn samples_are_smoothed_by_eighths_and_their_deviation_by_quarters() {
    let mut rtt = Rtt::default();
    rtt.sample(ms(80));
    rtt.sample(ms(160));
    assert_eq!([rtt.smoothed(), rtt.min(), rtt.expected()], [90, 80, 160].map(ms));
    assert_eq!(rtt.deviation(), ms(50));
    rtt.sample(ms(10));
    assert_eq!([rtt.smoothed(), rtt.min(), rtt.expected()], [80, 10, 80].map(ms));
}

#[test]
fn a_timeout_adds_at_least_20_ms() {
    for steady in [0, 80] {
        let mut rtt = Rtt::default();
        (0..50).for_each(|_| rtt.sample(ms(steady)));
        assert_eq!(rtt.probe_timeout(), ms(steady + 20));
    }
}

#[test]
fn a_guess_is_capped_and_serves_only_until_a_sample() {
    let mut rtt = Rtt::default();
    rtt.guess(ms(400));
    assert_eq!(rtt.probe_timeout(), ms(1200));
    rtt.guess(ms(5000));
    assert_eq!(rtt.smoothed(), ms(1000));
    rtt.sample(ms(80));
    rtt.guess(ms(400));
    assert_eq!(rtt.probe_timeout(), ms(240));
}

#[test]
fn a_queue_is_the_least_delay_of_the_last_twelve_replies() {
    let mut rtt = Rtt::default();
    rtt.sample(ms(40));
    (0..11).for_each(|_| rtt.sample(ms(60)));
    assert_eq!(rtt.queueing(), ms(0));
    rtt.sample(ms(60));
    assert_eq!(rtt.queueing(), ms(20));
    rtt.sample(ms(45));
    assert_eq!(rtt.queueing(), ms(5));
}
