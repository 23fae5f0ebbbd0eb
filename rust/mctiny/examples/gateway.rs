//! A gateway that prints its sensors' readings: `gateway STATE SENSOR_KEYS HOST PORT`.

use mctiny::server::{Event, Listeners, Options, Server};
use mctiny::state::StateDir;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;

#[global_allocator]
static ALLOCATOR: mctiny::memory::ErasingAllocator = mctiny::memory::ErasingAllocator;

fn main() -> anyhow::Result<()> {
    mctiny::memory::protect()?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [state, sensor_keys, host, port] = &arguments[..] else {
        anyhow::bail!("usage: gateway STATE SENSOR_KEYS HOST PORT");
    };
    let state = StateDir::open(state.as_ref())?;
    let listeners = Listeners::bind(host, port.parse()?, NonZeroUsize::MIN)?;
    let options = Options { rotate: true, psk_dir: Some(sensor_keys.into()), ..Options::default() };
    let mut server = Server::new(&state, listeners, &options, |fault| eprintln!("{fault}"))?;
    eprintln!("listening on {}", server.local_addr());

    let report = |event: Event| {
        if let Event::Warning(fault) = event {
            eprintln!("{fault}");
        }
    };
    server.serve(&AtomicBool::new(false), report, |request| {
        let sensor = request.client.unwrap_or_default();
        println!("{sensor}: {}", request.message.escape_ascii());
        b"stored".to_vec()
    })?;
    Ok(())
}
