//! All that a client does with one server, as one state machine.

mod attempts;
mod messages;

use super::addresses::Transmit;
use super::channel::Channel;
use super::download::WantedKey;
use super::error::Error;
use super::interface::{Session, ShortTermKey};
use super::path_watch::PathWatch;
use super::traffic::Traffic;
use super::transfer::Transfer;
use crate::Key;
use crate::nonce::Prefix;
use alloc::string::{String, ToString};
use alloc::{boxed::Box, collections::VecDeque, format, vec::Vec};
use core::fmt::Display;
use core::net::SocketAddr;
use core::time::Duration;
use mctiny_kernels::{Backend, Unavailable};
use mctiny_params::{DEFAULT, Suite};

/// How long a client waits for progress, unless it is told otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// The settings of a [`Connection`].
#[derive(Debug)]
pub struct Config {
    /// The kernels that seal and open a session's packets.
    pub backend: Backend,
    /// How long a download or an exchange waits for progress, and a message for its reply.
    pub timeout: Duration,
    /// The server's pre-shared key, if it has one.
    pub psk: Option<Box<Key>>,
    /// The server's key, if it must be downloaded before the first exchange.
    pub download: Option<WantedKey>,
}

/// What a [`Connection`] asks of its caller, or tells it.
#[derive(Debug)]
pub enum Event<T> {
    /// Find the server's addresses, and call [`Connection::handle_addresses`].
    LookUp,
    /// This is the server's key, and it has the hash that was asked for.
    Downloaded(Vec<u8>),
    /// Draw the secrets of an exchange, and call [`Connection::handle_exchange`].
    Prepare,
    /// An exchange has begun, or has got a new reply that is not its last.
    Progress {
        /// Its replies so far.
        answered: usize,
        /// Those that it takes.
        total: usize,
    },
    /// An exchange with this address has ended, and its session has begun. Drop Z unless it is needed.
    Connected(SocketAddr, Box<Session>),
    /// A download or an exchange has failed. Another follows after a pause, if one is still wanted.
    Failed(Error),
    /// The message with this tag has ended.
    Reply(T, Result<Vec<u8>, Error>),
}

/// Where the attempt to get a session stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Resting,
    LookingUp { since: Duration },
    Preparing,
    Transferring,
}

/// A client of one server. It downloads the key if need be, makes an exchange, carries messages, keeps
/// the session alive, and makes a new exchange every hour and whenever the session has lapsed.
///
/// It has no sockets, threads or clock. Its caller passes on each datagram that has come, calls
/// [`handle_timeout`](Self::handle_timeout), sends all that [`poll_transmit`](Self::poll_transmit)
/// gives, attends to each event of [`poll_event`](Self::poll_event), and then waits until
/// [`poll_timeout`](Self::poll_timeout). Times are durations on a clock that never goes back, and that
/// runs on during a suspend. Every method leaves secrets on the stack.
///
/// `K` is the KEM's short-term key. Each message has a tag of type `T`, which comes back with its reply.
pub struct Connection<K, T> {
    psk: Option<Box<Key>>,
    download: Option<WantedKey>,
    /// What the last look-up that succeeded has found.
    addresses: Vec<SocketAddr>,
    stage: Stage,
    /// No attempt starts before this, and the next pause is `pause`.
    not_before: Duration,
    pause: Duration,
    /// Whether the next attempt is to find another path.
    is_leaving: bool,
    /// Whether anything can be sent to the last session's address.
    has_route: bool,
    /// It has the recovery, and in that the estimate of the round trip, which messages use too.
    transfer: Transfer<K>,
    /// The address of the last session.
    server: Option<SocketAddr>,
    channel: Channel,
    /// Oldest first.
    messages: VecDeque<messages::Message<T>>,
    path: PathWatch,
    /// What last went wrong since a session's last reply.
    trouble: Option<String>,
    events: VecDeque<Event<T>>,
}

