//! A connected socket for each of the server's addresses that is in use.
//!
//! A connected socket keeps its source address. So a first ticket, which repeats bytes of its exchange,
//! leaves from where that did, and nothing leaves from a new address until the change has been seen.

use crate::udp::runs::{MAX_MESSAGE_BYTES, MAX_RUN, Segmenter, Segments};
use crate::udp::{self, offload};
use arrayvec::ArrayVec;
use mctiny_core::client::Transmit;
use mctiny_core::kernels::secrecy::wipe;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use std::collections::{BTreeMap, btree_map::Entry};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};
use std::thread;
use std::time::Duration;

/// Datagrams read from a socket at a time, so that a flood cannot hold up the timers.
const MAX_READS: usize = 512;

#[derive(Default)]
pub(super) struct Sockets(pub BTreeMap<SocketAddr, UdpSocket>, Reader, Segmenter);

impl Sockets {
    /// Sends datagrams in their order, and each run of them as one message. `complain` hears of those
    /// that cannot be sent.
    pub fn send(&mut self, due: &[Transmit], mut complain: impl FnMut(SocketAddr, io::Error)) {
        for alike in due.chunk_by(|a, b| a.to == b.to).flat_map(|it| it.chunks(MAX_RUN)) {
            let datagrams: ArrayVec<_, MAX_RUN> = alike.iter().map(|it| &it.datagram[..]).collect();
            self.send_to(alike[0].to, &datagrams, |cause| complain(alike[0].to, cause));
        }
    }

    /// The same for datagrams to one address.
    pub fn send_to(
        &mut self,
        to: SocketAddr,
        mut due: &[&[u8]],
        mut complain: impl FnMut(io::Error),
    ) {
        while let [first, ..] = due {
            let alike = due.iter().take_while(|it| it.len() == first.len());
            let (count, is_whole) = self.2.plan(to.ip(), first.len(), alike.count());
            let run = due.split_off(..count).unwrap_or_default();
            let failure = match is_whole.then(|| offload::send(self.socket(to)?, run)) {
                Some(Ok(())) => continue,
                outcome => outcome.and_then(Result::err),
            };
            // A run that fails has sent nothing. Segmentation was at fault only if these get through.
            let faults = run.iter().filter_map(|it| self.send_one(to, it).err());
            if let (0, Some(cause)) = (faults.map(&mut complain).count(), failure) {
                self.2.note_failure(to.ip(), &cause);
            }
        }
    }

    /// A policer or a faulty driver may drop runs without a word, and a lossy link loses less of single
    /// datagrams at a time.
    pub fn note_loss(&mut self) {
        self.0.keys().for_each(|address| self.2.pause(address.ip()));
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
                udp::enlarge(&socket);
                entry.insert(socket)
            }
        })
    }

    /// Passes on each datagram and each complaint that has come.
    pub fn receive(&mut self, mut deliver: impl FnMut(SocketAddr, io::Result<&[u8]>)) {
        for (&from, socket) in &self.0 {
            self.1.read(socket, |received| deliver(from, received));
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

/// Waits for up to `wait`, or until one of `descriptors` is readable.
pub(super) fn wait_for<'a>(descriptors: impl Iterator<Item = BorrowedFd<'a>>, wait: Duration) {
    let mut events =
        Vec::from_iter(descriptors.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)));
    // A socket's own timeout would round the pacer's waits up to scheduler ticks.
    let time = Timespec::try_from(wait).ok();
    if poll(&mut events, time.as_ref()).is_err_and(|it| it != Errno::INTR) {
        thread::sleep(wait);
    }
}

/// The room for one message.
struct Reader(Vec<u8>);

impl Default for Reader {
    fn default() -> Reader {
        // No message is longer, so no datagram is cut to a legal length.
        Reader(vec![0; MAX_MESSAGE_BYTES])
    }
}

impl Reader {
    /// Passes on up to [`MAX_READS`] of the datagrams and errors that a socket has, and keeps no copy. The
    /// last message is passed on whole, even beyond that.
    fn read(&mut self, socket: &UdpSocket, mut deliver: impl FnMut(io::Result<&[u8]>)) {
        let mut count = 0;
        while count < MAX_READS {
            match offload::receive(socket, &mut self.0) {
                Ok((length, step)) => {
                    let segments = Segments::new(0..length, step);
                    count += segments.len();
                    segments.for_each(|bytes| deliver(Ok(&self.0[bytes])));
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
