//! The one loop of a client, which gives the core's connection its sockets, threads and clock.

mod records;

use super::clock::Clock;
use super::options::Options;
use super::prepare::{KeyPair, prepare};
use super::sockets::{Sockets, wait_for};
use super::target::{ServerKey, Target};
use crate::identity::PublicIdentity;
use crate::udp::runs::MAX_RUN;
use crate::{Error, ErrorKind, Params, Result, memory, random};
use mctiny_core::client::{
    self, Config, Connection, Event, Failure, LEAST_RENEWAL, Session, Traffic, Transmit,
};
use mctiny_core::nonce::Prefix;
use mctiny_core::session::MessageId;
use records::Following;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixDatagram;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use zeroize::Zeroizing;

/// The longest that a client waits before it looks at its clocks, its route and its flags.
const TICK: Duration = Duration::from_millis(100);
/// Datagrams sent in a turn, so that replies are read in between.
const BURST: usize = 64;

/// A finished exchange.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The session key, and the cookie from which the server can recover it. They are boxed, so that
    /// moving them leaves no copy.
    pub session: Box<Session>,
    /// The address that answered.
    pub server: SocketAddr,
    /// The packets that it took.
    pub traffic: Traffic,
    /// The time that it took, with key generation.
    pub time: Duration,
}

/// What another thread has the loop do. An error is that of an attempt which it ends.
type Call<T> = Box<dyn FnOnce(&mut Driver<T>) -> Result<()> + Send>;

/// The connection's method that takes a thread's result.
type Answer<T, R> = fn(&mut Connection<KeyPair, T>, Duration, Result<R>) -> Result<()>;

/// Reaches the loop from another thread.
#[derive(Debug)]
pub(super) struct Remote<T>(mpsc::Sender<Call<T>>, Arc<UnixDatagram>);

impl<T: 'static> Remote<T> {
    /// Says that the client has a new address, and waits until the loop has heard.
    pub fn moved(&self) {
        let (done, wait) = mpsc::channel::<()>();
        self.call(|driver| {
            driver.moved();
            drop(done);
            Ok(())
        });
        let _ = wait.recv();
    }

    pub fn call(&self, call: impl FnOnce(&mut Driver<T>) -> Result<()> + Send + 'static) {
        // If the loop has ended, the call is dropped. If the socket is full, the loop is awake.
        let _ = self.0.send(Box::new(call));
        let _ = self.1.send(&[0]);
    }
}

/// A thread that is waited for when this is dropped.
#[derive(Debug)]
pub(super) struct Joined(pub Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        drop(self.0.take().map(JoinHandle::join));
    }
}

/// Each message has a tag of type `T`.
pub(crate) struct Driver<T> {
    pub target: Target,
    pub(super) connection: Connection<KeyPair, T>,
    pub(super) is_closed: bool,
    /// Whether the caller waits for nothing but a key or an exchange, so that slow work needs no thread.
    may_block: bool,
    pub(super) sockets: Sockets,
    pub(super) clock: Clock,
    /// How often the client's own address has changed.
    pub(super) moves: u64,
    /// When the caller has something of its own to do.
    pub(super) wakes_at: Option<Duration>,
    /// Where the packets of the caller's tunnel go, if it has one.
    #[cfg(feature = "tunnel")]
    pub(super) inbox_of_tunnel: Option<crate::tunnel::inbox::Inbox<SocketAddr>>,
    following: Option<Following>,
    /// It changes with the identity or the addresses to try, and what a thread was doing for the earlier
    /// ones is then dropped.
    aim: u64,
    next_route_check: Duration,
    /// When the attempt's first key generation began.
    began: Option<Duration>,
    /// It is dropped first, so that the secrets that it has drawn go with the inbox.
    key_generation: Joined,
    /// The calls, and the socket that is readable when there is one.
    inbox: (mpsc::Receiver<Call<T>>, UnixDatagram),
    remote: Remote<T>,
}

