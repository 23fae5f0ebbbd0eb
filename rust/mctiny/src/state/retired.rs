//! The file `secret/retired-keys`, which has the fingerprints of cookie keys that were retired before
//! their time. No server uses one of those, even if it stays in its folder or a push brings it back.

use super::StateDir;
use crate::error::optional;
use crate::fingerprint::Fingerprint;
use crate::new_file::replace_private;
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Error, Result, small_file};

/// Older ones are forgotten. A key is of no use anyway once it is past its window.
const MOST: usize = 8 * COOKIE_KEY_WINDOW;
const MAX_BYTES: usize = 4096;

/// The most recent last.
#[derive(Default)]
pub struct Retired(Vec<Fingerprint>);

impl Retired {
    /// None are retired if there is no such file.
    pub fn read(state: &StateDir) -> Result<Retired> {
        let path = state.retired_keys();
        let Some(head) = optional(small_file::read(&path, MAX_BYTES))? else {
            return Ok(Retired::default());
        };
        let text = str::from_utf8(&head.bytes).ok().filter(|text| text.len() <= MAX_BYTES);
        let keys = text.and_then(|text| text.split_whitespace().map(Fingerprint::parse).collect());
        keys.map(Retired).ok_or_else(|| {
            Error::file(&path, "does not hold fingerprints, so it retires no cookie key")
                .advise("run `mctiny rotate --all`, which writes it anew")
        })
    }

    pub fn has(&self, key: Fingerprint) -> bool {
        self.0.contains(&key)
    }

    pub fn add(&mut self, keys: &[Fingerprint]) {
        for &key in keys {
            self.0.retain(|&known| known != key);
            self.0.push(key);
        }
        self.0.drain(..self.0.len().saturating_sub(MOST));
    }

    /// Adds these to the file, or puts them in place of one that is damaged.
    pub fn record(state: &StateDir, keys: &[Fingerprint]) -> Result<()> {
        let mut retired = match Retired::read(state) {
            Err(fault) if fault.io_kind().is_some() => return Err(fault),
            read => read.unwrap_or_default(),
        };
        retired.add(keys);
        let text = String::from_iter(retired.0.iter().map(|key| format!("{key}\n")));
        replace_private(&state.retired_keys(), text.as_bytes())
    }
}

#[test]
fn ten_times_too_many_leave_the_most_recent_in_a_file_that_can_be_read() {
    let folder = tempfile::tempdir().unwrap();
    let state = StateDir(folder.path().into());
    std::fs::create_dir(state.secret()).unwrap();
    let key = |number: usize| Fingerprint::parse(&format!("{number:032x}")).unwrap();
    let keys = Vec::from_iter((0..10 * MOST).map(key));
    for some in keys.chunks(3 * COOKIE_KEY_WINDOW) {
        Retired::record(&state, &[&[key(0)], some].concat()).unwrap();
    }
    let retired = Retired::read(&state).unwrap();
    assert!(retired.has(key(0)) && keys[9 * MOST + 1..].iter().all(|&key| retired.has(key)));
    assert_eq!(retired.0.len(), MOST);
}
