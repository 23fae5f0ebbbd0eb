//! Asking one address for a record: a poll for its first bytes, and then perhaps a download.
//!
//! A chunk goes into the verifier or is dropped, so nothing waits in a buffer. Queries leave in rounds,
//! and each round starts at the first byte that is missing.

use super::Terms;
use crate::client::addresses::Transmit;
use crate::client::path_watch::SURE_BYTES;
use crate::client::rtt::Rtt;
use crate::download::{Chunk, Query};
use crate::nonce::Prefix;
use crate::packet::Packet;
use crate::record::{Fault, MAX_RECORD_BYTES, Verifier, claimed_serial};
use crate::slh_dsa::PUBLIC_KEY_BYTES;
use alloc::{boxed::Box, collections::VecDeque};
use core::net::SocketAddr;
use core::time::Duration;
use mctiny_params::{CHUNK_REPLY_OVERHEAD, HASH_BYTES};

/// A record's label, authority and length, and then its serial number and its two times.
pub(super) const HEAD_BYTES: usize =
    crate::labels::RECORD.len() + PUBLIC_KEY_BYTES + size_of::<u16>() + 3 * size_of::<u64>();
/// The set is not known before the record, so a chunk is one that every path carries.
const CHUNK_BYTES: usize = SURE_BYTES - CHUNK_REPLY_OVERHEAD;
/// The queries in a round. After a round without any reply, it is one.
const ROUND: usize = 6;
/// Replies to queries before so many last ones are ignored.
const AWAITED: usize = 3 * ROUND;
/// The wait for a reply doubles up to this, unless the round trip is longer.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// The least wait for the reply to a poll, whose path is not known.
const POLL_WAIT: Duration = Duration::from_millis(500);

struct Asked {
    prefix: Prefix,
    offset: usize,
    length: usize,
    round: u32,
    sent: Duration,
}

enum Stage {
    /// It sends so many more polls.
    Polling(u32),
    /// The address claims a newer record, whose turn has not come.
    Waiting,
    Reading(Box<Verifier>),
}

