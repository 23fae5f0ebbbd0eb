//! Retiring all the cookie keys at once, which ends every session and every exchange under way.

use super::cookie_files::{Caller, CookieFiles, CookieStore, StoredKey};
use super::cookie_folder::{FolderStatus, restore};
use super::count::{Count, Stamp, WINDOW, unix_seconds};
use super::install::erase;
use super::lock::WhenLocked;
use super::retired::Retired;
use super::rotate::Locked;
use super::{Settings, StateDir};
use crate::fingerprint::Fingerprint;
use crate::new_file::replace_private;
use crate::{Backend, Error, Result, random};
use mctiny_core::cookie_keys::CookieKey;
use std::time::SystemTime;

/// How far a chain's servers may get ahead of its files. They use one key until those have caught up.
const MOST_LEAD: usize = 4;

/// Replaces every cookie key of `state` by one that owes nothing to the old ones, under the settings
/// `new` if there are any. It needs no valid key to start from.
pub fn replace_all(
    state: &StateDir,
    backend: Backend,
    new: Option<Settings>,
    warn: impl FnMut(Error),
) -> Result<()> {
    let settings = new.map_or_else(|| Settings::read(state), |new| Ok(Some(new)))?;
    let mut store = CookieStore::new(state, settings, backend, Caller::Command)?;
    store.warnings.extend(restore(state)?);
    let work = |locked: &mut Locked| {
        FolderStatus::of(state).require_writable(state)?;
        // A server reads the settings again when it finds its keys retired, so they come first.
        if let Some(new) = new {
            replace_private(&state.settings(), new.to_string().as_bytes())?;
        }
        if let Err(fault) = locked.store.record_as_retired() {
            locked.store.warn(fault.note("the keys were replaced all the same"));
        }
        locked.replace_all(None)
    };
    store.locked(WhenLocked::Wait, warn, work).map(drop)
}

impl CookieStore {
    /// Fails if [`CookieStore::end_sessions`] has been called too often just now.
    pub(super) fn require_room_to_end_sessions(&mut self) -> Result<()> {
        let (files, retired) = (self.read(), Retired::read(&self.state).unwrap_or_default());
        let lead = self.chain_past(&files, &retired).len();
        (lead < MOST_LEAD).then_some(()).ok_or_else(|| {
            let fault = format_args!("is {lead} keys ahead on its chain, after as many removals");
            Error::file(&self.state.0, fault).advise("try again after its next rotation")
        })
    }

    /// Retires the keys. Fresh ones are replaced if they can be. A chain's files stay as they are, and
    /// so in step with the other replicas', while its servers go on with the next key.
    pub(super) fn end_sessions(&mut self, warn: impl FnMut(Error)) -> Result<()> {
        if matches!(FolderStatus::of(&self.state), FolderStatus::Missing(_)) {
            return Ok(());
        }
        let work = |locked: &mut Locked| {
            let recorded = locked.store.record_as_retired();
            if locked.store.is_chain() {
                return recorded;
            }
            let state = &locked.store.state;
            let writable = FolderStatus::of(state).require_writable(state);
            match (recorded, writable.and_then(|()| locked.replace_all(None))) {
                (Err(fault), Err(_)) => return Err(fault),
                (Err(fault), _) => locked.store.warn(fault.note("the cookie keys were replaced")),
                (_, Err(fault)) => {
                    locked.store.warn(fault.note("the cookie keys stay there, but are not used"))
                }
                (Ok(()), Ok(())) => {}
            }
            Ok(())
        };
        self.locked(WhenLocked::Wait, warn, work).map(drop)
    }

    /// Records the keys in the folder, and those that a server uses in place of a retired one.
    fn record_as_retired(&mut self) -> Result<()> {
        let (files, retired) = (self.read(), Retired::read(&self.state).unwrap_or_default());
        // A key that cannot be read now may be readable to a server.
        let mut faults = files.faults.iter().chain(files.current.as_ref().err());
        let unread = faults.find(|it| it.io_kind().is_some() && !it.is_not_found()).cloned();
        let mut keys = Vec::from_iter(files.keys.iter().flatten().map(|it| it.id));
        keys.extend(self.chain_past(&files, &retired));
        Retired::record(&self.state, &keys).and(unread.map_or(Ok(()), Err))
    }

    /// The keys after a chain's current one, up to the first that is not retired.
    fn chain_past(&mut self, files: &CookieFiles, retired: &Retired) -> Vec<Fingerprint> {
        let (mut keys, mut last) = (Vec::new(), files.current.clone().ok());
        while let Some(stored) = last.filter(|it| self.is_chain() && retired.has(it.id)) {
            let next = stored.key.rotate_chain(&mut self.hasher);
            last = Some(self.dated(next, stored.written));
            keys.extend(last.as_ref().map(|it| it.id));
        }
        keys
    }
}

impl Locked<'_> {
    /// Puts a new key in every slot, so that a copy of the folder leaves no old one where it arrives.
    /// The current slot comes last: no session may be given a new key while an old one still opens it.
    /// A server that has chosen a fresh key for that slot gives it as `current`.
    pub fn replace_all(&mut self, current: Option<&StoredKey>) -> Result<()> {
        let (files, now, store) = (self.store.read(), SystemTime::now(), &mut *self.store);
        files.require_complete()?;
        let slot = current.map_or(files.latest.unwrap_or(0), |it| it.key.slot());
        let mut new = store.dated(CookieKey::in_slot(slot + 1, &random::secret()?), now);
        while new.key.slot() != slot {
            // A full file system must not keep an old key alive.
            if let Err(fault) = store.install_aside(&new) {
                erase(&store.state.cookie_key(new.key.slot()))?;
                store.warn(fault.note("that slot is left empty"));
            }
            let next = match store.is_chain() {
                true => new.key.rotate_chain(&mut store.hasher),
                false => new.key.rotate_fresh(&random::secret()?),
            };
            new = store.dated(next, now);
        }
        let new = current.unwrap_or(&new);
        store.install(new, Some(slot))?;
        self.installed = Some(new.id);

        let least = Count::read(&store.state).map_or(0, |count| count.number + 1);
        let number = least + (WINDOW + slot as u64 - least % WINDOW) % WINDOW;
        let stamp = store.is_chain().then_some(Stamp { seconds: unix_seconds(now), key: new.id });
        // The authors' directories get no count, which would make their settings look lost.
        if let Some(Err(fault)) =
            store.settings.map(|_| Count { number, stamp }.write(&store.state))
        {
            store.warn(fault.note("the keys were replaced all the same"));
        }
        Ok(())
    }
}
