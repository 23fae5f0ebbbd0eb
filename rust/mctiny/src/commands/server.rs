//! `mctiny server`.

use mctiny::server::{
    Event, FORWARD_SLOTS, Listeners, Log, MAX_WORKERS, Options, REPLAY_ENTRIES, Server,
};
use mctiny::state::StateDir;
use mctiny::text::{quoted, resolve};
use mctiny::{Backend, Error, PresharedKey, Result, confine, console, memory, signals};
use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Once;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory
    state: PathBuf,
    /// The addresses or names to listen on, with commas between: 0.0.0.0,:: is all of them
    host: String,
    /// The UDP port, or 0 for any free one
    port: u16,
    /// Rotate the cookie keys at the set's interval, without `mctiny rotate`
    #[arg(long)]
    rotate: bool,
    /// Threads that answer queries, each with its own sockets
    #[arg(long, value_name = "N", default_value = "1", value_parser = parse_workers)]
    workers: NonZeroUsize,
    /// Opening queries that each worker takes in a second [default: what half a core can do]
    #[arg(long, value_name = "N")]
    query0_rate: Option<NonZeroU32>,
    /// Keep counters in FILE, in Prometheus's text format
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    /// Serve only clients that hold the pre-shared key in FILE
    #[arg(long, value_name = "FILE")]
    psk: Option<PathBuf>,
    /// Serve only clients that hold the pre-shared key in one of DIR's files
    #[arg(long, value_name = "DIR", conflicts_with = "psk")]
    psk_dir: Option<PathBuf>,
    /// Pass each client's messages to the UDP program at this address, and its replies back
    #[arg(long, value_name = "HOST:PORT")]
    forward: Option<String>,
    /// Replies that can be awaited from that program at once
    #[arg(long, value_name = "N", requires = "forward", value_parser = within(FORWARD_SLOTS))]
    #[arg(default_value_t = Options::default().forward_slots)]
    forward_slots: usize,
    /// Requests that the replay filter remembers
    #[arg(long, value_name = "N", value_parser = within(REPLAY_ENTRIES))]
    #[arg(default_value_t = Options::default().replay_entries)]
    replay_entries: usize,
}

pub fn run(arguments: Arguments, backend: Backend) -> Result<()> {
    let Arguments { state, host, port, rotate, workers, query0_rate, metrics, psk, .. } = arguments;
    let Arguments { psk_dir, forward, forward_slots, replay_entries, .. } = arguments;
    let stop = signals::stop_on_termination();
    let state = StateDir::open(&state)?;
    let listeners = Listeners::bind(&host, port, workers)?;
    let forward = forward.map(|address| back_end(&address)).transpose()?;
    let read_psk =
        |path: PathBuf| memory::erased_after(|| PresharedKey::read(&path, console::warn));
    let psk = psk.map(read_psk).transpose()?;
    // No file of the state is read as root, unless it is root's. A change of user allows core dumps again.
    let user = confine::become_owner(&state)?;
    memory::protect()?;
    let options = Options {
        backend,
        rotate,
        query0_rate,
        metrics,
        psk,
        psk_dir,
        replay_entries,
        forward,
        forward_slots,
    };
    let mut server = Server::new(&state, listeners, &options, console::warn)?;

    let (set, rotation) = (server.identities().params().name, server.rotation());
    console::log(format_args!("serving {set}, {rotation} rotation, {backend} back end"));
    let rate = server.query0_rate();
    console::log(format_args!(
        "user {user}, workers: {workers}, each for {rate} query 0s a second"
    ));
    for hash in server.identities().hashes() {
        console::log(format_args!("identity {}", server.identities().describe(hash)));
    }
    if let Some(address) = forward {
        console::log(format_args!("forwarding to {address}"));
    }
    for address in server.local_addrs() {
        console::log(format_args!("listening on {address}"));
    }
    super::service_manager::tell_ready().unwrap_or_else(console::warn);

    let (log, unconfined) = (Log::new(backend)?, Once::new());
    server.run(stop, |event| match event {
        Event::Started(role) => {
            if let Err(fault) = confine::restrict_thread(role) {
                unconfined.call_once(|| log.event(Event::Warning(&fault)));
            }
        }
        event => log.event(event),
    })?;
    if console::log_has_room() {
        console::log("stopped");
    }
    Ok(())
}

/// The first address of `HOST:PORT`.
fn back_end(text: &str) -> Result<SocketAddr> {
    Some(resolve(text)?[0]).filter(|address| address.port() != 0).ok_or_else(|| {
        Error::new(format_args!("cannot forward to {}, whose port is 0", quoted(text)))
    })
}

fn within(range: RangeInclusive<usize>) -> impl Fn(&str) -> Result<usize> + Clone {
    move |text| {
        text.parse().ok().filter(|count| range.contains(count)).ok_or_else(|| {
            Error::new(format_args!("give a number from {} to {}", range.start(), range.end()))
        })
    }
}

fn parse_workers(text: &str) -> Result<NonZeroUsize> {
    within(1..=MAX_WORKERS)(text)?.try_into().map_err(Error::new)
}
