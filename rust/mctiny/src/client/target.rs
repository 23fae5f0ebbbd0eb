//! Where a server is: at fixed addresses, or wherever its name leads just now.

use super::{TICK, cancelled};
use crate::{Address, Error, Result};
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// How long a resolver is waited for, when the name's last addresses could be tried instead.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Target {
    name: Option<Address>,
    /// The fixed addresses, or the last that the name had.
    known: Arc<Mutex<Vec<SocketAddr>>>,
}

impl Target {
    pub fn fixed(addresses: &[SocketAddr]) -> Target {
        Target { name: None, known: Arc::new(Mutex::new(addresses.into())) }
    }

    pub fn named(name: &Address) -> Target {
        Target { name: Some(name.clone()), known: Arc::default() }
    }

    pub fn has_several_addresses(&self) -> bool {
        self.known().len() > 1
    }

    /// Looks the name up. If that fails, its last addresses serve on: the resolver may be one that is
    /// reached through this very client.
    pub fn addresses(&self, cancel: &AtomicBool) -> Result<Vec<SocketAddr>> {
        let Some(name) = self.name.clone() else { return Ok(self.known().clone()) };
        // A look-up cannot be interrupted, so it gets a thread that nobody has to wait for.
        let (target, (sender, outcome), start) = (self.clone(), mpsc::channel(), Instant::now());
        let look_up = move || sender.send(name.resolve().map(|found| *target.known() = found));
        let thread = thread::Builder::new().name("resolver".into()).spawn(look_up);
        thread.map_err(|cause| Error::io("start a thread", cause).of_network())?;
        while !cancel.load(Relaxed) {
            let (outcome, known) = (outcome.recv_timeout(TICK), self.known().clone());
            match outcome {
                Err(RecvTimeoutError::Timeout)
                    if known.is_empty() || start.elapsed() < PATIENCE => {}
                Ok(Err(fault)) if known.is_empty() => return Err(fault),
                _ => return Ok(known),
            }
        }
        Err(cancelled())
    }

    fn known(&self) -> MutexGuard<'_, Vec<SocketAddr>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
