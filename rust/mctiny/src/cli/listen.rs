//! `mctiny client --listen`.

use super::server_key::ServerKey;
use crate::client::{Options, Relay, RelayEvent};
use crate::server::{Event, Log};
use crate::{Address, Backend, Error, Result, console, memory};
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

/// The pause after a start that failed doubles between these.
const LEAST_PAUSE: Duration = Duration::from_millis(500);
const MOST_PAUSE: Duration = Duration::from_secs(8);
const TICK: Duration = Duration::from_millis(100);

/// Runs until a signal ends it. A server or a name that is not there is waited for.
pub fn run(
    local: &Address,
    mut key: ServerKey,
    server: &Address,
    backend: Backend,
    options: impl Fn(&'static crate::Params) -> Options,
) -> Result<()> {
    let (stop, log) = (&*super::signals::stop_on_termination()?, Log::new(backend)?);
    let (relay, announced) = (Relay::bind(local)?, Once::new());
    // This waits for the first attempt, so that with a server that is up, "ready" means connected.
    let announce = || {
        announced.call_once(|| {
            memory::swap_warning().into_iter().for_each(console::warn);
            relay
                .local_addrs()
                .iter()
                .for_each(|it| console::log(format_args!("listening on {it}")));
            super::service_manager::tell_ready().unwrap_or_else(console::warn);
        });
    };
    let report = |event| match event {
        RelayEvent::Connected { server, limit } => {
            if console::log_has_room() {
                console::log(format_args!("carrying datagrams of up to {limit} bytes to {server}"));
            }
            announce();
        }
        RelayEvent::Unreachable(fault) => {
            log.event(Event::Warning(&Error::new(format_args!("will keep trying: {fault}"))));
            announce();
        }
        RelayEvent::Unanswered(fault) => log.event(Event::Warning(&fault)),
    };
    let mut pause = LEAST_PAUSE;
    while !stop.load(Relaxed) {
        let outcome = key
            .get(server, stop)
            .and_then(|(params, key)| relay.run(key, server, &options(params), stop, report));
        match outcome {
            Err(_) if stop.load(Relaxed) => {}
            Err(fault) if fault.may_pass() => {
                relay.discard_waiting();
                report(RelayEvent::Unreachable(fault));
                let start = Instant::now();
                while start.elapsed() < pause && !stop.load(Relaxed) {
                    thread::sleep(TICK);
                }
                pause = MOST_PAUSE.min(pause * 2);
            }
            outcome => return outcome,
        }
    }
    Ok(())
}
