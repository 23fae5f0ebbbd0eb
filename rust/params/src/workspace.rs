//! The packet handler's workspace and arguments, for both Rust and Jasmin.
//!
//! The workspace has a record for each of [`LANES`] datagrams, and a record is a row of [`Slot`]s.
//! After the records come a [`Fault`] for each lane, and the kernels' own buffers.

use crate::Params;
use crate::layout::{HASH_STRIDE, STREAM_BLOCKS};
use core::fmt;

/// Datagrams that one call of the handler can take.
pub const LANES: usize = 32;
/// The lanes whose ring slots hold the keys that open cookies: the window, then the chain's next.
pub const RING_KEYS: usize = crate::COOKIE_KEY_WINDOW + 1;
/// The lane whose ring slots hold the current key.
pub const CURRENT: usize = RING_KEYS;
/// The first slots are long enough for any datagram.
const LONG_SLOTS: usize = 2;
/// The next are long enough for any cookie.
const MEDIUM_SLOTS: usize = 4;
const MEDIUM_BYTES: usize = 160;
/// The rest hold one key each.
const SHORT_BYTES: usize = 32;
/// What follows the records: a fault for each lane, and room for one constant.
const NOTES_BYTES: usize = 64;
/// The input and the output of the XSalsa20 kernel, where the other kernels work too.
pub const STAGING_BYTES: usize = 2 * 64 * STREAM_BLOCKS;

/// An enum whose numbers Jasmin knows under the names given here.
macro_rules! shared {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$each:meta])* $variant:ident $(= $value:literal)? => $jasmin:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$each])* $variant $(= $value)?,)*
        }

        impl $name {
            /// Every one, in order.
            pub const ALL: [$name; [$($jasmin),*].len()] = [$($name::$variant),*];

            fn named() -> impl Iterator<Item = (&'static str, usize)> {
                [$($jasmin),*].into_iter().zip($name::ALL.map(|each| each as usize))
            }
        }
    };
}

shared! {
    /// A part of a lane's record. A value starts its slot, except that a datagram ends it.
    Slot {
        /// The query, then its body, and then the reply.
        Packet => "PACKET",
        /// The reply's body, and before that whatever is too long for another slot.
        Text => "TEXT",
        /// The last 128 bytes of the query.
        Tail => "TAIL",
        /// A short message to hash, or a block cookie to open.
        Draft => "DRAFT",
        /// The content of the cookie that is being opened or sealed.
        Content => "CONTENT",
        /// C0 or a ticket, under the current key.
        Renewed => "RENEWED",
        /// The nonce of the next box.
        Nonce => "NONCE",
        /// The key of the next box.
        Key => "KEY",
        /// The key of the query's box.
        PacketKey => "PACKET_KEY",
        /// E.
        Seed => "SEED",
        /// The fresh prefix of the reply's nonce, or of a new ticket's.
        Fresh => "FRESH",
        /// The current cookie key s, in the lane's suite.
        Secret => "SECRET",
        /// H(s).
        Hashed => "HASHED",
        /// The key of a block cookie or of CW.
        Derived => "DERIVED",
        /// A hash that has no slot of its own.
        Digest => "DIGEST",
        /// Z.
        SessionKey => "SESSION_KEY",
        /// The key of the replies to a request.
        ReplyKey => "REPLY_KEY",
        /// The start of that request's R.
        Echo => "ECHO",
        /// What Classic McEliece or ML-KEM has decapsulated.
        KemKey => "KEM_KEY",
        /// What X25519 has agreed on.
        Shared => "SHARED",
        /// The server's short-term X25519 key Y.
        ServerKey => "SERVER_KEY",
        /// The client's pre-shared key.
        Psk => "PSK",
        /// That key's id.
        PskId => "PSK_ID",
        /// A ring key's index byte, and then 1, or 0 if there is no key.
        RingIndex => "RING_INDEX",
        /// A ring key s, in the plain suite.
        PlainSecrets => "PLAIN_SECRETS",
        /// The same in the hybrid suite.
        HybridSecrets => "HYBRID_SECRETS",
        /// Its H(s), in the plain suite.
        PlainKeys => "PLAIN_KEYS",
        /// The same in the hybrid suite.
        HybridKeys => "HYBRID_KEYS",
        /// Its key for CA.
        OpeningKeys => "OPENING_KEYS",
    }
}

shared! {
    /// What one call of the handler does.
    Step {
        /// Answers query 0 for an identity of the plain suite.
        PlainOpen => "STEP_PLAIN_OPEN",
        /// Answers query 1.
        Block => "STEP_BLOCK",
        /// Answers query 2.
        Piece => "STEP_PIECE",
        /// Answers query 3.
        Finish => "STEP_FINISH",
        /// Answers query 0 for an identity of the hybrid suite.
        HybridOpen => "STEP_HYBRID_OPEN",
        /// Answers Reopen.
        Reopen => "STEP_REOPEN",
        /// Answers Offer.
        Offer => "STEP_OFFER",
        /// Answers Deposit.
        Deposit => "STEP_DEPOSIT",
        /// Answers Combine.
        Combine => "STEP_COMBINE",
        /// Gives the id of the pre-shared key that a query 0 names.
        NameClient => "STEP_NAME_CLIENT",
        /// Opens the ticket that a plain exchange ends with.
        PlainTicket => "STEP_PLAIN_TICKET",
        /// Opens the ticket that a hybrid exchange ends with.
        HybridTicket => "STEP_HYBRID_TICKET",
        /// Opens a ticket that a reply has brought.
        Ticket => "STEP_TICKET",
        /// Opens the request whose keys have been derived.
        Request => "STEP_REQUEST",
        /// Seals the ticket for a request's reply.
        NextTicket => "STEP_NEXT_TICKET",
        /// Seals that reply.
        Answer => "STEP_ANSWER",
        /// Derives the keys of the request whose ticket has just been opened, and of its replies.
        RequestKeys => "STEP_REQUEST_KEYS",
    }
}

