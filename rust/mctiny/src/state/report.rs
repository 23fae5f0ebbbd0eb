//! Looking a state directory over, without changing it. A starting server does so too.

use super::cookie_files::strays;
use super::cookie_folder::{Standing, on_disk};
use super::count::Count;
use super::{CookieFiles, IdentityFiles, LongTermKeys, Rotation, Settings, StateDir, schedule};
use crate::{Backend, Error, Result};
use mctiny_core::kernels::Hasher;
use std::time::{Duration, SystemTime};

/// What a state directory holds, and all that is wrong with it.
#[derive(Debug)]
pub struct Report {
    /// How its cookie keys rotate.
    pub rotation: Rotation,
    /// Its valid long-term keys, unless nothing tells their set.
    pub identities: Option<LongTermKeys>,
    /// How many valid cookie keys it has.
    pub cookie_keys: usize,
    /// The slot and the age of the current one.
    pub current: Option<(usize, Duration)>,
    /// How often they have rotated, if that is recorded.
    pub rotations: Option<u64>,
    /// The names of the clients whose keys are served, if there is a directory of them.
    pub clients: Option<Vec<String>>,
    /// What a server refuses to start on.
    pub faults: Vec<Error>,
    /// What it warns of as it starts.
    pub warnings: Vec<Error>,
    /// What it mends by itself, or tells once that matters, or leaves to its operator.
    pub remarks: Vec<Error>,
}

/// Checks every key, for a server that `must_rotate` them or can do with following. It returns the
/// long-term keys' files too, for that server to go on with.
pub(crate) fn inspect(
    state: &StateDir,
    settings: Option<Settings>,
    backend: Backend,
    must_rotate: bool,
) -> Result<(Report, IdentityFiles)> {
    let (rotation, mut hasher) = (Rotation::of(settings), Hasher::new(backend)?);
    let (mut warnings, mut remarks) = (Vec::new(), Vec::new());

    let mut identities = IdentityFiles::new(state, settings.map(|settings| settings.params));
    let listed = identities.scan();
    identities.load_changed(&mut |warning| warnings.push(warning));
    let mut faults = listed.map_or_else(|fault| vec![fault], |()| identities.faults().collect());
    warnings.extend(identities.orphans());

    let (standing, files) = (Standing::of(state), CookieFiles::read(state));
    // A reboot takes a tmpfs away, and a kill can leave the first key without `latest`.
    let starts_anew =
        rotation == Rotation::Fresh && (files.latest_is_missing() || files.is_foreign);
    if !starts_anew {
        faults.extend(files.current.clone().err());
    }
    faults.extend(files.faults.clone());
    match standing.require_writable(state) {
        Err(fault) if starts_anew || must_rotate => faults.push(fault),
        Err(fault) => remarks.push(fault.note("a server can only follow these cookie keys")),
        Ok(()) => {}
    }
    if let (Standing::Foreign { fault, .. }, true) = (standing, faults.is_empty()) {
        remarks.push(fault.note("a server will keep its cookie keys in a new folder"));
    }

    let slot = files.current.as_ref().ok().map(|key| key.slot());
    let current = slot.map(|slot| (slot, files.written[slot].elapsed().unwrap_or_default()));
    if let (Some((_, age)), Some(params)) = (current, identities.params()) {
        remarks.extend(schedule::stale_warning(age, params));
        let due = schedule::due(state, settings, &files, SystemTime::now(), false, &mut hasher);
        remarks.extend(due.map_or_else(Some, |due| due.warning));
    }
    if rotation == Rotation::Fresh {
        remarks.extend(files.unwanted_chain(state, &mut hasher));
    }
    remarks.extend(strays(state).chain(on_disk(state)));
    let count = settings.map(|_| Count::read(state)).transpose();
    let count = count.map_err(|fault| remarks.push(fault)).ok().flatten();
    let report = Report {
        rotation,
        identities: identities.params().map(|params| identities.keys(params)),
        cookie_keys: files.keys.iter().flatten().count(),
        current,
        rotations: count.map(|count| count.number),
        clients: None,
        faults,
        warnings,
        remarks,
    };
    Ok((report, identities))
}
