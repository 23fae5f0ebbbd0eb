//! Looking a state directory over, without changing it.

use super::cookie_files::strays;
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
    /// What a server would refuse to start on.
    pub faults: Vec<Error>,
    /// The rest.
    pub warnings: Vec<Error>,
}

/// Checks every key, as a starting server does. It fails only if the settings cannot be read.
pub fn inspect(state: &StateDir, backend: Backend) -> Result<Report> {
    let (settings, mut hasher) = (Settings::read(state)?, Hasher::new(backend)?);
    let rotation = settings.map_or(Rotation::Chain, |settings| settings.rotation);
    let mut warnings = Vec::new();

    let mut identities = IdentityFiles::new(state, settings.map(|settings| settings.params));
    let mut faults = Vec::from_iter(identities.scan().err());
    identities.load_changed(&mut |warning| warnings.push(warning));
    faults.extend(identities.faults());
    warnings.extend(identities.orphans());

    let files = CookieFiles::read(state);
    if !(rotation == Rotation::Fresh && files.is_empty()) {
        faults.extend(files.current.clone().err());
    }
    faults.extend(files.faults.clone());
    let slot = files.current.as_ref().ok().map(|key| key.slot());
    let current = slot.map(|slot| (slot, files.written[slot].elapsed().unwrap_or_default()));
    if let (Some((_, age)), Some(params)) = (current, identities.params()) {
        warnings.extend(schedule::stale_warning(age, params));
        warnings.extend(schedule::due(state, settings, SystemTime::now(), &mut hasher).err());
    }
    if rotation == Rotation::Fresh {
        warnings.extend(files.unwanted_chain(state, &mut hasher));
    }
    warnings.extend(strays(state).chain(on_disk(state)));
    let count = settings.map(|_| Count::read(state)).transpose();
    let count = count.map_err(|fault| warnings.push(fault)).ok().flatten();
    Ok(Report {
        rotation,
        identities: identities.params().map(|params| identities.keys(params)),
        cookie_keys: files.keys.iter().flatten().count(),
        current,
        rotations: count.map(|count| count.number),
        faults,
        warnings,
    })
}

#[cfg(target_os = "linux")]
fn on_disk(state: &StateDir) -> Option<Error> {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    let folder = state.cookie_keys();
    let kind = rustix::fs::statfs(&folder).ok()?.f_type as u32;
    (![TMPFS, RAMFS].contains(&kind)).then(|| {
        Error::file(&folder, "is not on a tmpfs, so the disk may keep retired keys")
            .advise("make it a link to a folder under /run")
    })
}

#[cfg(not(target_os = "linux"))]
fn on_disk(_state: &StateDir) -> Option<Error> {
    None
}
