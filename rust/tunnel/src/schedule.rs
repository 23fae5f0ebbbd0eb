//! When each end steps its chains, takes up a renewal, and erases a key.

use crate::Side;
use crate::keys::{Chain, Id, Root};
use crate::order::Name;
use crate::seen::Seen;
use arrayvec::ArrayVec;
use mctiny_kernels::{Hasher, Key};
use std::time::{Duration, Instant};

/// The steps that a sender can take unheard, and still be followed.
const LOOK_AHEAD: usize = 16;
/// How long a key that has been replaced still opens the packets that are under way.
const GRACE: Duration = Duration::from_secs(5);
/// How long a server keeps to a renewal that it has granted. The client may have switched to it, and the
/// network may yet deliver an order that the client has given up.
const OFFER_HOLDS: Duration = Duration::from_secs(15);

/// The keys that one end seals with.
pub struct Sender {
    chain: Chain,
    pub key: Key,
    pub id: Id,
    /// That of the next packet. No link can use up its 48 bits in an interval.
    pub counter: u64,
    pub steps_at: Instant,
}

impl Sender {
    fn new(hasher: &mut Hasher, chain: Chain, steps_at: Instant) -> Sender {
        Sender { key: chain.key(hasher), id: chain.id(hasher), chain, counter: 0, steps_at }
    }

    fn step(&mut self, hasher: &mut Hasher, steps_at: Instant) {
        self.chain.step(hasher);
        *self = Sender::new(hasher, self.chain.clone(), steps_at);
    }
}

/// A key that opens packets, and the counters that it has opened.
#[derive(Default)]
struct Opener {
    key: Key,
    id: Id,
    seen: Seen,
}

impl Opener {
    fn new(hasher: &mut Hasher, chain: &Chain) -> Opener {
        Opener { key: chain.key(hasher), id: chain.id(hasher), seen: Seen::default() }
    }
}

/// The keys that one end opens with, under one root.
struct Receiver {
    chain: Chain,
    current: Opener,
    /// When the sender must have left that key, even if nothing has been heard of it.
    steps_at: Instant,
    /// Whether its own clock has brought it to that key, and nothing has come under it yet.
    is_ahead: bool,
    /// The ids of the next values, and the last of those values.
    ahead: [Id; LOOK_AHEAD],
    farthest: Chain,
}

impl Receiver {
    fn new(hasher: &mut Hasher, chain: Chain, steps_at: Instant) -> Receiver {
        let mut farthest = chain.clone();
        let ahead = std::array::from_fn(|_| {
            farthest.step(hasher);
            farthest.id(hasher)
        });
        Receiver {
            current: Opener::new(hasher, &chain),
            chain,
            steps_at,
            is_ahead: false,
            ahead,
            farthest,
        }
    }

    fn ids(&self) -> impl Iterator<Item = Id> {
        [self.current.id].into_iter().chain(self.ahead)
    }

    fn steps_to(&self, id: &Id) -> Option<usize> {
        self.ids().position(|known| known == *id)
    }

    /// It changes nothing, since anyone who has seen an id can send it.
    fn key_of(&self, hasher: &mut Hasher, id: &Id) -> Option<Key> {
        let steps = self.steps_to(id)?;
        if steps == 0 {
            return Some(self.current.key.clone());
        }
        let mut chain = self.chain.clone();
        (0..steps).for_each(|_| chain.step(hasher));
        Some(chain.key(hasher))
    }

    /// Returns the key that it leaves.
    fn step(&mut self, hasher: &mut Hasher, steps: usize, steps_at: Instant) -> Opener {
        for _ in 0..steps {
            self.chain.step(hasher);
            self.farthest.step(hasher);
            self.ahead.rotate_left(1);
            self.ahead[LOOK_AHEAD - 1] = self.farthest.id(hasher);
        }
        (self.steps_at, self.is_ahead) = (steps_at, false);
        std::mem::replace(&mut self.current, Opener::new(hasher, &self.chain))
    }
}

