//! A tunnel's streams, and their turns at its one connection.

use super::{Event, Tunnel};
use crate::frames::{MAX_NAME_BYTES, Protocol, Reset};
use crate::quic::{LEAST_RECEIVE_WINDOW, LEAST_SEND_WINDOW, LEAST_STREAMS, number};
use crate::quota::{Limits, Loan, Quota, Resource, Shortage};
use crate::stream::{Incoming, Stream};
use crate::window::{MAX_STREAM_WINDOW, MAX_WINDOW, Window};
use quinn_proto::{Connection, Dir, ReadError, StreamEvent, VarInt, WriteError};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

/// The most streams that QUIC lets a client have open. It is over the limits, which refuse the rest.
const MAX_PLACES: usize = 8192;
const _: () = assert!(MAX_PLACES - MAX_PLACES / 8 > Limits::CLIENT.sockets());
/// No more streams can each have filled their own window.
const MAX_FULL: usize = MAX_WINDOW / MAX_STREAM_WINDOW;

/// A stream or a flow, by the order in which the client has opened them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamId(u64);

impl StreamId {
    fn in_quic(self) -> quinn_proto::StreamId {
        quinn_proto::StreamId::new(quinn_proto::Side::Client, Dir::Bi, self.0)
    }
}

pub(super) struct Streams {
    quota: Arc<Quota>,
    all: HashMap<StreamId, Box<Stream>>,
    /// How many a client has opened, and how many of those QUIC has had room for.
    opened: u64,
    begun: u64,
    /// Those with something for QUIC. One that has filled the window goes to the back.
    turns: VecDeque<StreamId>,
    /// Those that QUIC has something for. Each is read only once the last has been attended to.
    unread: VecDeque<StreamId>,
    events: VecDeque<Event>,
    sending: Window,
    receiving: Window,
    places: usize,
}

impl Streams {
    pub fn new(quota: Arc<Quota>, now: Instant) -> Streams {
        Streams {
            all: HashMap::new(),
            opened: 0,
            begun: 0,
            turns: VecDeque::new(),
            unread: VecDeque::new(),
            events: VecDeque::new(),
            sending: Window::new(LEAST_SEND_WINDOW..=MAX_WINDOW, &quota, now),
            receiving: Window::new(LEAST_RECEIVE_WINDOW..=MAX_WINDOW, &quota, now),
            places: LEAST_STREAMS,
            quota,
        }
    }

    pub fn take(&mut self, quic: &mut Connection, now: Instant, event: StreamEvent) {
        match event {
            StreamEvent::Opened { .. } => {
                while let Some(id) = quic.streams().accept(Dir::Bi).map(|id| StreamId(id.index())) {
                    self.all.insert(id, Box::new(Stream::new(&self.quota, now)));
                    self.unread.push_back(id);
                    (self.opened, self.begun) = (id.0 + 1, id.0 + 1);
                }
                let open = quic.streams().remote_open_streams(Dir::Bi) as usize;
                if 2 * open > self.places && self.places < MAX_PLACES {
                    self.places *= 2;
                    quic.set_max_concurrent_streams(Dir::Bi, number(self.places));
                }
            }
            StreamEvent::Readable { id } => self.unread.push_back(StreamId(id.index())),
            StreamEvent::Stopped { id, error_code } => {
                self.stop(quic, StreamId(id.index()), error_code)
            }
            _ => {}
        }
    }

    /// The peer takes no more of the stream.
    fn stop(&mut self, quic: &mut Connection, id: StreamId, reason: VarInt) {
        let _ = quic.send_stream(id.in_quic()).reset(number(0));
        if let Some(stream) = self.all.get_mut(&id) {
            stream.is_finished[0] = true;
            stream.reset.get_or_insert(Reset::from_number(reason.into()));
            self.announce(id);
        }
    }

    pub fn poll_event(&mut self, quic: &mut Connection, now: Instant) -> Option<Event> {
        while self.events.is_empty()
            && let Some(id) = self.unread.pop_front()
        {
            self.read(quic, now, id);
        }
        if self.events.is_empty() && !quic.is_handshaking() {
            self.flush(quic);
        }
        self.events.pop_front()
    }

