//! All that a client does with one server, as one state machine.

mod attempts;
mod doubt;
mod flow;
mod keep_alives;
mod messages;
mod records;

use super::addresses::Transmit;
use super::channel::Channel;
use super::choice::Choice;
use super::download::WantedKey;
use super::error::Error;
use super::interface::{Session, ShortTermKey};
use super::message::Message;
use super::path_watch::PathWatch;
use super::renewal::Renewal;
use super::rtt::Rtt;
use super::traffic::Traffic;
use super::transfer::Transfer;
use super::upkeep::Upkeep;
use super::window::Window;
use crate::Key;
use crate::nonce::Prefix;
use alloc::string::{String, ToString};
use alloc::{boxed::Box, collections::VecDeque, format, vec::Vec};
use core::fmt::Display;
use core::net::SocketAddr;
use core::time::Duration;
use mctiny_kernels::{Backend, Hasher, Unavailable};
use mctiny_params::{DEFAULT, Kind, Suite};

/// How long a client waits for progress, unless it is told otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// The settings of a [`Connection`].
#[derive(Debug)]
pub struct Config {
    /// The kernels that seal and open a session's packets.
    pub backend: Backend,
    /// How long a download or an exchange waits for progress, and a message for its reply. On a slow
    /// path they wait for some round trips at least.
    pub timeout: Duration,
    /// How long a session lasts. Less than [`LEAST_RENEWAL`](super::LEAST_RENEWAL) counts as that.
    pub renewal: Duration,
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
    /// The session had fallen silent, and this address has answered it. No exchange was needed.
    Resumed(SocketAddr),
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

/// A client of one server. It downloads the key if need be, makes an exchange, carries messages, and
/// keeps the session alive. It makes a new exchange when the server refuses the session, when the
/// renewal time comes while it is in use, and for a message that finds no session.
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
    /// The set and the addresses of the service record that it goes by, if any.
    listed: Option<(String, Vec<String>)>,
    choice: Choice,
    /// Whether a record has ended the last session, so that another is due.
    is_withdrawn: bool,
    /// Whether a record has dropped an address, which may be the session's.
    is_displaced: bool,
    /// What the last look-up that succeeded has found.
    addresses: Vec<SocketAddr>,
    stage: Stage,
    /// No attempt starts before this, and the next pause is `pause`.
    not_before: Duration,
    pause: Duration,
    /// The same while a message waits.
    urgent_not_before: Duration,
    /// How many attempts have begun, and when the last one's exchange did.
    attempts: (u64, Duration),
    doubt: Option<doubt::Doubt>,
    /// Whether an attempt has begun in doubt since the session's last reply.
    was_doubted: bool,
    /// Whether the next attempt is to find another path.
    is_leaving: bool,
    /// Whether anything can be sent to the last session's address.
    has_route: bool,
    transfer: Transfer<K>,
    /// The address of the last session.
    server: Option<SocketAddr>,
    channel: Channel,
    upkeep: Upkeep,
    renewal: Renewal,
    /// Oldest first.
    messages: VecDeque<Message<T>>,
    window: Window,
    /// A request that goes twice, and has gone once.
    second_copy: Option<Vec<u8>>,
    path: PathWatch,
    /// What last went wrong since a session's last reply.
    trouble: Option<String>,
    events: VecDeque<Event<T>>,
}

impl<K: ShortTermKey, T> Connection<K, T> {
    /// A connection whose first attempt is due at once.
    pub fn new(config: Config) -> Result<Self, Unavailable> {
        let Config { backend, timeout, renewal, psk, download } = config;
        Ok(Connection {
            transfer: Transfer::new(timeout, psk.is_some(), Hasher::new(backend)?),
            psk,
            download,
            listed: None,
            choice: Choice::default(),
            is_withdrawn: false,
            is_displaced: false,
            addresses: Vec::new(),
            stage: Stage::Resting,
            not_before: Duration::ZERO,
            pause: attempts::LEAST_PAUSE,
            urgent_not_before: Duration::ZERO,
            attempts: (0, Duration::ZERO),
            doubt: None,
            was_doubted: false,
            is_leaving: false,
            has_route: true,
            server: None,
            // Each exchange tells it the server's own set and suite.
            channel: Channel::new(DEFAULT, Suite::Plain, backend)?,
            upkeep: Upkeep::default(),
            renewal: Renewal::new(renewal),
            messages: VecDeque::new(),
            window: Window::new(0, &Rtt::default()),
            second_copy: None,
            path: PathWatch::default(),
            trouble: None,
            events: VecDeque::new(),
        })
    }

