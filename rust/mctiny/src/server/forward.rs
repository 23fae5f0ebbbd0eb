//! Passing messages to a UDP program, and its replies back.
//!
//! Each message leaves by a socket of its own, which tells whose a reply is, whatever the program's
//! protocol.

use super::back_end::BackEnd;
use super::metrics::Counters;
use super::ports::Ports;
use super::shared::Context;
use super::socket::{Route, Socket};
use super::time::{Every, REPORT_INTERVAL, TICK};
use crate::{Backend, Error, Params, Result, Secret, descriptors, memory};
use arrayvec::ArrayVec;
use mctiny_core::kernels::Handler;
use mctiny_core::params::{MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES};
use mctiny_core::server::{BATCH, Pending, Request};
use mctiny_core::session::Answer;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::mem::take;
use std::net::{SocketAddr, UdpSocket};
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How many replies a server can await from its back end.
pub const FORWARD_SLOTS: RangeInclusive<usize> = 1..=MAX_SLOTS;
/// Each takes a file descriptor, and the usual limit on those is 1024.
const MAX_SLOTS: usize = 512;
/// Two batches.
const INBOX_MESSAGES: usize = 2 * BATCH;
/// The most messages that have left their batch and have no reply yet.
pub const MOST_HELD: usize = MAX_SLOTS + INBOX_MESSAGES + 1;
/// How long a reply is awaited.
const REPLY_TIMEOUT: Duration = Duration::from_secs(5);
/// A longer reply is reported to the client with this length.
const READ_BYTES: usize = 4096;

/// Who is owed a reply. The default is all zeros, so `take` leaves nothing behind.
#[derive(Default)]
struct Sender {
    pending: Pending,
    /// The place of the server's address that the client asked.
    listener: usize,
    route: Route,
}

#[derive(Default)]
struct Message {
    sender: Sender,
    bytes: Secret<MAX_MESSAGE_BYTES>,
    length: usize,
}

struct Queue {
    messages: Box<[Message]>,
    first: usize,
    count: usize,
}

/// Messages on their way from the workers to the forwarder.
pub struct Inbox {
    queue: Mutex<Queue>,
    /// Gets a byte whenever the queue ceases to be empty.
    wake_up: (PipeReader, PipeWriter),
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes a request out of its batch, or declines it if there is no room.
    pub fn take(&self, request: Request, listener: usize, route: Route) -> bool {
        let Queue { messages, first, count } = &mut *self.lock();
        if *count == INBOX_MESSAGES {
            request.decline();
            return false;
        }
        let message = &mut messages[(*first + *count) % INBOX_MESSAGES];
        message.length = request.message.len();
        message.bytes.expose_mut()[..message.length].copy_from_slice(request.message);
        let pending = request.defer();
        (message.sender, *count) = (Sender { pending, listener, route }, *count + 1);
        if *count == 1 {
            // Without that byte, the forwarder finds the message within a tick.
            let _ = (&self.wake_up.1).write(&[0]);
        }
        true
    }

    fn next(&self) -> Option<Message> {
        let Queue { messages, first, count } = &mut *self.lock();
        *count = count.checked_sub(1)?;
        let message = take(&mut messages[*first]);
        *first = (*first + 1) % INBOX_MESSAGES;
        Some(message)
    }
}

#[derive(Default)]
struct Slot {
    /// The socket that a message left by, and when. `None` if the slot is free.
    sent: Option<(UdpSocket, Instant)>,
    sender: Sender,
    /// The place of the back end's address that it went to, and how many more it may go to.
    target: usize,
    tries_left: usize,
}

impl Slot {
    fn send(&mut self, message: &[u8], back_end: &BackEnd, ports: &mut Ports) -> io::Result<()> {
        let socket = ports.open(back_end.address(self.target), Instant::now())?;
        send(&socket, message, SendFlags::empty())?;
        self.sent = Some((socket, Instant::now()));
        Ok(())
    }
}

pub struct Forwarder {
    back_end: BackEnd,
    /// For each slot, its message, in case that is refused. It is empty if there is no other address.
    copies: Box<[(Secret<MAX_MESSAGE_BYTES>, usize)]>,
    slots: Box<[Slot]>,
    ports: Ports,
    listeners: Vec<Socket>,
    handler: Handler,
    reports: Every,
}

