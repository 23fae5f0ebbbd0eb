//! The real server on loopback, in a thread of this process.

use mctiny::identity::PublicIdentity;
use mctiny::server::{Event, Server};
use mctiny::state::{self, Rotation, Settings, StateDir};
use mctiny::{Backend, Key, Params, key_file};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use tempfile::TempDir;

pub struct LiveServer {
    pub state: StateDir,
    pub key_file: PathBuf,
    pub key: PublicIdentity,
    pub address: SocketAddr,
    session_keys: Arc<Mutex<Vec<Key>>>,
    running: Option<(Arc<AtomicBool>, JoinHandle<()>)>,
    _folder: TempDir,
}

impl LiveServer {
    /// A running server with a new identity.
    pub fn new(params: &'static Params) -> LiveServer {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("state");
        let key_file = state::create(
            mctiny::Suite::Plain,
            &path,
            &Settings { params, rotation: Rotation::Fresh },
            &state::CookiePlace::Inside,
        )
        .unwrap();
        let mut server = LiveServer {
            state: StateDir::open(&path).unwrap(),
            key: key_file::read_public_key(&key_file, Some(params)).unwrap().1,
            key_file,
            address: ([127, 0, 0, 1], 0).into(),
            session_keys: Arc::default(),
            running: None,
            _folder: folder,
        };
        server.start();
        server
    }

    /// Starts with nothing but the state directory, on the port of the last start.
    pub fn start(&mut self) {
        let (host, port) = (self.address.ip().to_string(), self.address.port());
        let mut server = Server::bind(&self.state, &host, port, Backend::best(), drop).unwrap();
        self.address = server.local_addr();
        let stop = Arc::new(AtomicBool::new(false));
        let (stopped, keys) = (stop.clone(), self.session_keys.clone());
        let thread = thread::spawn(move || {
            let report = |event: Event| {
                if let Event::SessionKey(key) = event {
                    keys.lock().unwrap().push(key.clone());
                }
            };
            server.run(&stopped, report).unwrap();
        });
        self.running = Some((stop, thread));
    }

    /// Closes the port, so that queries are refused.
    pub fn stop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            stop.store(true, Ordering::Relaxed);
            thread.join().unwrap();
        }
    }

    pub fn holds(&self, key: &Key) -> bool {
        self.session_keys.lock().unwrap().iter().any(|held| held.equals(key))
    }
}

impl Drop for LiveServer {
    fn drop(&mut self) {
        self.stop();
    }
}
