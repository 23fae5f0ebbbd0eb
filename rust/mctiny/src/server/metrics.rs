//! Counters, and the Prometheus text file that shows them. Nothing in it comes from outside.

use crate::error::optional;
use crate::new_file::{self, PUBLIC};
use crate::{Error, Kind, Result, small_file};
use mctiny_core::server::{DropReason, Nature, Outcome};
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const FIRST_BYTES: &str = "# HELP mctiny_";

/// The reasons that only a request is dropped for, and those that it shares with an exchange.
const OF_REQUESTS: [&[DropReason]; 2] = {
    use DropReason::*;
    [&[UnknownClient, BadRequest, Replay], &[Malformed, UnknownCookieKey, BadCookie, NoCurrentKey]]
};

/// The outcomes of requests that are not fresh.
const NOT_FRESH: [(Nature, &str); 4] = [
    (Nature::Elsewhere, "stale"),
    (Nature::Resent, "resent"),
    (Nature::Lost, "lost"),
    (Nature::Forgotten, "forgotten"),
];

/// One worker's counts, on cache lines of their own.
#[derive(Default)]
#[repr(align(64))]
pub struct Counters {
    /// A fresh request counts under [`Kind::Request`], whatever its ticket.
    replies: [AtomicU64; Kind::ALL.len()],
    /// Of other datagrams, and of requests.
    drops: [[AtomicU64; DropReason::ALL.len()]; 2],
    not_fresh: [AtomicU64; NOT_FRESH.len()],
    /// The difficulty of the last challenge.
    puzzle_bits: AtomicU64,
    errors: AtomicU64,
    exchanges: AtomicU64,
}

impl Counters {
    pub fn count(&self, kind: Option<Kind>, outcome: Outcome) {
        let is_request = kind.is_some_and(Kind::is_request);
        let counter = match outcome.map(|reply| (reply.kind, reply.nature)) {
            Ok((_, Nature::Challenge { reason, bits })) => {
                self.puzzle_bits.store(bits.into(), Relaxed);
                &self.drops[0][reason as usize]
            }
            Ok((_, nature)) if is_request => match NOT_FRESH.iter().position(|it| it.0 == nature) {
                Some(at) => &self.not_fresh[at],
                None => &self.replies[Kind::Request as usize],
            },
            Ok((kind, _)) => &self.replies[kind as usize],
            Err(reason) => &self.drops[usize::from(is_request)][reason as usize],
        };
        counter.fetch_add(1, Relaxed);
    }

    /// Counts packets with the form of a tunnel's that none has taken.
    pub fn count_strays(&self, count: usize) {
        self.drops[0][DropReason::NoTunnel as usize].fetch_add(count as u64, Relaxed);
    }

    pub fn count_error(&self) {
        self.errors.fetch_add(1, Relaxed);
    }

    pub fn count_exchange(&self) {
        self.exchanges.fetch_add(1, Relaxed);
    }
}

/// The few sums that `mctiny status` shows.
pub fn totals(all: &[Counters]) -> [(&'static str, u64); 4] {
    let sum = |counters: &dyn Fn(&Counters) -> &[AtomicU64]| {
        all.iter().flat_map(counters).map(|counter| counter.load(Relaxed)).sum()
    };
    let replies = |kind: Kind| sum(&|it| std::slice::from_ref(&it.replies[kind as usize]));
    [
        ("exchanges", sum(&|it| std::slice::from_ref(&it.exchanges))),
        ("requests", replies(Kind::Request) + sum(&|it| &it.not_fresh)),
        ("chunks", replies(Kind::Chunk)),
        ("dropped", sum(&|it| it.drops.as_flattened())),
    ]
}

/// What the tunnels hold of each resource, and how often one has run out.
#[derive(Default)]
pub struct TunnelCounts {
    pub held: Vec<(&'static str, usize)>,
    pub refusals: u64,
}

/// The file's content. `faults` is the number of key files that are refused just now.
pub fn render(
    all: &[Counters],
    key_age: Option<Duration>,
    identities: usize,
    faults: usize,
    tunnels: TunnelCounts,
) -> String {
    let sum = |counter: &dyn Fn(&Counters) -> &AtomicU64| {
        all.iter().map(|counters| counter(counters).load(Relaxed)).sum::<u64>()
    };
    let sample = |label: &str, value: &str, counter: &dyn Fn(&Counters) -> &AtomicU64| {
        (format!("{{{label}=\"{value}\"}}"), sum(counter))
    };
    let replies = Kind::ALL.into_iter().filter(|kind| kind.is_of_exchange());
    let replies =
        replies.map(|kind| sample("phase", kind.name(), &|it| &it.replies[kind as usize]));
    let drop = |table: usize, why: DropReason| {
        sample("reason", why.name(), &|it| &it.drops[table][why as usize])
    };
    let drops = DropReason::ALL
        .into_iter()
        .filter(|why| !OF_REQUESTS[0].contains(why) && *why != DropReason::NoChunk)
        .map(|why| drop(0, why));
    let refused = OF_REQUESTS.concat().into_iter().map(|why| drop(1, why));
    let fresh = sample("outcome", "fresh", &|it| &it.replies[Kind::Request as usize]);
    let not_fresh = NOT_FRESH.iter().enumerate();
    let not_fresh =
        not_fresh.map(|(at, (_, name))| sample("outcome", name, &|it| &it.not_fresh[at]));
    let requests = [fresh].into_iter().chain(not_fresh);
    let bits = all.iter().map(|counters| counters.puzzle_bits.load(Relaxed)).max().unwrap_or(0);
    let held = tunnels.held.iter().map(|(name, count)| (format!("{{resource=\"{name}\"}}"), count));
    let chunks = [
        sample("outcome", "sent", &|it| &it.replies[Kind::Chunk as usize]),
        sample("outcome", "unknown", &|it| &it.drops[0][DropReason::NoChunk as usize]),
    ];
    let age = key_age.map_or("+Inf".into(), |age| age.as_secs().to_string());
    [
        metric("packets_total", "Queries that were answered.", replies),
        metric(
            "drops_total",
            "Datagrams that were not served, but for requests and chunks.",
            drops,
        ),
        metric("requests_total", "Requests that got a reply.", requests),
        metric("request_drops_total", "Requests that got no reply.", refused),
        metric("tunnels_held", "What the tunnels hold, of each thing that has a limit.", held),
        metric(
            "tunnel_refusals_total",
            "Tunnels, streams and flows refused at a limit.",
            one(tunnels.refusals),
        ),
        metric("chunks_total", "Queries for a part of a public key or a record.", chunks),
        metric("socket_errors_total", "Batches that met an error.", one(sum(&|it| &it.errors))),
        metric("cookie_key_age_seconds", "Age of the current cookie key.", one(age)),
        metric("puzzle_bits", "Difficulty of the last challenge, or 0.", one(bits)),
        metric("identities", "Identities that are served.", one(identities)),
        metric("key_faults", "Faults among the key files.", one(faults)),
    ]
    .concat()
}

/// The only sample of a metric without labels.
pub fn one<T>(value: T) -> [(String, T); 1] {
    [(String::new(), value)]
}

pub fn metric<T: Display>(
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
            let fault = Error::argument("the metrics cannot go to standard output");
            return Err(fault.advise("give a file's name"));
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
        let write = |mut file: &File| file.write_all(text.as_bytes());
        let replaced = new_file::replace(&self.path, &self.draft, PUBLIC, write);
        replaced.map_err(Error::cannot("write the metrics to", &self.path))
    }
}
