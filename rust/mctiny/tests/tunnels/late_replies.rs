//! A reply that comes after its flow has ended must reach no other client.
//!
//! Each test has 400 flows end and 400 begin. If they differed only in a port that the kernel chose,
//! about six of the new ones would get an old one's reply.

use crate::*;

const MESSAGES: usize = 400;

type Heard = Vec<(Vec<u8>, SocketAddr)>;

/// Has a program ask from one port, and another from a new port each time. None has a reply yet.
fn ask(back_end: &BackEnd, client: &Entrance, label: &str) -> ([Asker; 2], Heard) {
    let mut heard = Vec::new();
    let askers = [(Ports::One, 20), (Ports::NewForEach, MESSAGES)].map(|(ports, count)| {
        let mut asker = Asker::new(client, ports);
        for _ in 0..count {
            asker.ask(label);
            heard.push(back_end.receive());
        }
        asker
    });
    (askers, heard)
}

fn echo(back_end: &BackEnd, heard: &Heard) {
    heard.iter().for_each(|(message, source)| _ = back_end.0.send_to(message, source).unwrap());
}

/// The late replies leave first, so one that strayed would be read before the right one.
#[track_caller]
fn assert_hears_only_its_own(back_end: &BackEnd, client: &Entrance, late: &Heard) {
    let (askers, heard) = ask(back_end, client, "new");
    echo(back_end, late);
    echo(back_end, &heard);
    askers.iter().for_each(Asker::assert_answered);
}

#[test]
fn two_servers_can_share_a_slow_back_end() {
    let (back_ends, _first, early) = tunnel();
    let second = Gateway::new(&back_ends.flags());
    let (askers, heard) = ask(&back_ends.udp, &early, "patient");
    let (_, late) = ask(&back_ends.udp, &early, "old");
    thread::sleep(ms(500));
    echo(&back_ends.udp, &heard);
    askers.iter().for_each(Asker::assert_answered);
    early.stop();
    assert_hears_only_its_own(&back_ends.udp, &second.client(LISTEN), &late);
}

#[test]
fn a_server_can_restart_while_replies_are_due() {
    let (back_ends, mut gateway, early) = tunnel();
    let (_askers, late) = ask(&back_ends.udp, &early, "old");
    gateway.server.signal(Signal::KILL);
    gateway.restart();
    assert_hears_only_its_own(&back_ends.udp, &gateway.client(LISTEN), &late);
}

#[test]
fn a_second_reply_after_three_seconds_reaches_its_own_client_or_nobody() {
    let (back_ends, gateway, staying) = tunnel();
    let leaving = gateway.client(LISTEN);
    let [(askers, mut late), (_, more)] = [(&staying, "stays"), (&leaving, "leaves")].map(|it| {
        let (askers, heard) = ask(&back_ends.udp, it.0, it.1);
        echo(&back_ends.udp, &heard);
        askers.iter().for_each(Asker::assert_answered);
        (askers, heard)
    });
    leaving.stop();
    late.extend(more);
    thread::sleep(ms(3000));
    assert_hears_only_its_own(&back_ends.udp, &gateway.client(LISTEN), &late);
    askers.iter().for_each(Asker::assert_answered);
}
