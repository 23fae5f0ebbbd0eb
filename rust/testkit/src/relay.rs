//! A relay on loopback, which can watch, drop, change, answer or delay what passes.

use crate::link::{Faults, Link, ms};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::collections::HashMap;
use std::net::{SocketAddr, UdpSocket};
use std::sync::mpsc::{TryRecvError, channel};
use std::thread;
use std::time::Instant;

/// A datagram on its way.
#[derive(Clone)]
pub struct Packet {
    pub bytes: Vec<u8>,
    pub client: SocketAddr,
    /// Whether it goes to the client.
    pub is_reply: bool,
}

impl Packet {
    pub fn is_of_session(&self) -> bool {
        matches!(self.bytes[..], [.., 0 | 1, 4..=6])
    }

    /// What goes back in the server's place.
    pub fn answered(&self, bytes: Vec<u8>) -> Packet {
        Packet { bytes, client: self.client, is_reply: true }
    }
}

/// Runs `client` with the address of a relay to `server`. What `pass` makes of a packet goes on.
pub fn through<T>(
    server: SocketAddr,
    pass: impl FnMut(Packet) -> Option<Packet> + Send,
    client: impl FnOnce(SocketAddr) -> T,
) -> T {
    relay(server, [0, 1].map(|seed| Link::new(Faults::default(), seed)), pass, client)
}

/// The same through a path with these faults each way.
pub fn impaired<T>(
    server: SocketAddr,
    faults: Faults,
    seed: u64,
    client: impl FnOnce(SocketAddr) -> T,
) -> T {
    relay(server, [0, 1].map(|way| Link::new(faults, 2 * seed + way)), Some, client)
}

fn relay<T>(
    server: SocketAddr,
    mut links: [Link<SocketAddr>; 2],
    mut pass: impl FnMut(Packet) -> Option<Packet> + Send,
    client: impl FnOnce(SocketAddr) -> T,
) -> T {
    let bind = || {
        let socket = UdpSocket::bind((server.ip(), 0)).unwrap();
        socket.set_nonblocking(true).map(|()| socket).unwrap()
    };
    let (front, (running, stop)) = (bind(), channel::<()>());
    let address = front.local_addr().unwrap();
    let carry = move || {
        // Each port of a client gets one of the relay's, as behind a NAT.
        let mut backs = HashMap::<SocketAddr, UdpSocket>::new();
        let (start, mut buffer) = (Instant::now(), vec![0; 1 << 16]);
        while stop.try_recv() == Err(TryRecvError::Empty) {
            let sockets = backs.iter().map(|(client, back)| (Some(*client), back));
            for (owner, socket) in sockets.chain([(None, &front)]) {
                while let Ok((length, source)) = socket.recv_from(&mut buffer) {
                    let (bytes, client) = (buffer[..length].into(), owner.unwrap_or(source));
                    if let Some(it) = pass(Packet { bytes, client, is_reply: owner.is_some() }) {
                        links[usize::from(it.is_reply)].send(start.elapsed(), it.client, &it.bytes);
                    }
                }
            }
            // A datagram that cannot be sent is one more loss.
            while let Some((client, query)) = links[0].receive(start.elapsed()) {
                let _ = backs.entry(client).or_insert_with(bind).send_to(&query, server);
            }
            while let Some((client, reply)) = links[1].receive(start.elapsed()) {
                let _ = front.send_to(&reply, client);
            }
            let arrivals = links.iter().filter_map(Link::next_arrival);
            let wait = arrivals.map(|at| at.saturating_sub(start.elapsed())).fold(ms(20), Ord::min);
            let sockets = backs.values().chain([&front]);
            let mut events = Vec::from_iter(sockets.map(|it| PollFd::new(it, PollFlags::IN)));
            let _ = poll(&mut events, Some(&Timespec::try_from(wait).unwrap()));
        }
    };
    thread::scope(|scope| {
        // Dropping this ends the relay, also when the client panics.
        let _running = running;
        scope.spawn(carry);
        client(address)
    })
}