impl<T: 'static> Driver<T> {
    pub fn new(target: Target) -> Result<Self> {
        let Target { backend, timeout, renewal, .. } = target;
        if renewal < LEAST_RENEWAL {
            return Err(Error::argument(format_args!(
                "a renewal time of {} s is under the least of {} s",
                renewal.as_secs_f64(),
                LEAST_RENEWAL.as_secs()
            )));
        }
        let download =
            if let ServerKey::Wanted(wanted, _) = target.key { Some(wanted) } else { None };
        let psk =
            memory::erased_after(|| target.psk.as_ref().map(|psk| Box::new(psk.key().clone())));
        let wakers = UnixDatagram::pair().and_then(|(sender, receiver)| {
            sender
                .set_nonblocking(true)
                .and(receiver.set_nonblocking(true))
                .map(|()| (sender, receiver))
        });
        let (waker, woken) = wakers.map_err(|cause| Error::io("open a socket", cause))?;
        let (sender, calls) = mpsc::channel();
        let mut driver = Driver {
            connection: Connection::new(Config { backend, timeout, renewal, psk, download })?,
            target,
            is_closed: false,
            may_block: false,
            sockets: Sockets::default(),
            clock: Clock::new(),
            moves: 0,
            wakes_at: None,
            #[cfg(feature = "tunnel")]
            inbox_of_tunnel: None,
            following: None,
            aim: 0,
            next_route_check: Duration::ZERO,
            began: None,
            key_generation: Joined(None),
            inbox: (calls, woken),
            remote: Remote(sender, Arc::new(waker)),
        };
        driver.start_following();
        Ok(driver)
    }

    pub(super) fn remote(&self) -> Remote<T> {
        Remote(self.remote.0.clone(), self.remote.1.clone())
    }

    /// Runs until the first session, or the first failure. `progress` hears an exchange's replies so far
    /// and in all.
    pub fn connect(
        &mut self,
        mut progress: impl FnMut(usize, usize),
        warn: fn(Error),
    ) -> Result<Outcome> {
        let mut packets = 0;
        self.may_block = true;
        loop {
            match self.turn(&[], warn)? {
                Some(Event::Progress { answered, total }) => {
                    packets = total;
                    progress(answered, total);
                }
                Some(Event::Connected(server, session)) => {
                    self.may_block = false;
                    progress(packets, packets);
                    let time = self.clock.now() - self.began.unwrap_or_default();
                    let traffic = *self.connection.traffic();
                    return Ok(Outcome { session, server, traffic, time });
                }
                _ => {}
            }
        }
    }

    /// Runs until the server's key is known. `warn` hears if it cannot be kept.
    pub fn download(
        mut self,
        warn: impl FnOnce(Error),
    ) -> Result<(&'static Params, PublicIdentity)> {
        let mut warn = Some(warn);
        self.may_block = true;
        loop {
            if let ServerKey::Known(params, key) = self.target.key {
                return Ok((params, Arc::unwrap_or_clone(key)));
            }
            self.turn(&[], |fault| warn.take().map_or((), |warn| warn(fault)))?;
        }
    }

    pub(super) fn send(
        &mut self,
        tag: T,
        id: MessageId,
        message: Zeroizing<Vec<u8>>,
        room: Option<usize>,
    ) {
        self.connection.send(self.clock.now(), tag, id, message, room);
    }

    pub(super) fn moved(&mut self) {
        self.moves += 1;
        self.connection.handle_move();
        self.sockets.keep_only(None);
    }

    /// Returns the next event. If there is none, it does what is due, and may then wait for up to a tick,
    /// or until one of `others` is readable. After an error, the connection can be driven on.
    pub(super) fn turn(
        &mut self,
        others: &[BorrowedFd],
        warn: impl FnOnce(Error),
    ) -> Result<Option<Event<T>>> {
        let mut event = self.connection.poll_event();
        if event.is_none() {
            let wait = memory::erased_after(|| self.advance())?;
            event = self.connection.poll_event();
            if event.is_none() {
                let own = self.wakes_at.map_or(wait, |at| at.saturating_sub(self.clock.now()));
                self.wait(others, wait.min(own));
            }
        }
        event.iter().try_for_each(|event| self.attend_to_record(event))?;
        match &event {
            Some(Event::LookUp) => {
                let host = self.host()?;
                self.sockets.keep_only(self.connection.server());
                self.spawn(|| host.look_up(), Connection::handle_addresses)?;
            }
            Some(Event::Downloaded(bytes)) => {
                self.target.key.take(bytes, warn).map_err(|fault| self.give_up_identity(fault))?
            }
            Some(Event::Prepare) => {
                let (Target { backend, psk, .. }, (params, key)) =
                    (&self.target, self.target.key.known()?);
                let options =
                    Options { backend: *backend, psk: psk.clone(), ..Options::new(params) };
                self.began.get_or_insert(self.clock.now());
                let prepare = move || {
                    memory::lock_stack();
                    memory::erased_after(|| prepare(&key, &options))
                };
                self.key_generation = Joined(self.spawn(prepare, Connection::handle_exchange)?);
            }
            Some(Event::Connected(server, _)) => {
                self.sockets.keep_only(Some(*server));
                self.clock.counts_suspends = true;
            }
            Some(Event::Resumed(server)) => self.sockets.keep_only(Some(*server)),
            Some(Event::Failed(error)) => return Err(error.clone().into()),
            _ => {}
        }
        Ok(event)
    }

    /// Returns how long nothing more is due.
    fn advance(&mut self) -> Result<Duration> {
        if !self.follow() {
            return Ok(Duration::ZERO);
        }
        while self.inbox.1.recv(&mut [0]).is_ok() {}
        while let Ok(call) = self.inbox.0.try_recv() {
            call(self)?;
        }
        self.sockets.receive(|from, received| match received {
            #[cfg(feature = "tunnel")]
            Ok(datagram) if self.inbox_of_tunnel.is_some() && is_of_tunnel(datagram) => {
                self.inbox_of_tunnel.iter_mut().for_each(|inbox| _ = inbox.push(from, datagram));
                self.wakes_at = Some(Duration::ZERO);
            }
            Ok(datagram) => self.connection.handle_datagram(self.clock.now(), from, datagram),
            Err(cause) => self.connection.handle_complaint(from, cause),
        });
        // A caller that wants only the exchange has nothing of a session sent.
        if self.may_block && self.connection.server().is_some() {
            return Ok(Duration::ZERO);
        }
        let now = self.clock.now();
        if let Some(server) = self.connection.server().filter(|_| now >= self.next_route_check) {
            self.next_route_check = now + TICK;
            let has_moved = self.sockets.has_moved(server);
            self.connection.handle_route(has_moved.is_ok() || self.sockets.0.contains_key(&server));
            match has_moved {
                Ok(true) => self.moved(),
                Ok(false) => {}
                Err(cause) => self.connection.handle_complaint(server, cause),
            }
        }
        self.connection.handle_timeout(now);
        for _ in 0..BURST / MAX_RUN {
            let mut due = Vec::new();
            let gathered = self.gather(&mut due);
            if self.connection.poll_loss() {
                self.sockets.note_loss();
            }
            // A datagram that cannot be sent is as good as lost.
            self.sockets.send(&due, |to, cause| self.connection.handle_complaint(to, cause));
            gathered.inspect_err(|_| thread::sleep(TICK))?;
            if due.len() < MAX_RUN {
                let (next, now) = (self.connection.poll_timeout(), self.clock.now());
                return Ok(next.map_or(TICK, |next| TICK.min(next.saturating_sub(now))));
            }
        }
        Ok(Duration::ZERO)
    }

    /// Takes the datagrams that may leave together. The time stands still meanwhile, so they are no more
    /// than the window and the pacer allow at one instant.
    fn gather(&mut self, due: &mut Vec<Transmit>) -> Result<()> {
        let (mut prefix, now) = (Prefix::default(), self.clock.now());
        while due.len() < MAX_RUN {
            random::fill(&mut prefix)?;
            let Some(next) = self.connection.poll_transmit(now, &prefix) else { break };
            due.push(next);
        }
        Ok(())
    }

    fn wait(&self, others: &[BorrowedFd], wait: Duration) {
        if !wait.is_zero() && !self.is_closed {
            let own = self.sockets.descriptors().chain([self.inbox.1.as_fd()]);
            wait_for(own.chain(others.iter().copied()), wait);
        }
    }

    /// A look-up cannot be interrupted, and a key generation must not hold up a session. So each gets a
    /// thread, which drops its result if the loop has ended.
    fn spawn<R: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> Result<R> + Send + 'static,
        answer: Answer<T, R>,
    ) -> Result<Option<JoinHandle<()>>> {
        if self.may_block {
            let result = work();
            return answer(&mut self.connection, self.clock.now(), result).map(|()| None);
        }
        let (remote, aim) = (self.remote(), self.aim);
        let run = move || {
            let result = catch_unwind(AssertUnwindSafe(work));
            let result =
                result.unwrap_or_else(|_| Err(Error::new("a thread of the client panicked")));
            remote.call(move |driver| match driver.aim == aim {
                true => answer(&mut driver.connection, driver.clock.now(), result),
                false => Ok(()),
            });
        };
        thread::Builder::new().name("client".into()).spawn(run).map(Some).or_else(|cause| {
            let fault = Error::io("start a thread", cause).with_kind(ErrorKind::OutOfResources);
            answer(&mut self.connection, self.clock.now(), Err(fault)).map(|()| None)
        })
    }
}

