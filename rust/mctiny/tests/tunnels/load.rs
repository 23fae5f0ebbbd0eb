//! Flows to a back end that is slow, is met by a burst, or is down.

use crate::*;
use mctiny_testkit::link::{Faults, Link};
use std::time::Duration;

const EITHER: [Ports; 2] = [Ports::One, Ports::NewForEach];

/// Echoes so many messages, each after `delay`.
fn echo(back_end: &BackEnd, count: usize, delay: Duration) {
    let (mut waiting, start) =
        (Link::new(Faults { delay, ..Faults::default() }, 0), Instant::now());
    let mut answered = 0;
    while answered < count {
        assert!(start.elapsed() < PATIENCE, "only {answered} messages have come");
        if let Some((message, source)) = back_end.receive_within(2) {
            waiting.send(start.elapsed(), source, &message);
        }
        while let Some((source, message)) = waiting.receive(start.elapsed()) {
            back_end.0.send_to(&message, source).unwrap();
            answered += 1;
        }
    }
}

#[test]
fn a_back_end_that_takes_200_ms_answers_all_of_400_messages_a_second() {
    let (back_ends, _gateway, client) = tunnel();
    for mut asker in EITHER.map(|ports| Asker::new(&client, ports)) {
        thread::scope(|scope| {
            scope.spawn(|| echo(&back_ends.udp, 400, ms(200)));
            at_rate(400, 400, || asker.ask("steady"));
        });
        asker.assert_answered();
    }
}

#[test]
fn a_burst_of_200_loses_none() {
    let (back_ends, _gateway, client) = tunnel();
    for mut asker in EITHER.map(|ports| Asker::new(&client, ports)) {
        client.paused(|| (0..200).for_each(|_| asker.ask("burst")));
        echo(&back_ends.udp, 200, Duration::ZERO);
        asker.assert_answered();
    }
}

/// With a new port for each, the outage takes more flows than a client may have at once.
#[test]
fn an_outage_of_the_back_end_at_2000_messages_a_second_ends_when_that_is_back() {
    let address = fixed_address();
    let gateway = Gateway::new(&format!("--forward {address}"));
    let clients = [(); 2].map(|()| gateway.client(LISTEN));
    let [busy, other] = clients.each_ref().map(Entrance::udp);
    let wire = Wire::to(busy);
    at_rate(5000, 2000, || {
        wire.send(b"lost");
        Wire::to(busy).send(b"lost");
    });
    assert_says(&gateway.server.logged("cannot forward to", 0), &["refused"]);

    let back_end = BackEnd::at(address);
    // Some from the outage may still be queued, or have filled a queue. That soon passes.
    for wire in [Wire::to(other), wire, Wire::to(busy)] {
        wire.insist(|| {
            while let Some((message, source)) = back_end.receive_within(1) {
                if message == b"again" {
                    back_end.0.send_to(b"answer", source).unwrap();
                }
            }
            b"again".into()
        });
    }
    gateway.server.assert_never_logged("in all is reached");
}
