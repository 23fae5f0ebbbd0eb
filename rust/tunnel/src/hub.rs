//! All of a server's tunnels: whose each is, which packets are for it, and when it is due.

use crate::Side;
use crate::keys::{Id, Root};
use crate::order::{Name, Order, Purpose, Verdict};
use crate::packet::{Packet, Workspace};
use crate::quota::{Limits, Loan, Quota, Resource, Shortage};
use crate::schedule::Keys;
use crate::stack::cleanly;
use crate::tunnel::Tunnel;
use mctiny_kernels::Key;
use slab::Slab;
use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// A tunnel's place. Another gets it after its end.
pub type Slot = usize;

/// The client that a limit is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// The holder of the pre-shared key with this name.
    Named(Arc<str>),
    /// Where clients have no names, whoever asks from this address.
    At(IpAddr),
}

impl Owner {
    /// An IPv6 host may use any address of its /64, so those count as one.
    pub fn at(address: IpAddr) -> Owner {
        Owner::At(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }

    /// Its name, if it has one.
    pub fn name(&self) -> Option<&Arc<str>> {
        if let Owner::Named(name) = self { Some(name) } else { None }
    }
}

/// Why an order is not granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// This client has no tunnel of that name.
    Unknown,
    /// There is no room for another.
    Full(Shortage),
    /// Another renewal has just been granted.
    TooSoon,
}

impl From<Refusal> for Verdict {
    fn from(refusal: Refusal) -> Verdict {
        if refusal == Refusal::Unknown { Verdict::Unknown } else { Verdict::Full }
    }
}

struct Entry<T> {
    tunnel: Tunnel,
    owner: Owner,
    /// What the hub has it down for.
    ids: Vec<Id>,
    due: Option<Instant>,
    _loan: Loan,
    attachment: T,
}

/// A server's tunnels, each with a `T` of the caller's. It holds nothing before the first order.
///
/// The caller takes each tunnel that [`poll_due`](Self::poll_due) names, drives it, and then
/// [settles](Self::settle) it.
pub struct Hub<T> {
    interval: Duration,
    quota: Arc<Quota>,
    /// A client's quota outlives its tunnels for as long as anything is borrowed from it.
    quotas: HashMap<Owner, Weak<Quota>>,
    entries: Slab<Box<Entry<T>>>,
    /// Those of tunnels that have ended are used again, so that keys only ever lie in a few pages.
    #[allow(clippy::vec_box, reason = "they must not move")]
    blank_keys: Vec<Box<Keys>>,
    by_id: HashMap<Id, Slot>,
    timers: BTreeSet<(Instant, Slot)>,
    generation: u64,
}

impl<T> Hub<T> {
    /// Its keys move forward once in `interval`.
    pub fn new(limits: Limits, interval: Duration) -> Hub<T> {
        let (quotas, entries, blank_keys, by_id, timers) = Default::default();
        let quota = Quota::new(limits);
        Hub { interval, quota, quotas, entries, blank_keys, by_id, timers, generation: 0 }
    }

    /// Takes the number of times that the server has ended all its sessions, and returns the highest so
    /// far. When that rises, each tunnel rests: it takes and sends nothing until its client has switched to
    /// the keys of a later order. The silence makes a client ask, and ends a tunnel that stays unrenewed.
    pub fn enter_generation(&mut self, generation: u64) -> u64 {
        if generation > self.generation {
            self.generation = generation;
            let keys = self.entries.iter_mut().filter_map(|(_, it)| it.tunnel.keys.as_mut());
            keys.for_each(|keys| keys.suspend());
        }
        self.generation
    }

    /// That of all clients together.
    pub fn quota(&self) -> &Arc<Quota> {
        &self.quota
    }

    /// Allocates the memory for the next tunnel's keys, unless there is some. Nothing else that a hub
    /// allocates holds a key.
    pub fn reserve_keys(&mut self, now: Instant) {
        if self.blank_keys.is_empty() {
            self.blank_keys.push(cleanly(|| Box::new(Keys::blank(now))));
        }
    }

