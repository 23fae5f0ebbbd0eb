//! Sessions for a program: `connect`, then `request`.

use super::driver::{Driver, Joined, Remote, message_id};
use super::follower::Follower;
use super::options::Options;
use super::target::{Host, Target};
use crate::identity::PublicIdentity;
use crate::{Address, Backend, Error, Key, Result, memory};
use mctiny_core::client::Event;
use mctiny_core::export::REPLY_BYTES;
use mctiny_core::session::{EXPORT_ID, MessageId};
use std::net::SocketAddr;
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;
use zeroize::Zeroizing;

type Caller = Sender<Result<Vec<u8>>>;

/// A session with one server. A thread keeps it alive and moves its keys forward. It makes a new
/// exchange when the server refuses the session, and after [`Options::renewal`]. A connection that is
/// idle by then waits for its next message instead. Dropping it erases the keys.
///
/// Several threads can make requests at once.
#[derive(Debug)]
pub struct Connection {
    remote: Remote<Caller>,
    _thread: Joined,
    limit: usize,
    /// It is locked during an export, since a second ask would replace the first one's challenge.
    backend: Mutex<Backend>,
}

impl Connection {
    /// Makes an exchange with the holder of `server_key`, as [`exchange`](super::exchange) does.
    pub fn connect(
        server_key: &PublicIdentity,
        addresses: &[SocketAddr],
        options: &Options,
    ) -> Result<Connection> {
        Connection::open(Target::new(server_key, Host::Fixed(addresses.into()), options))
    }

    /// [`Connection::connect`] to a host whose name is looked up again for each exchange, so that the
    /// connection follows a server that moves.
    pub fn follow(
        server_key: &PublicIdentity,
        server: &Address,
        options: &Options,
    ) -> Result<Connection> {
        Connection::open(Target::new(server_key, Host::named(server.clone()), options))
    }

    /// [`Connection::connect`] to a server that a service's record names, and later to whichever a newer
    /// record names. The record gives the set, so that of `options` is not used.
    pub fn to_service(follower: &Follower, options: &Options) -> Result<Connection> {
        Connection::open(Target::of_service(follower, options))
    }

    fn open(target: Target) -> Result<Connection> {
        let mut driver = Driver::new(target)?;
        driver.connect(|_, _| (), drop)?;
        let (remote, limit) = (driver.remote(), driver.connection.limit());
        let backend = driver.target.backend.into();
        let thread = thread::Builder::new().name("session".into()).spawn(|| attend(driver));
        let thread = Some(thread.map_err(|cause| Error::io("start a thread", cause))?);
        Ok(Connection { remote, _thread: Joined(thread), limit, backend })
    }

    /// The most bytes in a message, or in a reply.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Sends `message`, and returns the application's reply.
    ///
    /// No reply is longer than its request, so this one is padded for a reply of `room` bytes. It is
    /// sent again until [`Options::timeout`], and no process of the server delivers it twice. After a
    /// restart, or at another replica, the application may get it again with the same id. It may have
    /// got it even if this fails. [`Error::kind`] tells the failures apart. While 256 messages are under
    /// way, another is not sent, and fails at once as [`OutOfResources`](crate::ErrorKind::OutOfResources).
    pub fn request(&self, message: &[u8], room: usize) -> Result<Vec<u8>> {
        self.request_as(message_id()?, Zeroizing::new(message.to_vec()), room)
    }

    /// Agrees on a new key with a server that [exports](crate::server::Options::export) them. `life`
    /// tells the server for how long to use it, in whole seconds.
    ///
    /// The key is as secret as this session is. After a failure the server may hold a key that the
    /// client does not, so call this again soon.
    pub fn export(&self, life: Duration) -> Result<Box<Key>> {
        let life = u32::try_from(life.as_secs())
            .map_err(|_| Error::argument(format_args!("a key lives for at most {} s", u32::MAX)))?;
        let backend = self.backend.lock().unwrap_or_else(PoisonError::into_inner);
        super::export::export(life, *backend, |it| self.request_as(EXPORT_ID, it, REPLY_BYTES))
    }

    fn request_as(
        &self,
        id: MessageId,
        message: Zeroizing<Vec<u8>>,
        room: usize,
    ) -> Result<Vec<u8>> {
        let (caller, reply) = mpsc::channel();
        self.call(move |driver| driver.send(caller, id, message, Some(room)));
        reply.recv().unwrap_or_else(|_| Err(Error::new("the session's thread has ended")))
    }

    /// Says that this client has a new address. Nothing that is sent afterwards has been seen at the
    /// old one, so a request that awaits its reply fails as [`Unconfirmed`](crate::ErrorKind::Unconfirmed).
    /// A change of this machine's own address is noticed without being told.
    pub fn moved(&self) {
        self.remote.moved();
    }

    fn call(&self, call: impl FnOnce(&mut Driver<Caller>) + Send + 'static) {
        self.remote.call(|driver| {
            call(driver);
            Ok(())
        });
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.call(|driver| driver.is_closed = true);
    }
}

/// An exchange that fails is tried again, and is named in the error of each message that times out.
fn attend(mut driver: Driver<Caller>) {
    memory::lock_stack();
    while !driver.is_closed {
        if let Ok(Some(Event::Reply(caller, outcome))) = driver.turn(&[], drop) {
            let _ = caller.send(outcome.map_err(Error::from));
        }
    }
}
