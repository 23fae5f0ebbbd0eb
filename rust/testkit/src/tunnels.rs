//! A client's tunnel and a server's hub, joined by impaired links in virtual time. The session between
//! them is left out: an order reaches the hub at once, and its verdict returns a round trip later.

use crate::link::{Dice, Faults, Link};
use mctiny::{Backend, Key};
use mctiny_spec::nonce::Direction;
use mctiny_spec::tunnel::{self as spec, control, schedule};
use mctiny_tunnel::order::{Order, Verdict};
use mctiny_tunnel::packet::Packet;
use mctiny_tunnel::*;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

pub const INTERVAL: Duration = Duration::from_secs(60);
pub const RENEWAL: Duration = Duration::from_secs(3600);
/// More than any test's ends take under one root.
const MOST_STEPS: usize = 100;

/// A packet as an eavesdropper has recorded it, with the client's address in it.
#[derive(Clone)]
pub struct Recorded {
    pub time: Duration,
    pub sender: Side,
    pub client: SocketAddr,
    pub packet: Vec<u8>,
}

impl Recorded {
    pub fn direction(&self) -> Direction {
        [Direction::Query, Direction::Reply][self.sender as usize]
    }

    pub fn id(&self) -> Vec<u8> {
        spec::id_of(self.direction(), &self.packet).expect("it has the spec's form")
    }
}

pub struct Tunnels {
    pub keeper: Keeper,
    pub hub: Hub<()>,
    pub work: Workspace,
    /// From the client, and from the server.
    pub links: [Link<SocketAddr>; 2],
    pub address: SocketAddr,
    /// A NAT gives the client a new port after so many packets, and tells nobody.
    pub packets_per_port: usize,
    packets_sent: usize,
    pub time: Duration,
    origin: Instant,
    dice: Dice,
    /// When the client gets the reply to its order.
    reply: Option<(Duration, Option<Vec<u8>>)>,
    /// What the client gets in place of each of the next verdicts.
    pub false_replies: Vec<Option<Vec<u8>>>,
    /// Those that have been sent into an outage.
    pub held_orders: Vec<Vec<u8>>,
    /// Whether the server drops the orders, as those of a session that has ended, and how many it has.
    pub is_session_refused: bool,
    pub refused_orders: usize,
    /// What the spec makes of each order that has been granted.
    pub roots: Vec<[u8; 32]>,
    /// Packets that have arrived, and have not been taken.
    pub refused_packets: usize,
    pub recording: Vec<Recorded>,
    /// The streams that the server has been told of, and its refusals.
    pub accepted: Vec<(Slot, StreamId)>,
    pub refusals: Vec<Shortage>,
    pub troubles: Vec<(Duration, Trouble)>,
}

impl Tunnels {
    /// The tunnel is not open yet. Its packets have at most `limit` bytes.
    pub fn new(faults: Faults, limit: usize, seed: u64) -> Tunnels {
        let origin = Instant::now();
        let mut keeper = Keeper::new(Limits::SERVER, RENEWAL, origin);
        keeper.handle_exchange(origin, limit, INTERVAL);
        let (time, reply, false_replies, roots, recording, accepted, refusals, troubles) =
            Default::default();
        Tunnels {
            keeper,
            hub: Hub::new(Limits::SERVER, INTERVAL),
            work: Workspace::new(Backend::best()).unwrap(),
            links: [0, 1].map(|side| Link::new(faults, 2 * seed + side)),
            address: "192.0.2.1:1000".parse().unwrap(),
            packets_per_port: usize::MAX,
            packets_sent: 0,
            dice: Dice(seed),
            time,
            origin,
            reply,
            false_replies,
            roots,
            held_orders: Vec::new(),
            is_session_refused: false,
            refused_orders: 0,
            refused_packets: 0,
            recording,
            accepted,
            refusals,
            troubles,
        }
    }

    /// One that is open, on a clean path with this round trip.
    pub fn open(round_trip: u64) -> Tunnels {
        let mut pair = Tunnels::new(Faults::round_trip(round_trip), 1232, 0);
        pair.wait(Duration::from_millis(10 * round_trip));
        assert!(pair.keeper.tunnel.is_ready());
        pair
    }

