//! One stream or flow, between the frames that QUIC carries and the bytes that a program sees.

use crate::frames::{Frame, HEADER_BYTES, MAX_FLOW_DATAGRAM_BYTES, MAX_NUMBER, Protocol, Reset};
use crate::queue::Queue;
use crate::quota::{Loan, Quota, Resource, Shortage};
use crate::window::{MAX_STREAM_WINDOW, Window};
use arrayvec::ArrayVec;
use bytes::{Bytes, BytesMut};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The most bytes that a stream takes at a time.
pub const MAX_WRITE_BYTES: usize = 48 << 10;
/// The credit that each end starts with.
const LEAST_WINDOW: usize = 64 << 10;
/// A flow can always queue one datagram. With a loan it queues this much, and drops any more.
const LEAST_BACKLOG: usize = 64 << 10;
const MAX_BACKLOG: usize = 1 << 20;

/// What a stream has for its reader.
#[derive(Debug, PartialEq, Eq)]
pub enum Incoming<'a> {
    /// The next bytes, or a flow's next datagram.
    Data(&'a [u8]),
    /// Nothing just now.
    Nothing,
    /// The other end has sent all that it will, and that has been read.
    End,
}

/// Where the peer's bytes stand.
enum Reading {
    Header(ArrayVec<u8, HEADER_BYTES>),
    /// So many bytes of a name, or of data, are still to come.
    Name(Protocol, usize),
    Data(usize),
}

pub struct Stream {
    /// A server learns it from the first frame.
    pub protocol: Option<Protocol>,
    /// Until the server's caller has been told.
    pub request: Option<Vec<u8>>,
    /// Its place among the client's streams or flows.
    pub loan: Option<Arc<Loan>>,
    /// The place that it takes until its first frame has come.
    pub deposit: Option<Loan>,
    reading: Reading,
    /// What has come. In a flow, each datagram follows its frame's header.
    inbox: Queue,
    window: Window,
    /// The credit that the peer has, and what it is yet to be told of.
    granted: usize,
    owed: usize,
    has_ended: bool,
    pub reset: Option<Reset>,
    /// Frames that QUIC has not taken yet: those that it has been offered, and the later ones.
    offered: Bytes,
    outbox: BytesMut,
    backlog: Loan,
    credit: usize,
    has_sent_end: bool,
    /// Whether the caller is done with it, so that it only waits for QUIC to be.
    pub is_released: bool,
    pub is_queued: bool,
    /// Whether QUIC is done with the sending half, and with the receiving half.
    pub is_finished: [bool; 2],
}

impl Stream {
    /// A server's, before its first frame.
    pub fn new(quota: &Arc<Quota>, now: Instant) -> Stream {
        Stream {
            protocol: None,
            request: None,
            loan: None,
            deposit: None,
            reading: Reading::Header(ArrayVec::new()),
            inbox: Queue::default(),
            window: Window::new(LEAST_WINDOW..=MAX_STREAM_WINDOW, quota, now),
            granted: LEAST_WINDOW,
            owed: 0,
            has_ended: false,
            reset: None,
            offered: Bytes::new(),
            outbox: BytesMut::new(),
            backlog: quota.account(Resource::Bytes),
            credit: LEAST_WINDOW,
            has_sent_end: false,
            is_released: false,
            is_queued: false,
            is_finished: [false; 2],
        }
    }

    /// A client's.
    pub fn open(
        quota: &Arc<Quota>,
        now: Instant,
        protocol: Protocol,
        name: &[u8],
    ) -> Result<Stream, Shortage> {
        let loan = Some(Arc::new(quota.lend(protocol.resource())?));
        let mut stream = Stream { protocol: Some(protocol), loan, ..Stream::new(quota, now) };
        stream.queue(Frame::Open(protocol, name.len()), name);
        Ok(stream)
    }

    fn queue(&mut self, frame: Frame, body: &[u8]) {
        self.outbox.reserve(HEADER_BYTES + body.len());
        self.outbox.extend_from_slice(&frame.write());
        self.outbox.extend_from_slice(body);
    }

    fn unsent(&self) -> usize {
        self.offered.len() + self.outbox.len()
    }

    /// Takes what QUIC has delivered.
    pub fn take(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && !self.is_released && self.reset.is_none() {
            let wanted = match &self.reading {
                Reading::Header(start) => start.remaining_capacity(),
                Reading::Name(_, left) | Reading::Data(left) => *left,
            };
            let part = bytes.split_off(..wanted.min(bytes.len())).unwrap_or_default();
            match &mut self.reading {
                Reading::Header(start) => {
                    start.extend(part.iter().copied());
                    if let Ok(header) = start[..].try_into() {
                        start.clear();
                        if Frame::parse(header).and_then(|frame| self.take_frame(frame)).is_none() {
                            self.reset = Some(Reset::Broken);
                        }
                    }
                }
                Reading::Name(_, left) | Reading::Data(left) => {
                    *left -= part.len();
                    self.inbox.push(part);
                }
            }
            if let Reading::Name(protocol, 0) = self.reading {
                let name = std::mem::take(&mut self.inbox).all().to_vec();
                (self.protocol, self.request) = (Some(protocol), Some(name));
            }
            if let Reading::Name(_, 0) | Reading::Data(0) = self.reading {
                self.reading = Reading::Header(ArrayVec::new());
            }
        }
    }