shared! {
    /// A bit of a call's flags.
    Flag {
        /// The server has an identity of the plain suite.
        ServesPlain = 1 => "SERVES_PLAIN",
        /// It has one of the hybrid suite.
        ServesHybrid = 2 => "SERVES_HYBRID",
        /// The KEM's ciphertexts end with a confirmation.
        Confirmation = 4 => "CONFIRMATION",
        /// It serves only the holders of pre-shared keys.
        NeedsPsk = 8 => "NEEDS_PSK",
        /// Those keys are named.
        NamedKeys = 16 => "NAMED_KEYS",
        /// A costly step stops once its query is authentic, before it needs a public-key operation.
        Asking = 32 => "ASKING",
    }
}

shared! {
    /// The check that a lane has failed. Each is named after the spec's reason for a silence.
    #[allow(missing_docs)]
    Fault {
        Malformed => "MALFORMED",
        UnknownCookieKey => "UNKNOWN_COOKIE_KEY",
        BadCookie => "BAD_COOKIE",
        BadQuery => "BAD_QUERY",
        BadBlockCookie => "BAD_BLOCK_COOKIE",
        BadSyndrome => "BAD_SYNDROME",
        UnknownClient => "UNKNOWN_CLIENT",
        BadRequest => "BAD_REQUEST",
    }
}

/// Where everything lies in the workspace of one parameter set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Workspace {
    /// Bytes in a long slot: a datagram, or a message to hash.
    pub long_bytes: usize,
}

impl Workspace {
    /// The layout for `params`.
    pub fn of(params: &Params) -> Workspace {
        let longest = params.max_datagram_bytes().max(HASH_STRIDE);
        Workspace { long_bytes: longest.next_multiple_of(SHORT_BYTES) }
    }

    const fn offset(self, slot: usize) -> usize {
        if slot < LONG_SLOTS {
            slot * self.long_bytes
        } else if slot < LONG_SLOTS + MEDIUM_SLOTS {
            LONG_SLOTS * self.long_bytes + (slot - LONG_SLOTS) * MEDIUM_BYTES
        } else {
            let short = slot - LONG_SLOTS - MEDIUM_SLOTS;
            LONG_SLOTS * self.long_bytes + MEDIUM_SLOTS * MEDIUM_BYTES + short * SHORT_BYTES
        }
    }

    /// A slot's bytes within its record.
    pub const fn slot(self, slot: Slot) -> core::ops::Range<usize> {
        self.offset(slot as usize)..self.offset(slot as usize + 1)
    }

    /// Bytes in a record.
    pub const fn record_bytes(self) -> usize {
        self.offset(Slot::ALL.len())
    }

    /// Where the lanes' faults start.
    pub const fn faults(self) -> usize {
        LANES * self.record_bytes()
    }

    /// Where the kernels' buffers start.
    pub const fn staging(self) -> usize {
        self.faults() + NOTES_BYTES
    }

    /// Bytes in all.
    pub const fn bytes(self) -> usize {
        self.staging() + STAGING_BYTES
    }
}

/// The numbers that no parameter changes, by their names in Jasmin and in the proofs.
pub fn constants() -> impl Iterator<Item = (&'static str, usize)> {
    let sizes = [
        ("LANES", LANES),
        ("RING_KEYS", RING_KEYS),
        ("CURRENT", CURRENT),
        ("LONG_SLOTS", LONG_SLOTS),
        ("MEDIUM_SLOTS", MEDIUM_SLOTS),
        ("SLOTS", Slot::ALL.len()),
        ("MEDIUM_SLOT", MEDIUM_BYTES),
        ("SHORT_SLOT", SHORT_BYTES),
        ("NOTES_BYTES", NOTES_BYTES),
        ("STAGING_BYTES", STAGING_BYTES),
    ];
    let names = Slot::named().chain(Step::named()).chain(Flag::named()).chain(Fault::named());
    sizes.into_iter().chain(names)
}

/// Writes `jasmin/src/lanes/slots.jinc`.
pub fn write_constants(out: &mut impl fmt::Write) -> fmt::Result {
    writeln!(out, "// Generated by `make asm` from rust/params/src/workspace.rs. Do not edit.")?;
    constants().try_for_each(|(name, value)| writeln!(out, "param int {name} = {value};"))
}

/// The numbers of one set's handler, by their names in Jasmin.
pub fn sizes(params: &Params) -> [(&'static str, usize); 14] {
    let kem = params.kem;
    [
        ("LONG_SLOT", Workspace::of(params).long_bytes),
        ("SET_BLOCK_ROWS", params.block_rows()),
        ("SET_BLOCK_COLUMNS", params.block_columns()),
        ("SET_PIECES", params.pieces()),
        ("SET_PIECE_ROWS", params.v),
        ("SET_LAST_PIECE_ROWS", params.block_rows() - (params.pieces() - 1) * params.v),
        ("SET_BLOCK_BYTES", params.block_bytes()),
        ("SET_SLICE_BYTES", params.x / 8),
        ("SET_PARTIAL_BYTES", params.partial_bytes()),
        ("SET_PIECE_BYTES", params.piece_bytes()),
        ("SET_STREAM_BYTES", kem.seed_stream_bytes()),
        ("SET_ERROR_BYTES", kem.error_bytes()),
        ("SET_SYNDROME_BYTES", kem.syndrome_bytes()),
        ("SET_LAST_BYTE_BOUND", 1 << (kem.rows() + 8 - 8 * kem.syndrome_bytes())),
    ]
}