    /// Carries out an order that is authentic and fresh. `share` must be fresh and secret.
    pub fn order(
        &mut self,
        work: &mut Workspace,
        now: Instant,
        (order, owner): (&Order, Owner),
        share: Key,
        attach: impl FnOnce() -> T,
    ) -> Result<Verdict, Refusal> {
        let slot = match order.purpose {
            // Its root could be that of another tunnel's renewal.
            Purpose::Open if !order.name.equals(&Name::default()) => return Err(Refusal::Unknown),
            Purpose::Open => {
                let quota = self.quota_of(&owner);
                let _loan = quota.lend(Resource::Tunnels).map_err(Refusal::Full)?;
                self.reserve_keys(now);
                let mut keys = self.blank_keys.pop().expect("some are reserved");
                cleanly(|| {
                    let root = Root::new(&mut work.hasher, order, &share);
                    keys.start(&mut work.hasher, now, &root, (Side::Server, self.interval));
                });
                cleanly(|| {
                    let mut tunnel = Tunnel::new(Side::Server, quota, now);
                    tunnel.start(now, keys, order.limit);
                    let (ids, due, attachment) = (Vec::new(), None, attach());
                    self.entries.insert(Box::new(Entry {
                        tunnel,
                        owner,
                        ids,
                        due,
                        _loan,
                        attachment,
                    }))
                })
            }
            Purpose::Renew | Purpose::Probe => cleanly(|| {
                // Each comparison takes constant time, which a table of the names could not.
                let own = self.entries.iter_mut().filter(|(_, it)| it.owner.name() == owner.name());
                let mut own = own.filter_map(|(slot, it)| Some((slot, it.tunnel.keys.as_mut()?)));
                let named = own.find_map(|(slot, keys)| {
                    keys.answers_to(&mut work.hasher, now, &order.name).then_some((slot, keys))
                });
                let (slot, keys) = named.ok_or(Refusal::Unknown)?;
                if order.purpose == Purpose::Renew {
                    if keys.holds_offer(now) {
                        return Err(Refusal::TooSoon);
                    }
                    let root = Root::new(&mut work.hasher, order, &share);
                    keys.renew(&mut work.hasher, now, &root);
                }
                Ok(slot)
            })?,
        };
        self.list_ids(slot);
        self.touch(slot, now);
        Ok(Verdict::Granted(if order.purpose == Purpose::Probe { Key::default() } else { share }))
    }

    fn quota_of(&mut self, owner: &Owner) -> Arc<Quota> {
        self.quotas.get(owner).and_then(Weak::upgrade).unwrap_or_else(|| {
            if self.quotas.len() == self.quotas.capacity() {
                self.quotas.retain(|_, quota| quota.strong_count() > 0);
            }
            let quota = self.quota.for_one_client();
            self.quotas.insert(owner.clone(), Arc::downgrade(&quota));
            quota
        })
    }

    /// Takes packets that have one id and have come from one address. If any is authentic and new, it
    /// returns what is attached to their tunnel.
    pub fn receive(
        &mut self,
        work: &mut Workspace,
        now: Instant,
        from: SocketAddr,
        packets: &[Packet],
    ) -> Option<&mut T> {
        let slot = *self.by_id.get(&packets.first()?.id)?;
        self.entries[slot].tunnel.receive(work, now, from, packets).then_some(())?;
        self.list_ids(slot);
        self.touch(slot, now);
        Some(&mut self.entries[slot].attachment)
    }

    fn list_ids(&mut self, slot: Slot) {
        let Entry { tunnel, ids, .. } = &mut *self.entries[slot];
        if tunnel.keys.as_mut().is_some_and(|keys| !std::mem::take(&mut keys.has_changed)) {
            return;
        }
        for id in ids.drain(..) {
            self.by_id.remove(&id);
        }
        let listened = tunnel.keys.iter().flat_map(|keys| keys.ids());
        ids.extend(listened.filter(|&id| *self.by_id.entry(id).or_insert(slot) == slot));
    }

    /// The tunnel in this place, and what is attached to it.
    pub fn get(&mut self, slot: Slot) -> Option<(&mut Tunnel, &Owner, &mut T)> {
        let Entry { tunnel, owner, attachment, .. } = &mut **self.entries.get_mut(slot)?;
        Some((tunnel, owner, attachment))
    }

    /// The places that have a tunnel.
    pub fn slots(&self) -> Vec<Slot> {
        self.entries.iter().map(|(slot, _)| slot).collect()
    }

    /// Makes a tunnel due, since the caller has done something to it.
    pub fn touch(&mut self, slot: Slot, now: Instant) {
        if self.entries.get(slot).is_some_and(|entry| entry.due.is_none_or(|due| due > now)) {
            self.set_timer(slot, Some(now));
        }
    }

    fn set_timer(&mut self, slot: Slot, due: Option<Instant>) {
        std::mem::replace(&mut self.entries[slot].due, due)
            .inspect(|&before| _ = self.timers.remove(&(before, slot)));
        self.timers.extend(due.map(|due| (due, slot)));
    }

    /// When the next tunnel is due.
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.timers.first().map(|(due, _)| *due)
    }

    /// The tunnels that are due, with the longest waiting first.
    pub fn poll_due(&self, now: Instant) -> Vec<Slot> {
        self.timers.range(..=(now, Slot::MAX)).map(|(_, slot)| *slot).collect()
    }

    /// Notes when a tunnel is next due. If it is over, this erases it, and returns what was attached.
    pub fn settle(&mut self, slot: Slot) -> Option<T> {
        let tunnel = &mut self.entries.get_mut(slot)?.tunnel;
        let is_over = tunnel.ending().is_some();
        if let Some(mut keys) = tunnel.keys.take_if(|_| is_over) {
            cleanly(|| *keys = Keys::blank(keys.sender.steps_at));
            self.blank_keys.push(keys);
        }
        let due = tunnel.poll_timeout().filter(|_| !is_over);
        self.list_ids(slot);
        self.set_timer(slot, due);
        is_over.then(|| self.entries.remove(slot).attachment)
    }
}
