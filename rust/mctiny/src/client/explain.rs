//! Messages for what failed. A server sends no errors, so they name what else looks
//! the same on the wire.

use super::Options;
use super::sockets::Sockets;
use crate::params::SETS;
use crate::{Error, Kind, Params, Suite};
use mctiny_core::client::{Failure, MAX_RESTARTS, Traffic};
use std::net::SocketAddr;
use std::time::Duration;

pub(super) fn failure(
    failure: Failure,
    suite: Suite,
    options: &Options,
    sockets: &Sockets,
    traffic: &Traffic,
    answered: usize,
) -> Error {
    let (params, seconds) = (options.params, options.timeout.as_secs_f64());
    let (server, complaint) = describe(sockets);
    let (needed, too_long) = (suite.max_query_bytes(params), too_long(suite, params, traffic));
    match failure {
        Failure::CookiesKeepExpiring | Failure::Stalled if too_long.is_some() => {
            let bytes = too_long.unwrap_or(needed);
            Error::new(format_args!(
                "{server} answered the shorter packets, but none of {bytes} bytes{complaint}"
            ))
            .advise(carries(needed))
        }
        Failure::NoReply => {
            let others = other_sets(params, |other| other.kem != params.kem);
            let psk = match options.psk {
                Some(_) => "that it has this pre-shared key",
                None => "that it needs no pre-shared key",
            };
            Error::new(format_args!("timed out: no reply from {server} in {seconds} s{complaint}"))
                .advise(format_args!(
                    "check that the server runs there, that this is its public key, {psk}, and that its \
                     parameter set is {}{others}",
                    params.name
                ))
        }
        Failure::OnlyQuery0Answered => {
            let others = other_sets(params, |other| other.kem == params.kem);
            let later = if suite == Suite::Plain { "later query" } else { "block" };
            Error::new(format_args!("{server} answers query 0, but no {later}{complaint}")).advise(
                format_args!(
                    "{}, and that the server's parameter set is {}{others}",
                    carries(needed),
                    params.name
                ),
            )
        }
        Failure::Stalled => Error::new(format_args!(
            "timed out: no progress with {server} in {seconds} s, after {answered} of {} \
             replies{complaint}",
            suite.total_packets(params)
        ))
        .advise("try again, or allow more time with --timeout"),
        Failure::CookiesKeepExpiring => Error::new(format_args!(
            "{server} stopped accepting its own cookies in each of {} exchanges",
            MAX_RESTARTS + 1
        ))
        .advise("check that its replicas share their cookie keys, and how often they rotate"),
        Failure::WrongSyndrome | Failure::BadCiphertext | Failure::BadKey | Failure::Finished => {
            Error::new(format_args!("no key was agreed with {server}: {failure}"))
                .advise("the server is faulty or hostile")
        }
    }
}

/// The length of a packet whose kind was never answered, if that is longer than all that got through in
/// its direction.
fn too_long(suite: Suite, params: &Params, traffic: &Traffic) -> Option<usize> {
    let asked = suite.kinds().filter(|&phase| traffic.queries[phase as usize].packets > 0);
    let (answered, unanswered): (Vec<Kind>, Vec<Kind>) =
        asked.partition(|&phase| traffic.replies[phase as usize].packets > 0);
    // A reply is short in most phases, and any path carries as much as query 0 did.
    let least = params.query_bytes(Kind::Open);
    let longer = |bytes: fn(&Params, Kind) -> usize| {
        let passed = answered.iter().map(|&phase| bytes(params, phase)).fold(least, usize::max);
        unanswered.iter().map(|&phase| bytes(params, phase)).filter(|&it| it > passed).min()
    };
    longer(Params::query_bytes).or(longer(Params::reply_bytes))
}

fn carries(bytes: usize) -> String {
    format!("check that the path carries datagrams of {bytes} bytes, both ways")
}

/// How far a download got before it timed out.
pub(super) enum Downloaded {
    Nothing,
    /// A short query was answered, and none of this length.
    OnlyShorterThan(usize),
    Part,
}

/// For a download that timed out.
pub(super) fn download(sockets: &Sockets, timeout: Duration, downloaded: Downloaded) -> Error {
    let ((server, complaint), seconds) = (describe(sockets), timeout.as_secs_f64());
    let (part, advice) = match downloaded {
        Downloaded::Nothing => (
            "nothing",
            "check that the server runs there, and that public/ of its state has this hash".into(),
        ),
        Downloaded::OnlyShorterThan(bytes) => ("only a short chunk", carries(bytes)),
        Downloaded::Part => ("no more", "try again, or allow more time with --timeout".into()),
    };
    let fault =
        format_args!("timed out: {server} sent {part} of the key in {seconds} s{complaint}");
    Error::new(fault).advise(advice).of_network()
}

/// For a message that timed out. `too_long` is its datagram's length, if shorter ones were answered.
pub(super) fn silence(
    server: SocketAddr,
    timeout: Duration,
    trouble: Option<&Error>,
    too_long: Option<usize>,
) -> Error {
    let (seconds, trouble) = (timeout.as_secs_f64(), trouble.map(|fault| format!(" ({fault})")));
    let trouble = trouble.unwrap_or_default();
    let fault =
        Error::new(format_args!("timed out: no reply from {server} in {seconds} s{trouble}"));
    let advice =
        too_long.map(|bytes| format!("it answers shorter requests, so {}", carries(bytes)));
    advice.into_iter().fold(fault, Error::advise).of_network()
}

/// The addresses that were tried, and what the network said of them.
fn describe(sockets: &Sockets) -> (String, String) {
    let addresses: Vec<_> = sockets.candidates().iter().map(ToString::to_string).collect();
    let complaint = sockets.last_error().map(|cause| format!(" (the network said: {cause})"));
    (addresses.join(" or "), complaint.unwrap_or_default())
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
