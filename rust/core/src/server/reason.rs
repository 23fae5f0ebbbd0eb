//! Why a datagram gets no reply.

use mctiny_kernels::handler::{Fault, Refusal};

macro_rules! reasons {
    ($($(#[$doc:meta])* $reason:ident = $name:literal,)*) => {
        /// Why a datagram gets no reply. Its sender never learns the reason.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum DropReason {
            $($(#[$doc])* $reason,)*
        }

        impl DropReason {
            /// Every reason, so that `ALL[reason as usize] == reason`.
            pub const ALL: [DropReason; [$($name),*].len()] = [$(DropReason::$reason),*];

            /// The name that the vectors and the metrics use.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

reasons! {
    /// Its position bytes or its length are not those of any query that is served.
    Malformed = "malformed",
    /// Query 0 names a public key that is not ours.
    UnknownIdentity = "unknown_identity",
    /// The KEM refused query 0's ciphertext.
    BadCiphertext = "bad_ciphertext",
    /// A cookie names a key that is not in the window.
    UnknownCookieKey = "unknown_cookie_key",
    /// C0, CA or a ticket is not authentic.
    BadCookie = "bad_cookie",
    /// The box of an exchange's query is not authentic.
    BadQuery = "bad_query",
    /// A block cookie or CW is not authentic, or not for its position.
    BadBlockCookie = "bad_block_cookie",
    /// The syndrome has a padding bit set.
    BadSyndrome = "bad_syndrome",
    /// The server does not hold a request's pre-shared key.
    UnknownClient = "unknown_client",
    /// A request's box is not authentic, or its header is wrong.
    BadRequest = "bad_request",
    /// The application is still at work on a request's first copy.
    Replay = "replay",
    /// A chunk is of a public key that is not ours, or past that key's end.
    NoChunk = "no_chunk",
    /// It has the form of a tunnel's packet, and an endpoint holds no tunnel. A host that does may
    /// still take it.
    NoTunnel = "no_tunnel",
    /// The server has no current cookie key.
    NoCurrentKey = "no_current_key",
    /// Its source has had its share of a budget that is running out. It gets a challenge.
    SourceBudget = "source_budget",
    /// Its budget has run out. It gets a challenge.
    OverallBudget = "overall_budget",
}

impl From<Fault> for DropReason {
    fn from(fault: Fault) -> DropReason {
        match fault {
            Fault::Malformed => DropReason::Malformed,
            Fault::UnknownCookieKey => DropReason::UnknownCookieKey,
            Fault::BadCookie => DropReason::BadCookie,
            Fault::BadQuery => DropReason::BadQuery,
            Fault::BadBlockCookie => DropReason::BadBlockCookie,
            Fault::BadSyndrome => DropReason::BadSyndrome,
            Fault::UnknownClient => DropReason::UnknownClient,
            Fault::BadRequest => DropReason::BadRequest,
        }
    }
}

impl From<Refusal> for DropReason {
    fn from(refusal: Refusal) -> DropReason {
        match refusal {
            Refusal::Fault(fault) => fault.into(),
            Refusal::UnknownIdentity => DropReason::UnknownIdentity,
            Refusal::BadCiphertext => DropReason::BadCiphertext,
        }
    }
}

impl core::fmt::Display for DropReason {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name())
    }
}
