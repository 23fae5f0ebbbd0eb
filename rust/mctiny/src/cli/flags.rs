//! The flags that several commands share.

use crate::server::Options;
use crate::state::StateDir;
use crate::{Backend, PresharedKey, Result, Suite, confine, console, memory};
use std::path::PathBuf;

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

#[derive(clap::Args)]
pub struct KeyFlags {
    /// Rotate the cookie keys from the start, and not only once the current one is overdue
    #[arg(long)]
    rotate: bool,
    /// Serve only clients that hold the pre-shared key in FILE
    #[arg(long, value_name = "FILE")]
    psk: Option<PathBuf>,
    /// The key itself, if `psk` names a file of settings that holds it.
    #[arg(skip)]
    pub inline_psk: Option<PresharedKey>,
    /// Serve only clients that hold the pre-shared key in one of DIR's files [default:
    /// STATE/secret/peers, if that exists]
    #[arg(long, value_name = "DIR", conflicts_with = "psk")]
    psk_dir: Option<PathBuf>,
}

impl KeyFlags {
    /// Reads the pre-shared key, and then becomes the user that a server of `state` runs as. Returns
    /// that user too.
    pub fn load(self, state: &StateDir, backend: Backend) -> Result<(Options, u32)> {
        let KeyFlags { rotate, psk, inline_psk, psk_dir } = self;
        let read =
            |path: PathBuf| memory::erased_after(|| PresharedKey::read(&path, console::warn));
        let psk = inline_psk.map(Ok).or_else(|| psk.map(read)).transpose()?;
        let user = become_owner(state)?;
        let options = Options { backend, rotate, psk, psk_dir, ..Options::default() };
        Ok((options.with_enrolled(state)?, user))
    }
}

/// No file of the state is then read as root, unless it is root's.
pub fn become_owner(state: &StateDir) -> Result<u32> {
    let user = confine::become_owner(state)?;
    // A change of user allows core dumps again.
    memory::protect().map(|()| user)
}