#[cfg(feature = "tunnel")]
fn is_of_tunnel(datagram: &[u8]) -> bool {
    mctiny_tunnel::packet::Packet::parse(datagram, mctiny_tunnel::Side::Server).is_some()
}

pub(super) fn message_id() -> Result<MessageId> {
    let mut id = MessageId::default();
    random::fill(&mut id).map(|()| id)
}

impl From<client::Error> for Error {
    fn from(error: client::Error) -> Error {
        let kind = match error.failure {
            Failure::Silent | Failure::OnlyQuery0Answered | Failure::Stalled => ErrorKind::Timeout,
            Failure::MessageTooLong { limit } => ErrorKind::MessageTooLong { limit },
            Failure::ReplyTooLong { length } => ErrorKind::ReplyTooLong { length },
            Failure::TooManyMessages => ErrorKind::OutOfResources,
            Failure::NoAnswer => ErrorKind::NoReply,
            Failure::ReplyLost => ErrorKind::ReplyLost,
            Failure::Unconfirmed => ErrorKind::Unconfirmed,
            _ => ErrorKind::Unreachable,
        };
        Error::of(kind, error)
    }
}

/// A test cannot change a route from outside.
#[test]
fn a_ticket_is_never_sent_from_two_addresses() {
    let server = mctiny_testkit::LiveServer::new(mctiny_testkit::SMALL);
    let params = mctiny_testkit::SMALL;
    let key = PublicIdentity::from_bytes(params, &server.key.to_bytes()).unwrap();
    let host = super::target::Host::Fixed(vec![server.address]);
    let mut driver = Driver::<()>::new(Target::new(&key, host, &Options::new(params))).unwrap();
    driver.connect(|_, _| (), drop).unwrap();
    assert!(
        driver.sockets.0.contains_key(&server.address),
        "the first ticket leaves by the exchange's socket"
    );

    // An unconnected socket has another source than the route gives.
    let socket = crate::udp::socket_for(server.address).unwrap();
    socket.set_nonblocking(true).unwrap();
    driver.sockets.0.insert(server.address, socket);
    driver.next_route_check = Duration::ZERO;
    driver.send((), [0; _], Vec::new().into(), None);
    assert!(
        matches!(driver.turn(&[], drop), Ok(Some(Event::LookUp))) && driver.sockets.0.is_empty()
    );
}
