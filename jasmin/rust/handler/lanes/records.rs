//! The workspace as records of slots, which remembers how much of it there is to wipe.

use super::extent::Extent;
use crate::handler::{Fault, Server};
use crate::native::workspace::Workspace;
use crate::secrecy::{declassify, declassify_byte};
use crate::{Backend, Unavailable};
use core::ops::Range;
use core::slice::from_ref;
use mctiny_params::Params;
use mctiny_params::workspace::{CURRENT, LANES, Slot, Step, Workspace as Layout};

/// The set of the first `count` lanes, where `count` is 1 to [`LANES`].
pub fn first_lanes(count: usize) -> u32 {
    u32::MAX >> (LANES - count)
}

pub fn has(lanes: u32, lane: usize) -> bool {
    lanes >> lane & 1 == 1
}

pub struct Records {
    params: Params,
    layout: Layout,
    workspace: Workspace,
    used: Extent,
    has_ring: bool,
    has_staged: bool,
}

impl Records {
    pub fn new(params: &Params, backend: Backend) -> Result<Records, Unavailable> {
        Ok(Records {
            params: *params,
            layout: Layout::of(params),
            workspace: Workspace::new(params, backend)?,
            used: Extent::default(),
            has_ring: false,
            has_staged: false,
        })
    }

    #[inline(always)]
    fn range(&self, lane: usize, slot: Slot) -> Range<usize> {
        let (start, slot) = (lane * self.layout.record_bytes(), self.layout.slot(slot));
        start + slot.start..start + slot.end
    }

    #[inline(always)]
    pub fn slot(&self, lane: usize, slot: Slot) -> &[u8] {
        &self.workspace.view()[self.range(lane, slot)]
    }

    #[inline(always)]
    pub fn slot_mut(&mut self, lane: usize, slot: Slot) -> &mut [u8] {
        let range = self.range(lane, slot);
        &mut self.workspace.bytes()[range]
    }

    pub fn slots(&mut self, lane: usize, slots: [Slot; 2]) -> [&mut [u8]; 2] {
        let ranges = slots.map(|slot| self.range(lane, slot));
        self.workspace.bytes().get_disjoint_mut(ranges).expect("they are two slots")
    }

    #[inline(always)]
    pub fn get<const N: usize>(&self, lane: usize, slot: Slot, at: usize) -> &[u8; N] {
        self.slot(lane, slot)[at..].first_chunk().expect("the slot has room for it")
    }

    /// Writes an input of the next call.
    #[inline(always)]
    pub fn put(&mut self, lane: usize, slot: Slot, value: &[u8]) {
        self.slot_mut(lane, slot)[..value.len()].copy_from_slice(value);
    }

    /// One that is too long for its slot is left out, since no step takes its length.
    #[inline]
    pub fn put_datagram(&mut self, lane: usize, datagram: &[u8]) {
        let packet = self.slot_mut(lane, Slot::Packet);
        if let Some(start) = packet.len().checked_sub(datagram.len()) {
            packet[start..].copy_from_slice(datagram);
        }
    }

    /// The reply of a lane that has passed.
    #[inline]
    pub fn reply(&mut self, lane: usize, length: usize) -> &[u8] {
        let packet = self.slot_mut(lane, Slot::Packet);
        let start = packet.len() - length;
        // It is a sealed box and its nonce, and is made to be sent.
        declassify(&mut packet[start..]);
        &packet[start..]
    }

    /// The reason of a lane that has not.
    pub fn fault(&self, lane: usize) -> Fault {
        // The handler has already branched on the verdicts that it stands for.
        let number = declassify_byte(self.workspace.view()[self.layout.faults() + lane]);
        Fault::ALL[usize::from(number)]
    }

    pub fn load_ring(&mut self, server: &Server) {
        self.has_ring = true;
        let places = server.ring.iter().map(Option::as_ref).enumerate();
        for (lane, key) in places.chain([(CURRENT, Some(server.current))]) {
            let Some(key) = key else {
                self.put(lane, Slot::RingIndex, &[0, 0]);
                continue;
            };
            let ([plain, hybrid], [plain_hash, hybrid_hash]) = (&key.secrets, &key.hashed);
            self.put(lane, Slot::RingIndex, &[key.index_byte, 1]);
            self.put(lane, Slot::PlainSecrets, plain.expose());
            self.put(lane, Slot::HybridSecrets, hybrid.expose());
            self.put(lane, Slot::PlainKeys, plain_hash.expose());
            self.put(lane, Slot::HybridKeys, hybrid_hash.expose());
            self.put(lane, Slot::OpeningKeys, key.opening.expose());
        }
    }

    /// Takes `lanes` through a step, and returns those that pass.
    pub fn run(&mut self, lanes: u32, step: Step, length: usize, flags: u32) -> u32 {
        if lanes == 0 {
            return 0;
        }
        let count = LANES - lanes.leading_zeros() as usize;
        self.used.add(&self.params, self.layout, step, count, length);
        self.staging().handle(lanes, step, length, flags)
    }

    /// The same for one datagram, in lane 0.
    pub fn run_one(&mut self, step: Step, datagram: &[u8], flags: u32) -> Result<(), Fault> {
        self.put_datagram(0, datagram);
        if self.run(1, step, datagram.len(), flags) == 1 { Ok(()) } else { Err(self.fault(0)) }
    }

    /// The workspace, for a call that leaves secrets in its staging area.
    pub fn staging(&mut self) -> &mut Workspace {
        self.has_staged = true;
        &mut self.workspace
    }

    pub fn wipe(&mut self) {
        let (layout, used) = (self.layout, core::mem::take(&mut self.used));
        let (record, ring) = (layout.record_bytes(), layout.slot(Slot::RingIndex).start);
        self.workspace.wipe(used.lanes, record, &used.ranges(layout));
        if core::mem::take(&mut self.has_ring) {
            self.workspace.wipe(CURRENT + 1, record, from_ref(&(ring..record)));
        }
        if core::mem::take(&mut self.has_staged) {
            self.workspace.wipe(1, layout.bytes(), from_ref(&(layout.faults()..layout.bytes())));
        }
        // So every test of a server also tests the extents.
        let is_zero = |run: &[u8]| *run == [0; 4096][..run.len()];
        debug_assert!(self.workspace.view().chunks(4096).all(is_zero), "a secret outlasts a wipe");
    }
}
