//! The client over UDP. [`Fetch`] gets a server's key, [`Connection`] sends it messages, and
//! [`Relay`] does so for another program. [`exchange`] only agrees on a key:
//!
//! ```no_run
//! use mctiny::client::{self, Options};
//! use std::net::ToSocketAddrs;
//!
//! let (params, server_key) = mctiny::key_file::read_public_key("server.pk".as_ref(), None)?;
//! let addresses: Vec<_> = ("localhost", 12345).to_socket_addrs()?.collect();
//! let outcome = client::exchange(&server_key, &addresses, &Options::new(params), |_| ())?;
//! let session_key: &[u8; 32] = outcome.session.key.expose();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod clock;
mod connection;
mod explain;
mod fetch;
mod key_out;
mod link;
mod path_watch;
mod relay;
mod renewal;
mod sockets;
mod target;

pub use cache::default_cache;
pub use connection::Connection;
pub use fetch::Fetch;
pub use key_out::KeyOut;
pub use mctiny_core::client::{Count, DEFAULT_TIMEOUT, Session, Traffic};
pub use relay::{Relay, RelayEvent};

use crate::identity::PublicIdentity;
use crate::kem::{self, PublicKey, SecretKey};
use crate::mlkem::MlKem768;
use crate::{Backend, Error, Key, Params, PresharedKey, Result, memory, random};
use mctiny_core::client::{Action, Client, Exchange, HybridOpening, Opening, ShortTermKey};
use mctiny_core::kernels::Hasher;
use mctiny_core::labels::psk_packet_key;
use mctiny_core::nonce::Prefix;
use sockets::Sockets;
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The longest that a client waits before it looks at its clocks and flags.
const TICK: Duration = Duration::from_millis(100);

/// How to run an exchange.
#[derive(Clone, Debug)]
pub struct Options {
    /// The server's parameter set. No packet names it.
    pub params: &'static Params,
    /// The kernels that seal and open the packets.
    pub backend: Backend,
    /// How long to wait for progress before giving up.
    pub timeout: Duration,
    /// The server's pre-shared key, if it has one.
    pub psk: Option<PresharedKey>,
    #[doc(hidden)]
    pub more: crate::private::MoreToCome,
}

impl Options {
    /// The fastest back end and the default timeout.
    pub fn new(params: &'static Params) -> Options {
        Options {
            params,
            backend: Backend::best(),
            timeout: DEFAULT_TIMEOUT,
            psk: None,
            more: crate::private::MoreToCome,
        }
    }
}

/// A finished exchange.
#[derive(Debug)]
pub struct Outcome {
    /// The session key, and the cookie from which the server can recover it.
    pub session: Session,
    /// The address that answered.
    pub server: SocketAddr,
    /// The address of this machine that it answered to.
    pub source: Option<IpAddr>,
    /// The packets that it took.
    pub traffic: Traffic,
}

/// A short-term key pair.
#[derive(Debug)]
pub struct KeyPair(pub PublicKey, pub SecretKey);

impl ShortTermKey for KeyPair {
    fn public_key(&self) -> &[u8] {
        self.0.as_bytes()
    }

    fn decapsulate(self, ciphertext: &[u8]) -> Option<Key> {
        self.1.decapsulate_once(ciphertext).ok()
    }
}

/// Agrees on a session key with the holder of `server_key`, at the first of `addresses` that
/// answers. It blocks until then, or until [`Options::timeout`] has passed without progress.
///
/// `progress` is told how many of the suite's [`total_packets`](crate::Suite::total_packets) have been
/// answered, whenever that changes.
pub fn exchange(
    server_key: &PublicIdentity,
    addresses: &[SocketAddr],
    options: &Options,
    progress: impl FnMut(usize),
) -> Result<Outcome> {
    let never = AtomicBool::new(false);
    let outcome = memory::erased_after(|| {
        run(server_key, addresses, options, &never, progress).map(Box::new)
    });
    outcome.map(|outcome| *outcome)
}

fn run(
    server_key: &PublicIdentity,
    addresses: &[SocketAddr],
    options: &Options,
    cancel: &AtomicBool,
    mut progress: impl FnMut(usize),
) -> Result<Outcome> {
    let mut sockets =
        Sockets::connect(addresses, server_key.suite().max_query_bytes(options.params))?;
    let first = prepare(server_key, options)?;
    let start = Instant::now();
    let mut client = Client::new(Duration::ZERO, first, options.timeout);
    while !cancel.load(Relaxed) {
        let answered = client.answered();
        let wait = match client.poll(start.elapsed()) {
            Action::Send(query) => {
                sockets.send(query);
                Duration::ZERO
            }
            Action::WaitUntil(time) => time.saturating_sub(start.elapsed()),
            Action::Restart => {
                let fresh = prepare(server_key, options)?;
                client.restart(start.elapsed(), fresh);
                // A path that drops the longer packets looks just like cookies that have expired.
                sockets.move_on();
                Duration::ZERO
            }
            Action::Done(Ok(session)) => {
                let (server, traffic) = (sockets.address(), *client.traffic());
                return Ok(Outcome { session, server, source: sockets.source(), traffic });
            }
            Action::Done(Err(failure)) => {
                let (suite, traffic) = (server_key.suite(), client.traffic());
                let fault = explain::failure(failure, suite, options, &sockets, traffic, answered);
                return Err(fault.of_network());
            }
        };
        sockets.receive(wait, |datagram| client.receive(start.elapsed(), datagram))?;
        if client.answered() != answered {
            progress(client.answered());
        }
    }
    Err(cancelled())
}

fn cancelled() -> Error {
    Error::new("stopped before the server had answered")
}

/// Draws all that an exchange needs: S, R and the short-term key. This is most of a client's
/// computation. It is for programs that drive [`mctiny_core::client::Client`] themselves.
pub fn prepare(server_key: &PublicIdentity, options: &Options) -> Result<Exchange<KeyPair>> {
    let (ciphertext, mut packet_key) = server_key.mceliece().encapsulate(&random::secret()?)?;
    let Options { params, backend, .. } = *options;
    if let Some(psk) = &options.psk {
        packet_key = psk_packet_key(&mut Hasher::new(backend)?, psk.key(), &packet_key);
    }
    let mut prefix = Prefix::default();
    random::fill(&mut prefix)?;
    let opening = Opening { server_key_hash: server_key.hash(), ciphertext, packet_key, prefix };
    let (public, secret) = kem::generate(&params.kem, &random::secret()?)?;
    let Some(keys) = server_key.added() else {
        return Exchange::new(params, backend, opening, KeyPair(public, secret))
            .map_err(Error::new);
    };
    let added = HybridOpening {
        mlkem: &MlKem768,
        mlkem_key: &keys.mlkem,
        x25519_key: &keys.x25519,
        opening_scalar: random::secret()?,
        reopening_random: random::secret()?,
        deposit_random: random::secret()?,
        combining_scalar: random::secret()?,
    };
    Exchange::hybrid(params, backend, opening, added, KeyPair(public, secret)).map_err(Error::new)
}
