//! UDP, which ssh does not carry: a back end that is offered twice what it can take.

use super::Table;
use mctiny_testkit::link::{Faults, HEADER_BYTES, Link, ms};
use mctiny_testkit::{BackEnd, Wire};
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

/// Messages a second.
const CAPACITY: u32 = 1000;
const SECONDS: u32 = 3;
const MESSAGE_BYTES: usize = 100;
/// The back end drops a message that would wait longer than this.
const QUEUE: Duration = ms(200);
/// And a program closes its socket after this long.
const TIMEOUT: Duration = ms(1000);
const LEAST_PERCENT: f64 = 90.0;

/// An echo that takes one message after another, each for the same time.
pub struct Worker(BackEnd);

impl Worker {
    pub fn new() -> Worker {
        Worker(BackEnd::new())
    }

    pub fn address(&self) -> SocketAddr {
        self.0.address()
    }

    /// It answers for exactly as long as the load lasts, so no more than its capacity can be counted.
    fn run(&self) {
        let megabits = f64::from(CAPACITY) * (8 * (MESSAGE_BYTES + HEADER_BYTES)) as f64 / 1e6;
        let mut queue = Link::new(Faults::default().with_queue(megabits, QUEUE), 0);
        let start = Instant::now();
        while start.elapsed() < SECONDS * ms(1000) {
            while let Some((source, message)) = queue.receive(start.elapsed()) {
                // One that cannot be sent counts as unanswered.
                let _ = self.0.0.send_to(&message, source);
            }
            if let Some((message, source)) = self.0.receive_within(1) {
                queue.send(start.elapsed(), source, &message);
            }
        }
        while self.0.receive_within(TIMEOUT.as_millis() as u64).is_some() {}
    }
}

/// The replies to twice the capacity, where each port sends so many messages.
fn offer(entrance: SocketAddr, per_port: u32) -> usize {
    let (mut open, mut answered) = (VecDeque::<(Instant, Wire)>::new(), 0);
    let start = Instant::now();
    for sent in 0..2 * CAPACITY * SECONDS {
        thread::sleep((ms(1000) * sent / (2 * CAPACITY)).saturating_sub(start.elapsed()));
        if sent % per_port == 0 {
            open.push_back((start, Wire::to(entrance)));
        }
        if let Some((used, wire)) = open.back_mut() {
            wire.send(&[0; MESSAGE_BYTES]);
            (*used, answered) = (Instant::now(), answered + wire.discard_waiting());
        }
        let expired = open.pop_front_if(|(used, _)| used.elapsed() >= TIMEOUT);
        answered += expired.map_or(0, |(_, wire)| wire.discard_waiting());
    }
    thread::sleep(QUEUE);
    answered + open.iter().map(|(_, wire)| wire.discard_waiting()).sum::<usize>()
}

pub fn report(table: &mut Table, worker: &Worker, entrance: SocketAddr) {
    for (ports, per_port) in [("one port", u32::MAX), ("a port each", 1)] {
        let answered = thread::scope(|scope| {
            scope.spawn(|| worker.run());
            offer(entrance, per_port)
        });
        let percent = 100.0 * answered as f64 / f64::from(CAPACITY * SECONDS);
        let name = format!("% of its capacity answered at twice that, {ports}");
        let goal = format!("at least {LEAST_PERCENT}");
        table.row(&name, &[percent], Some((&goal, percent >= LEAST_PERCENT)));
    }
}
