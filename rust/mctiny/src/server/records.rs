//! The monitor's duty towards service records: giving them to the workers, and telling the operator.

use super::event::Event;
use super::metrics::{metric, one};
use super::shared::Context;
use super::time::Every;
use crate::record::Date;
use crate::state::record_files::RecordFiles;
use std::time::Duration;

const SCAN_INTERVAL: Duration = Duration::from_millis(350);
/// Further ones wait for the next scan, so that the log leaves out none of these, and none of another kind.
const WARNINGS_PER_SCAN: usize = 4;

pub struct RecordFollower {
    files: RecordFiles,
    timer: Every,
}

impl RecordFollower {
    pub fn new(files: RecordFiles) -> RecordFollower {
        RecordFollower { files, timer: Every::new(SCAN_INTERVAL) }
    }

    /// Whether files are waiting, so that the monitor should not sleep.
    pub fn is_behind(&self) -> bool {
        self.files.is_behind()
    }

    pub fn step(&mut self, context: &Context) {
        if !self.is_behind() && !self.timer.is_due() {
            return;
        }
        let now = Date::now();
        self.files.step(now);
        self.publish(context);
        if !self.is_behind() {
            let warnings = self.files.new_warnings(WARNINGS_PER_SCAN, now);
            warnings.iter().for_each(|warning| context.warn(warning));
        }
    }

    fn publish(&self, context: &Context) {
        let (published, new) = (&context.shared.records, self.files.served());
        if *published.get() == *new {
            return;
        }
        let old = published.get().clone();
        published.set(new.clone());
        let removed = old.iter().filter(|record| new.get(record.record_name()).is_none());
        removed.for_each(|record| (context.report)(Event::RecordRemoved(record)));
        let added = new.iter().filter(|record| !old.holds(record));
        added.for_each(|record| (context.report)(Event::RecordAdded(record)));
    }

    /// Its part of the metrics' file.
    pub fn metrics(&self) -> String {
        let served = self.files.served();
        let first_end = served.iter().map(|record| record.record().not_after).min();
        let left = first_end.map(|end| i128::from(end) - i128::from(Date::now().0));
        [
            metric("records", "Service records that are served.", one(served.iter().len())),
            metric(
                "record_faults",
                "Files among the records that are not served.",
                one(self.files.fault_count()),
            ),
            metric(
                "record_expiry_seconds",
                "Time until the first of the served records expires.",
                left.into_iter().flat_map(one),
            ),
        ]
        .concat()
    }
}
