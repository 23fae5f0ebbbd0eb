//! Asking whether a server hands out an identity's key, with the shortest query that draws a reply.

use super::addresses::Transmit;
use crate::download::{Chunk, Query};
use crate::nonce::{Direction, Prefix};
use crate::packet::classify;
use alloc::{collections::VecDeque, vec::Vec};
use core::net::SocketAddr;
use core::time::Duration;
use mctiny_params::{CHUNK_QUERY_OVERHEAD, DEFAULT, HASH_BYTES};

/// Each identity is asked for at each address once in this time.
const ROUND: Duration = Duration::from_secs(1);
/// Replies to queries before so many last ones are ignored.
const AWAITED: usize = 1024;

/// A reply. Nothing in it is authentic, but only someone who has seen the query can send it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pong {
    /// The hash that was asked for.
    pub identity: [u8; HASH_BYTES],
    /// The address that answered.
    pub from: SocketAddr,
    /// Since the very query that it answers.
    pub round_trip: Duration,
}

struct Asked {
    prefix: Prefix,
    place: usize,
    sent: Duration,
}

/// Sends one query after another until its caller has a reply or gives up.
pub struct Ping {
    all: Vec<([u8; HASH_BYTES], SocketAddr)>,
    asked: VecDeque<Asked>,
    count: usize,
    due: Duration,
}

impl Ping {
    /// Asks for each identity at each address, in this order. Neither list may be empty.
    pub fn new(identities: &[[u8; HASH_BYTES]], addresses: &[SocketAddr]) -> Ping {
        let all = identities.iter().flat_map(|&hash| addresses.iter().map(move |&to| (hash, to)));
        Ping { all: all.collect(), asked: VecDeque::new(), count: 0, due: Duration::ZERO }
    }

    /// The query that is due. `random` must be fresh for each.
    pub fn poll_transmit(&mut self, now: Duration, random: &Prefix) -> Option<Transmit> {
        let place = self.count.checked_rem(self.all.len()).filter(|_| self.due <= now)?;
        (self.count, self.due) = (self.count + 1, now + ROUND / self.all.len() as u32);
        self.asked.push_front(Asked { prefix: *random, place, sent: now });
        self.asked.truncate(AWAITED);
        let (key_hash, to) = &self.all[place];
        let query = Query { key_hash, offset: 0, prefix: random, length: CHUNK_QUERY_OVERHEAD };
        Some(Transmit { to: *to, datagram: query.to_bytes() })
    }

    /// When the next query is due.
    pub fn poll_timeout(&self) -> Duration {
        self.due
    }

    /// Takes a datagram from anyone.
    pub fn handle_datagram(&self, now: Duration, datagram: &[u8]) -> Option<Pong> {
        let packet = classify(DEFAULT, Direction::Reply, datagram).ok()?;
        let asked = self.asked.iter().find(|asked| asked.prefix == *packet.prefix)?;
        Chunk::parse(&asked.prefix, CHUNK_QUERY_OVERHEAD, packet).filter(|it| it.offset == 0)?;
        let (identity, from) = self.all[asked.place];
        Some(Pong { identity, from, round_trip: now.saturating_sub(asked.sent) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{download::answer, ms};

    #[test]
    fn a_reply_is_timed_from_its_own_query_and_an_echo_is_none() {
        let addresses = [1, 2].map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
        let mut ping = Ping::new(&[[5; _]], &addresses);
        let queries = [0, 499, 500, 1000].map(|now| ping.poll_transmit(ms(now), &[now as u8; _]));
        let ports = queries.each_ref().map(|query| query.as_ref().map(|it| it.to.port()));
        assert_eq!(ports, [Some(1), None, Some(2), Some(1)]);

        let (query, mut reply) = (&queries[0].as_ref().unwrap().datagram, [0; 60]);
        assert_eq!(answer(query, &mut reply, |_, _, _| Some(1000)), Some(query.len()));
        let pong = Pong { identity: [5; _], from: addresses[0], round_trip: ms(1200) };
        assert_eq!(ping.handle_datagram(ms(1200), &reply), Some(pong));
        assert_eq!(ping.handle_datagram(ms(1200), query), None);
        reply[50] ^= 1;
        assert_eq!(ping.handle_datagram(ms(1200), &reply), None);
    }
}
