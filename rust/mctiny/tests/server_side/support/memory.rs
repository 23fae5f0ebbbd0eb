//! Reading a child's memory, as a thief would.

use crate::*;
use std::borrow::BorrowMut;
use std::io::{Read, Seek};
use std::os::unix::fs::FileExt;

/// A name, and the bytes to look for.
pub type Wanted = (String, Vec<u8>);

pub fn wanted(name: impl ToString, bytes: impl AsRef<[u8]>) -> Wanted {
    (name.to_string(), bytes.as_ref().to_vec())
}

pub struct Memory {
    content: File,
    map: File,
}

/// A writable mapping.
pub struct Region {
    pub bytes: Vec<u8>,
    /// Whether it is kept out of swap.
    pub locked: bool,
}

/// Half of a key is as bad as the whole, and is what an allocator leaves of a freed one.
pub fn holds(bytes: &[u8], secret: &[u8]) -> bool {
    let mut parts: Vec<_> =
        secret.as_chunks().0.iter().map(|&part| u128::from_le_bytes(part)).collect();
    // A sparse vector's runs of zeros, and single bits, are everywhere.
    parts.retain(|part| part.to_le_bytes().iter().filter(|&&byte| byte != 0).count() >= 4);
    assert!(!parts.is_empty(), "nothing to look for");
    parts.sort();
    let at = |window: &[u8]| u128::from_le_bytes(window.try_into().unwrap());
    bytes.windows(16).map(at).any(|value| value != 0 && parts.binary_search(&value).is_ok())
}

/// A program that listens, and its memory.
pub fn watched(command: impl BorrowMut<Command>) -> Option<(Daemon, Memory)> {
    let child = Traced::start(command)?;
    let memory = Memory::of(&child);
    Some((Daemon::once_listening(child.release()), memory))
}

/// This program, for one test. The harness starts its thread before `protect` can limit the process
/// to one heap.
pub fn this_test(name: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([name, "--nocapture"]).env("MALLOC_ARENA_MAX", "1");
    command
}

impl Memory {
    /// The files are opened before the program has run, since it then shuts out all but root.
    pub fn of(child: &Traced) -> Memory {
        let open = |name| File::open(child.0.proc(name)).unwrap();
        Memory { content: open("mem"), map: open("smaps") }
    }

    /// Reads again if a mapping went away meanwhile.
    pub fn regions(&self) -> Vec<Region> {
        eventually(|| self.try_regions()).expect("the program's memory")
    }

    fn try_regions(&self) -> Option<Vec<Region>> {
        let (mut map, mut regions, mut is_open) = (String::new(), Vec::new(), false);
        (&self.map).rewind().and_then(|()| (&self.map).read_to_string(&mut map)).unwrap();
        for line in map.lines() {
            if let Some((start, end)) =
                line.split_once(" rw").and_then(|(at, _)| at.split_once('-'))
            {
                let [start, end] = [start, end].map(|at| u64::from_str_radix(at, 16).unwrap());
                let mut bytes = vec![0; (end - start) as usize];
                self.content.read_exact_at(&mut bytes, start).ok()?;
                regions.push(Region { bytes, locked: false });
                is_open = true;
            } else if line.starts_with("VmFlags:") && std::mem::take(&mut is_open) {
                regions.last_mut()?.locked = line.contains(" lo");
            }
        }
        (!regions.is_empty()).then_some(regions)
    }

    #[track_caller]
    pub fn assert_erased(&self, wanted: &[Wanted]) {
        if eventually(|| self.found(wanted).is_empty().then_some(())).is_none() {
            panic!("still in memory: {:?}", self.found(wanted));
        }
    }

    /// Nor is any of them in a vector register.
    #[track_caller]
    pub fn assert_gone(&self, process: &Process, wanted: &[Wanted]) {
        self.assert_erased(wanted);
        #[cfg(target_arch = "x86_64")]
        for thread in names(&process.proc("task")) {
            let registers = || super::trace::vector_registers(thread.parse().unwrap());
            if registers().is_none() {
                return report_skipped("only root can see a server's registers");
            }
            let is_clear = |state: &Vec<u8>| wanted.iter().all(|(_, secret)| !holds(state, secret));
            eventually(|| registers().filter(is_clear)).expect("a register holds a secret");
        }
    }

    /// The search does find a secret while it is live.
    #[track_caller]
    pub fn assert_live(&self, wanted: &[Wanted]) {
        wait_until(|| self.found(wanted).len() == wanted.len());
    }

    /// The names of those of `wanted` that are there.
    pub fn found(&self, wanted: &[Wanted]) -> Vec<String> {
        let regions = self.regions();
        let is_there = |secret| regions.iter().any(|region| holds(&region.bytes, secret));
        wanted.iter().filter(|(_, secret)| is_there(secret)).map(|(name, _)| name.clone()).collect()
    }
}
