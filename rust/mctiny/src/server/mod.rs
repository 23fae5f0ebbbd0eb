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

mod back_end;
mod batch;
mod budget_clock;
mod chores;
mod client_files;
mod clients;
mod forward;
pub(crate) mod inspection;
mod keeper;
mod key_age;
mod listen;
mod log;
mod metrics;
mod options;
mod ports;
mod rotation;
mod shared;
#[cfg_attr(not(target_os = "linux"), path = "plain_socket.rs")]
mod socket;
#[cfg(test)]
mod tests;
mod worker;

pub use batch::Request;
pub use clients::MAX_CLIENTS;
pub use forward::FORWARD_SLOTS;
pub use listen::{Listeners, MAX_WORKERS};
pub use log::Log;
pub use options::{Options, REPLAY_ENTRIES};

use crate::params::HASH_BYTES;
use crate::state::{LongTermKeys, Rotation, StateDir};
use crate::{Backend, Error, Key, Result, memory};
use batch::Application;
use chores::Chores;
use forward::{Forwarder, Inbox};
use inspection::Inspection;
use keeper::Keeper;
use mctiny_core::server::ReplayFilter;
use metrics::MetricsFile;
use shared::{Context, Shared};
use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;
use worker::Worker;

/// How often the cookie keys are read, and the longest that any thread waits.
const TICK: Duration = Duration::from_millis(200);
/// The paper's `ulimit -s 92`.
const STACK_BYTES: usize = 92 << 10;
/// What a worker gets on top of that for an application's function.
const APPLICATION_STACK_BYTES: usize = 2 << 20;
/// More than the stack and the buffers that each further worker locks.
const WORKER_LOCKED_BYTES: usize = 512 << 10;

/// What a thread of the server does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Answers queries, and opens no file.
    Worker,
    /// Reads and rotates the cookie keys. This is the thread that called [`Server::run`].
    CookieKeys,
    /// Does what may be slow, and so must not hold up erasure: loads identities, writes metrics.
    Monitor,
    /// Passes messages to a back end, and its replies to the clients.
    Forwarder,
}

