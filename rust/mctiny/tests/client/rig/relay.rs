//! A relay on loopback that gives one client's datagrams the faults of a [`Link`].

use super::link::{Faults, Link, ms};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

/// Runs `client` with the address of a relay to `server`.
pub fn through<T: Send>(
    server: SocketAddr,
    faults: Faults,
    seed: u64,
    client: impl FnOnce(SocketAddr) -> T + Send,
) -> T {
    let [front, back] = [(); 2].map(|()| UdpSocket::bind((server.ip(), 0)).unwrap());
    back.connect(server).unwrap();
    let (address, stop) = (front.local_addr().unwrap(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| relay(&front, &back, faults, seed, &stop));
        let result = scope.spawn(move || client(address)).join();
        stop.store(true, Ordering::Relaxed);
        result.unwrap()
    })
}

fn relay(front: &UdpSocket, back: &UdpSocket, faults: Faults, seed: u64, stop: &AtomicBool) {
    for socket in [front, back] {
        socket.set_nonblocking(true).unwrap();
    }
    let (mut up, mut down) = (Link::new(faults, 2 * seed), Link::new(faults, 2 * seed + 1));
    let (start, mut buffer, mut client) = (Instant::now(), vec![0; 1 << 16], None);
    while !stop.load(Ordering::Relaxed) {
        while let Ok((len, source)) = front.recv_from(&mut buffer) {
            client = Some(source);
            up.send(start.elapsed(), (), &buffer[..len]);
        }
        while let (Ok(len), Some(client)) = (back.recv(&mut buffer), client) {
            down.send(start.elapsed(), client, &buffer[..len]);
        }
        // A datagram that cannot be sent is one more loss.
        while let Some(((), query)) = up.receive(start.elapsed()) {
            let _ = back.send(&query);
        }
        while let Some((client, reply)) = down.receive(start.elapsed()) {
            let _ = front.send_to(&reply, client);
        }
        let arrivals = up.next_arrival().into_iter().chain(down.next_arrival());
        let wait = arrivals.map(|time| time.saturating_sub(start.elapsed())).fold(ms(20), Ord::min);
        let mut events = [front, back].map(|socket| PollFd::new(socket, PollFlags::IN));
        let _ = poll(&mut events, Some(&Timespec::try_from(wait).unwrap()));
    }
}
