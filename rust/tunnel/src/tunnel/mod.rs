//! One end of one tunnel: its keys, its QUIC connection, and its timers.

mod stalls;
mod streams;

pub use streams::StreamId;

use crate::Side;
use crate::addresses::Addresses;
use crate::frames::Protocol;
use crate::packet::{Outgoing, Packet, RUN, Workspace};
use crate::parts::{self, Joiner};
use crate::quic::{self, Nudge};
use crate::quota::{Quota, Shortage};
use crate::schedule::Keys;
use crate::stack::cleanly;
use arrayvec::ArrayVec;
use bytes::{Bytes, BytesMut};
use mctiny_kernels::secrecy::wipe;
use mctiny_params::{MAX_DATAGRAM_BYTES, MAX_TUNNEL_PAYLOAD_BYTES};
use quinn_proto::{Connection, ConnectionError, ConnectionHandle, DatagramEvent, Endpoint};
use stalls::Stalls;
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::Arc;
use std::time::{Duration, Instant};
use streams::Streams;

/// A tunnel ends when nothing has been heard for this long.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// And when its client has not finished the handshake by then.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
/// A silence is worth acting on once it has lasted this long, and so many round trips.
const LEAST_SILENCE: Duration = Duration::from_secs(1);
const SILENT_ROUND_TRIPS: u32 = 4;
/// What a client's QUIC takes for the server's address, which only its session knows.
const SERVER: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 1));

/// What a tunnel tells its caller.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// The handshake is over, so the peer is known to get packets at this address.
    Ready(SocketAddr),
    /// A client has opened a stream to the service with this name. The caller must release it in the end.
    Opened(StreamId, Protocol, Vec<u8>),
    /// It has tried to, and has been refused.
    Refused(Shortage),
    /// The stream may have something to read, room to write, or a reset.
    Changed(StreamId),
}

/// Why a tunnel is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// This end has closed it.
    Closed,
    /// The other end has.
    ClosedByPeer,
    /// Nothing has been heard for too long.
    Silent,
    /// One end has broken QUIC's rules.
    Faulty,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Ending::Closed => "this end has closed the tunnel",
            Ending::ClosedByPeer => "the other end has closed the tunnel",
            Ending::Silent => "nothing has been heard through the tunnel for too long",
            Ending::Faulty => "the tunnel's transport has failed",
        })
    }
}

/// One end of a tunnel.
///
/// Its caller passes on each packet, calls [`handle_timeout`](Self::handle_timeout), attends to each
/// event of [`poll_event`](Self::poll_event), sends all that [`poll_transmit`](Self::poll_transmit)
/// gives, and waits until [`poll_timeout`](Self::poll_timeout). Once it has an
/// [`ending`](Self::ending), every stream that has not ended is to be reset.
pub struct Tunnel {
    side: Side,
    /// A client has none until its order is granted. Its streams wait meanwhile.
    pub(crate) keys: Option<Box<Keys>>,
    /// The longest packet.
    limit: usize,
    joiner: Joiner,
    endpoint: Endpoint,
    connection: Option<Box<(ConnectionHandle, Connection)>>,
    streams: Streams,
    handshake_ends: Option<Instant>,
    addresses: Addresses,
    stalls: Stalls,
    nudge: Nudge,
    ending: Option<Ending>,
}

impl Tunnel {
    pub(crate) fn new(side: Side, quota: Arc<Quota>, now: Instant) -> Tunnel {
        let nudge = Nudge::default();
        Tunnel {
            side,
            keys: None,
            limit: MAX_DATAGRAM_BYTES,
            joiner: Joiner::default(),
            endpoint: quic::endpoint(side, &nudge),
            connection: None,
            streams: Streams::new(quota, now),
            handshake_ends: None,
            addresses: Addresses::default(),
            stalls: Stalls::default(),
            nudge,
            ending: None,
        }
    }

    /// `limit` is the longest packet.
    pub(crate) fn start(&mut self, now: Instant, keys: Box<Keys>, limit: usize) {
        self.keys = Some(keys);
        (self.limit, self.handshake_ends) = (limit, Some(now + HANDSHAKE_TIMEOUT));
        if self.side == Side::Client {
            let connection = self.endpoint.connect(now, quic::client(&self.nudge), SERVER, "");
            self.connection = Some(Box::new(connection.expect("the settings are valid")));
        }
    }

    fn quic(&mut self) -> Option<&mut Connection> {
        self.connection.as_mut().map(|it| &mut it.1)
    }

