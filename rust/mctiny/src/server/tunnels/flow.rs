//! A flow's socket, which no other client's replies can come to.

use crate::tunnel::FLOW_TIMEOUT;
use crate::{random, udp};
use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

/// What is kept for the back end's next address, in case this one refuses it.
const MAX_UNANSWERED_BYTES: usize = 32 << 10;

pub struct Flow {
    socket: UdpSocket,
    /// Whether its address is one that no later socket of any process is likely to have.
    is_unique: bool,
    /// What goes before each datagram.
    pub header: Vec<u8>,
    /// The first datagrams and their bytes, for as long as none has had a reply.
    unanswered: Option<(Vec<Vec<u8>>, usize)>,
    kept_since: Instant,
    used: Instant,
}

impl Flow {
    /// `may_move` says whether the back end has further addresses.
    pub fn open(to: SocketAddr, header: Vec<u8>, may_move: bool, now: Instant) -> io::Result<Flow> {
        let socket = udp::socket_for(to)?;
        // Linux has all of 127/8. With the port, that makes 38 random bits.
        let is_unique = to.is_ipv4()
            && to.ip().is_loopback()
            && rustix::net::bind(&socket, &SocketAddr::from((random_loopback()?, 0))).is_ok();
        socket.connect(to)?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        udp::enlarge(&socket);
        Ok(Flow {
            socket,
            is_unique,
            header,
            unanswered: may_move.then(Default::default),
            kept_since: now,
            used: now,
        })
    }

    pub fn register(&self, registry: &Registry, token: Token) -> io::Result<()> {
        registry.register(&mut SourceFd(&self.socket.as_raw_fd()), token, Interest::READABLE)
    }

    pub fn send(&mut self, datagram: &[u8], now: Instant) -> io::Result<()> {
        self.used = now;
        if let Some((kept, bytes)) = &mut self.unanswered {
            if kept.is_empty() {
                self.kept_since = now;
            }
            *bytes += size_of::<Vec<u8>>() + datagram.len();
            if kept.is_empty() || *bytes <= MAX_UNANSWERED_BYTES {
                kept.push(datagram.into());
            }
        }
        let joined = (!self.header.is_empty()).then(|| [&self.header, datagram].concat());
        let send = || self.socket.send(joined.as_deref().unwrap_or(datagram)).map(drop);
        match send() {
            // That only reports what became of an earlier datagram.
            Err(cause) if cause.kind() == ErrorKind::ConnectionRefused => send().and(Err(cause)),
            outcome => outcome,
        }
    }

    pub fn receive(&mut self, room: &mut [u8], now: Instant) -> io::Result<usize> {
        let length = self.socket.recv(room)?;
        (self.used, self.unanswered) = (now, None);
        Ok(length)
    }

    /// What it would send to another address, unless it has had a reply from this one.
    pub fn take_unanswered(&mut self) -> Option<Vec<Vec<u8>>> {
        self.unanswered.as_mut().map(|it| std::mem::take(it).0)
    }

    /// Erases those if they are older than a refusal can be.
    pub fn forget_unanswered(&mut self, now: Instant, patience: Duration) {
        if now - self.kept_since >= patience {
            self.take_unanswered();
        }
    }

    /// Ends the flow. Returns its socket if the port must stay taken, and until when.
    pub fn end(self, registry: &Registry) -> Option<(UdpSocket, Instant)> {
        if self.is_unique {
            return None;
        }
        // Neither is needed to keep the port. Late replies are never read, so few should be queued.
        let _ = registry.deregister(&mut SourceFd(&self.socket.as_raw_fd()));
        let _ = rustix::net::sockopt::set_socket_recv_buffer_size(&self.socket, 0);
        Some((self.socket, self.used + FLOW_TIMEOUT))
    }
}

/// It is outside 127.0/16, where a machine's own services are, and is no broadcast address.
fn random_loopback() -> io::Result<Ipv4Addr> {
    let mut bytes = [0; 3];
    random::fill(&mut bytes).map_err(io::Error::other)?;
    Ok([127, 1 + bytes[0] % 254, bytes[1], bytes[2]].into())
}
