//! How much of the records each step can touch. The two long slots are most of a record, and the
//! steps that come often use only a part of them.

use crate::handler::Answer;
use core::ops::Range;
use mctiny_params::workspace::{RING_KEYS, Slot, Step, Workspace as Layout};
use mctiny_params::{KEY_BYTES, Kind, Params, TICKET_BYTES};

#[derive(Clone, Copy, Default)]
pub struct Extent {
    /// Records from the first on.
    pub lanes: usize,
    /// Bytes at the start of the slot Packet, where a body is opened.
    body: usize,
    /// Bytes at its end, where a datagram lies.
    datagram: usize,
    /// Bytes at the start of the slot Text.
    text: usize,
}

impl Extent {
    /// Grows by a call on the first `lanes` lanes, and by its inputs.
    pub fn add(
        &mut self,
        params: &Params,
        layout: Layout,
        step: Step,
        lanes: usize,
        length: usize,
    ) {
        let whole = layout.long_bytes;
        let [body, datagram, text] = match step {
            Step::Block => {
                let error = params.kem.seed_stream_bytes().max(params.x / 8);
                [length, length, error.max(params.reply_body_bytes(Kind::Block))]
            }
            Step::PlainTicket | Step::HybridTicket | Step::Ticket => [0, length, 0],
            Step::RequestKeys => [0, length, 3 * KEY_BYTES + TICKET_BYTES],
            Step::Request => [length, length, 0],
            Step::NextTicket => [0; 3],
            Step::Answer => [0, length + Answer::OVERHEAD, length],
            _ => [whole; 3],
        };
        // A piece deals its cookies out over ℓ lanes. It and Combine derive a key in each of the
        // ring's.
        let lenders = match step {
            Step::Piece => params.block_columns().max(RING_KEYS),
            Step::Combine => RING_KEYS,
            _ => 0,
        };
        *self = Extent {
            lanes: self.lanes.max(lanes).max(lenders),
            body: self.body.max(body.min(whole)),
            datagram: self.datagram.max(datagram.min(whole)),
            text: self.text.max(text.min(whole)),
        };
    }

    /// Its bytes in each of its records, but for the ring's slots.
    pub fn ranges(self, layout: Layout) -> [Range<usize>; 3] {
        let text = layout.slot(Slot::Text);
        let datagram = text.start - self.datagram;
        let shorter_slots = text.end..layout.slot(Slot::RingIndex).start;
        let (body, start) = if self.body < datagram { (self.body, datagram) } else { (0, 0) };
        [0..body, start..text.start + self.text, shorter_slots]
    }
}
