//! Downloading a public key, with the exchange's loss recovery and congestion control.

use super::recovery::Recovery;
use super::silence::{Finding, Silence};
use crate::download::{Chunk, Query, REPLY_TAIL_BYTES};
use crate::nonce::Prefix;
use crate::session::{MAX_DATAGRAM_BYTES, datagram_limit};
use alloc::{vec, vec::Vec};
use core::time::Duration;
use mctiny_kernels::hash_public;
use mctiny_params::{HASH_BYTES, Params, SETS, Suite};

/// What the caller of a [`Download`] must do next.
#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    /// Send this datagram, and poll again.
    Send(Vec<u8>),
    /// Poll again at this time, or after passing on a datagram.
    WaitUntil(Duration),
    /// This is the key, and it has the hash that was asked for.
    Done(Vec<u8>),
    /// Every chunk came, and together they have another hash.
    WrongHash,
    /// No new chunk came within the timeout.
    TimedOut,
}

/// One attempt to get the key with a given hash.
pub struct Download {
    key_hash: [u8; HASH_BYTES],
    prefix: Prefix,
    query_bytes: usize,
    params: Option<Params>,
    /// Empty until the first chunk has told the length.
    key: Vec<u8>,
    /// Whether each chunk has been asked for, and whether it has come.
    chunks: Vec<(bool, bool)>,
    missing: usize,
    recovery: Recovery<usize>,
    silence: Silence,
    timeout: Duration,
    last_progress: Duration,
}

impl Download {
    /// `prefix` must be fresh and random. The set `params`, if it is known, may call for shorter
    /// packets.
    pub fn new(
        now: Duration,
        key_hash: [u8; HASH_BYTES],
        prefix: Prefix,
        params: Option<&Params>,
        timeout: Duration,
    ) -> Download {
        Download {
            key_hash,
            prefix,
            query_bytes: params.map_or(MAX_DATAGRAM_BYTES, |set| datagram_limit(set, Suite::Plain)),
            params: params.copied(),
            key: Vec::new(),
            chunks: vec![(false, false)],
            missing: 1,
            recovery: Recovery::new(0),
            silence: Silence::since(now),
            timeout,
            last_progress: now,
        }
    }

    /// Whether any chunk has come.
    pub fn has_begun(&self) -> bool {
        !self.key.is_empty()
    }

    /// Says what to do at `now`. Pass on every datagram that has come before calling this.
    pub fn poll(&mut self, now: Duration) -> Progress {
        if self.missing == 0 {
            return match hash_public(&self.key) == self.key_hash {
                true => Progress::Done(self.key.clone()),
                false => Progress::WrongHash,
            };
        }
        let deadline = self.last_progress.saturating_add(self.timeout);
        if now >= deadline {
            return Progress::TimedOut;
        }
        if self.next_round().is_some_and(|due| due <= now)
            && let Finding::Outage = self.silence.start_round(now, self.has_begun())
        {
            self.recovery.on_outage();
        }
        let probe = self.silence.next_probe().and_then(|_| self.recovery.next_probe(now));
        let Some(number) = probe.or_else(|| self.recovery.next_query(now)) else {
            let events = self.recovery.next_event().into_iter().chain(self.next_round());
            return Progress::WaitUntil(events.fold(deadline, Duration::min));
        };
        self.silence.on_sent(now);
        self.chunks[number].0 = true;
        let (offset, length) = ((number * self.chunk_bytes()) as u32, self.query_bytes);
        Progress::Send(
            Query { key_hash: &self.key_hash, offset, prefix: &self.prefix, length }.to_bytes(),
        )
    }

    /// Takes a datagram from anyone, and says whether it was the first reply for its chunk.
    pub fn receive(&mut self, now: Duration, datagram: &[u8]) -> bool {
        let Some(chunk) = Chunk::parse(&self.prefix, self.query_bytes, datagram) else {
            return false;
        };
        let (total, offset) = (chunk.total as usize, chunk.offset as usize);
        let number = offset / self.chunk_bytes();
        let fits = if self.has_begun() { total == self.key.len() } else { self.is_key_size(total) };
        match self.chunks.get(number).filter(|_| fits && offset.is_multiple_of(self.chunk_bytes()))
        {
            Some((true, false)) => {}
            Some((true, true)) => {
                self.recovery.on_duplicate(number);
                return false;
            }
            _ => return false,
        }
        if !self.has_begun() {
            (self.key, self.missing) = (vec![0; total], total.div_ceil(self.chunk_bytes()));
            self.chunks.resize(self.missing, (false, false));
            self.recovery.enqueue(1..self.missing);
        }
        self.key[offset..][..chunk.bytes.len()].copy_from_slice(chunk.bytes);
        (self.chunks[number].1, self.missing) = (true, self.missing - 1);
        self.recovery.on_answer(now, number);
        (self.silence, self.last_progress) = (Silence::since(now), now);
        true
    }

    fn chunk_bytes(&self) -> usize {
        self.query_bytes - REPLY_TAIL_BYTES
    }

    /// A forged length must not decide how much is allocated. Another set's key is let through, so
    /// that the user can be told of the mistake.
    fn is_key_size(&self, total: usize) -> bool {
        let fits = |set| Suite::ALL.iter().any(|suite| suite.public_key_bytes(set) == total);
        SETS.iter().chain(&self.params).any(fits)
    }

    fn next_round(&self) -> Option<Duration> {
        let due = self.silence.next_round(self.recovery.probe_timeout(), self.timeout);
        (!self.recovery.is_idle()).then_some(due)
    }
}

#[cfg(test)]
mod tests;