    /// Takes packets that have come from one address, and returns whether any was authentic and new.
    pub fn receive(
        &mut self,
        work: &mut Workspace,
        now: Instant,
        from: SocketAddr,
        packets: &[Packet],
    ) -> bool {
        let from = if self.side == Side::Client { SERVER } else { from };
        let mut was_heard = false;
        for run in packets.chunk_by(|a, b| a.id == b.id).flat_map(|alike| alike.chunks(RUN)) {
            let mut payloads = ArrayVec::new();
            cleanly(|| self.open_run(work, now, from, run, &mut payloads));
            was_heard |= !payloads.is_empty();
            for (counter, payload) in payloads {
                let datagram = self.joiner.take(run[0].id, counter, payload);
                datagram.into_iter().for_each(|datagram| self.deliver(now, from, datagram));
            }
        }
        if let Some(quic) = self.connection.as_ref().filter(|_| was_heard) {
            self.stalls.hear(now, &quic.1.stats().frame_rx, self.patience());
        }
        was_heard
    }

    /// Adds the counter and the payload of each that is authentic and new. They all have one id.
    fn open_run(
        &mut self,
        work: &mut Workspace,
        now: Instant,
        from: SocketAddr,
        run: &[Packet],
        payloads: &mut ArrayVec<(u64, BytesMut), RUN>,
    ) {
        let (id, Some(keys)) = (run[0].id, &mut self.keys) else { return };
        let Some(key) = keys.key_of(&mut work.hasher, &id) else { return };
        let opened = work.open(&key, run);
        payloads.extend(opened.filter(|it| keys.accept(&mut work.hasher, now, &id, it.0)));
        if !payloads.is_empty() {
            self.addresses.hear(from, id, keys.is_current(&id));
        }
    }

    #[inline(never)]
    fn deliver(&mut self, now: Instant, from: SocketAddr, datagram: BytesMut) {
        let unused = &mut Vec::new();
        match self.endpoint.handle(now, from, None, None, datagram, unused) {
            Some(DatagramEvent::ConnectionEvent(_, event)) => {
                let Some((_, quic)) = self.connection.as_deref_mut() else { return };
                let before = quic.remote_address();
                quic.handle_event(event);
                self.addresses.has_new_path |= quic.remote_address() != before;
            }
            Some(DatagramEvent::NewConnection(first)) if self.connection.is_none() => {
                self.connection = self.endpoint.accept(first, now, unused, None).ok().map(Box::new);
            }
            Some(DatagramEvent::NewConnection(second)) => self.endpoint.ignore(second),
            Some(DatagramEvent::Response(_)) | None => {}
        }
    }

    /// How long a silence must last to be worth acting on.
    pub(crate) fn patience(&self) -> Duration {
        LEAST_SILENCE.max(SILENT_ROUND_TRIPS * self.round_trip())
    }

    fn round_trip(&self) -> Duration {
        self.connection.as_ref().map_or(Duration::ZERO, |it| it.1.rtt())
    }

    /// When an answer is overdue, if one is awaited.
    pub(crate) fn falls_silent(&self) -> Option<Instant> {
        self.stalls.unanswered.map(|since| since + self.patience())
    }

    /// Whether an answer is overdue.
    pub fn is_silent(&self, now: Instant) -> bool {
        self.falls_silent().is_some_and(|then| then <= now)
    }

    /// Has one packet sent now, however many are in flight.
    pub(crate) fn nudge(&mut self, now: Instant) {
        self.stalls.nudge_now(now);
    }

    /// Says that a client sends from a new address, or to one. No id is seen at both. A tunnel
    /// whose handshake is under way ends.
    pub fn moved(&mut self, work: &mut Workspace, now: Instant) {
        cleanly(|| self.keys.iter_mut().for_each(|keys| keys.shed_id(&mut work.hasher, now)));
        match self.quic() {
            // A server takes a handshake from one address alone.
            Some(quic) if quic.stats().frame_rx.handshake_done == 0 => self.close(now),
            Some(quic) => {
                quic.path_changed(now);
                self.nudge(now);
            }
            None => {}
        }
    }

    /// Tells the peer, once, that the tunnel is over.
    pub fn close(&mut self, now: Instant) {
        self.quic().into_iter().for_each(|it| it.close(now, 0u8.into(), Bytes::new()));
        self.ending.get_or_insert(Ending::Closed);
    }

    /// Why it is over, if it is.
    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// Whether the handshake is over, and the tunnel is not.
    pub fn is_ready(&self) -> bool {
        self.keys.is_some() && self.handshake_ends.is_none() && self.ending.is_none()
    }

