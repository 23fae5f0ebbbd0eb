//! Reading the cookie keys.

use super::StateDir;
use crate::error::optional;
use crate::key_file::read_cookie_key;
use crate::params::COOKIE_KEY_WINDOW;
use crate::text::quoted;
use crate::{Error, Result};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::fs;
use std::io::ErrorKind;

const CURRENT_ADVICE: &str = "copy the folder from a replica, or if this directory rotates with \
    fresh keys, empty the folder and run `mctiny rotate`";

/// What the folder of cookie keys held when it was read.
#[derive(Debug)]
pub struct CookieFiles {
    /// The valid keys, by slot.
    pub keys: [Option<CookieKey>; COOKIE_KEY_WINDOW],
    /// The key that `latest` names, or why there is none.
    pub current: Result<CookieKey>,
    /// What is wrong with the other slots. An empty slot is no fault.
    pub faults: Vec<Error>,
}

impl CookieFiles {
    /// Reads the folder. It needs no lock: a rotation writes a key before `latest` names it, and
    /// this reads in the opposite order.
    pub fn read(state: &StateDir) -> CookieFiles {
        let latest = read_latest(state);
        let current =
            latest.clone().and_then(|slot| read_cookie_key(&state.cookie_key(slot), slot));
        let mut faults = Vec::new();
        let keys = std::array::from_fn(|slot| {
            if latest == Ok(slot) {
                return current.as_ref().ok().cloned();
            }
            optional(read_cookie_key(&state.cookie_key(slot), slot)).unwrap_or_else(|fault| {
                faults.push(fault.advise("it is not the current key, so it can be deleted"));
                None
            })
        });
        CookieFiles { keys, current: current.map_err(|fault| fault.advise(CURRENT_ADVICE)), faults }
    }

    /// Whether the hash chain leads from the previous key to the current one. `None` if either
    /// is missing.
    pub fn is_chained(&self, hasher: &mut Hasher) -> Option<bool> {
        let current = self.current.as_ref().ok()?;
        let previous = &self.keys[(current.slot() + COOKIE_KEY_WINDOW - 1) % COOKIE_KEY_WINDOW];
        Some(previous.as_ref()?.rotate_chain(hasher).to_bytes().equals(&current.to_bytes()))
    }

    /// The warning for a directory that should rotate with fresh keys, if it did not.
    pub(crate) fn unwanted_chain(&self, state: &StateDir, hasher: &mut Hasher) -> Option<Error> {
        (self.is_chained(hasher)?).then(|| {
            let fault = "was rotated by the hash chain, so an older key gives away a newer one";
            Error::file(&state.0, fault).advise("rotate it only with `mctiny rotate`")
        })
    }
}

/// The slot that the link `latest` names.
fn read_latest(state: &StateDir) -> Result<usize> {
    let path = state.latest();
    let target = fs::read_link(&path).map_err(|cause| match cause.kind() {
        ErrorKind::InvalidInput => Error::file(&path, "is not a symbolic link"),
        _ => Error::cannot("read", &path)(cause),
    })?;
    (0..COOKIE_KEY_WINDOW).find(|slot| target.as_os_str() == slot.to_string().as_str()).ok_or_else(
        || {
            let (target, last) = (quoted(&target), COOKIE_KEY_WINDOW - 1);
            Error::file(&path, format_args!("points to {target}, not to a slot from 0 to {last}"))
        },
    )
}