    /// `None` if the frame breaks a rule.
    fn take_frame(&mut self, frame: Frame) -> Option<()> {
        match (self.protocol, frame) {
            (None, Frame::Open(protocol, length)) => self.reading = Reading::Name(protocol, length),
            (Some(Protocol::Tcp), Frame::Data(length)) if !self.has_ended => {
                self.granted = self.granted.checked_sub(length)?;
                self.reading = Reading::Data(length);
            }
            (Some(Protocol::Udp), Frame::Data(length @ ..=MAX_FLOW_DATAGRAM_BYTES)) => {
                self.inbox.push(&frame.write());
                self.reading = Reading::Data(length);
            }
            (Some(Protocol::Tcp), Frame::Credit(bytes)) => {
                self.credit = self.credit.saturating_add(bytes);
            }
            (Some(Protocol::Tcp), Frame::End) => self.has_ended = true,
            (Some(_), Frame::Reset(reason)) => self.reset = Some(reason),
            _ => return None,
        }
        Some(())
    }

    /// QUIC delivers no more. That is a clean end only after both ends have sent theirs.
    pub fn take_finish(&mut self) {
        self.is_finished[1] = true;
        if !(self.has_ended && self.has_sent_end) {
            self.reset.get_or_insert(Reset::Broken);
        }
    }

    pub fn read(&mut self) -> Incoming<'_> {
        match self.protocol {
            Some(Protocol::Udp) => {
                let frame = self.inbox.all().split_first_chunk();
                let datagram = frame.and_then(|(header, rest)| match Frame::parse(*header)? {
                    Frame::Data(length) => rest.get(..length),
                    _ => None,
                });
                datagram.map_or(Incoming::Nothing, Incoming::Data)
            }
            _ if !self.inbox.is_empty() => Incoming::Data(self.inbox.front()),
            _ if self.has_ended => Incoming::End,
            _ => Incoming::Nothing,
        }
    }

    pub fn consume(&mut self, bytes: usize, now: Instant, round_trip: Duration) {
        if self.protocol == Some(Protocol::Udp) {
            self.inbox.pop(HEADER_BYTES + bytes);
            // What is left is the start of a datagram, which may never end.
            if self.read() == Incoming::Nothing {
                self.inbox.shrink();
            }
            return;
        }
        self.inbox.pop(bytes);
        self.owed += bytes + self.window.pass(bytes, now, round_trip);
    }

    pub fn room(&self) -> usize {
        let is_open = self.unsent() < MAX_WRITE_BYTES / 4 && !self.has_sent_end;
        if is_open { self.credit.min(MAX_WRITE_BYTES) } else { 0 }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        assert!(bytes.len() <= self.room(), "more bytes than the stream has room for");
        self.credit -= bytes.len();
        self.queue(Frame::Data(bytes.len()), bytes);
    }

    /// Whether a flow has taken the datagram.
    pub fn send(&mut self, datagram: &[u8]) -> bool {
        let backlog = self.unsent() + HEADER_BYTES + datagram.len();
        let fits = datagram.len() <= MAX_FLOW_DATAGRAM_BYTES
            && backlog <= MAX_BACKLOG
            && self.backlog.set(backlog.saturating_sub(LEAST_BACKLOG)).is_ok();
        fits.then(|| self.queue(Frame::Data(datagram.len()), datagram)).is_some()
    }

    pub fn end(&mut self) {
        if !std::mem::replace(&mut self.has_sent_end, true) {
            self.queue(Frame::End, &[]);
        }
    }

    /// What has been written still goes first.
    pub fn release(&mut self, reason: Option<Reset>) {
        reason.inspect(|&reason| self.queue(Frame::Reset(reason), &[]));
        (self.is_released, self.inbox, self.request) = (true, Queue::default(), None);
    }

    fn owes_credit(&self) -> bool {
        self.owed >= self.window.size() / 4 && !self.has_ended && !self.is_released
    }

    /// Whether QUIC is to be given anything.
    pub fn has_output(&self) -> bool {
        !self.is_finished[0] && (self.unsent() > 0 || self.owes_credit() || self.is_released)
    }

    /// The next bytes for QUIC, if there are any. The caller cuts off those that it takes.
    pub fn output(&mut self) -> Option<&mut Bytes> {
        if self.owes_credit() && self.offered.is_empty() {
            let bytes = self.owed.min(MAX_NUMBER);
            (self.owed, self.granted) = (self.owed - bytes, self.granted + bytes);
            self.queue(Frame::Credit(bytes), &[]);
        }
        if self.offered.is_empty() {
            self.offered = std::mem::take(&mut self.outbox).freeze();
        }
        (!self.offered.is_empty()).then_some(&mut self.offered)
    }

    /// Gives back the loan for what QUIC has taken.
    pub fn note_sent(&mut self) {
        if self.offered.is_empty() {
            let _ = self.backlog.set(self.outbox.len().saturating_sub(LEAST_BACKLOG));
        }
    }
}

#[test]
fn a_flow_keeps_no_memory_for_the_datagrams_that_have_left_it() {
    let (quota, now) = (Quota::new(crate::Limits::CLIENT), Instant::now());
    let mut flow = Stream::open(&quota, now, Protocol::Udp, b"").unwrap();
    (0..1000).for_each(|_| flow.take(&[&Frame::Data(1000).write()[..], &[7; 1000]].concat()));
    flow.take(&Frame::Data(1000).write());
    (0..1000).for_each(|_| flow.consume(1000, now, Duration::ZERO));
    assert_eq!(flow.inbox.capacity(), HEADER_BYTES);
}
