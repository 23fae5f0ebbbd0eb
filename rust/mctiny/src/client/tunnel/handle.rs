//! A tunnel for a program: `connect`, then `open`.

use super::carrier::{Carrier, FIRST_SOURCE, Sources, Streams};
use super::relay::RelayEvent;
use crate::client::driver::Remote;
use crate::client::follower::Follower;
use crate::client::options::Options;
use crate::client::target::{Host, Target};
use crate::identity::PublicIdentity;
use crate::tunnel::check_name;
use crate::tunnel::pipe::Pipe;
use crate::{Address, Error, ErrorKind, Result, Stream, memory};
use mio::{Token, Waker};
use std::net::SocketAddr;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// The rest after a failed turn, so that a lasting fault does not spin the processor.
const PAUSE: Duration = Duration::from_millis(100);

/// A tunnel to one server, which carries streams to its services. A thread keeps it open, moves its
/// keys forward, and opens another if it is lost.
///
/// ```no_run
/// # use mctiny::client::{Options, Tunnel};
/// # use std::io::{Read, Write};
/// # let (params, key) = mctiny::key_file::read_public_key("server.pk".as_ref(), None)?;
/// let tunnel = Tunnel::follow(&key, &"example.org:12345".parse()?, &Options::new(params))?;
/// let (mut stream, mut page) = (tunnel.open("web")?, String::new());
/// stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
/// stream.read_to_string(&mut page)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Once it and all its streams have been dropped, it [closes](Tunnel::close), which can wait.
#[derive(Clone, Debug)]
pub struct Tunnel(Arc<Handle>);

#[derive(Debug)]
struct Handle {
    /// `None` asks the thread to end.
    newcomers: Sender<Option<(Pipe, String)>>,
    waker: Waker,
    remote: Remote<()>,
    thread: Mutex<Option<JoinHandle<bool>>>,
}

impl Handle {
    fn send(&self, newcomer: Option<(Pipe, String)>) -> Result<()> {
        let sent = self.newcomers.send(newcomer);
        // Without this, the thread looks within a tick.
        let _ = self.waker.wake();
        sent.map_err(|_| Error::new("the tunnel is closed"))
    }

    /// Returns whether it has ended with no stream cut short.
    fn close(&self) -> bool {
        let _ = self.send(None);
        let thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take();
        thread.is_none_or(|thread| thread.join().unwrap_or(false))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.close();
    }
}

impl Tunnel {
    /// Makes an exchange with the holder of `server_key`, and opens a tunnel to it.
    pub fn connect(
        server_key: &PublicIdentity,
        addresses: &[SocketAddr],
        options: &Options,
    ) -> Result<Tunnel> {
        Tunnel::to(Target::new(server_key, Host::Fixed(addresses.into()), options), drop)
    }

    /// [`Tunnel::connect`] to a host whose name is looked up again for each exchange.
    pub fn follow(
        server_key: &PublicIdentity,
        server: &Address,
        options: &Options,
    ) -> Result<Tunnel> {
        Tunnel::to(Target::new(server_key, Host::named(server.clone()), options), drop)
    }

    /// [`Tunnel::connect`] to a server that a service's record names, and later to whichever a newer record
    /// names. The record gives the set, so that of `options` is not used.
    pub fn to_service(follower: &Follower, options: &Options) -> Result<Tunnel> {
        Tunnel::to(Target::of_service(follower, options), drop)
    }

    pub(crate) fn to(target: Target, warn: fn(Error)) -> Result<Tunnel> {
        let mut carrier = Carrier::new(target)?;
        carrier.driver.connect(|_, _| (), warn)?;
        carrier.note_exchange()?;
        let (newcomers, waiting) = mpsc::channel();
        let mut callers = Callers { waiting, is_closing: false, has_lost: false };
        while !carrier.streams.keeper.tunnel.is_ready() {
            let mut outcome = Ok(());
            carrier.turn(&mut callers, &mut |event| {
                if let RelayEvent::Unreachable(fault) = event {
                    outcome = Err(fault);
                }
            })?;
            outcome?;
        }
        let waker = Waker::new(carrier.registry(), Token(FIRST_SOURCE));
        let waker = waker.map_err(|cause| Error::io("wait for sockets", cause))?;
        let remote = carrier.driver.remote();
        let thread =
            thread::Builder::new().name("tunnel".into()).spawn(|| attend(carrier, callers));
        let thread = Some(thread.map_err(|cause| Error::io("start a thread", cause))?).into();
        Ok(Tunnel(Arc::new(Handle { newcomers, waker, remote, thread })))
    }

    /// Opens a stream to the server's TCP service with this name, which may be empty. It does not wait
    /// for the server, so a refusal shows as the failure of a read or a write.
    pub fn open(&self, name: &str) -> Result<Stream> {
        check_name(name)?;
        let (mut stream, pipe) = Stream::pair().map_err(|it| Error::io("open a stream", it))?;
        stream.owner = Some(self.0.clone());
        self.0.send(Some((pipe, name.into()))).map(|()| stream)
    }

    /// Waits until each stream has ended at both ends, and closes the tunnel. It gives up when nothing
    /// has been sent for [`Options::timeout`]. It fails then, or if the tunnel is lost meanwhile, since
    /// the server's services may not have got all that was written.
    pub fn close(self) -> Result<()> {
        let fault = "the tunnel has ended before the server had ended each stream";
        self.0.close().then_some(()).ok_or_else(|| Error::of(ErrorKind::Unconfirmed, fault))
    }

    /// Says that this client has a new address. The streams go on, and nothing that is sent afterwards
    /// has been seen at the old one. A change of this machine's own address is noticed without being told.
    pub fn moved(&self) {
        self.0.remote.moved();
    }
}

struct Callers {
    waiting: Receiver<Option<(Pipe, String)>>,
    is_closing: bool,
    /// Whether a tunnel has been lost with streams in it, since the closing began.
    has_lost: bool,
}

impl Sources for Callers {
    fn gather(&mut self, streams: &mut Streams, now: Instant) -> bool {
        for newcomer in self.waiting.try_iter() {
            match newcomer {
                Some((pipe, name)) => streams.add(pipe, &name, now),
                None => self.is_closing = true,
            }
        }
        false
    }

    fn forget(&mut self) {
        self.has_lost |= self.is_closing;
    }
}

/// Each failure shows in the streams that it ends. Returns whether the closing has cut none short.
fn attend(mut carrier: Carrier, mut callers: Callers) -> bool {
    memory::lock_stack();
    let mut progress = (0, carrier.now());
    loop {
        if carrier.turn(&mut callers, &mut drop).is_err() {
            thread::sleep(PAUSE);
        }
        let (now, tunnel) = (carrier.now(), &carrier.streams.keeper.tunnel);
        if !callers.is_closing || tunnel.progress() != progress.0 {
            progress = (tunnel.progress(), now);
        }
        let is_late = now - progress.1 >= carrier.driver.target.timeout;
        if callers.is_closing && (tunnel.is_idle() || is_late) {
            return tunnel.is_idle() && !callers.has_lost;
        }
    }
}
