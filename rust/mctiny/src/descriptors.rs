//! Having enough file descriptors.

use crate::{Error, ErrorKind, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::fs::File;
use std::os::fd::AsRawFd;

/// What key files, identities and metrics need at the least, and what they get if the system allows.
const LEAST_SPARE: u64 = 16;
const SPARE: u64 = 256;
/// With fewer, tunnels would be of little use.
const FEWEST: usize = 48;

/// Raises the limit on open files, if `count` more would not fit. `use_of` says what they are for,
/// and `advice` how to need fewer.
pub fn allow(count: usize, use_of: &str, advice: &str) -> Result<()> {
    allow_between(count, count, use_of)
        .map(drop)
        .map_err(|it| Error::of(it.kind(), format_args!("{it}, or {advice}")))
}

/// The same for as many as can be had of `count`, and returns how many that is.
pub fn allow_up_to(count: usize, use_of: &str) -> Result<usize> {
    allow_between(FEWEST, count, use_of)
}

fn allow_between(fewest: usize, count: usize, use_of: &str) -> Result<usize> {
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else {
        return Ok(count);
    };
    // A new descriptor is the lowest that is free.
    let in_use = placeholder().map_or(current, |file| file.as_raw_fd() as u64);
    let (least, wanted) = (in_use + fewest as u64 + LEAST_SPARE, in_use + count as u64 + SPARE);
    let raised = maximum.map_or(wanted, |maximum| maximum.min(wanted)).max(current);
    let outcome = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum });
    let limit = outcome.map_or(current, |()| raised);
    if limit >= least {
        return Ok(limit.saturating_sub(in_use + SPARE).clamp(fewest as u64, count as u64) as usize);
    }
    let fault = format_args!("{use_of} needs {least} open files, and the limit is {limit}");
    Err(Error::of(ErrorKind::OutOfResources, fault).note("raise `ulimit -n`"))
}

/// Descriptors that are held only so that they can be closed when the process has no others.
pub struct Reserve {
    held: Vec<File>,
    count: usize,
}

impl Reserve {
    pub fn new(count: usize) -> Reserve {
        Reserve { held: Vec::with_capacity(count), count }
    }

    pub fn release(&mut self) {
        self.held.clear();
    }

    /// Takes as many as can be had.
    pub fn refill(&mut self) {
        self.held.extend(std::iter::from_fn(placeholder).take(self.count - self.held.len()));
    }
}

fn placeholder() -> Option<File> {
    File::open("/dev/null").or_else(|_| File::open("/")).ok()
}
