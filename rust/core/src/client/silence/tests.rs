use super::*;
use crate::ms;

/// A round's finding, its pending queries, and its copies of query 0.
fn round(silence: &mut Silence, opened: bool) -> (Finding, usize, usize) {
    let finding = silence.start_round(ms(0), opened);
    let (mut pending, mut witnesses) = (0, 0);
    for _ in 0..10 {
        match silence.next_probe() {
            Some(Probe::Pending) => pending += 1,
            Some(Probe::Witness) => witnesses += 1,
            None => {}
        }
    }
    (finding, pending, witnesses)
}

#[test]
fn the_third_round_is_an_outage_and_from_then_on_query_0_goes_too() {
    let (mut opened, mut unopened) = (Silence::default(), Silence::default());
    for (finding, witnesses) in
        [(Finding::Nothing, 0), (Finding::Nothing, 0), (Finding::Outage, 1), (Finding::Nothing, 1)]
    {
        assert_eq!(round(&mut opened, true), (finding, 2, witnesses));
        assert_eq!(round(&mut unopened, false), (Finding::Nothing, 1, 0));
    }
}

#[test]
fn the_wait_runs_from_the_last_packet_and_doubles_up_to_a_fifteenth_of_the_timeout() {
    let mut silence = Silence::since(ms(7));
    assert_eq!(silence.next_round(ms(300), ms(15_000)), ms(307));
    silence.on_sent(ms(9));
    assert_eq!(silence.next_round(ms(300), ms(15_000)), ms(309));
    for wait in [600, 1000, 1000] {
        round(&mut silence, true);
        assert_eq!(silence.next_round(ms(300), ms(15_000)), ms(wait));
    }
    silence.on_witness();
    assert_eq!(silence.next_round(ms(100), ms(15_000)), ms(250));
    assert_eq!(silence.next_round(ms(300), ms(15_000)), ms(300));
}

#[test]
fn cookies_are_dead_after_six_rounds_of_an_outage_with_any_number_of_witnesses() {
    let mut silence = Silence::default();
    let mut rounds = (1..20).filter(|_| {
        silence.on_witness();
        silence.on_witness();
        round(&mut silence, true).0 == Finding::CookiesExpired
    });
    assert_eq!(rounds.next(), Some(3 + 6));
}
