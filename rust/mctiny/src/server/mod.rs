//! The server on UDP sockets.
//!
//! ```no_run
//! # fn main() -> mctiny::Result<()> {
//! use mctiny::server::{Event, Server};
//! use std::sync::atomic::AtomicBool;
//!
//! let state = mctiny::state::StateDir::open("state".as_ref())?;
//! let mut server = Server::bind(&state, "::1", 0, mctiny::Backend::best(), |_| {})?;
//! println!("listening on {}", server.local_addr());
//! server.run(&AtomicBool::new(false), |event| {
//!     if let Event::SessionKey(key) = event {
//!         // The client of one exchange now gets the same key.
//!     }
//! })
//! # }
//! ```
//!
//! Erasure also needs what [`memory`](crate::memory) describes.

mod budget;
mod chores;
mod datagrams;
mod keeper;
mod listen;
mod log;
mod metrics;
mod shared;
#[cfg_attr(not(target_os = "linux"), path = "plain_socket.rs")]
mod socket;
#[cfg(test)]
mod tests;
mod worker;

pub use listen::{Listeners, MAX_WORKERS};
pub use log::Log;

use crate::params::HASH_BYTES;
use crate::state::{IdentityFiles, LongTermKeys, Rotation, Settings, StateDir};
use crate::{Backend, Error, Key, PresharedKey, Result, memory};
use chores::Chores;
use keeper::Keeper;
use metrics::MetricsFile;
use shared::{Context, Shared};
use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;
use worker::Worker;

/// How often the cookie keys are read, and the longest that any thread waits.
const TICK: Duration = Duration::from_millis(200);
/// The paper's `ulimit -s 92`.
const STACK_BYTES: usize = 92 << 10;

/// What a thread of the server does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Answers queries, and touches no file.
    Worker,
    /// Reads and rotates the cookie keys. This is the thread that called [`Server::run`].
    Keeper,
    /// Does what may be slow, and so must not hold up erasure: loads identities, writes metrics.
    Chores,
}

/// What a running server tells its owner, on the thread where it happens.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// This thread is about to start its work, and can be [confined](crate::confine).
    Started(Role),
    /// An exchange has reached its session key Z, and the last reply is about to leave. The
    /// server remembers nothing, so a repeated last query brings the same key again.
    SessionKey(&'a Key),
    /// New cookies are now made with another key.
    CurrentKey {
        /// That key's place in the window.
        slot: usize,
    },
    /// The identity with this hash, among these, is now served.
    IdentityAdded(&'a [u8; HASH_BYTES], &'a LongTermKeys),
    /// The identity with this hash is no longer served.
    IdentityRemoved(&'a [u8; HASH_BYTES]),
    /// Something is wrong. The server keeps running.
    Warning(&'a Error),
}

/// How to serve.
#[derive(Clone, Debug)]
pub struct Options {
    /// The kernels.
    pub backend: Backend,
    /// Whether the server rotates the cookie keys by itself.
    pub rotate: bool,
    /// Opening queries that each worker takes in a second. `None` is what half a core can do.
    pub query0_rate: Option<NonZeroU32>,
    /// The file that gets the counters, in Prometheus's text format.
    pub metrics: Option<PathBuf>,
    /// With this, only clients that hold it are served.
    pub psk: Option<PresharedKey>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            backend: Backend::best(),
            rotate: false,
            query0_rate: None,
            metrics: None,
            psk: None,
        }
    }
}

/// A server with its keys loaded and its sockets bound.
pub struct Server {
    shared: Shared,
    keeper: Keeper,
    chores: Chores,
    workers: Vec<Worker>,
    addresses: Vec<SocketAddr>,
    rotation: Rotation,
    query0_rate: NonZeroU32,
}

impl Server {
    /// [`Server::new`] with one worker and the default options.
    pub fn bind(
        state: &StateDir,
        host: &str,
        port: u16,
        backend: Backend,
        warn: impl FnMut(Error),
    ) -> Result<Server> {
        let listeners = Listeners::bind(host, port, NonZeroUsize::MIN)?;
        Server::new(state, listeners, &Options { backend, ..Options::default() }, warn)
    }

    /// Loads the keys of `state`. A bad key is an error; `warn` hears of lesser faults.
    pub fn new(
        state: &StateDir,
        listeners: Listeners,
        options: &Options,
        mut warn: impl FnMut(Error),
    ) -> Result<Server> {
        let settings = Settings::read(state)?;
        let rotation = settings.map_or(Rotation::Chain, |settings| settings.rotation);
        let metrics = options.metrics.as_deref().map(MetricsFile::check).transpose()?;
        let mut files = IdentityFiles::new(state, settings.map(|settings| settings.params));
        let identities = memory::erased_after(|| files.load_all(&mut warn))?;
        let params = identities.params();
        let query0_rate = options.query0_rate.unwrap_or_else(|| {
            budget::rate_for(memory::erased_after(|| identities.time_decapsulation()))
        });

        let shared = Shared::new(identities, listeners.sockets.len());
        let mut keeper = Keeper::new(state, rotation, options)?;
        memory::erased_after(|| keeper.start(&shared, &mut warn))?;
        let worker = |sockets| Worker::new(params, options.backend, sockets, query0_rate);
        Ok(Server {
            shared,
            keeper,
            chores: Chores::new(files, metrics, params),
            workers: listeners.sockets.into_iter().map(worker).collect::<Result<_>>()?,
            addresses: listeners.addresses,
            rotation,
            query0_rate,
        })
    }

    /// The first address that is bound.
    pub fn local_addr(&self) -> SocketAddr {
        self.addresses[0]
    }

    /// Every address that is bound.
    pub fn local_addrs(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// The long-term keys.
    pub fn identities(&self) -> LongTermKeys {
        self.shared.identities().clone()
    }

    /// How the state directory's cookie keys are meant to rotate.
    pub fn rotation(&self) -> Rotation {
        self.rotation
    }

    /// Opening queries that each worker takes in a second.
    pub fn query0_rate(&self) -> NonZeroU32 {
        self.query0_rate
    }

    /// Answers queries until `stop` is set, which is seen within a fifth of a second. It fails only
    /// if a thread cannot be started.
    ///
    /// `report` must not wait, since no key is erased while it runs, and it has about 30 KB of
    /// stack.
    pub fn run(&mut self, stop: &AtomicBool, report: impl Fn(Event) + Sync) -> Result<()> {
        let context = &Context::new(&self.shared, stop, &report);
        let thread = |name: &str| thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
        let outcome = thread::scope(|scope| {
            let _ending = context.ending();
            for (worker, counters) in self.workers.iter_mut().zip(&self.shared.counters) {
                let work = move || context.play(Role::Worker, || worker.step(context, counters));
                thread("worker").spawn_scoped(scope, work)?;
            }
            let chores = || context.play(Role::Chores, || self.chores.step(context));
            thread("chores").spawn_scoped(scope, chores)?;
            context.play(Role::Keeper, || self.keeper.step(context));
            Ok(())
        });
        self.chores.write_metrics(context);
        outcome.map_err(|cause: std::io::Error| Error::io("start a thread", cause))
    }
}
