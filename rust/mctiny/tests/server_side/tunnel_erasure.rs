//! What a thief finds of a tunnel, in the memory of either end.

use crate::*;
use mctiny_spec::bytes::Key;
use mctiny_spec::nonce::{Direction, Prefix};
use mctiny_spec::psk::Clients;
use mctiny_spec::session::client::{Channel, accept};
use mctiny_spec::session::{Answer, request_key, server};
use mctiny_spec::tunnel::control::{self, Order, OrderKind};
use mctiny_spec::tunnel::{id_of, schedule};
use mctiny_testkit::session::{open, session_keys};
use std::iter::successors;
use std::sync::Mutex;
use std::time::Instant;

const DIRECTIONS: [Direction; 2] = [Direction::Query, Direction::Reply];
/// More values of a chain than an end computes ahead.
const STEPS: usize = 24;

/// Follows a tunnel's keys by the spec, from its packets and the server's cookie keys.
struct Tap {
    keys: server::Keys,
    /// Any channel, to put a request's key in.
    channel: Channel,
    /// Each order, what opens its verdict, and the session's keys for it.
    orders: Vec<(Order, Channel, Prefix, Vec<u8>)>,
    /// What no end needs once a verdict has arrived.
    spent: Vec<Wanted>,
    /// Each root's name.
    names: Vec<Vec<u8>>,
    /// For each direction, the values of one root's chain after another's, and the last in use.
    chains: [(Vec<Key>, usize); 2],
}

impl Tap {
    fn new(state: &State) -> Tap {
        let keys = session_keys(&Clients::Anyone, &state.current());
        let (orders, spent, names, chains) = Default::default();
        Tap { keys, channel: Talker::new(state, "any").0, orders, spent, names, chains }
    }

    fn hear(&mut self, packet: &Packet) {
        let side = usize::from(packet.is_reply);
        if let Some(id) = id_of(DIRECTIONS[side], &packet.bytes) {
            let (values, present) = &mut self.chains[side];
            let is_its = |value| schedule::id(value) == id;
            *present += values[*present..].iter().position(is_its).unwrap_or(0);
        } else if packet.is_reply {
            self.hear_verdict(&packet.bytes);
        } else {
            self.hear_order(&packet.bytes);
        }
    }

    fn hear_order(&mut self, datagram: &[u8]) -> Option<()> {
        let request = open(&self.keys, datagram).ok()?;
        let order = control::parse_order(&request.message?.bytes)?;
        let ticket = &datagram[datagram.len() - 24 - 103..][..103];
        let key = request_key(&request.holder.key, &self.keys.psks[0], ticket);
        if order.kind != OrderKind::Probe {
            let keys = [request.holder.key, key, request.reply_key].concat();
            self.orders.push((
                order,
                Channel { key, ..self.channel.clone() },
                request.prefix,
                keys,
            ));
        }
        Some(())
    }

    fn hear_verdict(&mut self, datagram: &[u8]) -> Option<()> {
        let (order, verdict, keys) =
            self.orders.iter().find_map(|(order, channel, prefix, keys)| {
                let Answer::Message(bytes) = accept(channel, prefix, datagram)?.1 else {
                    return None;
                };
                Some((order, control::parse_verdict(&bytes)?, keys))
            })?;
        let root = schedule::root(&order.name, &order.secret, &verdict.secret);
        if self.names.contains(&schedule::name(&root)) {
            return None;
        }
        self.spent.extend([wanted("an order's keys", keys), wanted("c", order.secret)]);
        self.spent.extend([wanted("s", verdict.secret), wanted("a root", root)]);
        self.names.push(schedule::name(&root));
        for ((values, _), direction) in self.chains.iter_mut().zip(DIRECTIONS) {
            let first = schedule::first_chain(&root, direction);
            values.extend(successors(Some(first), |it| Some(schedule::step(it))).take(STEPS));
        }
        Some(())
    }