    pub fn now(&self) -> Instant {
        self.origin + self.time
    }

    /// The server's end of the stream that it has been told of in this place.
    pub fn far_end(&mut self, place: usize) -> Option<(&mut Tunnel, StreamId)> {
        let &(slot, id) = self.accepted.get(place)?;
        Some((self.hub.get(slot)?.0, id))
    }

    pub fn set_loss(&mut self, loss: f64) {
        self.links.iter_mut().for_each(|link| link.faults.loss = loss);
    }

    /// The value of the chain that the spec opens a packet with, and which root and step that is.
    pub fn chain_of(&self, recorded: &Recorded) -> Option<([u8; 32], usize, usize)> {
        self.roots.iter().enumerate().find_map(|(place, root)| {
            let first = schedule::first_chain(root, recorded.direction());
            let chains = std::iter::successors(Some(first), |it| Some(schedule::step(it)));
            let (chain, step) =
                chains.zip(0..MOST_STEPS).find(|it| schedule::id(&it.0) == recorded.id())?;
            spec::open(&chain, recorded.direction(), &recorded.packet).map(|_| (chain, place, step))
        })
    }

    /// Gives a packet to the end that it is for, and returns whether that has taken it.
    pub fn inject(&mut self, sender: Side, from: SocketAddr, packet: &[u8]) -> bool {
        let (now, packets) = (self.now(), Vec::from_iter(Packet::parse(packet, sender)));
        match sender {
            Side::Client => self.hub.receive(&mut self.work, now, from, &packets).is_some(),
            Side::Server => self.keeper.tunnel.receive(&mut self.work, now, from, &packets),
        }
    }

    pub fn wait(&mut self, time: Duration) {
        self.run(time, |_| false);
    }

    /// Lets `programs` use the streams whenever anything has happened. Returns whether they have said
    /// within `time` that they are done.
    pub fn run(&mut self, time: Duration, mut programs: impl FnMut(&mut Tunnels) -> bool) -> bool {
        let (end, mut spins) = (self.time + time, 0);
        loop {
            self.receive();
            self.take_events();
            let is_done = programs(self);
            let has_changed = self.take_events();
            self.transmit();
            if is_done || self.time >= end {
                return is_done;
            }
            let timers = [self.keeper.poll_timeout(), self.hub.poll_timeout()];
            let timers = timers.into_iter().flatten().map(|due| due - self.origin);
            let arrivals = self.links.iter().filter_map(Link::next_arrival);
            let others = [self.reply.as_ref().map(|it| it.0), has_changed.then_some(self.time)];
            let next =
                timers.chain(arrivals).chain(others.into_iter().flatten()).fold(end, Ord::min);
            spins = if next > self.time { 0 } else { spins + 1 };
            assert!(spins < 1000, "something is due for ever at {:?}", self.time);
            self.time = self.time.max(next);
        }
    }

    fn receive(&mut self) {
        for sender in [Side::Client, Side::Server] {
            while let Some((client, packet)) = self.links[sender as usize].receive(self.time) {
                if sender == Side::Client || client == self.address {
                    self.refused_packets += usize::from(!self.inject(sender, client, &packet));
                }
            }
        }
        let now = self.now();
        if let Some((_, reply)) = self.reply.take_if(|it| it.0 <= self.time) {
            let outcome = self.keeper.handle_reply(&mut self.work, now, reply.as_deref());
            self.troubles.extend(outcome.err().map(|trouble| (self.time, trouble)));
        }
    }

    /// Returns whether there was any.
    fn take_events(&mut self) -> bool {
        let now = self.now();
        self.keeper.tunnel.handle_timeout(&mut self.work, now);
        let mut count = std::iter::from_fn(|| self.keeper.tunnel.poll_event(now)).count();
        for slot in self.hub.slots() {
            let tunnel = self.hub.get(slot).unwrap().0;
            tunnel.handle_timeout(&mut self.work, now);
            while let Some(event) = tunnel.poll_event(now) {
                count += 1;
                match event {
                    Event::Opened(id, ..) => self.accepted.push((slot, id)),
                    Event::Refused(shortage) => self.refusals.push(shortage),
                    Event::Ready(_) | Event::Changed(_) => {}
                }
            }
        }
        count > 0
    }

