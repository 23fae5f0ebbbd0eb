//! `mctiny server`.

use mctiny::server::{Event, Listeners, Log, MAX_WORKERS, Options, Server};
use mctiny::state::StateDir;
use mctiny::{Backend, Error, PresharedKey, Result, confine, console, memory, signals};
use std::num::{NonZeroU32, NonZeroUsize};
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
}

pub fn run(arguments: Arguments, backend: Backend) -> Result<()> {
    let Arguments { state, host, port, rotate, workers, query0_rate, metrics, psk } = arguments;
    let stop = signals::stop_on_termination();
    let state = StateDir::open(&state)?;
    let listeners = Listeners::bind(&host, port, workers)?;
    let read_psk =
        |path: PathBuf| memory::erased_after(|| PresharedKey::read(&path, console::warn));
    let psk = psk.map(read_psk).transpose()?;
    // No file of the state is read as root, unless it is root's. A change of user allows core dumps again.
    let user = confine::become_owner(&state)?;
    memory::protect()?;
    let options = Options { backend, rotate, query0_rate, metrics, psk };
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

fn parse_workers(text: &str) -> Result<NonZeroUsize> {
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= MAX_WORKERS);
    count.ok_or_else(|| Error::new(format_args!("give a number from 1 to {MAX_WORKERS}")))
}