    fn read(&mut self, quic: &mut Connection, now: Instant, id: StreamId) {
        let Some(stream) = self.all.get_mut(&id) else { return };
        let (mut bytes, mut half) = (0, quic.recv_stream(id.in_quic()));
        if let Ok(mut chunks) = half.read(true) {
            loop {
                match chunks.next(usize::MAX) {
                    Ok(Some(chunk)) => {
                        bytes += chunk.bytes.len();
                        stream.take(&chunk.bytes);
                    }
                    Err(ReadError::Blocked) => break,
                    Ok(None) | Err(ReadError::Reset(_)) => break stream.take_finish(),
                }
            }
        }
        if self.receiving.pass(bytes, now, quic.min_rtt()) > 0 {
            quic.set_receive_window(number(self.receiving.size()));
        }
        let admitted = match (stream.request.take(), stream.protocol) {
            (Some(name), Some(protocol)) => {
                stream.deposit = None;
                self.quota.lend(protocol.resource()).map(|loan| {
                    stream.loan = Some(Arc::new(loan));
                    self.events.push_back(Event::Opened(id, protocol, name));
                })
            }
            // QUIC may hold its later bytes already.
            (_, None) if stream.deposit.is_none() && !stream.is_released => {
                let loan = self.quota.lend(Resource::Flows);
                loan.or_else(|_| self.quota.lend(Resource::Streams))
                    .map(|it| stream.deposit = Some(it))
            }
            _ => Ok(()),
        };
        if let Err(shortage) = admitted {
            // It has no place in the quota, so QUIC must hold nothing more for it.
            let _ = quic.recv_stream(id.in_quic()).stop(number(Reset::Full as usize));
            stream.is_finished[1] = true;
            stream.release(Some(Reset::Full));
            self.events.push_back(Event::Refused(shortage));
        }
        self.announce(id);
    }

    /// Tells the caller of a change, if it knows the stream. Nobody else would release a broken one.
    fn announce(&mut self, id: StreamId) {
        let Some(stream) = self.all.get_mut(&id) else { return };
        match (stream.is_released, &stream.loan) {
            (false, Some(_)) => self.events.push_back(Event::Changed(id)),
            (false, None) if stream.reset.is_some() => stream.release(Some(Reset::Broken)),
            _ => {}
        }
        self.settle(id);
    }

    /// Gives the stream a turn if it needs one, and forgets it once it is over.
    fn settle(&mut self, id: StreamId) {
        let Some(stream) = self.all.get_mut(&id) else { return };
        if stream.is_released && stream.is_finished == [true; 2] {
            self.all.remove(&id);
        } else if id.0 < self.begun && stream.has_output() && !stream.is_queued {
            stream.is_queued = true;
            self.turns.push_back(id);
        }
    }

    fn flush(&mut self, quic: &mut Connection) {
        while self.begun < self.opened && quic.streams().open(Dir::Bi).is_some() {
            self.begun += 1;
            self.settle(StreamId(self.begun - 1));
        }
        let in_flight = usize::try_from(quic.congestion_state().window()).unwrap_or(usize::MAX);
        if !self.turns.is_empty() && self.sending.grow_towards(in_flight.saturating_mul(2)) > 0 {
            quic.set_send_window(self.sending.size() as u64);
        }
        let mut full = 0;
        while let Some(&id) = self.turns.get(full).filter(|_| full <= MAX_FULL) {
            let Some(stream) = self.all.get_mut(&id) else {
                self.turns.remove(full);
                continue;
            };
            let (mut half, was_full) = (quic.send_stream(id.in_quic()), stream.room() == 0);
            let written =
                stream.output().map(|bytes| half.write_chunks(std::slice::from_mut(bytes)));
            if written == Some(Err(WriteError::Blocked)) {
                full += 1;
                continue;
            }
            stream.is_queued = false;
            self.turns.remove(full);
            match written {
                Some(Ok(_)) => stream.note_sent(),
                Some(Err(WriteError::Stopped(reason))) => self.stop(quic, id, reason),
                Some(Err(_)) => self.stop(quic, id, VarInt::MAX),
                None if stream.is_released => {
                    stream.is_finished[0] = true;
                    // It fails only for a stream that is over already.
                    let _ = half.finish();
                }
                None => {}
            }
            let has_room = |it: &Stream| it.room() > 0 && !it.is_released && it.loan.is_some();
            if was_full && self.all.get(&id).is_some_and(|stream| has_room(stream)) {
                self.events.push_back(Event::Changed(id));
            }
            self.settle(id);
        }
    }

