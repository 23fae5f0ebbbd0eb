//! The identities of a state directory, as its commands show them.

use super::identities::ServedIdentity;
use super::identity_files::list;
use super::{Settings, StateDir};
use crate::key_file::read::{hash_in_name, read_secret_key};
use crate::{Error, Params, Result};
use std::path::Path;

pub struct IdentityList {
    pub params: &'static Params,
    /// The oldest first. There is at least one.
    pub identities: Vec<ServedIdentity>,
}

impl IdentityList {
    /// It does not check the keys, which takes a key generation for each. `warn` hears of the files
    /// that hold none.
    pub fn read(state: &StateDir, mut warn: impl FnMut(Error)) -> Result<IdentityList> {
        let (mut params, mut dated) = (Settings::read(state)?.map(|it| it.params), Vec::new());
        let mut read = |path: &Path| {
            let hash = hash_in_name(path)
                .ok_or_else(|| Error::key(path, "is not named for the hash of a public key"))?;
            let (set, key) = read_secret_key(path, params)?;
            let written = path.metadata().and_then(|found| found.modified());
            let written = written.map_err(Error::cannot("read", path))?;
            params = Some(set);
            Ok((written, ServedIdentity { hash, suite: key.suite() }))
        };
        for path in list(&state.long_term_keys())? {
            read(&path).map_or_else(&mut warn, |identity| dated.push(identity));
        }
        dated.sort_by_key(|(written, identity)| (*written, identity.hash));
        let identities = Vec::from_iter(dated.into_iter().map(|(_, identity)| identity));
        let params = params.filter(|_| !identities.is_empty()).ok_or_else(|| {
            Error::key(&state.long_term_keys(), "holds no secret key")
                .advise("restore one from a backup, or make one with `mctiny identity add`")
        })?;
        Ok(IdentityList { params, identities })
    }

    /// The error for a hash that is none of these.
    pub fn stranger(&self, state: &StateDir, hash: &[u8]) -> Error {
        let known = Vec::from_iter(self.identities.iter().map(|it| hex::encode(it.hash)));
        Error::file(&state.0, format_args!("has no identity {}", hex::encode(hash)))
            .advise(format_args!("it has {}", known.join(", ")))
    }
}
