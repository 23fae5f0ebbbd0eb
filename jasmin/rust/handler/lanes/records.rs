//! The workspace as a record for each lane. It remembers how much of it there is to wipe.

use super::extent::Extent;
use super::record::Record;
use crate::handler::costly::ciphertext_of;
use crate::handler::{Fault, Places, Server};
use crate::native::workspace::Workspace;
use crate::secrecy::declassify_byte;
use crate::{Backend, Decapsulator, Unavailable};
use mctiny_params::workspace::{CURRENT, LANES, Slot, Step, Workspace as Layout};
use mctiny_params::{ID_BYTES, KEY_BYTES, Params};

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
    pub fn lane(&mut self, lane: usize) -> Record<'_> {
        let (long, bytes) = (self.layout.long_bytes, self.layout.record_bytes());
        Record::new(&mut self.workspace.bytes()[lane * bytes..][..bytes], long)
    }

    /// Every lane in turn.
    #[inline(always)]
    pub fn lanes(&mut self) -> impl Iterator<Item = Record<'_>> {
        let (long, bytes) = (self.layout.long_bytes, self.layout.record_bytes());
        let records = self.workspace.bytes()[..LANES * bytes].chunks_exact_mut(bytes);
        records.map(move |record| Record::new(record, long))
    }

    /// The id in a lane whose ticket has opened.
    pub fn id(&self, lane: usize) -> &[u8; ID_BYTES] {
        let content = lane * self.layout.record_bytes() + self.layout.slot(Slot::Content).start;
        self.workspace.view()[content + KEY_BYTES..].first_chunk().expect("the slot has room")
    }

    /// The reason of a lane that has not passed.
    pub fn fault(&self, lane: usize) -> Fault {
        // The handler has already branched on the verdicts that it stands for.
        let number = declassify_byte(self.workspace.view()[self.layout.faults() + lane]);
        Fault::ALL[usize::from(number)]
    }

    pub fn load_ring(&mut self, server: &Server) {
        self.has_ring = true;
        let places = server.ring.iter().map(Option::as_ref).enumerate();
        for (lane, key) in places.chain([(CURRENT, Some(server.current))]) {
            let mut record = self.lane(lane);
            let Some(key) = key else {
                record.put(Slot::RingIndex, &[0, 0]);
                continue;
            };
            let ([plain, hybrid], [plain_hash, hybrid_hash]) = (&key.secrets, &key.hashed);
            record.put(Slot::RingIndex, &[key.index_byte, 1]);
            record.put(Slot::PlainSecrets, plain.expose());
            record.put(Slot::HybridSecrets, hybrid.expose());
            record.put(Slot::PlainKeys, plain_hash.expose());
            record.put(Slot::HybridKeys, hybrid_hash.expose());
            record.put(Slot::OpeningKeys, key.opening.expose());
        }
    }

    /// Takes `lanes` through a step, and returns those that pass.
    pub fn run(&mut self, lanes: Places, step: Step, length: usize, flags: u32) -> Places {
        if lanes.is_empty() {
            return lanes;
        }
        self.used.add(&self.params, self.layout, step, lanes.end(), length);
        Places(self.staging().handle(lanes.0, step, length, flags))
    }

    /// The same for one datagram, in lane 0.
    pub fn run_one(&mut self, step: Step, datagram: &[u8], flags: u32) -> Result<(), Fault> {
        self.lane(0).put_datagram(datagram);
        let passed = self.run(Places::first(1), step, datagram.len(), flags);
        if passed.contains(0) { Ok(()) } else { Err(self.fault(0)) }
    }

    /// Leaves the key of a query 0 in lane 0's slot `KemKey`, unless a padding bit is set.
    pub fn decapsulate(&mut self, key: &Decapsulator, datagram: &[u8]) -> bool {
        self.used.add(&self.params, self.layout, Step::PlainOpen, 1, datagram.len());
        self.lane(0).put_datagram(datagram);
        self.workspace.decapsulate(key).unwrap_or_else(|| {
            // The scalar back end has no decapsulator, so Rust carries the key to the slot.
            let found = key.decapsulate(ciphertext_of(&self.params, datagram));
            found.map(|found| self.lane(0).put(Slot::KemKey, found.expose())).is_ok()
        })
    }

    /// The workspace, for a call that leaves secrets in its staging area.
    pub fn staging(&mut self) -> &mut Workspace {
        self.has_staged = true;
        &mut self.workspace
    }

    pub fn wipe(&mut self) {
        let (layout, used) = (self.layout, core::mem::take(&mut self.used));
        let (record, ring) = (layout.record_bytes(), layout.slot(Slot::RingIndex).start);
        for range in used.ranges(layout).into_iter().filter(|range| !range.is_empty()) {
            self.workspace.wipe(range, used.lanes, record);
        }
        if core::mem::take(&mut self.has_ring) {
            self.workspace.wipe(ring..record, CURRENT + 1, record);
        }
        if core::mem::take(&mut self.has_staged) {
            self.workspace.wipe(layout.faults()..layout.bytes(), 1, 0);
        }
        // So every test of a server also tests the extents.
        let is_zero = |run: &[u8]| *run == [0; 4096][..run.len()];
        debug_assert!(self.workspace.view().chunks(4096).all(is_zero), "a secret outlasts a wipe");
    }
}