    fn change<T>(&mut self, id: StreamId, change: impl FnOnce(&mut Stream) -> T) -> Option<T> {
        let result = change(self.all.get_mut(&id).filter(|stream| !stream.is_released)?);
        self.settle(id);
        Some(result)
    }
}

/// A stream that has been released, or was never opened, has nothing and takes nothing.
impl Tunnel {
    /// Opens a client's stream to the service with this name. It can be written to at once.
    pub fn open(
        &mut self,
        now: Instant,
        protocol: Protocol,
        name: &str,
    ) -> Result<StreamId, Shortage> {
        assert!(name.len() <= MAX_NAME_BYTES, "a service's name is too long");
        let Streams { quota, all, opened, .. } = &mut self.streams;
        all.insert(
            StreamId(*opened),
            Box::new(Stream::open(quota, now, protocol, name.as_bytes())?),
        );
        *opened += 1;
        Ok(StreamId(*opened - 1))
    }

    /// What there is to read. It stays until it is [consumed](Self::consume). A flow has no credit, so
    /// each of its datagrams must be consumed before the next event is taken.
    pub fn read(&mut self, id: StreamId) -> Incoming<'_> {
        self.streams.all.get_mut(&id).map_or(Incoming::Nothing, |stream| stream.read())
    }

    /// Drops so many of the bytes that were last read. For a flow, that must be all of them.
    pub fn consume(&mut self, now: Instant, id: StreamId, bytes: usize) {
        let round_trip = self.connection.as_ref().map_or(Default::default(), |it| it.1.min_rtt());
        self.streams.change(id, |stream| stream.consume(bytes, now, round_trip));
    }

    /// Why the other end has given the stream up, if it has. What came before can still be read.
    pub fn reset(&self, id: StreamId) -> Option<Reset> {
        self.streams.all.get(&id)?.reset
    }

    /// How many bytes a TCP stream takes just now.
    pub fn room(&self, id: StreamId) -> usize {
        self.streams.all.get(&id).map_or(0, |stream| stream.room())
    }

    /// Takes bytes for a TCP stream, which must have [room](Self::room) for them.
    pub fn write(&mut self, id: StreamId, bytes: &[u8]) {
        self.streams.change(id, |stream| stream.write(bytes));
    }

    /// Says that a TCP stream's last byte has been written.
    pub fn end(&mut self, id: StreamId) {
        self.streams.change(id, Stream::end);
    }

    /// Takes a flow's datagram, unless it is too long or too many wait.
    pub fn send(&mut self, id: StreamId, datagram: &[u8]) -> bool {
        self.streams.change(id, |stream| stream.send(datagram)) == Some(true)
    }

    /// Gives a stream up. Without a reason, it must have ended in both directions.
    pub fn release(&mut self, id: StreamId, reason: Option<Reset>) {
        self.streams.change(id, |stream| stream.release(reason));
    }

    /// The stream's place in the quota, which stays taken for as long as this is held.
    pub fn hold(&self, id: StreamId) -> Option<Arc<Loan>> {
        self.streams.all.get(&id)?.loan.clone()
    }

    /// Whether both ends have released every stream, so that closing the tunnel loses nothing.
    pub fn is_idle(&self) -> bool {
        self.streams.all.is_empty()
    }

    /// A count that grows while this end's data is being sent.
    pub fn progress(&self) -> u64 {
        self.connection.as_ref().map_or(0, |it| it.1.stats().frame_tx.stream)
    }
}