    /// Takes a datagram, which anyone may have sent in the name of `from`.
    pub fn handle_datagram(&mut self, now: Duration, from: SocketAddr, datagram: &[u8]) {
        self.expire_session(now);
        let packet = self.channel.classify(datagram);
        if packet.is_some_and(|packet| packet.position.kind == Kind::Tunnel) {
            return;
        }
        if let Some(packet) = packet.filter(|packet| packet.position.kind.is_request()) {
            let was_unheard = self.channel.tickets.process().is_none() || self.upkeep.is_silent();
            let Some(reply) = self.channel.take(Some(now), packet) else { return };
            // Any other reply says nothing new about why an attempt has failed.
            if was_unheard && reply.is_current {
                self.end_pause();
            }
            self.on_reply(now, from, &reply);
            return;
        }
        let answered = self.transfer.answered;
        let outcome = self.transfer.handle_datagram(now, from, packet, datagram);
        let is_awaited = !self.channel.has_session() || self.upkeep.is_silent();
        if is_awaited && self.transfer.answered > answered {
            self.messages.iter_mut().for_each(|it| it.on_progress(now, self.attempts.0));
        }
        outcome.into_iter().for_each(|outcome| self.on_outcome(now, from.into(), outcome));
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

    /// Says that the client has a new address. All that has been seen at the old one is dropped: the
    /// tickets that were sent, an exchange under way, and each message that has been sent, which ends as
    /// [`Unconfirmed`](super::Failure::Unconfirmed). The caller must take new ports.
    pub fn handle_move(&mut self) {
        if self.stage == Stage::Transferring {
            self.drop_attempt();
        }
        self.channel.moved();
        self.upkeep.reset();
        self.abandon_sent_messages("this client's address changed");
        self.end_pause();
    }

    /// Does all that is due at `now`. Pass on every datagram that has come before calling this, so that
    /// none is taken for lost.
    pub fn handle_timeout(&mut self, now: Duration) {
        self.expire_session(now);
        if let Some(outcome) = self.transfer.handle_timeout(now) {
            self.on_outcome(now, None, outcome);
        }
        self.advance_session(now);
        self.advance_doubt(now);
        self.advance_attempt(now);
    }

    /// The next datagram to send. `random` must be fresh for each call that gives one.
    pub fn poll_transmit(&mut self, now: Duration, random: &Prefix) -> Option<Transmit> {
        self.next_request(now, random).or_else(|| self.transfer.poll_transmit(now, random))
    }

    /// Whether a query or a message has been taken for lost since the last call. A caller that sends
    /// several datagrams as one can then stop, in case the path drops just those.
    pub fn poll_loss(&mut self) -> bool {
        core::mem::take(&mut self.transfer.recovery.has_lost)
            | core::mem::take(&mut self.window.has_lost)
    }

    /// When something is due next, unless a datagram comes or the caller answers an event first.
    pub fn poll_timeout(&self) -> Option<Duration> {
        let timers = [self.transfer.poll_timeout(), self.attempt_timer(), self.doubt_timer()];
        timers.into_iter().flatten().chain(self.session_timers()).min()
    }

    /// Whether it is working on a puzzle. Each call of [`handle_timeout`](Self::handle_timeout) then does
    /// a little of that work, and the next is due at once.
    pub fn is_solving(&self) -> bool {
        self.transfer.is_solving()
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