/// What a reply has brought.
pub(super) enum Step<'a> {
    /// The record's first bytes, and the serial number in them.
    Head(&'a [u8], u64),
    /// These bytes at this offset have gone into the verifier.
    Part(usize, &'a [u8]),
    Bad(Fault),
}

pub(super) struct Inquiry {
    pub address: SocketAddr,
    pub is_directory: bool,
    /// Whether the network has said that nobody is there.
    pub is_refused: bool,
    /// The serial number that the poll's reply claims.
    pub claim: Option<u64>,
    /// Whether it has begun again after a bad download.
    pub is_repeated: bool,
    pub last_progress: Duration,
    stage: Stage,
    /// The record's length as the poll's reply claims it, and how much of that the verifier has had.
    total: usize,
    taken: usize,
    rtt: Rtt,
    asked: VecDeque<Asked>,
    round: u32,
    /// The offset of the round's next query, and how many it has left.
    next: (usize, usize),
    /// The rounds that have begun since the last reply.
    silent_rounds: u32,
    /// When the next round begins.
    due: Duration,
}

impl Inquiry {
    pub fn new(now: Duration, address: SocketAddr, is_directory: bool, polls: u32) -> Inquiry {
        Inquiry {
            address,
            is_directory,
            is_refused: false,
            claim: None,
            is_repeated: false,
            last_progress: now,
            stage: Stage::Polling(polls),
            total: 0,
            taken: 0,
            rtt: Rtt::default(),
            asked: VecDeque::new(),
            round: 0,
            next: (0, 0),
            silent_rounds: 0,
            due: now,
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting)
    }

    pub fn is_reading(&self) -> bool {
        matches!(self.stage, Stage::Reading(_))
    }

    /// Whether it has sent all its polls, and none has been answered.
    pub fn is_exhausted(&self) -> bool {
        matches!(self.stage, Stage::Polling(0))
    }

    pub fn start_reading(&mut self, now: Duration, verifier: Verifier) {
        (self.stage, self.last_progress, self.due) = (Stage::Reading(verifier.into()), now, now);
    }

    /// The verdict, once the verifier has had as many bytes as were claimed.
    pub fn verdict(&self) -> Option<Result<Terms, Fault>> {
        let Stage::Reading(verifier) = &self.stage else { return None };
        (self.taken == self.total).then(|| Terms::of(&verifier.finish()?))
    }

    pub fn poll_timeout(&self) -> Option<Duration> {
        (!self.is_waiting() && !self.is_exhausted()).then_some(self.due)
    }

    /// Each query has a prefix of its own, so a reply tells its round trip and links nothing.
    pub fn poll_transmit(
        &mut self,
        now: Duration,
        name: &[u8; HASH_BYTES],
        random: &Prefix,
    ) -> Option<Transmit> {
        if self.poll_timeout().is_some_and(|due| due <= now) {
            self.start_round(now);
        }
        let (offset, left) = self.next;
        let bytes = match self.stage {
            Stage::Polling(_) if left > 0 => HEAD_BYTES,
            Stage::Reading(_) if left > 0 && offset < self.total => CHUNK_BYTES,
            _ => return None,
        };
        self.next = (offset + bytes, left - 1);
        let (length, round) = (bytes + CHUNK_REPLY_OVERHEAD, self.round);
        self.asked.push_front(Asked { prefix: *random, offset, length, round, sent: now });
        self.asked.truncate(AWAITED);
        let query = Query { key_hash: name, offset: offset as u32, prefix: random, length };
        Some(Transmit { to: self.address, datagram: query.to_bytes() })
    }

    /// Takes a packet from anyone.
    pub fn handle_packet<'a>(&mut self, now: Duration, packet: Packet<'a>) -> Option<Step<'a>> {
        let at = self.asked.iter().position(|asked| asked.prefix == *packet.prefix)?;
        let Asked { ref prefix, offset, length, sent, .. } = self.asked[at];
        let chunk =
            Chunk::parse(prefix, length, packet).filter(|it| it.offset as usize == offset)?;
        self.asked.remove(at);
        self.rtt.sample(now.saturating_sub(sent));
        self.silent_rounds = 0;
        let is_awaited = self.asked.iter().any(|asked| asked.round == self.round);
        self.due = if is_awaited { now + self.rtt.probe_timeout() } else { now };

        let total = chunk.total as usize;
        let step = match &mut self.stage {
            Stage::Polling(_) => match claimed_serial(chunk.bytes) {
                None => Step::Bad(Fault::NotARecord),
                Some(_) if total > MAX_RECORD_BYTES => Step::Bad(Fault::TooLong),
                Some(serial) => {
                    (self.stage, self.claim, self.total) = (Stage::Waiting, Some(serial), total);
                    self.asked.clear();
                    Step::Head(chunk.bytes, serial)
                }
            },
            // The address has got another record, and the parts of two would fail in the end.
            Stage::Reading(_) if total != self.total => Step::Bad(Fault::Forged),
            Stage::Reading(verifier) if offset == self.taken => {
                self.taken += chunk.bytes.len();
                verifier
                    .feed(chunk.bytes)
                    .map_or_else(Step::Bad, |()| Step::Part(offset, chunk.bytes))
            }
            _ => return None,
        };
        self.last_progress = now;
        Some(step)
    }

    fn start_round(&mut self, now: Duration) {
        let (first_wait, queries) = match &mut self.stage {
            Stage::Polling(left) => {
                *left -= 1;
                (POLL_WAIT, 1)
            }
            _ => (self.rtt.probe_timeout(), if self.silent_rounds == 0 { ROUND } else { 1 }),
        };
        let wait = first_wait.saturating_mul(2u32.saturating_pow(self.silent_rounds));
        self.due = now + wait.min(LONGEST_WAIT.max(first_wait));
        self.next = (self.taken, queries);
        self.round = self.round.wrapping_add(1);
        self.silent_rounds = self.silent_rounds.saturating_add(1);
    }
}
