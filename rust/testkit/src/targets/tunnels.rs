//! A tunnel's orders and packets, from a stranger and from a peer that has the keys.

use super::script::Script;
use crate::link::{Faults, ms};
use crate::tunnels::{Recorded, Tunnels};
use mctiny_spec::tunnel::{self as spec, control};
use mctiny_tunnel::order::{Order, Verdict};
use mctiny_tunnel::{Incoming, Protocol, Reset, Side};
use std::time::Duration;

/// The driver must read each message, and take each packet, just when the spec does. Nothing that an
/// authentic packet holds may make it panic or spin.
pub fn run(input: &[u8]) -> Vec<String> {
    let script = &mut Script(input);
    if script.choose(4) == 3 { messages(script) } else { packets(script) }
}

fn messages(script: &mut Script) -> Vec<String> {
    let limit = (script.choose(1400) as u16).to_le_bytes();
    let mut order = [&[script.choose(4) as u8][..], &[7; 48], &limit].concat();
    let mut verdict = [&[script.choose(4) as u8][..], &[0; 32]].concat();
    for message in [&mut order, &mut verdict] {
        (0..script.choose(2)).for_each(|_| script.change(message));
    }
    let read = Order::parse(&order).map(|it| it.write().expose().to_vec());
    assert_eq!(read, control::parse_order(&order).map(|it| control::write_order(&it)));
    let status = Verdict::parse(&verdict).map(|it| it.write().expose()[0]);
    assert_eq!(status, control::parse_verdict(&verdict).map(|it| control::write_verdict(&it)[0]));
    vec![
        format!("order is read: {}", read.is_some()),
        format!("verdict is read: {}", status.is_some()),
    ]
}

/// Each end's packets are held back, changed, and sealed again.
fn packets(script: &mut Script) -> Vec<String> {
    let faults = Faults::round_trip(2);
    let mut pair = Tunnels::new(faults, *script.pick(&[1232, 500]), 0);
    let (mut outcomes, honest) = (Vec::new(), ms(script.choose(12) as u64));
    for protocol in [Protocol::Tcp, Protocol::Udp] {
        let now = pair.now();
        let (tunnel, data) = (&mut pair.keeper.tunnel, [7; 40]);
        let id = tunnel.open(now, protocol, "name").unwrap();
        if protocol == Protocol::Tcp { tunnel.write(id, &data) } else { _ = tunnel.send(id, &data) }
    }
    pair.wait(honest);
    // Only what is taken from the links below arrives from now on.
    pair.links.iter_mut().for_each(|link| link.faults.delay = ms(1000));
    for _ in 0..20 {
        for sender in [Side::Client, Side::Server] {
            while let Some((client, packet)) = pair.links[sender as usize].receive(Duration::MAX) {
                let recorded = Recorded { time: pair.time, sender, client, packet };
                outcomes.push(format!("packet is taken: {}", tamper(&mut pair, &recorded, script)));
            }
        }
        pair.wait(ms(2));
        let now = pair.now();
        for place in 0..pair.accepted.len() {
            let Some((tunnel, id)) = pair.far_end(place) else { continue };
            while let Incoming::Data(bytes) = tunnel.read(id) {
                let count = bytes.len();
                tunnel.consume(now, id, count);
                outcomes.push("data is read".into());
            }
            tunnel.release(id, Some(Reset::Aborted));
        }
    }
    outcomes.extend((!pair.troubles.is_empty()).then(|| "the tunnel has ended".into()));
    outcomes
}

/// Returns whether the other end has taken what is made of the packet.
fn tamper(pair: &mut Tunnels, recorded: &Recorded, script: &mut Script) -> bool {
    let (direction, (chain, ..)) = (recorded.direction(), pair.chain_of(recorded).unwrap());
    let mut opened = spec::open(&chain, direction, &recorded.packet).unwrap();
    (0..script.mostly_first(3)).for_each(|_| script.change(&mut opened.payload));
    let mut packet = spec::seal(&chain, direction, opened.counter, &opened.payload);
    (0..script.mostly_first(2)).for_each(|_| script.change(&mut packet));
    let is_taken = pair.inject(recorded.sender, recorded.client, &packet);
    // It need not take one that the spec opens, since its tunnel may be over.
    assert!(!is_taken || spec::open(&chain, direction, &packet).is_some());
    assert!(!pair.inject(recorded.sender, recorded.client, &packet), "a packet was taken twice");
    is_taken
}
