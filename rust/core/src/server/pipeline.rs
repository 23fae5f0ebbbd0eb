//! Sorting a batch by suite and phase, and taking each group through its steps.

use super::group::{GROUP, Group, Lane};
use super::scratch::{PieceScratch, Scratch};
use super::{DropReason, Keys, Outcome, Randomness};
use crate::nonce::Direction;
use crate::packet::{Packet, classify};
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use mctiny_kernels::{Backend, Kernels, Unavailable};
use mctiny_params::{Kind, Params, Suite};

type Deliver<'a> = &'a mut dyn FnMut(usize, Outcome);

pub(super) struct Pipeline {
    params: Params,
    kernels: Kernels,
    scratch: Vec<Scratch>,
    piece_scratch: PieceScratch,
    /// The longest reply of this batch, which is as much of each reply's room as needs wiping.
    longest_reply: usize,
}

impl Pipeline {
    pub fn new(params: &Params, backend: Backend) -> Result<Pipeline, Unavailable> {
        Ok(Pipeline {
            params: *params,
            kernels: Kernels::new(params, backend)?,
            scratch: (0..GROUP).map(|_| Scratch::new(params)).collect(),
            piece_scratch: PieceScratch::new(params),
            longest_reply: 0,
        })
    }

    pub fn answer(
        &mut self,
        keys: Keys,
        random: &mut dyn Randomness,
        queries: &[&[u8]],
        deliver: Deliver,
    ) {
        for (number, queries) in queries.chunks(GROUP).enumerate() {
            let deliver = &mut |index, outcome: Outcome| deliver(number * GROUP + index, outcome);
            self.try_suites(keys, random, queries, deliver);
        }
        self.kernels.wipe();
        self.piece_scratch.wipe();
        let longest_reply = core::mem::take(&mut self.longest_reply);
        self.scratch.iter_mut().take(queries.len()).for_each(|scratch| scratch.wipe(longest_reply));
    }

    /// No packet names its suite, so the hybrid one gets what the plain one could not open.
    fn try_suites(
        &mut self,
        keys: Keys,
        random: &mut dyn Randomness,
        queries: &[&[u8]],
        deliver: Deliver,
    ) {
        let (has_plain, has_hybrid) =
            (keys.identities.has_plain(), keys.identities.mlkem().is_some());
        let all = || queries.iter().copied().enumerate();
        let mut first_reasons = [None; GROUP];
        match (has_plain, has_hybrid) {
            (false, false) => {
                all().for_each(|(index, _)| deliver(index, Err(DropReason::UnknownIdentity)))
            }
            (true, false) => self.answer_in(Suite::Plain, keys, random, &mut all(), deliver),
            (false, true) => self.answer_in(Suite::Hybrid, keys, random, &mut all(), deliver),
            (true, true) => {
                use DropReason::{BadCookie, Malformed, UnknownIdentity};
                self.answer_in(Suite::Plain, keys, random, &mut all(), &mut |index, outcome| {
                    match outcome {
                        Err(reason @ (Malformed | UnknownIdentity | BadCookie)) => {
                            first_reasons[index] = Some(reason)
                        }
                        _ => deliver(index, outcome),
                    }
                });
                let mut left = all().filter(|(index, _)| first_reasons[*index].is_some());
                self.answer_in(Suite::Hybrid, keys, random, &mut left, &mut |index, outcome| {
                    let first = first_reasons[index].filter(|_| matches!(outcome, Err(Malformed)));
                    deliver(index, first.map_or(outcome, Err));
                });
            }
        }
    }

    fn answer_in(
        &mut self,
        suite: Suite,
        keys: Keys,
        random: &mut dyn Randomness,
        queries: &mut dyn Iterator<Item = (usize, &[u8])>,
        deliver: Deliver,
    ) {
        let mut packets = ArrayVec::<(usize, Packet), GROUP>::new();
        for (index, query) in queries {
            match classify(&self.params, Direction::Query, query)
                .ok()
                .filter(|it| suite.has(it.position.kind))
            {
                Some(packet) => packets.push((index, packet)),
                None => deliver(index, Err(DropReason::Malformed)),
            }
        }
        let window = keys.ring.window(suite);
        let Some(current) = window.current() else {
            return packets
                .iter()
                .for_each(|(index, _)| deliver(*index, Err(DropReason::NoCurrentKey)));
        };
        for phase in suite.kinds() {
            let in_phase = || packets.iter().filter(|(_, packet)| packet.position.kind == phase);
            if in_phase().next().is_none() {
                continue;
            }
            self.longest_reply = self.longest_reply.max(self.params.reply_bytes(phase));
            let lanes = in_phase().zip(&mut self.scratch);
            let mut group = Group {
                params: &self.params,
                kernels: &mut self.kernels,
                ring: window,
                current,
                phase,
                lanes: lanes
                    .map(|(&(index, packet), scratch)| Lane::new(index, packet, scratch))
                    .collect(),
                deliver,
            };
            match phase {
                Kind::Open => group.decapsulate(suite, keys),
                _ => group.open_cookie(),
            }
            group.open_query();
            group.draw_reply_prefix(random);
            let mlkem = || keys.identities.mlkem().expect("the hybrid suite is served");
            match phase {
                Kind::Open if suite == Suite::Hybrid => group.answer_open(keys.identities),
                Kind::Open => group.answer_query0(random),
                Kind::Block => group.answer_query1(),
                Kind::Piece => group.answer_query2(&mut self.piece_scratch),
                Kind::Finish => group.answer_query3(),
                Kind::Reopen => group.answer_reopen(keys.identities, mlkem(), random),
                Kind::Offer => group.answer_offer(mlkem()),
                Kind::Deposit => group.answer_deposit(mlkem()),
                Kind::Combine => group.answer_combine(),
                _ => {}
            }
            group.seal_reply();
        }
    }
}
