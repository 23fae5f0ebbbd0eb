//! 200 clients of two replicas behind two addresses, through all that can go wrong at once.

use crate::seconds;
use mctiny::Key;
use mctiny_core::client::Failure;
use mctiny_core::server::{Nature, Process};
use mctiny_core::session::MessageId;
use mctiny_spec::psk::Clients;
use mctiny_testkit::SMALL;
use mctiny_testkit::link::{Dice, Faults, ms};
use mctiny_testkit::pair::{CoreServer, Delivery, Pair, Sender, address};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

const CLIENTS: usize = 200;
const NAMED_KEYS: usize = 7;
const TICK: Duration = ms(50);
/// The timeout, and the two attempts that can put it off.
const LONGEST_WAIT: Duration = seconds(60);

/// A message is its own number, with so much padding that few replies are kept.
fn message(number: usize) -> Vec<u8> {
    number.to_le_bytes().repeat(1 + number % 40)
}

struct Crowd {
    pair: Pair,
    dice: Dice,
    /// The client of each message.
    senders: Vec<usize>,
    /// Those that have not ended, and when each was given.
    open: BTreeMap<usize, Duration>,
    ids: HashMap<usize, MessageId>,
    delivered: HashSet<(Process, usize)>,
    /// Every request so far, and its client.
    recorded: Vec<(usize, Vec<u8>)>,
    /// How often each thing has happened.
    counts: BTreeMap<String, usize>,
}

impl Crowd {
    fn new(seed: u64) -> Crowd {
        let path = Faults::round_trip(100).with_loss(0.03);
        let mut pair =
            Pair::new(SMALL, Faults { jitter: ms(100), duplication: 0.03, ..path }, seed);
        let psks = Vec::from_iter((0..NAMED_KEYS).map(|place| [place as u8 + 1; 32]));
        pair.server.set_keys(pair.server.cookie_keys, Clients::Named(psks.clone()));
        (pair.replicas, pair.tick) = (vec![pair.server.replica()], TICK);
        pair.addresses = Some(vec![address(1), address(2)]);
        for client in 0..CLIENTS {
            pair.psk = Some(Key::from(&psks[client % NAMED_KEYS]));
            pair.with_client();
        }
        // Most clients stay with one replica, and every tenth is scattered.
        let mut dice = Dice(!seed);
        pair.balancer =
            Box::new(
                move |client, _| {
                    if client % 10 == 9 { dice.next() as usize % 2 } else { client % 2 }
                },
            );
        let (senders, open, ids, delivered, recorded, counts) = Default::default();
        Crowd { pair, dice: Dice(seed), senders, open, ids, delivered, recorded, counts }
    }

    fn servers(&mut self) -> [&mut CoreServer; 2] {
        [&mut self.pair.server, &mut self.pair.replicas[0]]
    }

    fn pick(&mut self, count: usize) -> usize {
        self.dice.next() as usize % count
    }

    fn count(&mut self, event: impl ToString) {
        *self.counts.entry(event.to_string()).or_default() += 1;
    }

    /// Runs for a time, with so many new messages and replays in each step.
    fn run(&mut self, time: Duration, messages: usize) {
        let end = self.pair.now + time;
        while self.pair.now < end {
            for _ in 0..messages {
                let (client, number) = (self.pick(CLIENTS), self.senders.len());
                // Every third is padded to the limit.
                let room = (!number.is_multiple_of(3)).then_some(0);
                assert_eq!(self.pair.send(client, &message(number), room), number);
                self.senders.push(client);
                self.open.insert(number, self.pair.now);
                self.replay();
            }
            self.pair.step(self.pair.now + TICK);
            self.check_deliveries();
            self.check_ends();
        }
    }

    /// Sends a recent or an old request to either replica, and the reply to its client and another.
    fn replay(&mut self) {
        let span = [50, usize::MAX][self.pick(2)].min(self.recorded.len());
        let back = self.pick(span.max(1));
        let Some((client, request)) = self.recorded.iter().rev().nth(back).cloned() else { return };
        let server = self.pick(2);
        let Some(reply) = self.servers()[server].answer(&request) else { return };
        let nature = *self.servers()[server].host.natures.last().unwrap();
        self.count(format_args!("replay: {nature:?}"));
        for client in [client, self.pick(CLIENTS)] {
            self.pair.down.send(self.pair.now, Sender::Client(client, address(1)), &reply);
        }
    }

