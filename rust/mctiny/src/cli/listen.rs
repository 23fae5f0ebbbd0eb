//! `mctiny client --listen`.

use crate::client::{Relay, RelayEvent, Target};
use crate::server::{Event, Log};
use crate::{Result, Service, console, memory};
use std::sync::Once;

/// Runs until a signal ends it. A server or a name that is not there is waited for.
pub fn run(services: &[Service], target: Target) -> Result<()> {
    let (stop, log) = (&*super::signals::stop_on_termination()?, Log::new(target.backend)?);
    let (relay, announced) = (Relay::bind_all(services)?, Once::new());
    // This waits for the first attempt, so that with a server that is up, "ready" means connected.
    let announce = || {
        announced.call_once(|| {
            memory::swap_warning().into_iter().for_each(console::warn);
            for (service, address) in relay.services.iter().zip(relay.local_addrs()) {
                console::log(format_args!("listening on {}{address}", service.prefix()));
            }
            super::service_manager::tell_ready().unwrap_or_else(console::warn);
        });
    };
    relay.run_to(target, stop, |event| match event {
        RelayEvent::Connected { server, .. } => {
            if console::log_has_room() {
                console::log(format_args!("tunnel open to {server}"));
            }
            announce();
        }
        RelayEvent::Unreachable(fault) => {
            log.event(Event::Warning(&fault.within("will keep trying")));
            announce();
        }
        RelayEvent::Warning(fault) => log.event(Event::Warning(&fault)),
    })
}
