//! A connected socket for each of the server's addresses that is in use.
//!
//! A connected socket keeps its source address. So a first ticket, which repeats bytes of its exchange,
//! leaves from where that did, and nothing leaves from a new address until the change has been seen.

use crate::udp::runs::{MAX_MESSAGE_BYTES, MAX_RUN, Segmenter, Segments};
use crate::udp::{self, offload};
use arrayvec::ArrayVec;
use mctiny_core::client::Transmit;
use mctiny_core::kernels::secrecy::wipe;
use std::collections::{BTreeMap, btree_map::Entry};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};

/// Datagrams read from a socket at a time, so that a flood cannot hold up the timers.
const MAX_READS: usize = 512;

#[derive(Default)]
pub(super) struct Sockets(pub BTreeMap<SocketAddr, UdpSocket>, Reader, Segmenter);

impl Sockets {
    /// Sends datagrams in their order, and each run of them as one message. `complain` hears of those
    /// that cannot be sent.
    pub fn send(&mut self, mut due: &[Transmit], mut complain: impl FnMut(SocketAddr, io::Error)) {
        while let [first, ..] = due {
            let (to, length) = (first.to, first.datagram.len());
            let alike = due.iter().take_while(|it| (it.to, it.datagram.len()) == (to, length));
            let (count, is_whole) = self.2.plan(to.ip(), length, alike.count());
            let run = due.split_off(..count).unwrap_or_default();
            let failure = match is_whole.then(|| self.send_whole(to, run)) {
                Some(Ok(())) => continue,
                outcome => outcome.and_then(Result::err),
            };
            // A run that fails has sent nothing. Segmentation was at fault only if these get through.
            let faults = run.iter().filter_map(|it| self.send_one(to, &it.datagram).err());
            if let (0, Some(cause)) = (faults.map(|it| complain(to, it)).count(), failure) {
                self.2.note_failure(to.ip(), &cause);
            }
        }
    }

    /// A policer or a faulty driver may drop runs without a word, and a lossy link loses less of single
    /// datagrams at a time.
    pub fn note_loss(&mut self) {
        self.0.keys().for_each(|address| self.2.pause(address.ip()));
    }

    fn send_whole(&mut self, to: SocketAddr, run: &[Transmit]) -> io::Result<()> {
        let run: ArrayVec<_, MAX_RUN> = run.iter().map(|it| &it.datagram[..]).collect();
        offload::send(self.socket(to)?, &run)
    }

    fn send_one(&mut self, to: SocketAddr, datagram: &[u8]) -> io::Result<usize> {
        let socket = self.socket(to)?;
        // The first failure may only report what became of an earlier datagram.
        socket.send(datagram).or_else(|_| socket.send(datagram))
    }

    fn socket(&mut self, to: SocketAddr) -> io::Result<&UdpSocket> {
        Ok(match self.0.entry(to) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let socket = udp::connect(to)?;
                self.2.is_possible = offload::can_segment(&socket);
                offload::coalesce(&socket);
                entry.insert(socket)
            }
        })
    }

    /// Passes on each datagram and each complaint that has come.
    pub fn receive(&mut self, mut deliver: impl FnMut(SocketAddr, io::Result<&[u8]>)) {
        for (&from, socket) in &self.0 {
            let receive =
                |room: &mut _| offload::receive(socket, room).map(|it| (from, it.0, it.1));
            self.1.read_by(receive, MAX_READS, |it| deliver(from, it.map(|it| it.1)));
        }
    }

    /// Whether the route to `server` now starts at another address than its socket does.
    pub fn has_moved(&self, server: SocketAddr) -> io::Result<bool> {
        let source = udp::source(&udp::connect(server)?);
        Ok(self.0.get(&server).is_some_and(|socket| udp::source(socket) != source))
    }

    /// Closes all the others, whose addresses then get new ports.
    pub fn keep_only(&mut self, server: Option<SocketAddr>) {
        self.0.retain(|&address, _| Some(address) == server);
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.0.values().map(AsFd::as_fd)
    }
}

/// The room for one message.
pub(super) struct Reader(Vec<u8>);

impl Default for Reader {
    fn default() -> Reader {
        // No message is longer, so no datagram is cut to a legal length.
        Reader(vec![0; MAX_MESSAGE_BYTES])
    }
}

impl Reader {
    /// Passes on up to `most` of the datagrams and errors that a socket has, and keeps no copy.
    pub fn read(
        &mut self,
        socket: &UdpSocket,
        most: usize,
        deliver: impl FnMut(io::Result<(SocketAddr, &[u8])>),
    ) {
        let receive = |room: &mut _| socket.recv_from(room).map(|it| (it.1, it.0, None));
        self.read_by(receive, most, deliver);
    }

    /// `receive` gives a message's sender, its length and that of its segments. The last message is
    /// passed on whole, even beyond `most`.
    fn read_by(
        &mut self,
        receive: impl Fn(&mut [u8]) -> io::Result<(SocketAddr, usize, Option<usize>)>,
        most: usize,
        mut deliver: impl FnMut(io::Result<(SocketAddr, &[u8])>),
    ) {
        let mut count = 0;
        while count < most {
            match receive(&mut self.0) {
                Ok((sender, length, step)) => {
                    let segments = Segments::new(0..length, step);
                    count += segments.len();
                    segments.for_each(|bytes| deliver(Ok((sender, &self.0[bytes]))));
                    wipe(&mut self.0[..length]);
                }
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                Err(cause) => {
                    count += 1;
                    deliver(Err(cause));
                }
            }
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
