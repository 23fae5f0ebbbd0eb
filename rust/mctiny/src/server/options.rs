//! A server's settings.

use crate::{Backend, Error, ErrorKind, PresharedKey, Result, random};
use mctiny_core::server::{BATCH, ReplayFilter};
#[cfg(feature = "tunnel")]
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// What [`Options::replay_entries`] can be. An entry takes about a fifth of a byte.
pub const REPLAY_ENTRIES: RangeInclusive<usize> = 1..=1 << 30;

/// How to serve. Name what you set, and take the rest from the default:
///
/// ```
/// use mctiny::server::Options;
/// let options = Options { rotate: true, ..Options::default() };
/// ```
#[derive(Clone, Debug)]
pub struct Options {
    /// The kernels.
    pub backend: Backend,
    /// Whether the server rotates the cookie keys from the start. Otherwise it does once the current
    /// one is overdue.
    pub rotate: bool,
    /// Opening queries that each worker takes in a second. `None` is what half a core can do.
    pub query0_rate: Option<NonZeroU32>,
    /// The file that gets the counters, in Prometheus's text format.
    pub metrics: Option<PathBuf>,
    /// With this, only clients that hold it are served.
    pub psk: Option<PresharedKey>,
    /// Or with this, only those that hold the key in one of this directory's files. The server
    /// follows its changes. Without either, it is the state directory's `secret/peers`, as soon as that
    /// exists.
    pub psk_dir: Option<PathBuf>,
    /// Whether those clients can export keys, each of which is reported as an
    /// [`Event::ExportedKey`](super::Event::ExportedKey).
    pub export: bool,
    /// With this they can too, and the directory has each one's newest key under its name. It must be
    /// new or empty at first, and is made if need be.
    pub key_dir: Option<PathBuf>,
    /// The fewest tickets that the replay filter remembers, among [`REPLAY_ENTRIES`]. It never takes
    /// fewer than the default for each worker, which would lose the messages of distant clients.
    pub replay_entries: usize,
    /// The programs that clients can reach through tunnels. Their names are looked up once.
    #[cfg(feature = "tunnel")]
    pub services: Vec<crate::Service>,
    /// The addresses of one more, which is the unnamed UDP service. What one of them refuses goes to the
    /// next.
    #[cfg(feature = "tunnel")]
    pub forward: Vec<SocketAddr>,
    /// Whether those are offered beyond loopback without a pre-shared key.
    #[cfg(feature = "tunnel")]
    pub allow_anyone: bool,
    /// Whether each of their connections and datagrams starts with a header of the PROXY protocol,
    /// version 2, which gives the client's address and name.
    #[cfg(feature = "tunnel")]
    pub proxy_protocol: bool,
    #[doc(hidden)]
    pub more: crate::private::MoreToCome,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            backend: Backend::best(),
            rotate: false,
            query0_rate: None,
            metrics: None,
            psk: None,
            psk_dir: None,
            export: false,
            key_dir: None,
            replay_entries: ReplayFilter::TICKETS,
            #[cfg(feature = "tunnel")]
            services: Vec::new(),
            #[cfg(feature = "tunnel")]
            forward: Vec::new(),
            #[cfg(feature = "tunnel")]
            allow_anyone: false,
            #[cfg(feature = "tunnel")]
            proxy_protocol: false,
            more: crate::private::MoreToCome,
        }
    }
}

impl Options {
    /// The size of the filter that so many workers share.
    pub(super) fn tickets(&self, workers: usize) -> usize {
        self.replay_entries.max(workers * ReplayFilter::TICKETS)
    }

    pub(super) fn replay_filter(&self, workers: usize) -> Result<ReplayFilter> {
        if !REPLAY_ENTRIES.contains(&self.replay_entries) {
            let (least, most) = REPLAY_ENTRIES.into_inner();
            return Err(Error::argument(format!("a replay filter has {least} to {most} entries")));
        }
        let (tickets, at_work) = (self.tickets(workers), workers * BATCH);
        ReplayFilter::new(tickets, at_work, *random::secret()?.expose()).map_err(|_| {
            let size = ReplayFilter::bytes(tickets).div_ceil(1 << 20);
            let fault = format_args!("cannot get the {size} MiB that this replay filter needs");
            Error::of(ErrorKind::OutOfResources, fault)
                .note("lower --replay-entries, or give this process more memory")
        })
    }
}

/// The hash of an identity is in every query 0, and is all that a client without a pre-shared key needs.
#[cfg(feature = "tunnel")]
pub fn require_guarded_back_end(addresses: &[SocketAddr], options: &Options) -> Result<()> {
    let is_guarded = options.psk.is_some() || options.psk_dir.is_some();
    let is_forwarding = !options.forward.is_empty() || !options.services.is_empty();
    let is_open = is_forwarding && !is_guarded && !options.allow_anyone;
    match addresses.iter().find(|address| is_open && !address.ip().is_loopback()) {
        Some(address) => Err(Error::argument(format_args!(
            "forwarding from {} without a pre-shared key would open the back end to anyone who has \
             seen one packet",
            address.ip()
        ))
        .advise(
            "enrol a device with `mctiny peer add`, or give --psk or --psk-dir, or --allow-anyone if \
             the back end is meant to be public",
        )),
        None => Ok(()),
    }
}