    fn check_deliveries(&mut self) {
        let new = self.servers().map(|server| std::mem::take(&mut server.host.deliveries));
        for Delivery { process, id, client, message: bytes } in new.concat() {
            let number = usize::from_le_bytes(*bytes.first_chunk().unwrap());
            assert!(self.delivered.insert((process, number)), "{number} was delivered twice");
            assert_eq!((bytes, client), (message(number), self.senders[number] % NAMED_KEYS));
            if let Some(earlier) = self.ids.insert(number, id) {
                assert_eq!(earlier, id);
                self.count("delivered by another process too");
            }
        }
    }

    fn check_ends(&mut self) {
        for index in 0..CLIENTS {
            let client = &mut self.pair.clients[index];
            self.recorded.extend(client.sent.drain(..).map(|(_, request)| (index, request)));
            let ends = Vec::from_iter(client.ends.drain(..).zip(client.replies.drain(..)));
            for ((number, _), reply) in ends {
                assert!(self.open.remove(&number).is_some() && self.senders[number] == index);
                let outcome = reply.map_err(|error| error.failure);
                if matches!(outcome, Ok(_) | Err(Failure::ReplyLost)) {
                    assert!(self.ids.contains_key(&number), "{number} was never delivered");
                }
                let outcome = outcome.map(|reply| assert_eq!(reply, message(number)));
                self.count(format_args!("{outcome:?}"));
            }
        }
        let oldest = self.open.first_key_value();
        assert!(
            oldest.is_none_or(|(_, &given)| self.pair.now - given < LONGEST_WAIT),
            "{oldest:?}"
        );
    }

    fn set_loss(&mut self, loss: f64) {
        (self.pair.up.faults.loss, self.pair.down.faults.loss) = (loss, loss);
    }

    fn run_until_exchanges(&mut self, count: usize) {
        let start = self.pair.now;
        while self.exchanges() < count {
            assert!(self.pair.now - start < LONGEST_WAIT, "only {} exchanges", self.exchanges());
            self.run(seconds(1), 4);
        }
    }

    fn exchanges(&self) -> usize {
        self.pair.clients.iter().flat_map(|it| &it.runs).filter(|run| run.result.is_ok()).count()
    }
}

#[test]
fn among_200_clients_nothing_is_delivered_twice_or_to_the_wrong_party_and_every_request_ends() {
    let mut crowd = Crowd::new(1);
    crowd.servers().into_iter().for_each(|server| server.limit(40));
    crowd.run_until_exchanges(CLIENTS);

    crowd.set_loss(0.2);
    for server in [0, 1, 0] {
        crowd.servers()[server].restart();
        crowd.run(seconds(3), 4);
    }

    // Others fill the filters and the stores of replies, and for a while nothing gets through.
    crowd.servers().into_iter().for_each(|server| server.load = 200_000);
    for second in 0..20 {
        crowd.set_loss(if (10..14).contains(&second) { 1.0 } else { 0.1 });
        crowd.servers().into_iter().for_each(CoreServer::crowd_out_replies);
        crowd.run(seconds(1), 4);
    }
    crowd.servers().into_iter().for_each(|server| server.load = 0);

    crowd.set_loss(1.0);
    crowd.run(seconds(17), 1);
    crowd.set_loss(0.03);
    crowd.run(seconds(8), 4);
    assert_eq!(crowd.exchanges(), CLIENTS, "the keys were kept");

    crowd.pair.server.restart_without_keys();
    crowd.pair.replicas[0].restart();
    let (keys, clients) = (crowd.pair.server.cookie_keys, crowd.pair.server.clients.clone());
    crowd.pair.replicas[0].set_keys(keys, clients);
    crowd.run_until_exchanges(2 * CLIENTS);
    while !crowd.open.is_empty() {
        crowd.run(seconds(1), 0);
    }
    assert_eq!(crowd.exchanges(), 2 * CLIENTS);

    for nature in crowd.servers().map(|server| server.host.natures.clone()).concat() {
        match nature {
            Nature::Challenge { .. } => crowd.count("Challenge"),
            _ => crowd.count(format_args!("{nature:?}")),
        }
    }
    let [up, down] = [&crowd.pair.up, &crowd.pair.down].map(|link| link.mishaps);
    assert!(up.iter().chain(&down).all(|&count| count > 100), "{up:?} {down:?}");
    let counts = &crowd.counts;
    println!("{} messages: {counts:#?}", crowd.senders.len());
    for event in [
        "Ok(())",
        "Err(ReplyLost)",
        "Err(Unconfirmed)",
        "Err(Silent)",
        "delivered by another process too",
        "replay: Elsewhere",
        "replay: Resent",
        "replay: Lost",
        "replay: Forgotten",
        "Challenge",
        "Elsewhere",
    ] {
        assert!(counts.contains_key(event), "no {event} in {counts:#?}");
    }
    assert!(counts["Ok(())"] > crowd.senders.len() * 4 / 5, "{counts:#?}");
}
