//! Changing from root to the state directory's owner.

#![allow(unsafe_code)]

use crate::state::StateDir;
use crate::{Error, Result};
use std::io;
use std::os::unix::fs::MetadataExt;

/// The group `nogroup`, for a directory whose group is still root's.
const NO_GROUP: u32 = 65534;

/// If this process is root's and `state` is another user's, becomes that user, with the
/// directory's group and no other. Returns the user that the process then has.
pub fn become_owner(state: &StateDir) -> Result<u32> {
    let (owner, own) = (state.owner()?, rustix::process::geteuid().as_raw());
    if own != 0 || owner.uid() == 0 {
        return Ok(own);
    }
    let group = if owner.gid() == 0 { NO_GROUP } else { owner.gid() };
    // SAFETY: an empty list of groups needs no pointer. The C library changes every thread, and as
    // root these calls set the saved ids too, so there is no way back.
    let changed = unsafe {
        libc::setgroups(0, std::ptr::null()) == 0
            && libc::setgid(group) == 0
            && libc::setuid(owner.uid()) == 0
    };
    if !changed {
        let action = format!("become user {}, who owns the state directory", owner.uid());
        return Err(Error::io(action, io::Error::last_os_error()).advise("start as that user"));
    }
    Ok(owner.uid())
}
