//! The service records in memory, and which of two for one service is handed out.

use crate::params::HASH_BYTES;
use crate::record::{Date, SignedRecord};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The records that a server hands out, one for each service.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records(BTreeMap<[u8; HASH_BYTES], Arc<SignedRecord>>);

impl Records {
    /// The candidate of the highest [`rank`] for each service. Among equals, the one in `self` stays.
    pub(super) fn choose<'a>(
        &self,
        candidates: impl Iterator<Item = &'a Arc<SignedRecord>>,
        now: Date,
    ) -> Records {
        let merit = |record: &Arc<SignedRecord>| (rank(record, now), self.holds(record));
        let mut chosen = BTreeMap::new();
        for candidate in candidates {
            let best = chosen.entry(*candidate.record_name()).or_insert_with(|| candidate.clone());
            if merit(candidate) > merit(best) {
                *best = candidate.clone();
            }
        }
        Records(chosen)
    }

    /// The record that is asked for by this name.
    pub fn get(&self, name: &[u8; HASH_BYTES]) -> Option<&Arc<SignedRecord>> {
        self.0.get(name)
    }

    /// Whether this record is among them, byte for byte.
    pub fn holds(&self, record: &Arc<SignedRecord>) -> bool {
        self.get(record.record_name()) == Some(record)
    }

    /// Each record, in the order of their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<SignedRecord>> {
        self.0.values()
    }

    /// Copies a part of a record into `room`, and returns the record's length.
    pub fn read(&self, name: &[u8; HASH_BYTES], offset: u32, room: &mut [u8]) -> Option<u32> {
        let bytes = self.get(name)?.as_bytes();
        let rest = bytes.get(offset as usize..)?;
        let length = rest.len().min(room.len());
        room[..length].copy_from_slice(&rest[..length]);
        Some(bytes.len() as u32)
    }
}

/// The higher serial number wins, but not before its time, when clients would refuse it.
pub(super) fn rank(record: &SignedRecord, now: Date) -> (bool, u64) {
    let record = record.record();
    (record.not_before <= now.0, record.serial)
}
