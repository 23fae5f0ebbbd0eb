//! The flag that chooses a suite.

use crate::Suite;

#[derive(Clone, Copy, clap::Args)]
pub struct SuiteFlag {
    /// Add ML-KEM-768 and X25519, so that keys stay secret if Classic McEliece falls
    #[arg(long)]
    hybrid: bool,
}

impl SuiteFlag {
    pub fn suite(self) -> Suite {
        if self.hybrid { Suite::Hybrid } else { Suite::Plain }
    }
}
