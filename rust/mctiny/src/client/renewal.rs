//! Exchanges in the background, so that a session serves on while the next is made.

use super::target::Target;
use super::{Options, Outcome};
use crate::identity::PublicIdentity;
use crate::{Error, Result, memory};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// The pause after an exchange doubles between these, until a session gets a reply.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const MOST_PAUSE: Duration = Duration::from_secs(60);

/// The server, and how to reach it.
pub(super) struct Peer {
    pub key: PublicIdentity,
    pub target: Target,
    pub options: Options,
}

/// Which of the server's addresses an exchange tries first.
#[derive(Clone, Copy)]
pub(super) enum Start {
    First,
    At(SocketAddr),
    After(SocketAddr),
}

impl Peer {
    /// The outcome is boxed, so that moving it leaves no copy of Z.
    pub fn exchange(&self, start: Start, cancel: &AtomicBool) -> Result<Box<Outcome>> {
        let Peer { key, target, options } = self;
        let mut addresses = target.addresses(cancel)?;
        let place = |wanted| addresses.iter().position(|address| *address == wanted);
        let skipped = match start {
            Start::First => None,
            Start::At(address) => place(address),
            Start::After(address) => place(address).map(|place| place + 1),
        };
        addresses.rotate_left(skipped.unwrap_or(0));
        memory::erased_after(|| super::run(key, &addresses, options, cancel, |_| ()).map(Box::new))
    }
}

pub(super) struct Renewal {
    pub peer: Arc<Peer>,
    running: Option<JoinHandle<Result<Box<Outcome>>>>,
    cancel: Arc<AtomicBool>,
    not_before: Duration,
    pause: Duration,
}

impl Renewal {
    pub fn new(peer: Peer) -> Renewal {
        let (peer, cancel) = (Arc::new(peer), Arc::default());
        Renewal { peer, running: None, cancel, not_before: Duration::ZERO, pause: LEAST_PAUSE }
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Starts an exchange if one is `wanted` and may start, and returns the outcome of one that ended.
    pub fn poll(&mut self, now: Duration, wanted: Option<Start>) -> Option<Result<Box<Outcome>>> {
        let outcome = match self.running.take_if(|thread| thread.is_finished()) {
            Some(thread) => {
                thread.join().unwrap_or_else(|_| Err(Error::new("an exchange panicked")))
            }
            None if !self.is_running() && now >= self.not_before => {
                Err(self.start(wanted?).err()?)
            }
            None => return None,
        };
        (self.not_before, self.pause) = (now + self.pause, MOST_PAUSE.min(self.pause * 2));
        Some(outcome)
    }

    /// Lets the next exchange start as soon as it is wanted.
    pub fn reset_pause(&mut self) {
        (self.not_before, self.pause) = (Duration::ZERO, LEAST_PAUSE);
    }

    /// Ends the exchange under way, and waits until its secrets are erased.
    pub fn cancel(&mut self) {
        self.cancel.store(true, Relaxed);
        drop(self.running.take().map(JoinHandle::join));
        self.cancel.store(false, Relaxed);
    }

    fn start(&mut self, start: Start) -> Result<()> {
        let (peer, cancel) = (self.peer.clone(), self.cancel.clone());
        let thread = thread::Builder::new().name("exchange".into()).spawn(move || {
            memory::lock_stack();
            peer.exchange(start, &cancel)
        });
        self.running = Some(thread.map_err(|cause| Error::io("start a thread", cause))?);
        Ok(())
    }
}

impl Drop for Renewal {
    fn drop(&mut self) {
        self.cancel();
    }
}