    fn transmit(&mut self) {
        let (now, packets, mut sent) = (self.now(), &mut Outgoing::default(), Vec::new());
        while self.keeper.tunnel.poll_transmit(&mut self.work, now, packets).is_some() {
            for packet in packets.iter() {
                self.packets_sent += 1;
                if self.packets_sent.is_multiple_of(self.packets_per_port) {
                    self.address.set_port(self.address.port() + 1);
                }
                sent.push((Side::Client, self.address, packet.to_vec()));
            }
        }
        self.troubles.extend(self.keeper.settle(now).err().map(|trouble| (self.time, trouble)));
        for slot in self.hub.slots() {
            let tunnel = self.hub.get(slot).unwrap().0;
            while let Some(to) = tunnel.poll_transmit(&mut self.work, now, packets) {
                sent.extend(packets.iter().map(|it| (Side::Server, to, it.to_vec())));
            }
            self.hub.settle(slot);
        }
        for (sender, client, packet) in sent {
            self.links[sender as usize].send(self.time, client, &packet);
            self.recording.push(Recorded { time: self.time, sender, client, packet });
        }
        if let Some(order) = self.keeper.poll_order(now, Key::from(&self.dice.bytes())) {
            self.carry_out(order.expose());
        }
    }

    /// Gives the hub an order, and returns its verdict.
    pub fn deliver(&mut self, message: &[u8]) -> Vec<u8> {
        let (now, share) = (self.now(), Key::from(&self.dice.bytes()));
        let order = (&Order::parse(message).unwrap(), Owner::at(self.address.ip()));
        let verdict = self.hub.order(&mut self.work, now, order, share, || ());
        verdict.unwrap_or_else(Verdict::from).write().expose().to_vec()
    }

    fn carry_out(&mut self, message: &[u8]) {
        let faults = self.links[0].faults;
        self.refused_orders += usize::from(self.is_session_refused);
        if faults.loss == 1.0 || self.is_session_refused {
            self.held_orders.push(message.into());
            return self.reply = Some((self.time + mctiny::client::DEFAULT_TIMEOUT, None));
        }
        let reply = self.deliver(message);
        let (order, verdict) =
            control::parse_order(message).zip(control::parse_verdict(&reply)).unwrap();
        if verdict.status == control::Status::Granted && order.kind != control::OrderKind::Probe {
            self.roots.push(schedule::root(&order.name, &order.secret, &verdict.secret));
        }
        self.reply =
            Some((self.time + 2 * faults.delay, self.false_replies.pop().unwrap_or(Some(reply))));
    }
}

/// One direction of a TCP stream, which carries so many bytes of a pattern and checks them.
#[derive(Default)]
pub struct Transfer {
    pub total: usize,
    pub written: usize,
    pub read: usize,
    pub has_ended: bool,
}

impl Transfer {
    pub fn of(total: usize) -> Transfer {
        Transfer { total, ..Transfer::default() }
    }

    fn pattern(start: usize, length: usize) -> Vec<u8> {
        (start..start + length).map(|at| (at ^ at >> 8 ^ at >> 16) as u8).collect()
    }

    pub fn write(&mut self, (tunnel, id): (&mut Tunnel, StreamId)) {
        while let count @ 1.. = tunnel.room(id).min(self.total - self.written) {
            tunnel.write(id, &Transfer::pattern(self.written, count));
            self.written += count;
        }
        if self.written == self.total {
            tunnel.end(id);
        }
    }

    /// Returns whether all of it has come.
    pub fn read(&mut self, (tunnel, id): (&mut Tunnel, StreamId), now: Instant) -> bool {
        while let Incoming::Data(bytes) = tunnel.read(id) {
            assert!(
                bytes == Transfer::pattern(self.read, bytes.len()),
                "wrong bytes at {}",
                self.read
            );
            let count = bytes.len();
            self.read += count;
            tunnel.consume(now, id, count);
        }
        self.has_ended |= tunnel.read(id) == Incoming::End;
        assert!(!self.has_ended || self.read == self.total, "it has ended at {}", self.read);
        self.has_ended
    }
}
