//! A server's or a client's connection to the helper.

use super::request::{REPLY_BYTES, Request, Way, parse_reply};
use super::{Interface, Peer, is_readable, rights};
use crate::{Error, Key, Result};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

/// Where a service manager has the sockets of the helpers that it runs.
const SOCKETS: &str = "/run/mctiny-wireguard";
/// More than the helper itself waits for WireGuard.
const PATIENCE: Duration = Duration::from_secs(15);

/// When it is dropped, or its process dies, every key that it has set becomes a random one.
pub struct Link {
    pub interface: Interface,
    socket: OwnedFd,
    /// Whether a request has had no reply yet. No other is made until it has, so they keep their order.
    is_owed: bool,
}

impl Link {
    /// Connects to the service manager's helper if there is one, and else starts one with the rights of
    /// this process.
    pub fn open(interface: &Interface) -> Result<Link> {
        let path = PathBuf::from(format!("{SOCKETS}/{interface}.sock"));
        let connect = || {
            let (kind, flags) = (SocketType::SEQPACKET, SocketFlags::CLOEXEC);
            let socket = net::socket_with(AddressFamily::UNIX, kind, flags, None)?;
            net::connect(&socket, &SocketAddrUnix::new(&path)?).map(|()| socket)
        };
        let socket = match connect() {
            Ok(socket) => socket,
            Err(_) if rights::has_net_admin() => start_helper(interface)
                .map_err(|cause| Error::io("start WireGuard's helper", cause))?,
            Err(Errno::NOENT | Errno::CONNREFUSED) => {
                return Err(Error::new(format_args!("this process may not set the keys of {interface}"))
                    .of_rights(format_args!(
                        "start it as root, or run `systemctl enable --now mctiny-wireguard@{interface}.socket`"
                    )));
            }
            Err(cause) => return Err(Error::cannot("connect to", &path)(cause)),
        };
        Ok(Link { interface: interface.clone(), socket, is_owed: false })
    }

    /// Gives the peer this key until that time on the steady clock. If the interface or the peer is not
    /// there, it gets the key when it comes.
    pub fn set(&mut self, peer: Peer, key: &Key, until: Duration) -> Result<()> {
        self.ask("set a key on", &Request::Set { peer, key: key.clone(), until }).map(drop)
    }

    /// Gives the peer a random key.
    pub fn shut_out(&mut self, peer: Peer) -> Result<()> {
        self.set(peer, &Key::default(), Duration::ZERO)
    }

    /// The fwmark of the packets that are routed past the interface, or 0.
    pub fn mark(&mut self) -> Result<u32> {
        self.ask("read the settings of", &Request::Mark)
    }

    pub fn leads_inside(&mut self, way: Way) -> Result<bool> {
        self.ask("look for routes through", &Request::Route(way)).map(|verdict| verdict != 0)
    }

    /// Fails once the helper has ended.
    pub fn require_helper(&self) -> Result<()> {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let mut events = [PollFd::new(&self.socket, PollFlags::empty())];
        match poll(&mut events, Some(&Timespec::default())) {
            Ok(1) => Err(Error::new(format_args!(
                "the helper that sets the keys of {} has ended",
                self.interface
            ))
            .advise("start this again, which makes them random")),
            _ => Ok(()),
        }
    }

    fn ask(&mut self, action: &str, request: &Request) -> Result<u32> {
        let outcome = self.exchange(request);
        outcome.map_err(|cause| Error::io(format_args!("{action} {}", self.interface), cause))
    }

    fn exchange(&mut self, request: &Request) -> io::Result<u32> {
        if self.is_owed {
            self.receive(Duration::ZERO)?;
        }
        // A confined thread has `write`, and not `send`.
        rustix::io::retry_on_intr(|| rustix::io::write(&self.socket, request.write().expose()))?;
        self.is_owed = true;
        parse_reply(self.receive(PATIENCE)?)
    }

    fn receive(&mut self, patience: Duration) -> io::Result<[u8; REPLY_BYTES]> {
        let mut reply = [0; REPLY_BYTES];
        if !is_readable(self.socket.as_fd(), patience)? {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "its helper does not answer"));
        }
        if rustix::io::read(&self.socket, &mut reply)? != REPLY_BYTES {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "its helper has ended"));
        }
        self.is_owed = false;
        Ok(reply)
    }
}

/// It waits for the helper, so that the keys are random by the time that this process has ended.
impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.exchange(&Request::End);
    }
}

#[allow(clippy::zombie_processes, reason = "the helper outlives this process")]
fn start_helper(interface: &Interface) -> io::Result<OwnedFd> {
    let (kind, flags) = (SocketType::SEQPACKET, SocketFlags::CLOEXEC);
    let (near, far) = net::socketpair(AddressFamily::UNIX, kind, flags, None)?;
    let mut helper = Command::new(std::env::current_exe()?);
    helper.arg0("mctiny").args(["wireguard", "--", &interface.0]).stdin(far).stdout(Stdio::null());
    // In a group of its own, it is still there to make the keys random when this one's is killed.
    helper.process_group(0).spawn().map(|_| near)
}
