//! `mctiny server`.

use super::server_log::ServerLog;
use crate::console;
use mctiny::server::{Event, Server};
use mctiny::state::StateDir;
use mctiny::text::Fingerprint;
use mctiny::{Backend, Result};
use mctiny_core::kernels::Hasher;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory
    state: PathBuf,
    /// The address or name to listen on
    host: String,
    /// The UDP port, or 0 for any free one
    port: u16,
}

pub fn run(Arguments { state, host, port }: Arguments, backend: Backend) -> Result<()> {
    let mut hasher = Hasher::new(backend)?;
    let mut server = Server::bind(&StateDir::open(&state)?, &host, port, backend, console::warn)?;
    let (set, rotation) = (server.identities().params().name, server.rotation());
    console::log(format_args!("serving {set}, {rotation} rotation, {backend} back end"));
    for hash in server.identities().hashes() {
        console::log(format_args!("identity {}", hex::encode(hash)));
    }
    console::log(format_args!("listening on {}", server.local_addr()));
    let mut log = ServerLog::new();
    server.run(&AtomicBool::new(false), |event| match event {
        Event::SessionKey(key) => log.exchange(|| {
            format!("exchange finished, key fingerprint {}", Fingerprint::of(key, &mut hasher))
        }),
        Event::CurrentKey { slot } => {
            log.line(format_args!("the current cookie key is in slot {slot}"));
        }
        Event::Warning(warning) => log.line(format_args!("warning: {warning}")),
    });
    Ok(())
}
