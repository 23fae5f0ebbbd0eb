//! `mctiny server`.

use super::flags::KeyFlags;
use super::usage::{port, within};
use crate::console::{self, log};
use crate::server::{Event, Listeners, Log, MAX_WORKERS, Options, REPLAY_ENTRIES, Server};
use crate::state::StateDir;
use crate::wireguard::Interface;
use crate::{Backend, Result, confine};
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Once;

const WORKERS: RangeInclusive<NonZeroUsize> =
    NonZeroUsize::MIN..=NonZeroUsize::new(MAX_WORKERS).unwrap();

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory
    state: PathBuf,
    /// The addresses or names to listen on, with commas between: 0.0.0.0,:: is all of them
    host: String,
    /// The UDP port, or 0 for any free one
    #[arg(value_parser = port::<0>)]
    port: u16,
    #[command(flatten)]
    pub keys: KeyFlags,
    /// Keep each named client's newest exported key in DIR/NAME, with mode 0600
    #[arg(long, value_name = "DIR")]
    key_dir: Option<PathBuf>,
    /// Make each enrolled device's exported keys its pre-shared keys on this WireGuard interface
    #[arg(long, value_name = "IFACE")]
    wireguard: Option<Interface>,
    /// Threads that answer queries, each with its own sockets
    #[arg(long, value_name = "N", default_value = "1", value_parser = within(WORKERS))]
    workers: NonZeroUsize,
    /// Opening queries that each worker takes in a second [default: what half a core can do]
    #[arg(long, value_name = "N")]
    query0_rate: Option<NonZeroU32>,
    /// Keep counters in FILE, in Prometheus's text format
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    #[cfg(feature = "tunnel")]
    #[command(flatten)]
    forward: ForwardFlags,
    /// The fewest tickets that the replay filter remembers; it takes at least the default for each worker
    #[arg(long, value_name = "N", value_parser = within(REPLAY_ENTRIES))]
    #[arg(default_value_t = Options::default().replay_entries)]
    replay_entries: usize,
}

#[cfg(feature = "tunnel")]
#[derive(clap::Args)]
struct ForwardFlags {
    #[arg(long, value_name = "SERVICE")]
    #[arg(
        help = "Offer clients the UDP or TCP program at [NAME=][tcp://]HOST:PORT, under that name; \
                  it can be given more than once"
    )]
    forward: Vec<String>,
    /// Forward beyond loopback without a pre-shared key, so that anyone can use those programs
    #[arg(long, requires = "forward")]
    allow_anyone: bool,
    /// Tell those programs each client's address and name, in a header of the PROXY protocol, version 2
    #[arg(long, requires = "forward")]
    proxy_protocol: bool,
}

#[cfg(feature = "tunnel")]
impl ForwardFlags {
    fn add_to(self, options: Options) -> Result<Options> {
        let ForwardFlags { forward, allow_anyone, proxy_protocol } = self;
        let services = forward.iter().map(|text| text.parse()).collect::<Result<_>>()?;
        Ok(Options { services, allow_anyone, proxy_protocol, ..options })
    }
}

pub fn run(arguments: Arguments, backend: Backend) -> Result<()> {
    let Arguments {
        state, host, port, keys, workers, query0_rate, metrics, replay_entries, ..
    } = arguments;
    let stop = &*super::signals::stop_on_termination()?;
    let state = StateDir::open(&state)?;
    let listeners = Listeners::bind(&host, port, workers)?;
    // This comes before the change of user.
    let keying = arguments.wireguard.map(|interface| listeners.bypass(&interface)).transpose()?;
    let (options, user) = keys.load(&state, backend)?;
    let options = Options { export: keying.is_some(), key_dir: arguments.key_dir, ..options };
    let options = Options { query0_rate, metrics, replay_entries, ..options };
    #[cfg(feature = "tunnel")]
    let options = arguments.forward.add_to(options)?;
    let mut server = Server::new(&state, listeners, &options, console::warn)?;
    keying.map(|keying| keying.attach(&mut server)).transpose()?;

    let (set, rotation, rate) = (server.params().name, server.rotation(), server.query0_rate());
    log(format!("serving {set}, {rotation} rotation, {backend} back end"));
    log(format!("user {user}, workers: {workers}, each for {rate} query 0s a second"));
    server.identities().iter().for_each(|identity| log(format!("identity {identity}")));
    server.records().iter().for_each(|record| log(format!("record {record}")));
    match server.few_clients() {
        Ok(names) => names.iter().for_each(|name| log(format!("client {name}"))),
        Err(count) => log(format!("{count} clients")),
    }
    #[cfg(feature = "tunnel")]
    server.describe_tunnels().into_iter().for_each(log);
    server.local_addrs().iter().for_each(|address| log(format!("listening on {address}")));
    super::service_manager::tell_ready().unwrap_or_else(console::warn);

    let (events, unconfined) = (Log::new(backend)?, Once::new());
    server.run(stop, |event| match event {
        Event::Started(role) => {
            if let Err(fault) = confine::restrict_thread(role) {
                unconfined.call_once(|| events.event(Event::Warning(&fault)));
            }
        }
        event => events.event(event),
    })?;
    if console::log_has_room() {
        log("stopped");
    }
    Ok(())
}
