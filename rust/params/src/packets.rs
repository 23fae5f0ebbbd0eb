//! The packet table: one row for each kind of query, and its reply.
//!
//! Classifying, sizes, budgets, metrics and `mctiny params` all read it.

use crate::bytes::*;
use crate::suite::Suite;

/// All that tells one kind of packet from another, but for what the server computes.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Its label in metrics, reports and vectors: the paper's phase, or a name.
    pub name: &'static str,
    /// Its `phase` in the JSON of `mctiny params`.
    pub number: u8,
    /// The last two bytes of the query's nonce, and of the reply's. Where there are several such
    /// packets, row i adds 2i to the first byte, and column j adds j to the second.
    pub position: [[u8; 2]; 2],
    /// How long the two are.
    pub lengths: Lengths,
    /// Where the server finds the key of the query's box.
    pub key: KeySource,
    /// The suites whose keys can be behind it.
    pub suites: &'static [Suite],
    /// The budget that it is charged to, if it costs a public-key operation.
    pub cost: Option<Cost>,
}

/// The lengths of a query and its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lengths {
    /// In an exchange, the parameters fix the plaintext in each box.
    Bodies([Size; 2]),
    /// Outside it, the client chooses: each datagram has from this to [`MAX_DATAGRAM_BYTES`].
    AtLeast([usize; 2]),
}

/// So many bytes, and a part whose length depends on the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub usize, pub Option<Part>);

/// A part of a packet's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// K\[i,j\]. There is a packet for each.
    Block,
    /// C\[i,j\].
    BlockCookie,
    /// All those of one piece. There is a packet for each piece.
    PieceCookies,
    /// A piece of the syndrome.
    Piece,
    /// c.
    Syndrome,
    /// c and C.
    Ciphertext,
}

/// What stands between a query's box and its nonce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeySource {
    /// An identity's hash, and a ciphertext for its McEliece key.
    Identity,
    /// The cookie CA.
    OpeningCookie,
    /// The cookie C0.
    Cookie0,
    /// `CZ | M | AE(id)`, where CZ came in the reply of this kind.
    FirstTicket(Kind),
    /// The ticket from a session's reply.
    Ticket,
    /// Nothing is sealed.
    Unsealed,
    /// Nothing. The key is in a tunnel's chain, and the packet ends with its id, a counter and the
    /// position bytes, which stand for the whole nonce.
    Chain,
}

/// A server's budgets. There are two, so that a flood of openings stops no exchange under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// A decapsulation that anyone can ask for.
    Opening,
    /// An operation of ML-KEM or X25519 behind a cookie, which can be replayed.
    HybridStep,
}