    /// The place of the older of the two values in use.
    fn progress(&self) -> usize {
        self.chains[0].1.min(self.chains[1].1)
    }

    /// Each direction's chain value and key.
    fn present(&self) -> Vec<Wanted> {
        let both = |(values, at): &(Vec<Key>, usize)| secrets("present", &values[*at..=*at]);
        self.chains.iter().flat_map(both).collect()
    }

    /// All that came before those.
    fn past(&self) -> Vec<Wanted> {
        let earlier = self.chains.iter().filter(|(_, at)| *at > 0);
        let chains = earlier.flat_map(|(values, at)| secrets("old", &values[..*at]));
        let names =
            self.names[..self.progress() / STEPS].iter().map(|it| wanted("an old name", it));
        chains.chain(names).chain(self.spent.clone()).collect()
    }

    fn everything(&self) -> Vec<Wanted> {
        let chains = self.chains.iter().flat_map(|(values, _)| secrets("any", values));
        chains.chain([wanted("a name", self.names.concat())]).chain(self.spent.clone()).collect()
    }
}

fn secrets(age: &str, values: &[Key]) -> [Wanted; 2] {
    [
        wanted(format!("{age} chain value"), values.concat()),
        wanted(format!("{age} key"), Vec::from_iter(values.iter().flat_map(schedule::key))),
    ]
}

/// Searches both ends once their chains have come as far as `progress`. Then it stops the end in the
/// place `stopped`, of the server and the client, and searches the other.
fn search(flags: &[&str], progress: usize, stopped: usize) {
    let (state, services) = (State::master(&[]), Services::new());
    let Some(server) = watched(services.behind(&state)) else { return };
    let tap = Mutex::new(Tap::new(&state));
    let tapped = || tap.lock().unwrap();
    let hear = |packet: Packet| {
        tapped().hear(&packet);
        Some(packet)
    };
    relay::through(server.0.address, hear, |address| {
        let client = watched(Services::client(&state, address).args(flags)).unwrap();
        let (mut carried, start) = (services.through(&client.0), Instant::now());
        while tapped().progress() < progress {
            assert!(start.elapsed() < 3 * PATIENCE, "the keys stand still");
            carried.pass("waiting", 100);
            thread::sleep(Duration::from_millis(500));
        }
        let texts = [carried.pass("long", 100_000), carried.pass("short", 100)].concat();
        let past = [tapped().past(), texts].concat();
        assert!(past.iter().any(|(name, _)| name == "a root"));
        let ends = [&server, &client];
        for (end, memory) in ends {
            // A renewal may replace them meanwhile.
            wait_until(|| {
                let present = tapped().present();
                memory.found(&present).len() == present.len()
            });
            memory.assert_gone(end, &past);
            let present = tapped().present();
            assert_locked(end, memory, &present);
        }
        crate::erasure::assert_stacks_sufficed(&server.1);

        ends[stopped].0.stop();
        let ((end, memory), everything) = (ends[1 - stopped], tapped().everything());
        memory.assert_gone(end, &everything);
    });
}

fn assert_locked(end: &Process, memory: &Memory, keys: &[Wanted]) {
    if end.count("swap") > 0 {
        return report_skipped("this user may not lock enough memory");
    }
    for region in memory.regions().iter().filter(|region| !region.locked) {
        let exposed = keys.iter().find(|(_, key)| holds(&region.bytes, key));
        assert_eq!(exposed.map(|(name, _)| name), None, "it can be swapped");
    }
}

#[test]
fn each_end_holds_only_its_present_keys_and_the_server_none_once_the_client_has_gone() {
    search(&[], 0, 1);
}

#[test]
fn a_renewal_erases_the_old_chains_and_the_client_holds_none_once_the_server_has_gone() {
    search(&["--renewal", "10"], STEPS, 0);
}

#[test]
#[ignore = "it waits for a cookie interval"]
fn a_step_erases_the_value_before_it() {
    search(&[], 1, 1);
}
