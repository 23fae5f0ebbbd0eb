//! `mctiny identity`.

use super::flags::become_owner;
use crate::console::{self, log};
use crate::params::HASH_BYTES;
use crate::state::identity_list::IdentityList;
use crate::state::{Rotation, Settings, StateDir, identity_changes};
use crate::text::parse_hash;
use crate::{Backend, Result, Suite};
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a further identity, and print its hash
    Add {
        /// The state directory
        state: PathBuf,
        /// Make the paper's identity, which rests on Classic McEliece alone
        #[arg(long, conflicts_with = "hybrid")]
        plain: bool,
        /// Add ML-KEM-768 and X25519. This is the default
        #[arg(long)]
        hybrid: bool,
    },
    /// Print each identity's hash and suite, the oldest first
    List {
        /// The state directory
        state: PathBuf,
    },
    /// Destroy an identity's secret key, and end its sessions
    Remove {
        /// The state directory
        state: PathBuf,
        /// The identity's hash
        hash: String,
    },
}

pub fn run(action: Action, backend: Backend) -> Result<()> {
    match action {
        Action::Add { state, plain, .. } => {
            let suite = if plain { Suite::Plain } else { Suite::Hybrid };
            let (hash, params) =
                identity_changes::add(&open(&state)?, suite, backend, console::warn)?;
            let hash = hex::encode(hash);
            log(format_args!("added identity {hash}: {} ({})", params.name, suite.name()));
            super::master::advise_on(params, suite, "identity add");
            console::print(format_args!("{hash}\n"))
        }
        Action::List { state } => {
            let list = IdentityList::read(&open(&state)?, console::warn)?;
            list.identities.iter().try_for_each(|it| console::print(format_args!("{it}\n")))
        }
        Action::Remove { state, hash } => remove(&open(&state)?, &parse_hash(&hash)?, backend),
    }
}

fn open(path: &Path) -> Result<StateDir> {
    let state = StateDir::open(path)?;
    become_owner(&state).map(|_| state)
}

fn remove(state: &StateDir, hash: &[u8; HASH_BYTES], backend: Backend) -> Result<()> {
    identity_changes::remove(state, hash, backend, console::warn)?;
    log(format_args!(
        "removed identity {} and ended its sessions; the other clients make a new exchange by \
         themselves",
        hex::encode(hash)
    ));
    if Settings::read(state)?.is_some_and(|it| it.rotation == Rotation::Chain) {
        log("remove it on every other replica too");
    }
    Ok(())
}
