//! Passing messages to a UDP program, and its replies back.
//!
//! Each message leaves by a socket of its own, which tells whose a reply is, whatever the program's
//! protocol.

use super::TICK;
use super::chores::Every;
use super::metrics::{Counters, Outcome};
use super::ports::Ports;
use super::shared::Context;
use super::socket::{Route, Socket};
use super::worker::REPORT_INTERVAL;
use crate::{Backend, Error, Result, Secret, memory, udp};
use arrayvec::ArrayVec;
use mctiny_core::kernels::Boxes;
use mctiny_core::session::{Answer, MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES, Pending, Responder};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::mem::take;
use std::net::{SocketAddr, UdpSocket};
use std::ops::RangeInclusive;
use std::os::fd::AsRawFd;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How many replies a server can await from its back end.
pub const FORWARD_SLOTS: RangeInclusive<usize> = 1..=MAX_SLOTS;
/// Each takes a file descriptor, and the usual limit on those is 1024.
const MAX_SLOTS: usize = 512;
/// Descriptors that must stay free for the key files, or a client could stop their rotation.
const SPARE_DESCRIPTORS: usize = 64;
/// Two batches.
const INBOX_PARCELS: usize = 2 * Responder::PLACES;
/// How long a reply is awaited.
const PATIENCE: Duration = Duration::from_secs(5);
/// A longer reply is reported to the client with this length.
const READ_BYTES: usize = 4096;

/// Who is owed a reply. The default is all zeros, so `take` leaves nothing behind.
#[derive(Default)]
struct Debt {
    pending: Pending,
    /// The place of the server's address that the client asked.
    listener: usize,
    route: Route,
}

#[derive(Default)]
struct Parcel {
    debt: Debt,
    message: Secret<MAX_MESSAGE_BYTES>,
    length: usize,
}

struct Queue {
    parcels: Box<[Parcel]>,
    first: usize,
    count: usize,
}

/// Messages on their way from the workers to the forwarder.
pub struct Inbox {
    queue: Mutex<Queue>,
    /// Gets a byte whenever the queue ceases to be empty.
    bell: (PipeReader, PipeWriter),
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the request in `place` out of its batch, unless there is no room.
    pub fn take(&self, batch: &mut Responder, place: usize, listener: usize, route: Route) -> bool {
        let Queue { parcels, first, count } = &mut *self.lock();
        let Some(request) = batch.request(place).filter(|_| *count < INBOX_PARCELS) else {
            return false;
        };
        let parcel = &mut parcels[(*first + *count) % INBOX_PARCELS];
        parcel.length = request.message.len();
        parcel.message.expose_mut()[..parcel.length].copy_from_slice(request.message);
        let pending = batch.defer(place).expect("the place holds a request");
        (parcel.debt, *count) = (Debt { pending, listener, route }, *count + 1);
        if *count == 1 {
            // Without the bell, the forwarder finds the parcel within a tick.
            let _ = (&self.bell.1).write(&[0]);
        }
        true
    }

    fn next(&self) -> Option<Parcel> {
        let Queue { parcels, first, count } = &mut *self.lock();
        *count = count.checked_sub(1)?;
        let parcel = take(&mut parcels[*first]);
        *first = (*first + 1) % INBOX_PARCELS;
        Some(parcel)
    }
}

#[derive(Default)]
struct Slot {
    /// The socket that a message left by, and when. `None` if the slot is free.
    sent: Option<(UdpSocket, Instant)>,
    debt: Debt,
}

pub struct Forwarder {
    back_end: SocketAddr,
    slots: Box<[Slot]>,
    ports: Ports,
    listeners: Vec<Socket>,
    boxes: Boxes,
    reports: Every,
}

impl Forwarder {
    /// `listeners` has a socket for each of the server's addresses.
    pub fn new(
        back_end: SocketAddr,
        slots: usize,
        listeners: &[UdpSocket],
        backend: Backend,
    ) -> Result<(Forwarder, Inbox)> {
        if !FORWARD_SLOTS.contains(&slots) {
            return Err(Error::new(format_args!("a forwarder has 1 to {MAX_SLOTS} slots")));
        }
        let cannot = |cause| Error::io(format_args!("forward to {back_end}"), cause);
        udp::connect(back_end).map_err(cannot)?;
        let listeners = listeners.iter().map(|socket| socket.try_clone().map(Socket::new));
        let forwarder = Forwarder {
            back_end,
            slots: (0..slots).map(|_| Slot::default()).collect(),
            ports: Ports::new(),
            listeners: listeners.collect::<io::Result<_>>().map_err(cannot)?,
            boxes: Boxes::new(backend)?,
            reports: Every::new(REPORT_INTERVAL),
        };
        let parcels = (0..INBOX_PARCELS).map(|_| Parcel::default()).collect();
        let queue = Mutex::new(Queue { parcels, first: 0, count: 0 });
        let bell = io::pipe().map_err(cannot)?;
        // A new descriptor is the lowest that is free.
        allow_descriptors(bell.1.as_raw_fd() as usize + slots + SPARE_DESCRIPTORS)?;
        Ok((forwarder, Inbox { queue, bell }))
    }

