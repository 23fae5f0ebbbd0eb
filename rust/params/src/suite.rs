//! The two suites.

/// Which protocol an identity speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    /// The paper's, on Classic McEliece alone.
    Plain,
    /// With ML-KEM-768 and X25519 too.
    Hybrid,
}

impl Suite {
    /// Both, in the order in which a server tries them, so that `ALL[suite as usize] == suite`.
    pub const ALL: [Suite; 2] = [Suite::Plain, Suite::Hybrid];

    /// `plain` or `hybrid`.
    pub const fn name(self) -> &'static str {
        ["plain", "hybrid"][self as usize]
    }
}
