//! The server on a UDP socket.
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
//! });
//! # Ok(())
//! # }
//! ```

mod datagrams;
#[cfg_attr(not(target_os = "linux"), path = "plain_socket.rs")]
mod socket;
mod stack;
#[cfg(test)]
mod tests;
mod watch;

use crate::state::{LongTermKeys, Rotation, Settings, StateDir};
use crate::text::quoted;
use crate::{Backend, Error, Key, Result, random};
use datagrams::{BATCH, Datagrams};
use mctiny_core::server::{self as protocol, Keys};
use socket::Socket;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};
use watch::Watch;

/// How often the cookie keys are read, and the longest wait for a datagram. No batch is answered
/// with keys that were read longer ago, and an idle server is at most two of these behind.
const TICK: Duration = Duration::from_millis(200);
/// The least time between reports of failed batches, which a stranger could cause at will.
const REPORT_INTERVAL: Duration = Duration::from_secs(10);
/// The rest after a failed receive, so that a lasting fault does not spin the processor.
const PAUSE: Duration = Duration::from_millis(10);
/// Enough for a whole exchange in one burst. The system may grant less.
const RECEIVE_BUFFER_BYTES: usize = 4 << 20;

/// What a running server tells its owner.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// An exchange has reached its session key Z, and the last reply is about to leave. The
    /// server remembers nothing, so a repeated query 3 brings the same key again.
    SessionKey(&'a Key),
    /// New cookies are now made with another key.
    CurrentKey {
        /// That key's place in the window.
        slot: usize,
    },
    /// Something is wrong. The server keeps running.
    Warning(&'a Error),
}

/// A server with its keys loaded and its socket bound.
pub struct Server {
    protocol: protocol::Server,
    identities: LongTermKeys,
    rotation: Rotation,
    watch: Watch,
    socket: Socket,
    address: SocketAddr,
    queries: Datagrams,
    replies: Datagrams,
}

impl Server {
    /// Loads the keys of `state`, and binds the first address of `host` that it can. Port 0 means
    /// any free port. A bad key is an error; `warn` hears of those that cannot be checked.
    pub fn bind(
        state: &StateDir,
        host: &str,
        port: u16,
        backend: Backend,
        warn: impl FnMut(Error),
    ) -> Result<Server> {
        let settings = Settings::read(state)?;
        let rotation = settings.map_or(Rotation::Chain, |settings| settings.rotation);
        let watch = stack::erased_after(|| Watch::start(state.clone(), rotation, backend))?;
        let identities = LongTermKeys::load(state, settings.map(|settings| settings.params), warn)?;
        let params = identities.params();
        let protocol = protocol::Server::new(params, backend)?;
        let (socket, address) = listen(host, port).map_err(|cause| {
            Error::io(format_args!("listen on {} port {port}", quoted(host)), cause)
                .advise("give an address of this machine, and a port that is free")
        })?;
        Ok(Server {
            protocol,
            identities,
            rotation,
            watch,
            socket: Socket::new(socket),
            address,
            // With the spare byte, an oversized datagram is cut to a length that no query has.
            queries: Datagrams::new(params.max_query_bytes() + 1),
            replies: Datagrams::new(params.max_query_bytes()),
        })
    }

    /// The address that is bound.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The long-term keys.
    pub fn identities(&self) -> &LongTermKeys {
        &self.identities
    }

    /// How the state directory's cookie keys are meant to rotate.
    pub fn rotation(&self) -> Rotation {
        self.rotation
    }

    /// Answers queries until `stop` is set, which is seen within a fifth of a second. Nothing else
    /// ends the loop. No query is answered while `report` runs.
    pub fn run(&mut self, stop: &AtomicBool, mut report: impl FnMut(Event)) {
        let start = Instant::now();
        let (mut next_refresh, mut next_report) = (start, start);
        while !stop.load(Ordering::Relaxed) {
            let received = self.socket.receive(&mut self.queries);
            let now = Instant::now();
            if now >= next_refresh {
                stack::erased_after(|| self.watch.refresh(&mut report));
                next_refresh = now + TICK;
            }
            let outcome = match received {
                Ok(count) => {
                    let outcome = stack::erased_after(|| self.answer(count, &mut report));
                    self.forget_batch();
                    outcome
                }
                Err(cause) if is_idle(&cause) => Ok(()),
                Err(cause) => {
                    thread::sleep(PAUSE);
                    Err(Error::io("receive queries", cause))
                }
            };
            if let (Err(error), true) = (outcome, now >= next_report) {
                report(Event::Warning(&error));
                next_report = now + REPORT_INTERVAL;
            }
        }
    }

    fn answer(&mut self, count: usize, report: &mut impl FnMut(Event)) -> Result<()> {
        let mut queries: [&[u8]; BATCH] = [&[]; BATCH];
        for (index, query) in queries[..count].iter_mut().enumerate() {
            *query = self.queries.get(index);
        }
        let keys = Keys { identities: &self.identities, ring: self.watch.ring() };
        self.protocol.answer(keys, random::secret()?, &queries[..count], |index, outcome| {
            self.replies.set(index, outcome.map_or(&[], |reply| reply.datagram));
            if let Some(key) = outcome.ok().and_then(|reply| reply.session_key) {
                report(Event::SessionKey(key));
            }
        });
        self.socket.send(&self.replies, count).map_err(|cause| Error::io("send a reply", cause))
    }

    /// The packets hold cookies, which would let a thief of this process do without a wiretap.
    fn forget_batch(&mut self) {
        self.queries.wipe();
        self.replies.wipe();
        self.socket.forget_sources();
    }
}

fn listen(host: &str, port: u16) -> io::Result<(UdpSocket, SocketAddr)> {
    let socket = UdpSocket::bind((host, port))?;
    socket.set_read_timeout(Some(TICK))?;
    // Linux grants what it can, and other systems refuse; the default size works too.
    let _ = rustix::net::sockopt::set_socket_recv_buffer_size(&socket, RECEIVE_BUFFER_BYTES);
    let address = socket.local_addr()?;
    Ok((socket, address))
}

/// Whether a receive ended only because nothing came.
fn is_idle(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}
