//! The client's schedule and attempts against a server's challenges, over the real transport on a
//! simulated path. Here the times are exact.

use mctiny::client::DEFAULT_TIMEOUT;
use mctiny::{Backend, Key};
use mctiny_core::export::*;
use mctiny_core::kernels::Hasher;
use mctiny_testkit::SMALL;
use mctiny_testkit::link::{Dice, Faults};
use mctiny_testkit::pair::Pair;
use std::ops::Range;
use std::time::Duration;

const PERIOD: Duration = Duration::from_secs(120);

/// A key, when an end got it, and when that ends it.
type Lease = ([u8; 32], Range<Duration>);

struct World {
    pair: Pair,
    outage: Range<Duration>,
    schedule: Schedule,
    challenges: Challenges,
    hasher: Hasher,
    dice: Dice,
    servers: Vec<Lease>,
    clients: Vec<Lease>,
    attempts: usize,
}

impl World {
    fn step(&mut self, latest: Duration) {
        let now = self.pair.now;
        let loss = if self.outage.contains(&now) { 1.0 } else { 0.02 };
        (self.pair.up.faults.loss, self.pair.down.faults.loss) = (loss, loss);
        let edges = [self.outage.start, self.outage.end].into_iter().filter(|&edge| edge > now);
        self.pair.step(edges.fold(latest, Ord::min));
    }

    /// The pair's server only echoes. So this one acts when a message is delivered, and its reply counts
    /// if the echo comes back.
    fn request(&mut self, message: &[u8]) -> Option<Vec<u8>> {
        let mut reply = None;
        self.pair.send(0, message, Some(REPLY_BYTES));
        while self.pair.client().replies.is_empty() {
            self.step(self.pair.now + PERIOD / 1000);
            for delivery in std::mem::take(&mut self.pair.server.host.deliveries) {
                reply = Some(self.serve(&delivery.message).write().expose().to_vec());
            }
        }
        self.pair.next_reply().ok().and(reply)
    }

    fn serve(&mut self, message: &[u8]) -> Reply {
        let now = self.pair.now;
        match Message::parse(message).unwrap() {
            Message::Ask => {
                let challenge = Key::from(&self.dice.bytes());
                assert!(self.challenges.open(now, "roof", &challenge));
                Reply { status: Status::Done, challenge }
            }
            Message::Confirm { challenge, share, life } => {
                assert!(self.challenges.consume(now, "roof", &challenge));
                let key = exported_key(&mut self.hasher, &challenge, &share);
                self.servers.push((*key.expose(), now..now + Duration::from_secs(life.into())));
                Status::Done.into()
            }
        }
    }

    fn attempt(&mut self) -> Option<Lease> {
        self.attempts += 1;
        self.pair.with_client();
        while self.pair.client().runs.is_empty() {
            self.step(self.pair.now + PERIOD);
        }
        self.pair.client().runs[0].result.ok()?;
        let mut attempt = Attempt::new(self.schedule.life());
        loop {
            let end = self.pair.now + Duration::from_secs(self.schedule.life().into());
            let reply = self.request(&attempt.message().write());
            match attempt.on_reply(
                &mut self.hasher,
                reply.as_deref(),
                Key::from(&self.dice.bytes()),
            ) {
                Step::Send => {}
                Step::Key(key) => return Some((*key.expose(), self.pair.now..end)),
                Step::Refused(_) => return None,
            }
        }
    }

    fn run(seed: u64, outage: Range<Duration>) -> World {
        let schedule = Schedule::new((PERIOD.as_secs() as u32).try_into().unwrap());
        let mut pair = Pair::new(SMALL, Faults::round_trip(40), seed);
        pair.timeout = schedule.timeout(DEFAULT_TIMEOUT);
        let (hasher, dice) = (Hasher::new(Backend::best()).unwrap(), Dice(!seed << 8));
        let (challenges, (servers, clients, attempts)) = (Challenges::new(1), Default::default());
        let mut it =
            World { pair, outage, schedule, challenges, hasher, dice, servers, clients, attempts };
        while it.pair.now < it.outage.end + 3 * PERIOD {
            let began = it.pair.now;
            match it.attempt() {
                Some(lease) => {
                    it.clients.push(lease);
                    it.schedule.on_key(began);
                }
                None => it.schedule.on_failure(it.pair.now, it.dice.next() as u16),
            }
            // What is still on its way finds no client.
            it.pair.clients.clear();
            [it.pair.up, it.pair.down] = [1, 2]
                .map(|_| mctiny_testkit::link::Link::new(Faults::round_trip(40), it.dice.next()));
            it.pair.now = it.pair.now.max(it.schedule.due());
        }
        it
    }
}

fn key_at(leases: &[Lease], time: Duration) -> Option<[u8; 32]> {
    leases.iter().rfind(|it| it.1.start <= time).filter(|it| it.1.contains(&time)).map(|it| it.0)
}

#[test]
fn an_outage_of_an_hour_ends_both_keys_and_heals_within_a_third_of_a_period() {
    let undisturbed = World::run(0, 3 * PERIOD..3 * PERIOD);
    assert_eq!(undisturbed.attempts, 6);
    let confirmed = undisturbed.servers[1].1.start;
    // It begins between two periods, in an exchange, before a confirmation arrives, and before its reply.
    let moment = Duration::from_millis(1);
    let starts = [PERIOD / 2, PERIOD + 300 * moment, confirmed - 30 * moment, confirmed - moment];
    for (start, more) in starts.into_iter().zip([0, 7, 13, 22]) {
        let end = start + Duration::from_secs(3600 + more);
        let World { servers, clients, attempts, .. } = World::run(0, start..end);
        let keys = |time| [&servers, &clients].map(|leases| key_at(leases, time));
        assert!(matches!(keys(start.min(PERIOD)), [Some(a), Some(b)] if a == b));
        // A confirmation that was on its way still arrives.
        assert_eq!([keys(start + 20 * moment + 3 * PERIOD / 2), keys(end)], [[None; 2]; 2]);
        assert_eq!(servers.len() - clients.len(), usize::from(start == confirmed - moment));
        let after = Vec::from_iter(clients.iter().filter(|it| it.1.start > end));
        let healing = after[0].1.start - end;
        println!("healed after {healing:.1?}, and {attempts} attempts in all");
        assert!(healing < PERIOD / 3 && (100..200).contains(&attempts));
        assert!(after.iter().all(|it| keys(it.1.start) == [Some(it.0); 2]));
        assert!(after.len() >= 3 && after.is_sorted_by(|old, new| new.1.start < old.1.end));
    }
}