/// Every secret of one end. It is allocated once, and each key is overwritten where it lies. It lies within
/// one page, for a caller that locks it against swap.
#[repr(align(2048))]
pub struct Keys {
    side: Side,
    interval: Duration,
    pub name: Name,
    pub sender: Sender,
    receiver: Receiver,
    /// The key that the last step has left, and when it is erased.
    previous: Option<(Opener, Instant)>,
    /// A server's renewal under which nothing has been heard yet.
    next: Option<Receiver>,
    /// What it takes up once something has.
    offered: Option<(Name, Chain)>,
    offered_at: Instant,
    /// Whether the present keys come from a session that the server has ended, and the same for the renewal.
    pub is_suspended: bool,
    is_next_suspended: bool,
    /// Whether the names or the ids have changed since this was last cleared.
    pub has_changed: bool,
}

const _: () = assert!(size_of::<Keys>() == align_of::<Keys>());

/// The most ids that one end listens to.
pub const MAX_IDS: usize = 2 * (1 + LOOK_AHEAD) + 1;

impl Keys {
    /// All zeros.
    pub fn blank(now: Instant) -> Keys {
        let (chain, key, id, current, ahead, farthest) = Default::default();
        Keys {
            side: Side::Client,
            interval: Duration::MAX,
            name: Name::default(),
            sender: Sender { chain, key, id, counter: 0, steps_at: now },
            receiver: Receiver {
                chain: Chain::default(),
                current,
                steps_at: now,
                is_ahead: false,
                ahead,
                farthest,
            },
            previous: None,
            next: None,
            offered: None,
            offered_at: now,
            is_suspended: false,
            is_next_suspended: false,
            has_changed: true,
        }
    }

    /// Fills blank ones.
    pub fn start(
        &mut self,
        hasher: &mut Hasher,
        now: Instant,
        root: &Root,
        (side, interval): (Side, Duration),
    ) {
        let (own, peers) = (root.chain(hasher, side), root.chain(hasher, side.peer()));
        (self.side, self.interval, self.name) = (side, interval, root.name(hasher));
        self.sender = Sender::new(hasher, own, now + interval);
        self.receiver = Receiver::new(hasher, peers, now + 2 * interval);
    }

    /// A client switches to the new root at once. A server cannot know yet that its verdict has
    /// arrived, so it waits for a sign of that.
    pub fn renew(&mut self, hasher: &mut Hasher, now: Instant, root: &Root) {
        let peers = root.chain(hasher, self.side.peer());
        self.next = Some(Receiver::new(hasher, peers, now + 2 * self.interval));
        self.offered = Some((root.name(hasher), root.chain(hasher, self.side)));
        (self.offered_at, self.has_changed) = (now, true);
        self.is_next_suspended = false;
        if self.side == Side::Client {
            self.take_up_next(hasher, now);
        }
    }

    /// Opens nothing more under the keys that there are. The names stay, for a client to renew by.
    pub fn suspend(&mut self) {
        (self.is_suspended, self.is_next_suspended) = (true, true);
        (self.previous, self.has_changed) = (None, true);
    }

    /// Whether it is too soon to replace the last renewal.
    pub fn holds_offer(&self, now: Instant) -> bool {
        self.offered.is_some() && now < self.offered_at + OFFER_HOLDS
    }

    /// Whether `name` is this tunnel's. That of a renewal shows that its verdict has arrived.
    pub fn answers_to(&mut self, hasher: &mut Hasher, now: Instant, name: &Name) -> bool {
        if self.offered.as_ref().is_some_and(|(offered, _)| offered.equals(name)) {
            self.take_up_next(hasher, now);
        }
        self.name.equals(name)
    }

