//! One lane's slots.

use crate::secrecy::declassify;
use mctiny_params::workspace::{Slot, Workspace as Layout};

/// Where the slots after the two long ones lie among themselves, which no parameter changes.
const SHORTER: Layout = Layout { long_bytes: 0 };

pub struct Record<'a> {
    pub packet: &'a mut [u8],
    pub text: &'a mut [u8],
    shorter: &'a mut [u8; SHORTER.record_bytes()],
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a mut [u8], long_bytes: usize) -> Record<'a> {
        let (long_slots, shorter) = bytes.split_last_chunk_mut().expect("it ends with them");
        let (packet, text) = long_slots.split_at_mut(long_bytes);
        Record { packet, text, shorter }
    }

    /// Any slot but the two long ones.
    #[inline(always)]
    pub fn slot(&mut self, slot: Slot) -> &mut [u8] {
        &mut self.shorter[SHORTER.slot(slot)]
    }

    #[inline(always)]
    pub fn get<const N: usize>(&self, slot: Slot, at: usize) -> &[u8; N] {
        self.shorter[SHORTER.slot(slot)][at..].first_chunk().expect("the slot has room for it")
    }

    #[inline(always)]
    pub fn put(&mut self, slot: Slot, value: &[u8]) {
        self.slot(slot)[..value.len()].copy_from_slice(value);
    }

    /// One that is too long for its slot is left out, since no step takes its length.
    #[inline(always)]
    pub fn put_datagram(&mut self, datagram: &[u8]) {
        if let Some(start) = self.packet.len().checked_sub(datagram.len()) {
            self.packet[start..].copy_from_slice(datagram);
        }
    }

    /// The slots Content and Packet, where a costly step leaves its question.
    pub fn question(self) -> (&'a mut [u8], &'a mut [u8]) {
        (&mut self.shorter[SHORTER.slot(Slot::Content)], self.packet)
    }

    /// The reply of a lane that has passed.
    #[inline(always)]
    pub fn reply(self, length: usize) -> &'a [u8] {
        let start = self.packet.len() - length;
        let reply = &mut self.packet[start..];
        // It is a sealed box and its nonce, and is made to be sent.
        declassify(reply);
        reply
    }
}
