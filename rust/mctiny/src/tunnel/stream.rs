//! A stream as a program that uses this library holds it.

use mctiny_tunnel::Reset;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// What a pair of local sockets cannot say: whether its end is a clean one.
#[derive(Debug, Default)]
pub struct Fate {
    /// The other end of the tunnel has sent its last byte.
    pub has_ended: AtomicBool,
    pub reset: OnceLock<Reset>,
}

/// A connection through a tunnel, which behaves as a blocking TCP connection does.
///
/// A read gives 0 bytes only if the other end has finished. After a reset, or the end of the tunnel, it
/// fails with [`ErrorKind::ConnectionReset`], or with [`ErrorKind::ConnectionRefused`] if the server has
/// not taken the stream. `&Stream` reads and writes too, so two threads can share one.
#[derive(Debug)]
pub struct Stream {
    socket: UnixStream,
    fate: Arc<Fate>,
    /// A client's tunnel lasts as long as its streams. This is dropped last.
    pub(crate) owner: Option<Arc<dyn std::any::Any + Send + Sync>>,
}

impl Stream {
    /// A stream, and the end of it that a tunnel's thread serves.
    pub(crate) fn pair() -> io::Result<(Stream, super::pipe::Pipe)> {
        let ((socket, other), fate) = (UnixStream::pair()?, Arc::<Fate>::default());
        rustix::io::ioctl_fionbio(&other, true)?;
        let pipe = super::pipe::Pipe::local(mio::net::UnixStream::from_std(other), fate.clone());
        Ok((Stream { socket, fate, owner: None }, pipe))
    }

    /// Says that nothing more will be written. The other end reads an end of file, and can still write.
    pub fn finish(&self) -> io::Result<()> {
        self.socket.shutdown(Shutdown::Write)
    }

    /// Resets the connection, so that the other end does not take what it has read for all.
    pub fn abort(&self) {
        self.fate.reset.get_or_init(|| Reset::Aborted);
        // It fails only if the connection is over already.
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    /// How long a read, and a write, may wait. By default they wait for as long as the tunnel lasts.
    pub fn set_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.socket.set_read_timeout(timeout).and(self.socket.set_write_timeout(timeout))
    }

    /// Whether the other end has finished, and all that it has sent is on its way to this one's reader.
    pub(crate) fn has_ended(&self) -> bool {
        self.fate.has_ended.load(SeqCst)
    }

    /// Fails if it has been reset.
    pub(crate) fn check(&self) -> io::Result<()> {
        self.fate.reset.get().map_or(Ok(()), |_| Err(self.failure()))
    }

    fn failure(&self) -> io::Error {
        match self.fate.reset.get().copied().unwrap_or(Reset::Broken) {
            reset @ (Reset::Aborted | Reset::Broken) => {
                io::Error::new(ErrorKind::ConnectionReset, reset.to_string())
            }
            refusal => io::Error::new(ErrorKind::ConnectionRefused, refusal.to_string()),
        }
    }

    fn explain(&self, cause: io::Error) -> io::Error {
        let is_over = matches!(cause.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        if is_over && self.fate.reset.get().is_some() { self.failure() } else { cause }
    }
}

/// A thread that panics has not written all that it meant to.
impl Drop for Stream {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.abort();
        }
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (&self.socket).read(buffer) {
            Ok(0) if !buffer.is_empty() && !self.has_ended() => Err(self.failure()),
            outcome => outcome.map_err(|cause| self.explain(cause)),
        }
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&self.socket).write(bytes).map_err(|cause| self.explain(cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self).read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
