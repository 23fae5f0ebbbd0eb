//! One file in the folder of records: the last good record that it held, and what is wrong with it now.

use super::records::{Records, rank};
use crate::record::{Date, Record, SignedRecord};
use crate::{Error, Result, small_file};
use mctiny_core::record::MAX_RECORD_BYTES;
use std::cmp::Ordering;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

/// A record's expiry is announced in the last quarter of its validity, and at most this long before.
const LONGEST_NOTICE: u64 = 30 * Date::DAY;
const RENEW: &str = "sign a new record, and give it to `mctiny record add`";

/// The inode, the length and the time of the last change.
type Version = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
pub(super) struct RecordFile {
    /// It stays when the file is spoiled.
    pub held: Option<Arc<SignedRecord>>,
    /// The complaints that have been passed on, and still hold.
    pub told: Vec<Error>,
    version: Version,
    /// Whether two readings in a row found this version. Until then a copy may be under way.
    is_settled: bool,
    refusal: Option<Error>,
    /// The times at which that version would be judged the same.
    verdict_lasts: Range<u64>,
}

impl RecordFile {
    pub fn is_to_be_read(&self, path: &Path, now: Date) -> bool {
        !self.is_settled || self.version != version(path) || !self.verdict_lasts.contains(&now.0)
    }

    pub fn read(&mut self, path: &Path, now: Date) {
        let found = version(path);
        (self.is_settled, self.version) = (found == self.version, found);
        self.verdict_lasts = 0..u64::MAX;
        self.refusal = self.take(path, now).err();
        // A refusal by the system may pass while the file stays as it is.
        if self.refusal.as_ref().is_some_and(|fault| fault.io_kind().is_some()) {
            self.verdict_lasts = 0..0;
        }
    }

    fn take(&mut self, path: &Path, now: Date) -> Result<()> {
        let head = small_file::read(path, MAX_RECORD_BYTES)?;
        if self.held.as_ref().is_some_and(|held| held.as_bytes() == *head.bytes) {
            return Ok(());
        }
        let new = SignedRecord::of_file(path, &head.bytes)?;
        let Record { not_before, not_after, .. } = new.record();
        require_unexpired(path, &new, now)
            .inspect_err(|_| self.verdict_lasts = not_after..u64::MAX)?;
        let rival = self.held.as_ref().filter(|held| held.record_name() == new.record_name());
        if let Some(rival) = rival.filter(|rival| rank(rival, now) >= rank(&new, now)) {
            if now.0 < not_before {
                self.verdict_lasts = 0..not_before;
            }
            return Err(outranked(path, &new, rival));
        }
        self.held = Some(Arc::new(new));
        Ok(())
    }

    /// Why what the file holds now is not served, if it is not.
    pub fn fault(&self, path: &Path, served: &Records) -> Option<Error> {
        let rivalry = || {
            let held = self.held.as_ref().filter(|held| !served.holds(held))?;
            Some(outranked(path, held, served.get(held.record_name())?))
        };
        self.refusal.clone().or_else(rivalry).filter(|_| self.is_settled)
    }

    /// What is amiss with the times of its record, if that is served. It changes once a day.
    pub fn reminder(&self, served: &Records, now: Date) -> Option<Error> {
        let held = self.held.as_ref().filter(|held| served.holds(held))?;
        let Record { not_before, not_after, .. } = held.record();
        let days = not_after.abs_diff(now.0) / Date::DAY;
        let span = match days {
            0 => "less than a day".into(),
            1 => "a day".into(),
            _ => format!("{days} days"),
        };
        let notice = LONGEST_NOTICE.min((not_after - not_before) / 4);
        let (state, advice) = match now.0 {
            now if now >= not_after => (format!("EXPIRED {span} ago, so clients refuse it"), RENEW),
            now if now < not_before => (
                format!("is not valid before {}", Date(not_before)),
                "clients refuse it until then",
            ),
            now if not_after - now <= notice => (format!("expires in {span}"), RENEW),
            _ => return None,
        };
        let (service, end) = (held.service_name(), Date(not_after));
        let warning = Error::new(format_args!("the record of {service}, until {end}, {state}"));
        Some(warning.advise(advice))
    }
}

pub(crate) fn require_unexpired(path: &Path, record: &SignedRecord, now: Date) -> Result<()> {
    let end = Date(record.record().not_after);
    (now < end).then_some(()).ok_or_else(|| {
        Error::file(path, format_args!("expired at {end}"))
            .advise("sign a new record, or set this machine's clock right")
    })
}

/// Why `loser`, which is in `path`, does not take the place of `winner`.
pub(crate) fn outranked(path: &Path, loser: &SignedRecord, winner: &SignedRecord) -> Error {
    let Record { serial, not_before, .. } = loser.record();
    let (other, advice) = (winner.record().serial, "sign the record again, or remove this file");
    let (fault, advice) = match serial.cmp(&other) {
        Ordering::Less => (
            format!("is older than the record in use: its serial is {serial}, not {other}"),
            advice,
        ),
        Ordering::Equal => {
            (format!("differs from the record in use, but has the same serial {serial}"), advice)
        }
        Ordering::Greater => {
            (format!("is not valid before {}", Date(not_before)), "it will be served from then on")
        }
    };
    Error::file(path, fault).advise(advice)
}

fn version(path: &Path) -> Version {
    let found = fs::metadata(path).ok()?;
    Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
}
