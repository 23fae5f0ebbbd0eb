//! The text protocol of wireguard-go and its like, on the socket that they make for an interface.

use crate::Key;
use crate::wireguard::{Interface, Peer, is_readable};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

const SOCKETS: &str = "/var/run/wireguard";
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Userspace {
    address: SocketAddrUnix,
    /// The connection of an operation that has timed out. No other begins until that one has ended, or
    /// an older key could overtake a newer one.
    overdue: Option<OwnedFd>,
}

struct Patient<'a>(&'a OwnedFd);

impl Read for Patient<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let is_ready = is_readable(self.0.as_fd(), PATIENCE)?;
        Ok(if is_ready { rustix::io::read(self.0, room) } else { Err(Errno::TIMEDOUT) }?)
    }
}

/// Each method gives `None` if no program has the socket. The allocator erases their buffers.
impl Userspace {
    pub fn new(interface: &Interface) -> io::Result<Userspace> {
        let address = SocketAddrUnix::new(format!("{SOCKETS}/{interface}.sock"))?;
        Ok(Userspace { address, overdue: None })
    }

    pub fn read(&mut self, visit: &mut dyn FnMut(&Peer, &Key)) -> io::Result<Option<u32>> {
        let (mut mark, mut last) = (0, None::<(Peer, Key)>);
        let found = self.run("get=1\n\n", |name, value| {
            match name {
                "fwmark" => mark = value.parse().ok()?,
                "public_key" => {
                    let next = (hex::FromHex::from_hex(value).ok()?, Key::default());
                    last.replace(next).iter().for_each(|(peer, key)| visit(peer, key));
                }
                "preshared_key" => {
                    hex::decode_to_slice(value, last.as_mut()?.1.expose_mut()).ok()?
                }
                _ => {}
            }
            Some(())
        })?;
        last.iter().for_each(|(peer, key)| visit(peer, key));
        Ok(found.map(|()| mark))
    }

    pub fn set(&mut self, peer: &Peer, key: &Key) -> io::Result<Option<()>> {
        let (peer, key) = (hex::encode(peer), hex::encode(key.expose()));
        let text = format!("set=1\npublic_key={peer}\nupdate_only=true\npreshared_key={key}\n\n");
        self.run(&text, |_, _| Some(()))
    }

    /// `take` gets each line of the reply, and gives `None` for one that makes no sense.
    fn run(
        &mut self,
        operation: &str,
        take: impl FnMut(&str, &str) -> Option<()>,
    ) -> io::Result<Option<()>> {
        if let Some(overdue) = &self.overdue
            && !is_readable(overdue.as_fd(), Duration::ZERO)?
        {
            return Err(Errno::TIMEDOUT.into());
        }
        self.overdue = None;
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        match net::connect(&socket, &self.address) {
            Err(Errno::NOENT | Errno::CONNREFUSED) => return Ok(None),
            outcome => outcome?,
        }
        // A new socket has room for all of it.
        rustix::io::write(&socket, operation.as_bytes())?;
        let outcome = read_reply(BufReader::new(Patient(&socket)), take);
        let is_overdue = outcome.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::TimedOut);
        self.overdue = is_overdue.then_some(socket);
        outcome.map(Some)
    }
}

fn read_reply(
    mut reply: impl BufRead,
    mut take: impl FnMut(&str, &str) -> Option<()>,
) -> io::Result<()> {
    let mut line = String::new();
    loop {
        line.clear();
        reply.read_line(&mut line)?;
        match line.strip_suffix('\n').and_then(|it| it.split_once('=')).ok_or(Errno::PROTO)? {
            ("errno", "0") => return Ok(()),
            ("errno", number) => {
                let number = number.trim_start_matches('-').parse().unwrap_or(libc::EPROTO);
                return Err(io::Error::from_raw_os_error(number));
            }
            (name, value) => take(name, value).ok_or(Errno::PROTO)?,
        }
    }
}