/// Declares the type, its list and its rows together, so that none can be left out.
macro_rules! table {
    ($($(#[$doc:meta])* $kind:ident { $($row:tt)* })*) => {
        /// A kind of query, and of the reply to it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            /// Every kind, so that `ALL[kind as usize] == kind`. Those of an exchange are in order.
            pub const ALL: [Kind; [$(Kind::$kind),*].len()] = [$(Kind::$kind),*];
        }

        static ROWS: &[Row] = &[$(Row { $($row)* }),*];
    };
}

use {Cost::*, KeySource::*, Lengths::*};
const BOTH: &[Suite] = &Suite::ALL;
const PLAIN: &[Suite] = &[Suite::Plain];
const HYBRID: &[Suite] = &[Suite::Hybrid];
const REQUEST: Lengths = AtLeast([REQUEST_OVERHEAD; 2]);

table! {
    /// Phase 0: agree on S under the server's long-term key.
    Open {
        name: "0", number: 0, position: [[0, 0], [1, 0]],
        lengths: Bodies([Size(EXTENSION_BYTES, None), Size(COOKIE0_BYTES, None)]),
        key: Identity, suites: BOTH, cost: Some(Opening),
    }
    /// Mix in the long-term ML-KEM key, and get C0.
    Reopen {
        name: "reopen", number: 4, position: [[0, 1], [1, 1]],
        lengths: Bodies([Size(MLKEM_CIPHERTEXT_BYTES, None), Size(COOKIE0_BYTES, None)]),
        key: OpeningCookie, suites: HYBRID, cost: Some(HybridStep),
    }
    /// Phase 1: encrypt to one block of the client's key.
    Block {
        name: "1", number: 1, position: [[0, 64], [1, 64]],
        lengths: Bodies([Size(0, Some(Part::Block)), Size(COOKIE0_BYTES, Some(Part::BlockCookie))]),
        key: Cookie0, suites: BOTH, cost: None,
    }
    /// Get the server's short-term ML-KEM key. The query is padded to its reply's length.
    Offer {
        name: "fetch", number: 5, position: [[0, 2], [1, 2]],
        lengths: Bodies([Size(MLKEM_KEY_BYTES - COOKIE0_BYTES, None), Size(MLKEM_KEY_BYTES, None)]),
        key: Cookie0, suites: HYBRID, cost: Some(HybridStep),
    }
    /// Phase 2: combine block cookies into one piece of the syndrome.
    Piece {
        name: "2", number: 2, position: [[0, 96], [1, 96]],
        lengths: Bodies([Size(0, Some(Part::PieceCookies)), Size(COOKIE0_BYTES, Some(Part::Piece))]),
        key: Cookie0, suites: BOTH, cost: None,
    }
    /// Send a ciphertext for the short-term ML-KEM key.
    Deposit {
        name: "deposit", number: 6, position: [[0, 3], [1, 3]],
        lengths: Bodies([
            Size(MLKEM_CIPHERTEXT_BYTES, None),
            Size(COOKIE0_BYTES + DEPOSIT_COOKIE_BYTES, None),
        ]),
        key: Cookie0, suites: HYBRID, cost: Some(HybridStep),
    }
    /// Phase 3: turn the syndrome into the session key.
    Finish {
        name: "3", number: 3, position: [[254, 255], [255, 255]],
        lengths: Bodies([
            Size(0, Some(Part::Syndrome)),
            Size(SESSION_COOKIE_BYTES, Some(Part::Ciphertext)),
        ]),
        key: Cookie0, suites: PLAIN, cost: None,
    }
    /// In place of phase 3: make the session key from all three short-term secrets.
    Combine {
        name: "combine", number: 7, position: [[254, 254], [255, 254]],
        lengths: Bodies([
            Size(HASH_BYTES + X25519_BYTES + DEPOSIT_COOKIE_BYTES, Some(Part::Syndrome)),
            Size(SESSION_COOKIE_BYTES + X25519_BYTES, Some(Part::Ciphertext)),
        ]),
        key: Cookie0, suites: HYBRID, cost: Some(HybridStep),
    }
    /// A session's request. The reply to a first request is of this kind too.
    Request {
        name: "request", number: 8, position: [[0, 6], [1, 6]],
        lengths: REQUEST, key: Ticket, suites: PLAIN, cost: None,
    }
    /// The first request after a plain exchange.
    PlainRequest {
        name: "plain request", number: 9, position: [[0, 4], [1, 6]],
        lengths: REQUEST, key: FirstTicket(Kind::Finish), suites: PLAIN, cost: None,
    }
    /// The first request after a hybrid exchange.
    HybridRequest {
        name: "hybrid request", number: 10, position: [[0, 5], [1, 6]],
        lengths: REQUEST, key: FirstTicket(Kind::Combine), suites: HYBRID, cost: None,
    }
    /// Download a part of an identity's public key.
    Chunk {
        name: "chunk", number: 11, position: [[0, 8], [1, 8]],
        lengths: AtLeast([CHUNK_QUERY_OVERHEAD, CHUNK_REPLY_OVERHEAD + 1]),
        key: Unsealed, suites: &[], cost: None,
    }
    /// A packet of a tunnel, which only the holder of that tunnel's state can open.
    Tunnel {
        name: "tunnel", number: 12, position: [[0, 10], [1, 10]],
        lengths: AtLeast([TUNNEL_OVERHEAD + 1; 2]), key: Chain, suites: &[], cost: None,
    }
}

/// The position bytes in the nonce of a ticket, which no packet has.
pub const TICKET_POSITION: [u8; 2] = [1, 7];
/// The last two bytes of a challenge, which any query with a [`Cost`] can get instead of its reply.
pub const CHALLENGE_POSITION: [u8; 2] = [1, 9];

impl Kind {
    /// The paper's phases in order, which are the plain suite's exchange.
    pub const PLAIN: [Kind; 4] = [Kind::Open, Kind::Block, Kind::Piece, Kind::Finish];

    /// Its row.
    pub const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// Its label.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether it is a step of a key exchange.
    pub const fn is_of_exchange(self) -> bool {
        matches!(self.row().lengths, Bodies(_))
    }

    /// Whether a puzzle's solution can stand before the query. In query 0 it is the end of R instead.
    pub const fn takes_leading_solution(self) -> bool {
        matches!(self.row().cost, Some(HybridStep))
    }

    /// Whether it is a request of a session.
    pub const fn is_request(self) -> bool {
        matches!(self.row().key, FirstTicket(_) | Ticket)
    }
}
