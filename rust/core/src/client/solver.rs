//! Solving the puzzles of a server under load. Nothing in a challenge is authentic, so all that one
//! can cause is bounded by the queries that the client's own timers send.

use crate::nonce::Prefix;
use crate::puzzle::{Challenge, MAX_BITS, Solution};
use core::net::SocketAddr;
use mctiny_kernels::Hasher;
use mctiny_params::Kind;

/// Candidates that are tried between two looks at the network.
const SLICE: u64 = 2048;
/// Solutions that may follow one copy of a query. Each can be challenged in its turn.
const SOLUTIONS_PER_COPY: u32 = 3;

/// An exchange awaits at most one costly query at a time.
struct Costly {
    kind: Kind,
    solutions_left: u32,
    /// The number of the next candidate. It only grows, so no solution is found twice.
    candidate: u64,
    search: Option<(Challenge, SocketAddr)>,
    was_challenged: bool,
}

pub(super) struct Solver {
    hasher: Hasher,
    query: Option<Costly>,
    /// Whether a challenge has come since this was last cleared.
    pub has_heard: bool,
}

impl Solver {
    pub fn new(hasher: Hasher) -> Solver {
        Solver { hasher, query: None, has_heard: false }
    }

    /// Takes a copy of a costly query that has no reply yet.
    pub fn on_sent(&mut self, kind: Kind, random: &Prefix) {
        self.query.take_if(|query| query.kind != kind);
        // Far below the end of the range, so that counting on never overflows.
        let candidate = u64::from_le_bytes(random.as_chunks().0[0]) >> 8;
        let new =
            Costly { kind, solutions_left: 0, candidate, search: None, was_challenged: false };
        self.query.get_or_insert(new).solutions_left = SOLUTIONS_PER_COPY;
    }

    pub fn on_answer(&mut self, kind: Kind) {
        self.query.take_if(|query| query.kind == kind);
    }

    pub fn stop(&mut self) {
        (self.query, self.has_heard) = (None, false);
    }

    /// Takes a challenge for the query under way. A search gives way only to an easier one.
    pub fn on_challenge(&mut self, challenge: Challenge, from: SocketAddr) {
        let Some(query) = self.query.as_mut().filter(|it| it.kind == challenge.kind) else {
            return;
        };
        (query.was_challenged, self.has_heard) = (true, true);
        // The server holds a solution to what it asks when that arrives, which may be more.
        let bits = MAX_BITS.min(challenge.bits + 1);
        if query.search.map_or(query.solutions_left > 0, |(current, _)| bits < current.bits) {
            query.search = Some((Challenge { bits, ..challenge }, from));
        }
    }

    pub fn is_solving(&self) -> bool {
        self.query.as_ref().is_some_and(|query| query.search.is_some())
    }

    /// Whether the query under way has had a challenge.
    pub fn was_challenged(&self) -> bool {
        self.query.as_ref().is_some_and(|query| query.was_challenged)
    }

    /// Tries one slice of candidates. A solution comes with its query's kind, and who asked for it.
    pub fn work(&mut self) -> Option<(Kind, Solution, SocketAddr)> {
        let query = self.query.as_mut()?;
        let (challenge, from) = query.search?;
        query.candidate += SLICE;
        let solution =
            challenge.search(&mut self.hasher, query.candidate - SLICE..query.candidate)?;
        (query.search, query.solutions_left) = (None, query.solutions_left.saturating_sub(1));
        Some((query.kind, solution, from))
    }
}
