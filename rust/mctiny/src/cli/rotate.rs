//! `mctiny rotate`.

use crate::console::log;
use crate::state::cookie_folder::FolderStatus;
use crate::state::identity_list::IdentityList;
use crate::state::lock::WhenLocked;
use crate::state::rotate::{catch_up, rotate};
use crate::state::{Rotation, Settings, StateDir, retire};
use crate::{Backend, Result, console};
use std::path::PathBuf;
use std::time::SystemTime;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory
    state: PathBuf,
    /// Rotate as often as the clock says is due, which may be not at all
    #[arg(long)]
    due: bool,
    /// Replace all cookie keys at once, as after a theft. This ends every session
    #[arg(long, conflicts_with = "due")]
    all: bool,
    /// With --all, rotate by a hash chain from now on, so that copies of STATE stay in step. Any one
    /// cookie key then gives all later ones
    #[arg(long, requires = "all")]
    replicated: bool,
    /// With --all, rotate with fresh keys from now on, and no longer by a hash chain
    #[arg(long, requires = "all", conflicts_with = "replicated")]
    fresh: bool,
}

pub fn run(arguments: Arguments, backend: Backend) -> Result<()> {
    let Arguments { state, due, all, replicated, fresh } = arguments;
    let state = StateDir::open(&state)?;
    if all {
        super::flags::become_owner(&state)?;
        let rotation = replicated.then_some(Rotation::Chain).or(fresh.then_some(Rotation::Fresh));
        return replace_all(&state, rotation, backend);
    }
    // The folder must be its owner's, and root must not make one wherever that user's link says.
    if FolderStatus::of(&state).require_usable().is_err() {
        super::flags::become_owner(&state)?;
    }
    if due {
        catch_up(&state, backend, SystemTime::now(), WhenLocked::Wait, console::warn).map(drop)
    } else {
        rotate(&state, backend, console::warn)
    }
}

fn replace_all(state: &StateDir, wanted: Option<Rotation>, backend: Backend) -> Result<()> {
    let settings = Settings::read(state)?;
    let before = settings.map_or(Rotation::Chain, |it| it.rotation);
    let rotation = wanted.unwrap_or(before);
    let params = || match settings {
        Some(settings) => Ok(settings.params),
        None => IdentityList::read(state, console::warn).map(|list| list.params),
    };
    let new = (rotation != before).then(|| params().map(|params| Settings { params, rotation }));
    retire::replace_all(state, backend, new.transpose()?, console::warn)?;
    log("replaced all cookie keys; every client makes a new exchange by itself");
    if rotation == Rotation::Chain {
        let files =
            if settings.is_some() { "secret/settings, secret/rotations and then " } else { "" };
        log(format_args!(
            "this is a new chain, which every other replica must be given: copy {files}the cookie keys"
        ));
    }
    Ok(())
}
