//! A batch on its way to the handler, and the queries that need nothing else.

use super::datagrams::{BATCH, Datagrams};
use super::gate::Gate;
use super::host::{Host, Nature, Reply};
use super::random::BatchRandom;
use super::reason::DropReason;
use crate::nonce::Prefix;
use mctiny_kernels::Handler;
use mctiny_kernels::handler::{Answered, Cheap, Places, Query, Server};
use mctiny_params::{Kind, Params};

pub(super) struct Batch<'a> {
    pub params: &'a Params,
    pub handler: &'a mut Handler,
    pub server: &'a Server<'a>,
    pub random: &'a mut BatchRandom,
    pub gate: Option<&'a mut Gate>,
    pub queries: &'a [&'a [u8]],
    pub replies: &'a mut Datagrams,
    pub host: &'a mut dyn Host,
}

impl Batch<'_> {
    /// Answers blocks, pieces or queries 3. Its arrays stay out of the frames above the KEMs.
    #[inline(never)]
    pub fn answer(&mut self, kind: Kind, step: Cheap, places: Places) {
        let Batch { handler, server, random, replies, host, .. } = self;
        let mut prefixes = [[Prefix::default()]; BATCH];
        random.prefixes(&mut ***handler, places, &mut prefixes);
        let mut queries = [Query { datagram: &[], fresh: &[0; _] }; BATCH];
        let (mut order, count) = ([0_u8; BATCH], places.len());
        for (index, place) in (0..BATCH).zip(places) {
            let (datagram, [fresh]) = (self.queries[place], &prefixes[index]);
            (order[index], queries[index]) = (place as u8, Query { datagram, fresh });
        }
        handler.answer(server, step, &queries[..count], &mut |index, outcome| match outcome {
            Ok(answered) => send(replies, *host, order[index].into(), kind, &answered),
            Err(fault) => {
                host.report(order[index].into(), Some(kind), Err(DropReason::from(fault)))
            }
        });
    }
}

/// Puts the reply to a query of an exchange in its place, and reports it.
#[inline]
pub(super) fn send(
    replies: &mut Datagrams,
    host: &mut dyn Host,
    place: usize,
    kind: Kind,
    Answered { datagram, session_key }: &Answered,
) {
    replies.set(place, datagram);
    let reply = Reply { kind, datagram, session_key: session_key.as_ref(), nature: Nature::Answer };
    host.report(place, Some(kind), Ok(reply));
}
