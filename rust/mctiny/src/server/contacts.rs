//! When each named client was last heard of, and from where.
//!
//! Workers go on with an old table of clients for a moment after a new one is made. So the tables share
//! their slots, and nothing is copied that could still change.

use crate::system_clock;
use std::net::{Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const SLOTS_IN_A_BLOCK: usize = 64;

type Block = [Mutex<Slot>; SLOTS_IN_A_BLOCK];

/// A second since the machine started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment(NonZeroU32);

impl Moment {
    pub fn now() -> Moment {
        Moment(NonZeroU32::MIN.saturating_add(system_clock::steady().as_secs() as u32))
    }

    pub fn seconds_since(self, earlier: Moment) -> u32 {
        self.0.get().saturating_sub(earlier.0.get())
    }
}

/// What is known of one client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct History {
    contact: Option<Moment>,
    /// A `SocketAddr` would double the size of this.
    source: ([u8; 16], u16),
    pub export: Option<Moment>,
}

impl History {
    pub fn contact(&self) -> Option<(Moment, SocketAddr)> {
        let (address, port) = self.source;
        Some((self.contact?, (Ipv6Addr::from(address).to_canonical(), port).into()))
    }
}

#[derive(Default)]
pub struct Slot {
    /// That of the last client who has written here.
    generation: u32,
    history: History,
}

/// A client's slot, and the number of the table that gave it to that client.
#[derive(Clone, Copy)]
struct Claim {
    slot: u32,
    generation: NonZeroU32,
}

impl Claim {
    fn block(self) -> usize {
        self.slot as usize / SLOTS_IN_A_BLOCK
    }
}

/// What a place in the next table holds.
#[derive(Clone, Copy)]
pub enum Origin {
    /// The client in this place of the last table, with the same key.
    Kept(usize),
    New,
    /// A file that is not served.
    Gap,
}

/// The slots of one table's clients.
#[derive(Default)]
pub struct Contacts {
    blocks: Vec<Arc<Block>>,
    /// In the places of the clients.
    claims: Vec<Option<Claim>>,
    /// The tables before this one.
    generation: u32,
}

impl Contacts {
    /// Those of the next table.
    pub fn next<I: Iterator<Item = Origin>>(&self, origins: impl Fn() -> I) -> Contacts {
        let kept =
            |origin| if let Origin::Kept(place) = origin { self.claims[place] } else { None };
        let mut claims = Vec::with_capacity(origins().count());
        claims.extend(origins().map(kept));
        let mut is_taken = vec![false; self.blocks.len() * SLOTS_IN_A_BLOCK];
        claims.iter().flatten().for_each(|claim| is_taken[claim.slot as usize] = true);
        let mut free = (0..).filter(|&slot| is_taken.get(slot as usize) != Some(&true));
        let generation = NonZeroU32::MIN.saturating_add(self.generation);
        for (claim, _) in claims.iter_mut().zip(origins()).filter(|it| matches!(it.1, Origin::New))
        {
            *claim = free.next().map(|slot| Claim { slot, generation });
        }
        let needed = claims.iter().flatten().map(|claim| claim.block() + 1).max().unwrap_or(0);
        let mut blocks = self.blocks.clone();
        blocks.resize_with(needed, || Arc::new(std::array::from_fn(|_| Mutex::default())));
        Contacts { blocks, claims, generation: generation.get() }
    }

    /// `None` for a gap.
    pub fn of(&self, place: usize) -> Option<Contact<&Block>> {
        self.claims[place].map(|claim| Contact { block: &*self.blocks[claim.block()], claim })
    }

    /// The same for a holder that outlives this table.
    pub fn lasting(&self, place: usize) -> Option<LastingContact> {
        self.claims[place].map(|claim| Contact { block: self.blocks[claim.block()].clone(), claim })
    }
}

/// One client's slot. Nothing here allocates.
pub struct Contact<B> {
    block: B,
    claim: Claim,
}

pub type LastingContact = Contact<Arc<Block>>;

impl<B: std::ops::Deref<Target = Block>> Contact<B> {
    /// The packet must be authentic and new, or anyone could move the address by a replay.
    pub fn note(&self, now: Moment, from: SocketAddr) {
        let address = match from {
            SocketAddr::V4(from) => from.ip().to_ipv6_mapped(),
            SocketAddr::V6(from) => *from.ip(),
        };
        self.change(|it| (it.contact, it.source) = (Some(now), (address.octets(), from.port())));
    }

    pub fn note_export(&self, now: Moment) {
        self.change(|it| it.export = Some(now));
    }

    pub fn history(&self) -> History {
        let slot = self.lock();
        if slot.generation == self.claim.generation.get() {
            slot.history
        } else {
            History::default()
        }
    }

    /// Has the slot arrive from memory.
    pub fn prefetch(&self) {
        std::hint::black_box(self.slot().is_poisoned());
    }

    fn change(&self, change: impl FnOnce(&mut History)) {
        let (mut slot, generation) = (self.lock(), self.claim.generation.get());
        if slot.generation < generation {
            *slot = Slot { generation, history: History::default() };
        }
        if slot.generation == generation {
            change(&mut slot.history);
        }
    }

    fn slot(&self) -> &Mutex<Slot> {
        &self.block[self.claim.slot as usize % SLOTS_IN_A_BLOCK]
    }

    fn lock(&self) -> MutexGuard<'_, Slot> {
        self.slot().lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::Origin::*;
    use super::*;

    #[test]
    fn a_late_write_through_an_old_table_counts_for_a_client_that_stays_and_never_for_a_newcomer() {
        let [here, there] = ["192.0.2.1:7", "[2001:db8::1]:9"].map(|it| it.parse().unwrap());
        let (now, old) = (Moment::now(), Contacts::default().next(|| [New, Gap, New].into_iter()));
        let (stays, leaves) = (old.of(2).unwrap(), old.lasting(0).unwrap());
        assert!(old.of(1).is_none());
        leaves.note(now, here);
        let new = old.next(|| [Kept(2), New].into_iter());
        let newcomer = new.of(1).unwrap();
        assert_eq!(newcomer.claim.slot, leaves.claim.slot);
        let seen = || [0, 1].map(|at| new.of(at).unwrap().history().contact().map(|it| it.1));
        assert_eq!(seen(), [None, None]);
        stays.note(now, here);
        leaves.note_export(now);
        assert_eq!(seen(), [Some(here), None]);
        newcomer.note(now, there);
        leaves.note(now, here);
        assert_eq!((seen(), newcomer.history().export), ([Some(here), Some(there)], None));
    }

    #[test]
    fn clients_that_come_and_go_need_no_more_slots_than_there_are_clients() {
        let count = 10 * SLOTS_IN_A_BLOCK;
        let mut table = Contacts::default().next(|| (0..count).map(|_| New));
        for _ in 0..20 {
            table =
                table.next(|| (0..count).rev().map(|at| if at % 3 > 0 { Kept(at) } else { New }));
            let mut slots = Vec::from_iter(table.claims.iter().map(|it| it.unwrap().slot as usize));
            slots.sort_unstable();
            assert!(slots.into_iter().eq(0..count));
        }
        assert!(table.next(std::iter::empty).blocks.is_empty());
    }
}
