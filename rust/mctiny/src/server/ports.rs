//! The forwarder's sockets, on ports that no reply to an earlier message can still be bound for.
//!
//! The system hands a closed socket's port to a later one, which would then take a late reply for
//! its own, and give it to another client.

use crate::udp;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

/// The rest of a port that got no reply, and of one that may get a second.
const RESTS: [Duration; 2] = [Duration::from_secs(60), Duration::from_secs(1)];
/// Either also lasts until so many more of its kind are closed. Linux has about 28,000.
const LEAST_CLOSED: usize = 2048;
const DRAWS: usize = 32;

type PortSet = Box<[u8]>;

/// The ports closed in this period and in the last.
struct ClosedPorts {
    sets: [PortSet; 2],
    closed: usize,
    since: Instant,
    rest: Duration,
}

impl ClosedPorts {
    fn holds(&mut self, port: u16, now: Instant) -> bool {
        if self.closed >= LEAST_CLOSED && now >= self.since + self.rest {
            self.sets.reverse();
            self.sets[0].fill(0);
            (self.closed, self.since) = (0, now);
        }
        self.sets.iter().any(|set| set[usize::from(port / 8)] >> (port % 8) & 1 == 1)
    }

    fn add(&mut self, port: u16) {
        self.sets[0][usize::from(port / 8)] |= 1 << (port % 8);
        self.closed += 1;
    }
}

pub struct Ports([ClosedPorts; 2]);

impl Ports {
    pub fn new() -> Ports {
        let (sets, since) = (|| [(); 2].map(|()| vec![0; 1 << 13].into()), Instant::now());
        Ports(RESTS.map(|rest| ClosedPorts { sets: sets(), closed: 0, since, rest }))
    }

    pub fn open(&mut self, back_end: SocketAddr, now: Instant) -> io::Result<UdpSocket> {
        for _ in 0..DRAWS {
            let socket = udp::connect(back_end)?;
            let port = socket.local_addr()?.port();
            if !self.0.iter_mut().any(|resting| resting.holds(port, now)) {
                return Ok(socket);
            }
        }
        // With no port to close, no period would end.
        self.0.iter_mut().for_each(|resting| resting.closed += 1 << 8);
        Err(io::Error::other("every local port may still get a reply to an earlier message"))
    }

    pub fn close(&mut self, socket: UdpSocket, was_answered: bool) {
        if let Ok(address) = socket.local_addr() {
            self.0[usize::from(was_answered)].add(address.port());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn no_port_is_used_again_within_its_rest() {
        let back_end = UdpSocket::bind("127.0.0.1:0").unwrap();
        let (mut ports, mut seen, now) = (Ports::new(), BTreeSet::new(), Instant::now());
        // By chance alone, hundreds of these would be repeats.
        for number in 0..6000 {
            let socket = ports.open(back_end.local_addr().unwrap(), now).unwrap();
            assert!(seen.insert(socket.local_addr().unwrap().port()));
            ports.close(socket, number % 2 == 0);
        }
    }

    #[test]
    fn a_rest_ends_only_after_both_its_time_and_its_count() {
        let Ports([mut resting, _]) = Ports::new();
        let (start, rest) = (resting.since, resting.rest);
        let fill = |resting: &mut ClosedPorts| (0..LEAST_CLOSED).for_each(|_| resting.add(2));
        fill(&mut resting);
        resting.add(1);
        assert!(resting.holds(1, start + rest) && resting.holds(1, start + 9 * rest));
        fill(&mut resting);
        assert!(resting.holds(1, start + rest * 3 / 2) && !resting.holds(1, start + 2 * rest));
    }
}
