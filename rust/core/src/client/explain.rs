//! Messages for a silence. A server sends no errors, so they name what else looks the same on the wire.

use super::addresses::Addresses;
use super::download::Download;
use super::error::{Error, Failure};
use super::traffic::Traffic;
use alloc::{format, string::String, vec::Vec};
use mctiny_params::{Kind, Params, SETS, Suite};

const RETRY: &str = "try again, or allow more time with --timeout";

/// What is known of a download or an exchange that has been given up.
pub(super) struct Circumstances<'a> {
    pub addresses: &'a Addresses,
    pub traffic: &'a Traffic,
    pub answered: usize,
    pub seconds: f64,
    pub has_psk: bool,
    /// Whether the query that it waits for has had a puzzle.
    pub is_challenged: bool,
}

impl Circumstances<'_> {
    pub fn download(&self, download: &Download) -> Error {
        let (server, complaint, seconds) =
            (self.addresses.describe(), self.complaint(), self.seconds);
        let (failure, part, advice) = match (self.answered, download.is_short_answered) {
            (1.., _) => (Failure::Stalled, "no more", RETRY.into()),
            (0, true) => (Failure::Silent, "only a short chunk", carries(download.query_bytes)),
            (0, false) => (
                Failure::Silent,
                "nothing",
                "check that the server runs there, and that public/ of its state has this hash"
                    .into(),
            ),
        };
        failure.says(format_args!(
            "timed out: {server} sent {part} of the key in {seconds} s{complaint}; {advice}"
        ))
    }

    /// `failure` holds unless the server's silence began so early that it says more.
    pub fn exchange(&self, failure: Failure, params: &Params, suite: Suite) -> Error {
        let (server, complaint, seconds) =
            (self.addresses.describe(), self.complaint(), self.seconds);
        let (set, carries) = (params.name, carries(suite.max_query_bytes(params)));
        if self.is_challenged {
            let failure = if self.has_heard(Kind::Open) { failure } else { Failure::Silent };
            failure.says(format_args!(
                "timed out: {server} is under load, and sent only puzzles in {seconds} s; {RETRY}"
            ))
        } else if !self.has_heard(Kind::Open) {
            let others = other_sets(params, |other| other.kem != params.kem);
            let psk = if self.has_psk { "has this" } else { "needs no" };
            Failure::Silent.says(format_args!(
                "timed out: no reply from {server} in {seconds} s{complaint}; check that the server \
                 runs there, that this is its public key, that it {psk} pre-shared key, and that its \
                 parameter set is {set}{others}"
            ))
        } else if !self.has_heard(Kind::Block) {
            let others = other_sets(params, |other| other.kem == params.kem);
            let later = if suite == Suite::Plain { "later query" } else { "block" };
            Failure::OnlyQuery0Answered.says(format_args!(
                "{server} answers query 0, but no {later}{complaint}; {carries}, and that the \
                 server's parameter set is {set}{others}"
            ))
        } else if let Some(bytes) = self.too_long(params, suite) {
            failure.says(format_args!(
                "{server} answered the shorter packets, but none of {bytes} bytes{complaint}; {carries}"
            ))
        } else if failure == Failure::Stalled {
            let (answered, total) = (self.answered, suite.total_packets(params));
            failure.says(format_args!(
                "timed out: no progress with {server} in {seconds} s, after {answered} of {total} \
                 replies{complaint}; {RETRY}"
            ))
        } else {
            let exchanges = self.traffic.restarts + 1;
            failure.says(format_args!(
                "{server} stopped accepting its own cookies in each of {exchanges} exchanges; check \
                 that its replicas share their cookie keys, and how often they rotate"
            ))
        }
    }

    fn has_heard(&self, kind: Kind) -> bool {
        self.traffic.replies[kind as usize].packets > 0
    }

    fn complaint(&self) -> String {
        self.addresses
            .complaint
            .iter()
            .map(|cause| format!(" (the network said: {cause})"))
            .collect()
    }

    /// The length of a packet whose kind was never answered, if that is longer than all that got through
    /// in its direction.
    fn too_long(&self, params: &Params, suite: Suite) -> Option<usize> {
        let asked = suite.kinds().filter(|&kind| self.traffic.queries[kind as usize].packets > 0);
        let (answered, unanswered): (Vec<_>, Vec<_>) =
            asked.partition(|&kind| self.has_heard(kind));
        // Most replies are short, and any path carries as much as query 0 did.
        let least = params.query_bytes(Kind::Open);
        let longer = |bytes: fn(&Params, Kind) -> usize| {
            let passed = answered.iter().map(|&kind| bytes(params, kind)).fold(least, usize::max);
            unanswered.iter().map(|&kind| bytes(params, kind)).filter(|&it| it > passed).min()
        };
        longer(Params::query_bytes).or(longer(Params::reply_bytes))
    }
}

pub(super) fn carries(bytes: usize) -> String {
    format!("check that the path carries datagrams of {bytes} bytes, both ways")
}

/// Names the other sets with keys of this size that `suspect` picks.
fn other_sets(params: &Params, suspect: impl Fn(&Params) -> bool) -> String {
    let same_key = |other: &Params| other.kem.public_key_bytes() == params.kem.public_key_bytes();
    let others = SETS.iter().filter(|&other| other != params && same_key(other) && suspect(other));
    let options: Vec<_> = others.map(|other| format!("--params {}", other.name)).collect();
    match options.is_empty() {
        true => String::new(),
        false => format!(" (a key of this size also fits {})", options.join(" and ")),
    }
}
