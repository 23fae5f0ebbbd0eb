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
//! Erasure also needs what [`memory`] describes.

mod batch;
mod budget_clock;
mod client_files;
pub(crate) mod client_names;
mod clients;
mod contacts;
mod cookie_keys;
mod enrolled;
mod event;
mod export;
pub(crate) mod inspection;
mod key_age;
mod listen;
mod log;
mod metrics;
mod monitor;
mod options;
mod received;
mod records;
mod removals;
mod retirement;
mod rotation;
mod shared;
#[cfg_attr(not(target_os = "linux"), path = "plain_socket.rs")]
mod socket;
mod status;
#[cfg(test)]
mod tests;
mod time;
#[cfg_attr(not(feature = "tunnel"), path = "no_tunnels.rs")]
mod tunnels;
mod worker;

pub use crate::state::identities::ServedIdentity;
pub use crate::state::record_files::MAX_RECORDS;
pub use batch::Request;
pub use clients::MAX_CLIENTS;
pub use event::{Event, Role};
pub use listen::{Listeners, MAX_WORKERS};
pub use log::Log;
pub use options::{Options, REPLAY_ENTRIES};
#[cfg(feature = "tunnel")]
pub use tunnels::{Accepted, StreamListener};

use crate::record::{Date, SignedRecord};
use crate::state::record_files::RecordFiles;
use crate::state::{Rotation, StateDir};
use crate::{Backend, Error, Params, Result, memory};
use batch::Application;
use clients::Clients;
use cookie_keys::CookieKeys;
use enrolled::Enrolled;
use export::Exporter;
use inspection::Inspection;
use mctiny_core::server::ReplayFilter;
use metrics::MetricsFile;
use monitor::Monitor;
use records::RecordFollower;
use shared::{Context, EndOnDrop, Shared};
use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::atomic::AtomicBool;
use std::thread;
use tunnels::Forwarder;
use worker::Worker;

/// The paper's `ulimit -s 92`.
const STACK_BYTES: usize = 92 << 10;
/// What a worker gets on top of that for an application's function.
const APPLICATION_STACK_BYTES: usize = 2 << 20;
/// QUIC was not written for so small a stack.
const FORWARDER_STACK_BYTES: usize = 1 << 20;
/// More than the stack and the buffers that each further worker locks.
const WORKER_LOCKED_BYTES: usize = 512 << 10;

/// A server with its keys loaded and its sockets bound.
pub struct Server {
    shared: Shared,
    /// These are boxed, since the first thread has no more stack than the others.
    cookie_keys: Box<CookieKeys>,
    monitor: Box<Monitor>,
    workers: Vec<Worker>,
    forwarder: Option<Box<Forwarder>>,
    exporter: Option<Box<Exporter>>,
    #[cfg(feature = "tunnel")]
    backend: Backend,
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
        let options = &options.clone().with_enrolled(state)?;
        #[cfg(feature = "tunnel")]
        options::require_guarded_back_end(&listeners.addresses, options)?;
        let metrics = options.metrics.as_deref().map(MetricsFile::check).transpose()?;
        let workers = listeners.sockets.len();
        let filter_bytes = ReplayFilter::bytes(options.tickets(workers));
        memory::expect_to_lock((workers - 1) * WORKER_LOCKED_BYTES + filter_bytes);
        let Inspection { store, identities: files, clients, faults, warnings, .. } =
            *Inspection::of(state, options)?;
        faults.into_iter().next().map_or(Ok(()), Err)?;
        warnings.into_iter().for_each(&mut warn);
        let (rotation, params) = (store.rotation(), files.params().expect("a key is valid"));
        let identities = files.keys(params);
        let curve = mctiny_core::kernels::Curve::new(options.backend)?;
        let query0_rate = options.query0_rate.unwrap_or_else(|| {
            let decapsulation = memory::erased_after(|| identities.time_decapsulation());
            budget_clock::rate_for(budget_clock::cost_of_both(decapsulation, curve))
        });