/// What a running server tells its owner, on the thread where it happens.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// This thread is about to start its work, and can be [confined](crate::confine).
    Started(Role),
    /// An exchange has reached its session key Z, and the last reply is about to leave. The
    /// server remembers nothing, so a repeated last query brings the same key again. With
    /// [`Options::psk_dir`], this does not show that the client's key is still there: only a
    /// [`Request`] does.
    SessionKey(&'a Key),
    /// New cookies are now made with another key.
    CurrentKey {
        /// That key's place in the window.
        slot: usize,
    },
    /// The current key was overdue, so this server rotates the keys until something else does again.
    RotationTakenOver,
    /// The key of the client with this name, in [`Options::psk_dir`], is now served.
    ClientAdded(&'a str),
    /// The key that this client had is no longer served.
    ClientRemoved(&'a str),
    /// The identity with this hash, among these, is now served.
    IdentityAdded(&'a [u8; HASH_BYTES], &'a LongTermKeys),
    /// The identity with this hash is no longer served.
    IdentityRemoved(&'a [u8; HASH_BYTES]),
    /// Something is wrong. The server keeps running.
    Warning(&'a Error),
}

/// A server with its keys loaded and its sockets bound.
pub struct Server {
    shared: Shared,
    /// These are boxed, since the first thread has no more stack than the others.
    keeper: Box<Keeper>,
    chores: Box<Chores>,
    workers: Vec<Worker>,
    forwarder: Option<(Forwarder, Inbox)>,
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
        options::require_guarded_back_end(&listeners.addresses, options)?;
        let metrics = options.metrics.as_deref().map(MetricsFile::check).transpose()?;
        let Inspection { store, identities: files, mut clients, faults, warnings, .. } =
            *Inspection::of(state, options)?;
        faults.into_iter().next().map_or(Ok(()), Err)?;
        warnings.into_iter().for_each(&mut warn);
        let (rotation, params) = (store.rotation(), files.params().expect("a key is valid"));
        let identities = files.keys(params);
        let query0_rate = options.query0_rate.unwrap_or_else(|| {
            budget_clock::rate_for(memory::erased_after(|| identities.time_decapsulation()))
        });

        let filter = options.replay_filter()?;
        let workers = listeners.sockets.len();
        memory::expect_to_lock(
            (workers - 1) * WORKER_LOCKED_BYTES + ReplayFilter::bytes(options.replay_entries),
        );
        let shared = Shared::new(identities, filter, workers);
        if let Some(files) = &mut clients {
            shared.set_clients(memory::erased_after(|| files.clients()));
        }
        let forwarder = (!options.forward.is_empty()).then(|| {
            let (slots, sockets) = (options.forward_slots, &listeners.sockets[0]);
            Forwarder::new(&options.forward, slots, sockets, options.backend)
        });
        let mut keeper = Box::new(Keeper::new(store, options));
        memory::erased_after(|| keeper.start(&shared, &mut warn))?;
        let worker = |sockets| Worker::new(params, options.backend, sockets, query0_rate);
        Ok(Server {
            shared,
            keeper,
            chores: Box::new(Chores::new(files, clients, metrics, params)),
            forwarder: forwarder.transpose()?,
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

    /// The names of the clients in [`Options::psk_dir`] that are served.
    pub fn clients(&self) -> Vec<String> {
        let clients = self.shared.clients();
        clients.iter().flat_map(|clients| &clients.files).map(|file| file.name.clone()).collect()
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
    /// if a thread cannot be started. Messages go to [`Options::forward`], if that is set.
    ///
    /// `report` must not wait, since no key is erased while it runs, and it has about 30 KB of
    /// stack.
    pub fn run(&mut self, stop: &AtomicBool, report: impl Fn(Event) + Sync) -> Result<()> {
        self.run_with(stop, &report, Application::Nothing)
    }

    /// [`Server::run`], where `answer` gives the reply to each message.
    ///
    /// It runs on a worker, with 2 MiB of stack, and that worker's other clients wait meanwhile. A
    /// client's retry brings a message again, and so can a replay after a restart or at a replica.
    pub fn serve(
        &mut self,
        stop: &AtomicBool,
        report: impl Fn(Event) + Sync,
        answer: impl Fn(Request) -> Vec<u8> + Sync,
    ) -> Result<()> {
        if self.forwarder.is_some() {
            return Err(Error::argument("a server that forwards its messages takes no function"));
        }
        self.run_with(stop, &report, Application::Function(&answer))
    }

    fn run_with(
        &mut self,
        stop: &AtomicBool,
        report: &(dyn Fn(Event) + Sync),
        application: Application,
    ) -> Result<()> {
        let forwarder = self.forwarder.as_mut().map(|(forwarder, inbox)| (forwarder, &*inbox));
        let application = forwarder.as_ref().map_or(application, |it| Application::Forwarder(it.1));
        let context = &Context::new(&self.shared, stop, report, application);
        let worker_stack = match application {
            Application::Function(_) => STACK_BYTES + APPLICATION_STACK_BYTES,
            _ => STACK_BYTES,
        };
        let thread = |name: &str| thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
        let outcome = thread::scope(|scope| {
            let _ending = context.ending();
            for (worker, counters) in self.workers.iter_mut().zip(&self.shared.counters) {
                let work = move || context.play(Role::Worker, || worker.step(context, counters));
                thread("worker").stack_size(worker_stack).spawn_scoped(scope, work)?;
            }
            if let Some((forwarder, inbox)) = forwarder {
                let work = move || context.play(Role::Forwarder, || forwarder.step(inbox, context));
                thread("forwarder").spawn_scoped(scope, work)?;
            }
            let chores = || context.play(Role::Monitor, || self.chores.step(context));
            thread("monitor").spawn_scoped(scope, chores)?;
            context.play(Role::CookieKeys, || self.keeper.step(context));
            Ok(())
        });
        self.chores.write_metrics(context);
        outcome.map_err(|cause: std::io::Error| Error::io("start a thread", cause))
    }
}