impl Forwarder {
    /// `listeners` has a socket for each of the server's addresses.
    pub fn new(
        back_end: &[SocketAddr],
        slots: usize,
        listeners: &[UdpSocket],
        params: &Params,
        backend: Backend,
    ) -> Result<(Forwarder, Inbox)> {
        if !FORWARD_SLOTS.contains(&slots) {
            return Err(Error::argument(format_args!("a forwarder has 1 to {MAX_SLOTS} slots")));
        }
        // Otherwise a client could use up the descriptors that the key files need.
        let count = slots + listeners.len() + 2;
        descriptors::allow(count, "forwarding", "lower --forward-slots")?;
        let back_end = BackEnd::new(back_end)?;
        let cannot = |cause| Error::io("set up forwarding", cause);
        let copies = if back_end.others() > 0 { slots } else { 0 };
        let listeners = listeners.iter().map(|socket| socket.try_clone().map(Socket::new));
        let forwarder = Forwarder {
            back_end,
            copies: (0..copies).map(|_| Default::default()).collect(),
            slots: (0..slots).map(|_| Slot::default()).collect(),
            ports: Ports::new(),
            listeners: listeners.collect::<io::Result<_>>().map_err(cannot)?,
            // It seals one reply at a time, so it uses only one lane of the workspace.
            handler: memory::sparsely(|| Handler::new(params, backend))?,
            reports: Every::new(REPORT_INTERVAL),
        };
        let messages = (0..INBOX_MESSAGES).map(|_| Message::default()).collect();
        let queue = Mutex::new(Queue { messages, first: 0, count: 0 });
        let wake_up = io::pipe().map_err(cannot)?;
        Ok((forwarder, Inbox { queue, wake_up }))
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
                if self.slots[index].sent.as_ref().is_some_and(|(_, at)| now >= *at + REPLY_TIMEOUT)
                {
                    self.back_end.on_silence(self.slots[index].target);
                    self.give_up(index, None, context);
                }
            }
            for message in std::iter::from_fn(|| inbox.next()).take(INBOX_MESSAGES) {
                self.forward(message, context);
            }
        });
    }

    /// The slots whose sockets have something to read.
    fn wait(&self, inbox: &Inbox) -> ArrayVec<usize, MAX_SLOTS> {
        let busy =
            || (0..).zip(&self.slots).filter_map(|(at, it)| Some((at, &it.sent.as_ref()?.0)));
        let mut events = ArrayVec::<_, { MAX_SLOTS + 1 }>::new();
        events.push(PollFd::new(&inbox.wake_up.0, PollFlags::IN));
        events.extend(busy().map(|(_, socket)| PollFd::new(socket, PollFlags::IN)));
        let wait = if inbox.lock().count > 0 { Duration::ZERO } else { TICK };
        if poll(&mut events, Timespec::try_from(wait).ok().as_ref()).is_err() {
            std::thread::sleep(wait);
        }
        let is_ready = |event: &PollFd| !event.revents().is_empty();
        if is_ready(&events[0]) {
            let _ = (&inbox.wake_up.0).read(&mut [0; 4 * INBOX_MESSAGES]);
        }
        let ready = busy().zip(&events[1..]).filter(|(_, event)| is_ready(event));
        ready.map(|((at, _), _)| at).collect()
    }

    fn forward(&mut self, message: Message, context: &Context) {
        // A free slot, or else the one that has waited longest.
        let sent = |index: &usize| self.slots[*index].sent.as_ref().map(|(_, at)| *at);
        let index = (0..self.slots.len()).min_by_key(sent).unwrap_or_default();
        if self.slots[index].sent.is_some() {
            self.give_up(index, None, context);
        }
        let (slot, bytes) = (&mut self.slots[index], &message.bytes.expose()[..message.length]);
        (slot.sender, slot.tries_left) = (message.sender, self.back_end.others());
        slot.target = self.back_end.preferred();
        if let Some(copy) = self.copies.get_mut(index) {
            *copy = (message.bytes.clone(), message.length);
        }
        if let Err(cause) = slot.send(bytes, &self.back_end, &mut self.ports) {
            self.pass_on(index, cause, context);
        }
    }

    /// Sends a message that its address did not take to the next one that does.
    fn pass_on(&mut self, index: usize, mut cause: io::Error, context: &Context) {
        let slot = &mut self.slots[index];
        while slot.tries_left > 0 {
            if let Some((socket, _)) = slot.sent.take() {
                self.ports.close(socket, false);
            }
            (slot.target, slot.tries_left) =
                (self.back_end.on_refusal(slot.target), slot.tries_left - 1);
            let (message, length) = &self.copies[index];
            match slot.send(&message.expose()[..*length], &self.back_end, &mut self.ports) {
                Ok(()) => return,
                Err(next) => cause = next,
            }
        }
        self.give_up(index, Some(cause), context);
    }

    fn collect(&mut self, index: usize, context: &Context) {
        let Some((socket, _)) = &self.slots[index].sent else { return };
        let mut reply = [0; READ_BYTES];
        match recv(socket, &mut reply, RecvFlags::empty()) {
            Ok((length, _)) => {
                Self::counters(context).count_forward(true);
                self.back_end.on_reply(self.slots[index].target);
                self.answer_client(index, Answer::Message(&reply[..length]), context);
            }
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(cause) => self.pass_on(index, cause.into(), context),
        }
    }

    fn give_up(&mut self, index: usize, cause: Option<io::Error>, context: &Context) {
        Self::counters(context).count_forward(false);
        self.answer_client(index, Answer::Empty, context);
        if let Some(cause) = cause.filter(|_| self.reports.is_due()) {
            context.warn(&Error::io(format_args!("forward to {}", self.back_end), cause));
        }
    }

    /// Answers the client of a slot, which is then free.
    fn answer_client(&mut self, index: usize, answer: Answer, context: &Context) {
        if let Some((socket, _)) = self.slots[index].sent.take() {
            self.ports.close(socket, answer != Answer::Empty);
        }
        self.copies.get_mut(index).map(take);
        let Sender { pending, listener, route } = take(&mut self.slots[index].sender);
        let mut datagram = [0; MAX_DATAGRAM_BYTES];
        let length =
            pending.reply(&mut self.handler, &mut *context.shared.filter(), answer, &mut datagram);
        if self.listeners[listener].send_along(&route, &datagram[..length]).is_err() {
            Self::counters(context).count_error();
        }
    }

    /// Only sums are shown, so any worker's will do.
    fn counters<'a>(context: &Context<'a>) -> &'a Counters {
        &context.shared.counters[0]
    }
}
