//! A client's end of the tunnel: the one peer whose key it sets, and the way past the interface.

use super::{Interface, Link, Peer, Way};
use crate::{Key, Result, udp};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Once it has set the peer's key, that is random whenever this has not given it one.
pub struct DeviceEnd {
    link: Arc<Mutex<Link>>,
    peer: Peer,
}

impl DeviceEnd {
    /// From now on, no socket of this process's clients leads into the interface.
    pub fn open(interface: &Interface, peer: Peer) -> Result<DeviceEnd> {
        let link = Arc::new(Mutex::new(Link::open(interface)?));
        let weak = Arc::downgrade(&link);
        let steering = move |socket: &UdpSocket, to| {
            steer(&mut lock(&*weak.upgrade().ok_or(io::ErrorKind::BrokenPipe)?), socket, to)
        };
        udp::STEERING.get_or_init(|| Box::new(steering));
        Ok(DeviceEnd { link, peer })
    }

    pub fn shut_out(&self) -> Result<()> {
        lock(&self.link).shut_out(self.peer)
    }

    pub fn set(&self, key: &Key, until: Duration) -> Result<()> {
        lock(&self.link).set(self.peer, key, until)
    }

    /// Fails once the helper has ended. Nothing would then end the last key, so another one does that.
    pub fn require_helper(&self) -> Result<()> {
        let link = lock(&self.link);
        link.require_helper().inspect_err(|_| {
            let _ = Link::open(&link.interface).and_then(|mut other| other.shut_out(self.peer));
        })
    }
}

fn lock(link: &Mutex<Link>) -> MutexGuard<'_, Link> {
    link.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has the socket routed as the interface's own packets are. The interface may have been made again, so
/// this asks each time.
fn steer(link: &mut Link, socket: &UdpSocket, to: SocketAddr) -> io::Result<()> {
    let wanted = link.mark().map_err(io::Error::other)?;
    let is_marked = wanted == 0 || udp::set_mark(socket, wanted).is_ok();
    let way = Way {
        from: (IpAddr::from(Ipv4Addr::UNSPECIFIED), 0).into(),
        to,
        mark: if is_marked { wanted } else { 0 },
        user: rustix::process::geteuid().as_raw(),
    };
    // An address with a zone names its interface itself.
    let has_zone = matches!(to, SocketAddr::V6(to) if to.scope_id() != 0);
    if has_zone || !link.leads_inside(way).map_err(io::Error::other)? {
        return Ok(());
    }
    let advice = match is_marked {
        true => "give an address of the server outside the tunnel, or add a route to it".into(),
        false => format!(
            "this client may not use the interface's fwmark, so once the interface is up, run `{}`",
            super::rule_past(to, "dport", to.port())
        ),
    };
    Err(io::Error::other(format!(
        "the route leads through {}, which needs this exchange for its key; {advice}",
        link.interface
    )))
}
