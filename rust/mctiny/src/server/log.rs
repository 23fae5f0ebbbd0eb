//! The log of a running server, which must neither hold it up nor be a stranger's to fill.

use super::event::Event;
use crate::fingerprint::Fingerprint;
use crate::{Backend, Result, console};
use mctiny_core::kernels::Hasher;
use std::fmt::Display;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Lines of each kind in a period. Anyone who has seen a last query can cause its line again.
const LINES_PER_PERIOD: u32 = 20;
const PERIOD: Duration = Duration::from_secs(1);
const RETIRED: &str = "all earlier cookie keys are retired, so every session has ended";
const TAKEOVER: &str = "nothing else rotates the cookie keys, so this server does from now on";

/// Writes a server's events to standard error, without key bytes or clients' addresses. It counts
/// the lines that it leaves out, and says so before the next one that it writes.
pub struct Log(Mutex<(Lines, Hasher)>);

struct Lines {
    period_start: Instant,
    /// Exchanges and the rest are counted apart, so that replays cannot hide a warning.
    written: [u32; 2],
    left_out: u64,
}

impl Log {
    /// `backend` hashes the fingerprints.
    pub fn new(backend: Backend) -> Result<Log> {
        let lines = Lines { period_start: Instant::now(), written: [0; 2], left_out: 0 };
        Ok(Log(Mutex::new((lines, Hasher::new(backend)?))))
    }

    /// Logs an event, unless many have just been logged or that would wait for a reader.
    pub fn event(&self, event: Event) {
        let (lines, hasher) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_exchange = matches!(event, Event::SessionKey(_) | Event::ExportedKey { .. });
        match event {
            Event::Started(_) => {}
            // Only the operator causes these, and each must be on record.
            Event::ClientAdded(name) => lines.write(format_args!("client {name}")),
            Event::ClientRemoved(name) => lines.write(format!("no longer serving client {name}")),
            Event::SessionsEnded => lines.write(RETIRED),
            Event::OnlyEnrolled => lines.write("serving only enrolled devices from now on"),
            Event::RecordAdded(record) => lines.write(format_args!("record {record}")),
            Event::RecordRemoved(record) => {
                lines.write(format_args!("no longer serving record {record}"));
            }
            _ if !lines.admit(is_exchange) => {}
            Event::SessionKey(key) => {
                let fingerprint = Fingerprint::of(key, hasher);
                lines.write(format_args!("exchange finished, key fingerprint {fingerprint}"));
            }
            Event::ExportedKey { client, key, .. } => {
                let fingerprint = Fingerprint::of(key, hasher);
                lines.write(format_args!("key of {client} exported, fingerprint {fingerprint}"));
            }
            Event::CurrentKey { slot } => {
                lines.write(format_args!("the current cookie key is in slot {slot}"));
            }
            Event::RotationTakenOver => lines.write(TAKEOVER),
            Event::IdentityAdded(identity) => lines.write(format_args!("identity {identity}")),
            Event::IdentityRemoved(hash) => {
                lines.write(format!("no longer serving {}", hex::encode(hash)));
            }
            Event::Warning(warning) => lines.write(format_args!("warning: {warning}")),
        }
    }
}

impl Lines {
    fn admit(&mut self, is_exchange: bool) -> bool {
        if self.period_start.elapsed() >= PERIOD {
            (self.period_start, self.written) = (Instant::now(), [0; 2]);
        }
        let written = &mut self.written[usize::from(is_exchange)];
        let is_admitted = *written < LINES_PER_PERIOD;
        *written += u32::from(is_admitted);
        self.left_out += u64::from(!is_admitted);
        is_admitted
    }

    /// Waiting for a reader would stop key erasure too.
    fn write(&mut self, line: impl Display) {
        if self.left_out > 0 && console::log_has_room() {
            console::log(format_args!("lines left out of this log: {}", self.left_out));
            self.left_out = 0;
        }
        if console::log_has_room() { console::log(line) } else { self.left_out += 1 }
    }
}
