//! Counters, and the Prometheus text file that shows them. Nothing in it comes from outside.

use super::budget::Over;
use super::shared::Shared;
use crate::error::optional;
use crate::new_file::{self, PUBLIC};
use crate::{Error, Kind, Result, small_file};
use mctiny_core::server::DropReason;
use mctiny_core::session::Refusal;
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const FIRST_BYTES: &str = "# HELP mctiny_";

/// What became of a datagram outside the exchange.
#[derive(Clone, Copy)]
pub enum Outcome {
    Fresh,
    Stale,
    Forwarded,
    Unforwarded,
    Chunk,
    NoChunk,
}

/// One worker's counts, on cache lines of their own.
#[derive(Default)]
#[repr(align(64))]
pub struct Counters {
    replies: [AtomicU64; Kind::ALL.len()],
    drops: [AtomicU64; DropReason::ALL.len()],
    refusals: [AtomicU64; 2],
    outcomes: [AtomicU64; Outcome::NoChunk as usize + 1],
    refused_requests: [AtomicU64; Refusal::ALL.len()],
    errors: AtomicU64,
}

impl Counters {
    pub fn count_reply(&self, phase: Kind) {
        self.replies[phase as usize].fetch_add(1, Relaxed);
    }

    pub fn count_drop(&self, reason: DropReason) {
        self.drops[reason as usize].fetch_add(1, Relaxed);
    }

    pub fn count_refusal(&self, over: Over) {
        self.refusals[over as usize].fetch_add(1, Relaxed);
    }

    pub fn count(&self, outcome: Outcome) {
        self.outcomes[outcome as usize].fetch_add(1, Relaxed);
    }

    pub fn count_refused_request(&self, reason: Refusal) {
        self.refused_requests[reason as usize].fetch_add(1, Relaxed);
    }

    pub fn count_error(&self) {
        self.errors.fetch_add(1, Relaxed);
    }
}

/// The file's content. `faults` is the number of key files that are refused just now.
pub fn render(shared: &Shared, faults: usize) -> String {
    let sum = |counter: &dyn Fn(&Counters) -> &AtomicU64| {
        shared.counters.iter().map(|counters| counter(counters).load(Relaxed)).sum::<u64>()
    };
    let replies = Kind::ALL.into_iter().filter(|kind| kind.is_of_exchange()).map(|phase| {
        (format!("{{phase=\"{}\"}}", phase.name()), sum(&|all| &all.replies[phase as usize]))
    });
    let drops = DropReason::ALL.map(|why| (why.name(), sum(&|all| &all.drops[why as usize])));
    let refusals = [("source_budget", Over::Source), ("overall_budget", Over::Overall)]
        .map(|(name, over)| (name, sum(&|all| &all.refusals[over as usize])));
    let drops = drops.into_iter().chain(refusals);
    let drops = drops.map(|(name, count)| (format!("{{reason=\"{name}\"}}"), count));
    let outcomes = |pair: [(&str, Outcome); 2]| {
        pair.map(|(name, it)| {
            (format!("{{outcome=\"{name}\"}}"), sum(&|all| &all.outcomes[it as usize]))
        })
    };
    let requests = outcomes([("fresh", Outcome::Fresh), ("stale", Outcome::Stale)]);
    let refused = Refusal::ALL.map(|why| {
        (format!("{{reason=\"{}\"}}", why.name()), sum(&|all| &all.refused_requests[why as usize]))
    });
    let forwards =
        outcomes([("answered", Outcome::Forwarded), ("unanswered", Outcome::Unforwarded)]);
    let chunks = outcomes([("sent", Outcome::Chunk), ("unknown", Outcome::NoChunk)]);
    let age = shared.key_age().map_or("+Inf".into(), |age| age.as_secs().to_string());
    let identities = shared.identities().hashes().count();
    [
        metric("packets_total", "Queries that were answered.", replies),
        metric("drops_total", "Datagrams that got no reply, but for requests and chunks.", drops),
        metric("requests_total", "Authentic requests that were no replays.", requests),
        metric("request_drops_total", "Requests that got no reply.", refused),
        metric("forwards_total", "Messages for the back end.", forwards),
        metric("chunks_total", "Queries for a part of a public key.", chunks),
        metric("socket_errors_total", "Batches that met an error.", one(sum(&|all| &all.errors))),
        metric("cookie_key_age_seconds", "Age of the current cookie key.", one(age)),
        metric("identities", "Identities that are served.", one(identities)),
        metric("key_faults", "Faults among the key files.", one(faults)),
    ]
    .concat()
}

/// The only sample of a metric without labels.
fn one<T>(value: T) -> [(String, T); 1] {
    [(String::new(), value)]
}

fn metric<T: Display>(
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (String, T)>,
) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let mut text = format!("{FIRST_BYTES}{name} {help}\n# TYPE mctiny_{name} {kind}\n");
    for (labels, value) in samples {
        text += &format!("mctiny_{name}{labels} {value}\n");
    }
    text
}

pub struct MetricsFile {
    path: PathBuf,
    /// Collectors read only names that end in `.prom`, so they skip this one.
    draft: PathBuf,
}

impl MetricsFile {
    /// `path` must be new, empty or earlier metrics: a slip of the hand must not cost another file.
    pub fn check(path: &Path) -> Result<MetricsFile> {
        if path.as_os_str() == "-" {
            return Err(
                Error::new("the metrics cannot go to standard output").advise("give a file's name")
            );
        }
        let mut draft = path.as_os_str().to_owned();
        draft.push(".tmp");
        let file = MetricsFile { path: path.into(), draft: draft.into() };
        for path in [&file.path, &file.draft] {
            let head = optional(small_file::read(path, FIRST_BYTES.len()))?;
            let is_ours =
                |bytes: &[u8]| bytes.is_empty() || bytes.starts_with(FIRST_BYTES.as_bytes());
            if head.is_some_and(|head| !is_ours(&head.bytes)) {
                let fault = "exists, and does not hold this server's metrics";
                return Err(Error::file(path, fault).advise("choose another file"));
            }
        }
        file.write("").map(|()| file).map_err(|fault| fault.advise("its folder must be writable"))
    }

    /// Replaces the file in one step, so that no reader sees half of it.
    pub fn write(&self, text: &str) -> Result<()> {
        new_file::replace(&self.path, &self.draft, PUBLIC, |mut file| {
            file.write_all(text.as_bytes())
        })
        .map_err(Error::cannot("write the metrics to", &self.path))
    }
}