    /// When something is due next, unless a packet comes first.
    pub fn poll_timeout(&mut self) -> Option<Instant> {
        let keys = self.keys.as_ref().map(|keys| keys.poll_timeout());
        let own = [keys, self.handshake_ends, self.stalls.poll_timeout()];
        own.into_iter().chain(self.quic().map(Connection::poll_timeout)).flatten().min()
    }

    /// Does all that is due at `now`.
    pub fn handle_timeout(&mut self, work: &mut Workspace, now: Instant) {
        if let Some(keys) = self.keys.as_mut().filter(|keys| keys.poll_timeout() <= now) {
            cleanly(|| keys.handle_timeout(&mut work.hasher, now));
            self.joiner.clear();
        }
        if self.handshake_ends.is_some_and(|end| end <= now) {
            self.ending.get_or_insert(Ending::Silent);
        }
        self.quic().into_iter().for_each(|it| it.handle_timeout(now));
    }

    /// The oldest event that has not been taken.
    pub fn poll_event(&mut self, now: Instant) -> Option<Event> {
        let (handle, quic) = &mut **self.connection.as_mut()?;
        while let Some(event) = quic.poll_endpoint_events() {
            self.endpoint
                .handle_event(*handle, event)
                .into_iter()
                .for_each(|it| quic.handle_event(it));
        }
        while self.ending.is_none() {
            if let Some(event) = self.streams.poll_event(quic, now) {
                return Some(event);
            }
            match quic.poll()? {
                quinn_proto::Event::Connected => {
                    self.handshake_ends = None;
                    return Some(Event::Ready(quic.remote_address()));
                }
                quinn_proto::Event::Stream(event) => self.streams.take(quic, now, event),
                quinn_proto::Event::ConnectionLost { reason } => {
                    self.ending = Some(match reason {
                        ConnectionError::ApplicationClosed(_) => Ending::ClosedByPeer,
                        ConnectionError::TimedOut => Ending::Silent,
                        _ => Ending::Faulty,
                    });
                }
                _ => {}
            }
        }
        None
    }

    /// Replaces `packets` with the next to send, of which there are at most [`RUN`]. For a server, it
    /// returns where they go.
    pub fn poll_transmit(
        &mut self,
        work: &mut Workspace,
        now: Instant,
        packets: &mut Outgoing,
    ) -> Option<SocketAddr> {
        let (mut datagrams, mut payloads) = std::mem::take(&mut work.plaintext);
        let next = self.next_datagrams(now, &mut datagrams);
        if let (Some((to, length)), Some(keys)) = (next, &mut self.keys) {
            if self.addresses.send(to) {
                cleanly(|| keys.shed_id(&mut work.hasher, now));
            }
            let run: ArrayVec<_, RUN> = match parts::count(length, self.limit) {
                1 => datagrams.chunks(length).collect(),
                _ => {
                    datagrams
                        .chunks(length)
                        .for_each(|it| parts::cut(it, self.limit, &mut payloads));
                    payloads.iter().collect()
                }
            };
            let sender = &mut keys.sender;
            cleanly(|| {
                work.seal((&sender.key, &sender.id, sender.counter), self.side, &run, packets)
            });
            sender.counter += run.len() as u64;
        }
        wipe(&mut datagrams);
        datagrams.clear();
        payloads.clear();
        work.plaintext = (datagrams, payloads);
        next.map(|(to, _)| to)
    }

    /// Returns their destination, and the length of all but the last.
    fn next_datagrams(&mut self, now: Instant, bytes: &mut Vec<u8>) -> Option<(SocketAddr, usize)> {
        let patience = self.patience();
        let is_nudged = self.stalls.take_nudge(now);
        // Suspended keys seal only the word that the tunnel is over.
        if self.keys.as_ref().is_some_and(|keys| keys.is_suspended) && self.ending.is_none() {
            return None;
        }
        let quic = &mut self.connection.as_mut()?.1;
        self.addresses.may_have_peer(quic.remote_address()).then_some(())?;
        let most = RUN / parts::count(MAX_TUNNEL_PAYLOAD_BYTES, self.limit);
        let transmit = loop {
            let transmit = match is_nudged && !quic.is_handshaking() {
                true => {
                    quic.ping();
                    self.nudge.during(|| quic.poll_transmit(now, 1, bytes))?
                }
                false => quic.poll_transmit(now, most, bytes)?,
            };
            // A probe of the address that a client has left would show one id at both.
            if transmit.destination == quic.remote_address() && self.addresses.admits(now) {
                break transmit;
            }
            wipe(bytes);
            bytes.clear();
        };
        self.stalls.send(now, self.side, &quic.stats().frame_tx, patience);
        Some((transmit.destination, transmit.segment_size.unwrap_or(transmit.size)))
    }
}
