//! Moving bytes between a tunnel's stream and a socket, with each way that either can end.

use super::stream::Fate;
use mctiny_core::kernels::secrecy::wipe;
use mctiny_tunnel::{Incoming, Reset, StreamId, Tunnel};
use mio::event::Event;
use mio::net::{TcpStream, UnixStream};
use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use rustix::net::{Shutdown, shutdown, sockopt};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

trait Socket: Read + Write + AsFd + Send {}
impl<T: Read + Write + AsFd + Send> Socket for T {}

/// Unless it has ended cleanly, dropping it resets the socket's connection.
pub struct Pipe {
    socket: Box<dyn Socket>,
    /// That of the library's stream at the socket's other end. A TCP socket has none.
    fate: Option<Arc<Fate>>,
    /// What goes to the socket before the stream's bytes.
    pub preface: Vec<u8>,
    may_read: bool,
    may_write: bool,
    /// A read no longer tells of a reset once a write has.
    has_failed: bool,
    /// Whether the socket's end has gone to the stream, and the stream's to the socket.
    has_passed_end: [bool; 2],
}

impl Pipe {
    pub fn tcp(socket: TcpStream) -> io::Result<Pipe> {
        // The kernel then resets the connection even if this process is killed.
        sockopt::set_socket_linger(&socket, Some(Duration::ZERO))?;
        sockopt::set_socket_keepalive(&socket, true)?;
        socket.set_nodelay(true)?;
        Ok(Pipe::new(Box::new(socket), None))
    }

    pub fn local(socket: UnixStream, fate: Arc<Fate>) -> Pipe {
        Pipe::new(Box::new(socket), Some(fate))
    }

    fn new(socket: Box<dyn Socket>, fate: Option<Arc<Fate>>) -> Pipe {
        let (may_read, may_write, has_failed, has_passed_end) = (true, true, false, [false; 2]);
        Pipe { socket, fate, preface: Vec::new(), may_read, may_write, has_failed, has_passed_end }
    }

    pub fn register(&self, registry: &Registry, token: Token) -> io::Result<()> {
        let both = Interest::READABLE | Interest::WRITABLE;
        registry.register(&mut SourceFd(&self.socket.as_fd().as_raw_fd()), token, both)
    }

    /// The outcome of a connection that has been under way, or `None` if it still is.
    pub fn connection(&self) -> Option<io::Result<()>> {
        match sockopt::socket_error(&self.socket).and_then(|pending| pending) {
            Ok(()) => rustix::net::getpeername(&self.socket).is_ok().then_some(Ok(())),
            Err(cause) => Some(Err(cause.into())),
        }
    }

    pub fn note(&mut self, event: &Event) {
        self.has_failed |= event.is_error();
        self.may_read |= event.is_readable() || event.is_read_closed() || self.has_failed;
        self.may_write |= event.is_writable() || event.is_write_closed();
    }

    /// Moves all that both sides take. Once the stream is over, it releases that, and returns the
    /// other end's reset if there was one.
    pub fn pump(
        &mut self,
        (tunnel, id): (&mut Tunnel, StreamId),
        now: Instant,
        scratch: &mut [u8],
    ) -> Option<Result<(), Reset>> {
        self.has_failed |= self.write(tunnel, id, now).is_err();
        self.has_failed |= self.read(tunnel, id, scratch).is_err();
        let reset = tunnel.reset(id);
        if reset.is_some() || self.has_failed || self.is_aborted() {
            self.tell(reset.unwrap_or(Reset::Aborted));
            tunnel.release(id, Some(Reset::Aborted));
            return Some(reset.map_or(Ok(()), Err));
        }
        (self.has_passed_end == [true; 2]).then(|| {
            // What the kernel has not sent yet must outlive the socket.
            let _ = sockopt::set_socket_linger(&self.socket, None);
            tunnel.release(id, None);
            Ok(())
        })
    }

    /// Resets a connection that has no stream.
    pub fn refuse(self, reason: Reset) {
        self.tell(reason);
    }

    /// The first reason is the one that the library's stream gives.
    fn tell(&self, reason: Reset) {
        self.fate.iter().for_each(|fate| _ = fate.reset.set(reason));
    }

    fn is_aborted(&self) -> bool {
        self.fate.as_ref().is_some_and(|fate| fate.reset.get().is_some())
    }

    fn write(&mut self, tunnel: &mut Tunnel, id: StreamId, now: Instant) -> io::Result<()> {
        while self.may_write && !self.has_passed_end[1] && !self.has_failed {
            let is_preface = !self.preface.is_empty();
            let next = if is_preface { Incoming::Data(&self.preface) } else { tunnel.read(id) };
            match next {
                Incoming::Data(bytes) => match ready(self.socket.write(bytes))? {
                    Some(count) if is_preface => drop(self.preface.drain(..count)),
                    Some(count) => tunnel.consume(now, id, count),
                    None => self.may_write = false,
                },
                Incoming::End => {
                    self.has_passed_end[1] = true;
                    self.fate.iter().for_each(|fate| fate.has_ended.store(true, SeqCst));
                    shutdown(&self.socket, Shutdown::Write)?;
                }
                Incoming::Nothing => break,
            }
        }
        Ok(())
    }

    fn read(&mut self, tunnel: &mut Tunnel, id: StreamId, scratch: &mut [u8]) -> io::Result<()> {
        while (self.may_read || self.has_failed) && !self.has_passed_end[0] {
            let room = &mut scratch[..tunnel.room(id)];
            if room.is_empty() {
                break;
            }
            match ready(self.socket.read(room))? {
                Some(0) | None if self.has_failed || self.is_aborted() => break,
                Some(0) => {
                    self.has_passed_end[0] = true;
                    tunnel.end(id);
                }
                Some(count) => {
                    tunnel.write(id, &room[..count]);
                    wipe(&mut room[..count]);
                }
                None => self.may_read = false,
            }
        }
        Ok(())
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        if self.has_passed_end != [true; 2] {
            self.tell(Reset::Broken);
        }
    }
}

/// `None` if the socket would have had to wait. It never does, so nothing interrupts it.
fn ready(outcome: io::Result<usize>) -> io::Result<Option<usize>> {
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => Ok(None),
        outcome => outcome.map(Some),
    }
}