    /// Waits for up to a tick, returns the replies that have come, and sends the new messages.
    pub fn step(&mut self, inbox: &Inbox, context: &Context) {
        let ready = self.wait(inbox);
        memory::erased_after(|| {
            for index in ready {
                self.collect(index, context);
            }
            let now = Instant::now();
            for index in 0..self.slots.len() {
                if self.slots[index].sent.as_ref().is_some_and(|(_, at)| now >= *at + PATIENCE) {
                    self.give_up(index, None, context);
                }
            }
            for parcel in std::iter::from_fn(|| inbox.next()).take(INBOX_PARCELS) {
                self.forward(parcel, context);
            }
        });
    }

    /// The slots whose sockets have something to read.
    fn wait(&self, inbox: &Inbox) -> ArrayVec<usize, MAX_SLOTS> {
        let busy =
            || (0..).zip(&self.slots).filter_map(|(at, it)| Some((at, &it.sent.as_ref()?.0)));
        let mut events = ArrayVec::<_, { MAX_SLOTS + 1 }>::new();
        events.push(PollFd::new(&inbox.bell.0, PollFlags::IN));
        events.extend(busy().map(|(_, socket)| PollFd::new(socket, PollFlags::IN)));
        let wait = if inbox.lock().count > 0 { Duration::ZERO } else { TICK };
        if poll(&mut events, Timespec::try_from(wait).ok().as_ref()).is_err() {
            std::thread::sleep(wait);
        }
        let is_ready = |event: &PollFd| !event.revents().is_empty();
        if is_ready(&events[0]) {
            let _ = (&inbox.bell.0).read(&mut [0; 4 * INBOX_PARCELS]);
        }
        let ready = busy().zip(&events[1..]).filter(|(_, event)| is_ready(event));
        ready.map(|((at, _), _)| at).collect()
    }

    fn forward(&mut self, parcel: Parcel, context: &Context) {
        // A free slot, or else the one that has waited longest.
        let sent = |index: &usize| self.slots[*index].sent.as_ref().map(|(_, at)| *at);
        let index = (0..self.slots.len()).min_by_key(sent).unwrap_or_default();
        if self.slots[index].sent.is_some() {
            self.give_up(index, None, context);
        }
        self.slots[index].debt = parcel.debt;
        let sent = self.ports.open(self.back_end, Instant::now()).and_then(|socket| {
            send(&socket, &parcel.message.expose()[..parcel.length], SendFlags::empty())?;
            Ok(socket)
        });
        match sent {
            Ok(socket) => self.slots[index].sent = Some((socket, Instant::now())),
            Err(cause) => self.give_up(index, Some(cause), context),
        }
    }

    fn collect(&mut self, index: usize, context: &Context) {
        let Some((socket, _)) = &self.slots[index].sent else { return };
        let mut reply = [0; READ_BYTES];
        match recv(socket, &mut reply, RecvFlags::empty()) {
            Ok((length, _)) => {
                Self::counters(context).count(Outcome::Forwarded);
                self.settle(index, Answer::Message(&reply[..length]), context);
            }
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(cause) => self.give_up(index, Some(cause.into()), context),
        }
    }

    fn give_up(&mut self, index: usize, cause: Option<io::Error>, context: &Context) {
        Self::counters(context).count(Outcome::Unforwarded);
        self.settle(index, Answer::Empty, context);
        if let Some(cause) = cause.filter(|_| self.reports.is_due()) {
            context.warn(&Error::io(format_args!("forward to {}", self.back_end), cause));
        }
    }

    /// Answers the client of a slot, which is then free.
    fn settle(&mut self, index: usize, answer: Answer, context: &Context) {
        if let Some((socket, _)) = self.slots[index].sent.take() {
            self.ports.close(socket, answer != Answer::Empty);
        }
        let Debt { pending, listener, route } = take(&mut self.slots[index].debt);
        let mut datagram = [0; MAX_DATAGRAM_BYTES];
        let length = pending.reply(&mut self.boxes, answer, &mut datagram);
        if self.listeners[listener].send_along(route, &datagram[..length]).is_err() {
            Self::counters(context).count_error();
        }
    }

    /// Only sums are shown, so any worker's will do.
    fn counters<'a>(context: &Context<'a>) -> &'a Counters {
        &context.shared.counters[0]
    }
}

/// Raises the limit on open files to `count`, if it is lower.
fn allow_descriptors(count: usize) -> Result<()> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_none_or(|current| current >= count as u64) {
        return Ok(());
    }
    setrlimit(Resource::Nofile, Rlimit { current: Some(count as u64), maximum }).map_err(|cause| {
        Error::io(format_args!("allow the {count} open files that forwarding needs"), cause)
            .advise("raise `ulimit -n`, or lower --forward-slots")
    })
}
