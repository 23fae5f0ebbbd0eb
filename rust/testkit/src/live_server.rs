//! The library's server on loopback, in a thread of this process.

use crate::{State, Wire};
use mctiny::identity::PublicIdentity;
use mctiny::server::{Event, Listeners, Options, Request, Server};
use mctiny::state::StateDir;
use mctiny::{Key, Params};
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

/// Gives the reply to a message.
pub type Application = fn(Request) -> Vec<u8>;

pub struct LiveServer {
    pub state: State,
    pub key: PublicIdentity,
    pub address: SocketAddr,
    options: Options,
    workers: NonZeroUsize,
    application: Option<Application>,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    report: Box<dyn Fn(Event) + Send + Sync>,
    session_keys: Mutex<Vec<Key>>,
    messages: Mutex<Vec<Vec<u8>>>,
    stop: AtomicBool,
}

impl LiveServer {
    /// With a new plain identity, and no application.
    pub fn new(params: &'static Params) -> LiveServer {
        LiveServer::on(State::made(params, &[]), Options::default(), None, |_| ())
    }

    pub fn serving(state: State, options: Options, application: Application) -> LiveServer {
        LiveServer::on(state, options, Some(application), |_| ())
    }

    pub fn on(
        state: State,
        options: Options,
        application: Option<Application>,
        report: impl Fn(Event) + Send + Sync + 'static,
    ) -> LiveServer {
        let shared = Arc::new(Shared {
            report: Box::new(report),
            // With room to spare, since a test counts what a worker allocates.
            session_keys: Vec::with_capacity(64).into(),
            messages: Mutex::default(),
            stop: false.into(),
        });
        let (key, address) = (state.public_identity(), ([127, 0, 0, 1], 0).into());
        let (workers, thread) = (NonZeroUsize::MIN, None);
        let mut server =
            LiveServer { state, key, address, options, workers, application, shared, thread };
        server.start();
        server
    }

    pub fn with_workers(mut self, workers: usize) -> LiveServer {
        self.stop();
        self.workers = workers.try_into().unwrap();
        self.address.set_port(0);
        self.start();
        self
    }

    /// Starts with nothing but the state directory, at `address`.
    pub fn start(&mut self) {
        let state = StateDir::open(&self.state.path).unwrap();
        let listeners =
            Listeners::bind(&self.address.ip().to_string(), self.address.port(), self.workers);
        let server = Server::new(&state, listeners.unwrap(), &self.options, |it| panic!("{it}"));
        let (mut server, shared) = (server.unwrap(), self.shared.clone());
        let application = self.application;
        self.address = server.local_addr();
        shared.stop.store(false, Relaxed);
        self.thread = Some(thread::spawn(move || {
            let report = |event: Event| {
                if let Event::SessionKey(key) = event {
                    shared.session_keys.lock().unwrap().push(key.clone());
                }
                (shared.report)(event);
            };
            let Some(answer) = application else {
                return server.run(&shared.stop, report).unwrap();
            };
            let answer = |request: Request| {
                shared.messages.lock().unwrap().push(request.message.into());
                answer(request)
            };
            server.serve(&shared.stop, report, answer).unwrap();
        }));
    }

    /// Closes the port, so that queries are refused.
    pub fn stop(&mut self) {
        self.shared.stop.store(true, Relaxed);
        let is_sound = self.thread.take().is_none_or(|thread| thread.join().is_ok());
        assert!(is_sound || thread::panicking(), "the server panicked");
    }

    pub fn wire(&self) -> Wire {
        Wire::to(self.address)
    }

    /// Every Z that it has reported.
    pub fn session_keys(&self) -> Vec<[u8; 32]> {
        self.shared.session_keys.lock().unwrap().iter().map(|key| *key.expose()).collect()
    }

    pub fn holds(&self, key: &Key) -> bool {
        self.session_keys().contains(key.expose())
    }

    /// Every message that the application has had.
    pub fn messages(&self) -> Vec<Vec<u8>> {
        self.shared.messages.lock().unwrap().clone()
    }
}

impl Drop for LiveServer {
    fn drop(&mut self) {
        self.stop();
    }
}