impl<K: ShortTermKey, T> Connection<K, T> {
    /// A connection whose first attempt is due at once.
    pub fn new(Config { backend, timeout, psk, download }: Config) -> Result<Self, Unavailable> {
        Ok(Connection {
            transfer: Transfer::new(timeout, psk.is_some()),
            psk,
            download,
            addresses: Vec::new(),
            stage: Stage::Resting,
            not_before: Duration::ZERO,
            pause: attempts::LEAST_PAUSE,
            is_leaving: false,
            has_route: true,
            server: None,
            // Each exchange tells it the server's own set and suite.
            channel: Channel::new(DEFAULT, Suite::Plain, backend)?,
            messages: VecDeque::new(),
            path: PathWatch::default(),
            trouble: None,
            events: VecDeque::new(),
        })
    }

    /// Takes a datagram, which anyone may have sent in the name of `from`.
    pub fn handle_datagram(&mut self, now: Duration, from: SocketAddr, datagram: &[u8]) {
        self.channel.expire(now);
        let packet = self.channel.classify(datagram);
        if let Some(packet) = packet.filter(|packet| packet.position.kind.is_request()) {
            self.channel.take(packet).inspect(|reply| self.on_reply(now, reply));
        } else if let Some(outcome) = self.transfer.handle_datagram(now, from, packet, datagram) {
            self.on_outcome(now, from.into(), outcome);
        }
    }

    /// Takes the network's complaint about an address. None ends anything: anyone can forge an ICMP
    /// message, and a true one may come from a server that is only restarting.
    pub fn handle_complaint(&mut self, address: SocketAddr, cause: impl Display) {
        self.trouble = Some(format!("cannot reach {address}: {cause}"));
        self.transfer.addresses.complaint = Some(cause.to_string());
        self.transfer.handle_refusal(address);
    }

    /// Says whether there is a route to the last session's address. Without one, an exchange may find
    /// another address.
    pub fn handle_route(&mut self, has_route: bool) {
        self.has_route = has_route;
    }

    /// Says that the client has a new address. All that has been seen at the old one is dropped: an
    /// exposed ticket, and an exchange under way. The caller must take new ports.
    pub fn handle_move(&mut self) {
        if self.stage == Stage::Transferring {
            self.stage = self.transfer.stop(Stage::Resting);
        }
        self.channel.moved();
        self.end_pause();
    }

    /// Does all that is due at `now`. Pass on every datagram that has come before calling this, so that
    /// none is taken for lost.
    pub fn handle_timeout(&mut self, now: Duration) {
        self.channel.expire(now);
        if let Some(outcome) = self.transfer.handle_timeout(now) {
            self.on_outcome(now, None, outcome);
        }
        self.advance_attempt(now);
        self.expire_messages(now);
    }

    /// The next datagram to send. `random` must be fresh for each call that gives one.
    pub fn poll_transmit(&mut self, now: Duration, random: &Prefix) -> Option<Transmit> {
        self.next_request(now, random).or_else(|| self.transfer.poll_transmit(now, random))
    }

    /// When something is due next, unless a datagram comes or the caller answers an event first.
    pub fn poll_timeout(&self) -> Option<Duration> {
        let timers =
            [self.transfer.poll_timeout(), self.attempt_timer(), self.channel.next_expiry()];
        timers.into_iter().flatten().chain(self.message_timers()).min()
    }

    /// The oldest event that has not been taken.
    pub fn poll_event(&mut self) -> Option<Event<T>> {
        self.events.pop_front()
    }

    /// The address of the last session, if there has been one.
    pub fn server(&self) -> Option<SocketAddr> {
        self.server
    }

    /// The most bytes in a message, or in a reply. It can fall at the first exchange.
    pub fn limit(&self) -> usize {
        self.channel.limit()
    }

    /// The packets of the last attempt's exchanges.
    pub fn traffic(&self) -> &Traffic {
        &self.transfer.traffic
    }
}
