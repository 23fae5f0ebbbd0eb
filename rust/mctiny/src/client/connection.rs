//! Sessions for a program: `connect`, then `request`.

use super::Options;
use super::link::{Link, Retries};
use super::target::Target;
use crate::identity::PublicIdentity;
use crate::{Address, Error, Result, memory};
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::os::unix::net::UnixDatagram;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use zeroize::Zeroizing;

type Caller = Sender<Result<Vec<u8>>>;

enum Order {
    Request(Caller, Zeroizing<Vec<u8>>, usize),
    Moved(Sender<()>),
    Close,
}

/// A session with one server. A thread keeps it alive, moves its key forward, and makes a new
/// exchange every hour and whenever the session has lapsed. Dropping it erases the keys.
///
/// Several threads can make requests at once.
#[derive(Debug)]
pub struct Connection {
    orders: Sender<Order>,
    /// Wakes the thread.
    bell: UnixDatagram,
    thread: Option<JoinHandle<()>>,
    limit: usize,
}

impl Connection {
    /// Makes an exchange with the holder of `server_key`, as [`exchange`](super::exchange) does.
    pub fn connect(
        server_key: &PublicIdentity,
        addresses: &[SocketAddr],
        options: &Options,
    ) -> Result<Connection> {
        Connection::open(server_key, Target::fixed(addresses), options)
    }

    /// [`Connection::connect`] to a host whose name is looked up again for each exchange, so that the
    /// connection follows a server that moves.
    pub fn follow(
        server_key: &PublicIdentity,
        server: &Address,
        options: &Options,
    ) -> Result<Connection> {
        Connection::open(server_key, Target::named(server), options)
    }

    fn open(server_key: &PublicIdentity, target: Target, options: &Options) -> Result<Connection> {
        let link = Link::open(server_key, target, options, &AtomicBool::new(false))?;
        let (limit, (orders, inbox)) = (link.limit(), mpsc::channel());
        let start = || {
            let (bell, ear) = UnixDatagram::pair()?;
            bell.set_nonblocking(true).and(ear.set_nonblocking(true))?;
            let builder = thread::Builder::new().name("session".into());
            let thread = Some(builder.spawn(move || attend(link, &inbox, &ear))?);
            Ok::<_, std::io::Error>(Connection { orders, bell, thread, limit })
        };
        start().map_err(|cause| Error::io("start a thread", cause))
    }

    /// The most bytes in a message, or in a reply.
    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Sends `message`, and returns the application's reply.
    ///
    /// No reply is longer than its request, so this one is padded for a reply of `room` bytes. It is
    /// sent again until [`Options::timeout`], so the application may get it more than once, and may
    /// have got it even if this fails. It fails at once if the server says that its application gave
    /// no reply, or one that is too long.
    pub fn request(&self, message: &[u8], room: usize) -> Result<Vec<u8>> {
        let (caller, reply) = mpsc::channel();
        self.order(Order::Request(caller, Zeroizing::new(message.to_vec()), room));
        reply.recv().unwrap_or_else(|_| Err(Error::new("the session's thread has ended")))
    }

    /// Says that this client has a new address. Nothing that is sent afterwards has been seen at the
    /// old one. A change of this machine's own address is noticed without being told.
    pub fn moved(&self) {
        let (done, wait) = mpsc::channel();
        self.order(Order::Moved(done));
        let _ = wait.recv();
    }

    fn order(&self, order: Order) {
        // A caller learns from its own channel that the thread has ended, and a full bell is ringing.
        let _ = self.orders.send(order);
        let _ = self.bell.send(&[0]);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.order(Order::Close);
        drop(self.thread.take().map(JoinHandle::join));
    }
}

fn attend(mut link: Link<Caller>, orders: &Receiver<Order>, bell: &UnixDatagram) {
    memory::lock_stack();
    loop {
        while bell.recv(&mut [0]).is_ok() {}
        for order in orders.try_iter() {
            match order {
                Order::Request(caller, message, room) => {
                    link.submit(caller, message, room, Retries::Ours);
                }
                Order::Moved(_done) => link.moved(),
                Order::Close => return,
            }
        }
        for (caller, outcome) in link.turn(&[bell.as_fd()]) {
            let _ = caller.send(outcome);
        }
    }
}
