//! `mctiny demo`.

use super::client::connect_with_progress;
use super::flags::SuiteFlag;
use super::packet_table;
use crate::client::{Driver, Host, Options, Outcome, Target};
use crate::console;
use crate::fingerprint::Fingerprint;
use crate::held_signals::HeldSignals;
use crate::server::{Event, Server};
use crate::state::{self, Rotation, Settings, StateDir};
use crate::text::parse_set;
use crate::{Backend, Error, Key, Params, Result, key_file, params};
use mctiny_core::kernels::Hasher;
use std::net::Ipv4Addr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    suite: SuiteFlag,
    /// The parameter set
    #[arg(long, value_name = "NAME", value_parser = parse_set, default_value = params::DEFAULT.name)]
    params: &'static Params,
}

pub fn run(Arguments { suite, params }: Arguments, backend: Backend) -> Result<()> {
    let suite = suite.suite();
    // Ctrl-C takes effect only once the folder, which holds secret keys, is removed.
    let _signals = HeldSignals::hold();
    let folder = tempfile::Builder::new().prefix("mctiny-demo-").tempdir().map_err(|cause| {
        Error::cannot("make a directory in", &env::temp_dir())(cause)
            .advise("set TMPDIR to a writable directory")
    })?;
    let path = folder.path().join("state");
    let public_key = state::create(
        suite,
        &path,
        &Settings { params, rotation: Rotation::Fresh },
        &state::CookiePlace::Inside,
    )?;
    let (_, server_key) = key_file::read_public_key(&public_key, Some(params))?;
    let host = Ipv4Addr::LOCALHOST.to_string();
    let mut server = Server::bind(&StateDir::open(&path)?, &host, 0, backend, console::warn)?;
    console::print(format_args!(
        "{} ({}) over UDP with a server on {}, {backend} back end\n\n",
        params.name,
        suite.name(),
        server.local_addr()
    ))?;

    let options = Options { backend, ..Options::new(params) };
    let target = Target::new(&server_key, Host::Fixed(vec![server.local_addr()]), &options);
    let (Outcome { session, traffic, time, .. }, server_side) = exchange(&mut server, target)?;
    if !server_side.is_some_and(|key| key.equals(&session.key)) {
        return Err(Error::new("the client and the server ended with different keys"));
    }

    let fingerprint = Fingerprint::of(&session.key, &mut Hasher::new(backend)?);
    let (again, twice) = (traffic.retransmissions, traffic.duplicates);
    console::print(format_args!(
        "{}\n\
         Not in the table: {} retransmissions ({} bytes), {} duplicate replies ({} bytes).\n\
         Client and server hold the same key, with fingerprint {fingerprint}.\n\
         The exchange took {:.0} ms, including the client's key generation.\n",
        packet_table::render(suite, traffic.queries, traffic.replies),
        again.packets,
        again.bytes,
        twice.packets,
        twice.bytes,
        time.as_secs_f64() * 1e3,
    ))
}

/// Runs `server` for one exchange. Returns the client's outcome, and the server's key.
fn exchange(server: &mut Server, target: Target) -> Result<(Outcome, Option<Key>)> {
    let (mut driver, stop, server_side) =
        (Driver::new(target)?, AtomicBool::new(false), OnceLock::new());
    let serve = || {
        server.run(&stop, |event| match event {
            Event::SessionKey(key) => drop(server_side.set(key.clone())),
            Event::Warning(warning) => console::warn(warning),
            _ => {}
        })
    };
    let outcome = thread::scope(|scope| {
        let serving = thread::Builder::new()
            .spawn_scoped(scope, serve)
            .map_err(|cause| Error::io("start the server's thread", cause))?;
        let outcome = connect_with_progress(&mut driver);
        stop.store(true, Ordering::Relaxed);
        serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        outcome
    })?;
    Ok((outcome, server_side.into_inner()))
}