    fn take_up_next(&mut self, hasher: &mut Hasher, now: Instant) {
        let Some(next) = &mut self.next else { return };
        std::mem::swap(&mut self.receiver, next);
        let left = std::mem::take(&mut next.current);
        self.next = None;
        self.leave(left, now);
        if std::mem::replace(&mut self.is_suspended, self.is_next_suspended) {
            self.previous = None;
        }
        if let Some((name, chain)) = &self.offered {
            self.name = name.clone();
            self.sender = Sender::new(hasher, chain.clone(), now + self.interval);
        }
        // Unlike `take`, this wipes it where it lies.
        self.offered = None;
    }

    fn leave(&mut self, left: Opener, now: Instant) {
        self.previous = Some((left, now + self.grace()));
        self.has_changed = true;
    }

    pub fn ids(&self) -> ArrayVec<Id, MAX_IDS> {
        let receivers = [&self.receiver].into_iter().chain(&self.next);
        receivers.flat_map(Receiver::ids).chain(self.previous.iter().map(|it| it.0.id)).collect()
    }

    /// The key that a packet with this id must be under.
    pub fn key_of(&self, hasher: &mut Hasher, id: &Id) -> Option<Key> {
        match &self.previous {
            Some((previous, _)) if previous.id == *id => Some(previous.key.clone()),
            _ => {
                let present = Some(&self.receiver).filter(|_| !self.is_suspended);
                let next = self.next.as_ref().filter(|_| !self.is_next_suspended);
                present.into_iter().chain(next).find_map(|it| it.key_of(hasher, id))
            }
        }
    }

    /// Takes an authentic packet, and returns whether it is new.
    pub fn accept(&mut self, hasher: &mut Hasher, now: Instant, id: &Id, counter: u64) -> bool {
        if let Some((previous, _)) = self.previous.as_mut().filter(|it| it.0.id == *id) {
            return previous.seen.insert(counter);
        }
        if self.next.as_ref().is_some_and(|next| next.steps_to(id).is_some()) {
            self.take_up_next(hasher, now);
        }
        let Some(steps) = self.receiver.steps_to(id) else { return false };
        if steps > 0 {
            let left = self.receiver.step(hasher, steps, now + 2 * self.interval - self.grace());
            self.leave(left, now);
        }
        // The sender may have come to this key only now. A clock that has jumped would otherwise erase
        // each key before the sender has left it.
        if std::mem::take(&mut self.receiver.is_ahead) {
            self.receiver.steps_at += self.interval;
        }
        self.receiver.current.seen.insert(counter)
    }

    /// Whether the peer has been heard under no later key than the one with this id.
    pub fn is_current(&self, id: &Id) -> bool {
        self.receiver.current.id == *id
    }

    fn grace(&self) -> Duration {
        GRACE.min(self.interval / 2)
    }

    /// Goes on under an id that has never been sent.
    pub fn shed_id(&mut self, hasher: &mut Hasher, now: Instant) {
        if self.sender.counter > 0 {
            self.sender.step(hasher, now + self.interval);
        }
    }

    pub fn poll_timeout(&self) -> Instant {
        let others =
            [self.next.as_ref().map(|it| it.steps_at), self.previous.as_ref().map(|it| it.1)];
        others
            .into_iter()
            .flatten()
            .fold(self.sender.steps_at.min(self.receiver.steps_at), Ord::min)
    }

    /// Erases each key whose time is over. Both ends keep this pace in an outage, and so stay in step.
    pub fn handle_timeout(&mut self, hasher: &mut Hasher, now: Instant) {
        while self.sender.steps_at <= now {
            self.sender.step(hasher, self.sender.steps_at + self.interval);
        }
        if self.previous.as_ref().is_some_and(|it| it.1 <= now) {
            (self.previous, self.has_changed) = (None, true);
        }
        for receiver in [&mut self.receiver].into_iter().chain(&mut self.next) {
            while receiver.steps_at <= now {
                receiver.step(hasher, 1, receiver.steps_at + self.interval);
                (receiver.is_ahead, self.has_changed) = (true, true);
            }
        }
    }
}
