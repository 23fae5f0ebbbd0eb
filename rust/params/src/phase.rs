//! The kinds of query in an exchange.

/// Declares the type and [`Phase::ALL`] from one list, so that no phase can be left out.
macro_rules! phases {
    ($($(#[$doc:meta])* $phase:ident = $name:literal,)*) => {
        /// One of the paper's four phases, or of the four steps that only the hybrid suite has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Phase {
            $($(#[$doc])* $phase,)*
        }

        impl Phase {
            /// Those of either suite, so that `ALL[phase as usize] == phase`.
            pub const ALL: [Phase; [$($name),*].len()] = [$(Phase::$phase),*];

            /// The paper's number, or a hybrid step's name.
            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

phases! {
    /// Phase 0: agree on S under the server's long-term key.
    Open = "0",
    /// Phase 1: encrypt to one block of the client's key.
    Block = "1",
    /// Phase 2: combine block cookies into one piece of the syndrome.
    Piece = "2",
    /// Phase 3: turn the syndrome into the session key.
    Finish = "3",
    /// Mix in the long-term ML-KEM key, and get C0.
    Reopen = "reopen",
    /// Get the server's short-term ML-KEM key.
    Offer = "fetch",
    /// Send a ciphertext for that key.
    Deposit = "deposit",
    /// In place of phase 3: make the session key from all three short-term secrets.
    Combine = "combine",
}

impl Phase {
    /// The paper's phases in order, which are those of the plain suite.
    pub const PLAIN: [Phase; 4] = [Phase::Open, Phase::Block, Phase::Piece, Phase::Finish];
}