        let filter = options.replay_filter(workers)?;
        let shared = Shared::new(identities, filter, workers);
        shared.clients.set(clients.as_ref().map(|it| it.clients().clone()));
        let records = RecordFiles::load(state, Date::now());
        shared.records.set(records.served().clone());
        let records = RecordFollower::new(records);
        let mut cookie_keys = Box::new(CookieKeys::new(store, options));
        memory::erased_after(|| cookie_keys.start(&shared, &mut warn))?;
        let worker = |sockets| Worker::new(params, options.backend, sockets, query0_rate);
        let enrolled = Enrolled::new(state, options);
        let mut server = Server {
            shared,
            cookie_keys,
            monitor: Box::new(Monitor::new(files, clients, enrolled, records, metrics, params)),
            forwarder: None,
            exporter: None,
            #[cfg(feature = "tunnel")]
            backend: options.backend,
            workers: listeners.sockets.into_iter().map(worker).collect::<Result<_>>()?,
            addresses: listeners.addresses,
            rotation,
            query0_rate,
        };
        server.start_exports(state, options)?;
        #[cfg(feature = "tunnel")]
        let server = server.with_services(options)?;
        Ok(server.with_status(state, options, warn))
    }

    /// The first address that is bound.
    pub fn local_addr(&self) -> SocketAddr {
        self.addresses[0]
    }

    /// Every address that is bound.
    pub fn local_addrs(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// The set of its keys.
    pub fn params(&self) -> &'static Params {
        self.shared.identities.get().params()
    }

    /// The identities that are served.
    pub fn identities(&self) -> Vec<ServedIdentity> {
        self.shared.identities.get().list()
    }

    /// The service records that are handed out.
    pub fn records(&self) -> Vec<SignedRecord> {
        self.shared.records.get().iter().map(|record| SignedRecord::clone(record)).collect()
    }

    /// The names of the clients in [`Options::psk_dir`] that are served.
    pub fn clients(&self) -> Vec<String> {
        self.shared.clients.get().as_ref().map(Clients::names).unwrap_or_default()
    }

    /// Those names if they are few, for a person to read. Otherwise it gives their number.
    #[cfg(feature = "cli")]
    pub(crate) fn few_clients(&self) -> Result<Vec<String>, usize> {
        self.shared.clients.get().as_ref().map_or(Ok(Vec::new()), Clients::few_names)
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
    /// if a thread cannot be started. Each tunnel ends with it.
    ///
    /// `report` must not wait, since no key is erased while it runs, and it has about 30 KB of
    /// stack.
    pub fn run(&mut self, stop: &AtomicBool, report: impl Fn(Event) + Sync) -> Result<()> {
        self.run_with(stop, &report, Application::Nothing)
    }

    /// [`Server::run`], where `answer` gives the reply to each message.
    ///
    /// It runs on a worker, with 2 MiB of stack, and that worker's other clients wait meanwhile. It
    /// gets each message at most once. Another process can get the same [`Request::id`] again, from a
    /// client that had no reply before a restart or a change of replica. [`Event::SessionsEnded`] counts
    /// as a restart.
    pub fn serve(
        &mut self,
        stop: &AtomicBool,
        report: impl Fn(Event) + Sync,
        answer: impl Fn(Request) -> Vec<u8> + Sync,
    ) -> Result<()> {
        self.run_with(stop, &report, Application::Function(&answer))
    }

    fn run_with(
        &mut self,
        stop: &AtomicBool,
        report: &(dyn Fn(Event) + Sync),
        application: Application,
    ) -> Result<()> {
        let context = &Context { shared: &self.shared, report, stop, ended: false.into() };
        let worker_stack = match application {
            Application::Function(_) => STACK_BYTES + APPLICATION_STACK_BYTES,
            _ => STACK_BYTES,
        };
        let thread = |name: &str| thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
        let outcome = thread::scope(|scope| {
            let _end = EndOnDrop(context);
            for (worker, counters) in self.workers.iter_mut().zip(&self.shared.counters) {
                let step = move || worker.step(context, application, counters);
                let work = move || context.run_as(Role::Worker, step);
                thread("worker").stack_size(worker_stack).spawn_scoped(scope, work)?;
            }
            if let Some(forwarder) = &mut self.forwarder {
                let thread = thread("forwarder").stack_size(FORWARDER_STACK_BYTES);
                thread.spawn_scoped(scope, || forwarder.run(context))?;
            }
            if let Some(exporter) = &mut self.exporter {
                let work = || context.run_as(Role::Monitor, || exporter.step(context));
                thread("exporter").spawn_scoped(scope, work)?;
            }
            let monitor = || context.run_as(Role::Monitor, || self.monitor.step(context));
            thread("monitor").spawn_scoped(scope, monitor)?;
            context.run_as(Role::CookieKeys, || self.cookie_keys.step(context));
            self.cookie_keys.finish(context);
            Ok(())
        });
        let exported = self.exporter.as_mut().map_or(Ok(()), |it| it.finish(context));
        self.monitor.write_metrics(context);
        outcome.map_err(|cause: std::io::Error| Error::io("start a thread", cause)).and(exported)
    }
}
