//! The process that holds the right to change an interface.
//!
//! Its standard input is a connection to the program that started it, or else a service manager's
//! socket that takes such connections. It changes nothing but the pre-shared keys of peers that the
//! interface has, and it tells nobody a key.

mod device;
mod kernel;
mod netlink;
mod peers;
mod routes;
mod userspace;

use super::request::{REQUEST_BYTES, Request, write_reply};
use super::{Interface, rights};
use crate::system_clock;
use crate::{Error, Result, Secret, confine, console, memory};
use device::Machine;
use peers::{Owner, Peers, Survey};
use routes::Routes;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{self, SocketFlags, SocketType, sockopt};
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// A server has one connection, and so has each client of the interface. One more is closed.
const MAX_CONNECTIONS: usize = 256;
/// Room for a server's clients, and for as many that it has revoked.
const MAX_PEERS: usize = 2 * crate::server::MAX_CLIENTS;
/// How often the interface is looked over, and the longest wait, which a suspend does not shorten.
const TICK: Duration = Duration::from_millis(500);
/// A large interface is looked over less often, so that this takes a twentieth of the time.
const SURVEY_SHARE: u32 = 20;
const MOST_SURVEY_INTERVAL: Duration = Duration::from_secs(10);

struct Helper {
    interface: Interface,
    peers: Peers<Machine>,
    routes: Routes,
    listener: Option<OwnedFd>,
    connections: Vec<(Owner, OwnedFd)>,
    last_owner: Owner,
    next_survey: Duration,
    /// Whether WireGuard was too slow to take a random key. The helper then stays until it has.
    is_behind: bool,
    warnings: Vec<String>,
}

/// Serves until `stop` is set, or the program that started it has gone. All keys are then random.
pub fn run(interface: Interface, stop: &AtomicBool) -> Result<()> {
    let input = rustix::stdio::stdin();
    if sockopt::socket_type(input) != Ok(SocketType::SEQPACKET) {
        return Err(Error::argument(
            "this helper takes its requests from a socket on standard input",
        )
        .advise("give --wireguard to a server or a client, which starts it"));
    }
    let set_up = || {
        rights::keep_only_net_admin()?;
        rustix::io::ioctl_fionbio(input, true)?;
        let (input, listens) = (input.try_clone_to_owned()?, sockopt::socket_acceptconn(input)?);
        let (listener, connections) =
            if listens { (Some(input), Vec::new()) } else { (None, vec![(0, input)]) };
        io::Result::Ok(Helper {
            peers: Peers::new(Machine::new(&interface)?, MAX_PEERS),
            routes: Routes::new(&interface)?,
            interface: interface.clone(),
            listener,
            connections,
            last_owner: 0,
            next_survey: system_clock::steady() + TICK,
            is_behind: false,
            warnings: Vec::new(),
        })
    };
    let mut helper =
        set_up().map_err(|it| Error::io(format_args!("take charge of {interface}"), it))?;
    confine::restrict_wireguard_helper().unwrap_or_else(console::warn);
    while !stop.load(Relaxed) && helper.has_work() {
        let ready = helper.wait();
        memory::erased_after(|| helper.attend(&ready));
    }
    Ok(())
}

impl Helper {
    fn has_work(&self) -> bool {
        self.listener.is_some() || !self.connections.is_empty() || self.is_behind
    }

    /// Returns for each connection, and then for the listener, whether it has something.
    fn wait(&self) -> Vec<bool> {
        let sockets = self.connections.iter().map(|it| &it.1).chain(&self.listener);
        let mut events = Vec::from_iter(sockets.map(|socket| PollFd::new(socket, PollFlags::IN)));
        let due = self.next_survey.min(self.peers.next_lapse());
        let _ = poll(
            &mut events,
            due.saturating_sub(system_clock::steady()).min(TICK).try_into().ok().as_ref(),
        );
        events.iter().map(|event| !event.revents().is_empty()).collect()
    }

    /// Each connection gets one request in a turn, so none can put off an expiry.
    fn attend(&mut self, ready: &[bool]) {
        if self.peers.lapse(system_clock::steady()).is_err()
            || system_clock::steady() >= self.next_survey
        {
            let _ = self.survey();
        }
        let has_caller = ready.get(self.connections.len()) == Some(&true);
        for place in (0..self.connections.len()).rev().filter(|&place| ready[place]) {
            if self.serve(place).is_none() {
                let (owner, _) = self.connections.remove(place);
                let _ = self.end(Some(owner));
            }
        }
        let listener = self.listener.as_ref().filter(|_| has_caller);
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let new = listener.and_then(|listener| net::accept_with(listener, flags).ok());
        match new {
            Some(_) if self.connections.len() == MAX_CONNECTIONS => {
                warn(format_args!("refused a connection: {MAX_CONNECTIONS} others are open"));
            }
            Some(new) => {
                self.last_owner += 1;
                self.connections.push((self.last_owner, new));
            }
            None => {}
        }
    }

    /// Answers one request. `None` ends the connection, as anything but a request does.
    fn serve(&mut self, place: usize) -> Option<()> {
        // With the spare byte, a longer packet is not cut to a request.
        let (mut bytes, owner) =
            (Secret::<{ REQUEST_BYTES + 1 }>::default(), self.connections[place].0);
        let length = rustix::io::read(&self.connections[place].1, bytes.expose_mut()).ok()?;
        let outcome = match Request::parse(&bytes.expose()[..length])? {
            Request::Set { peer, key, until } => {
                self.peers.set(system_clock::steady(), owner, peer, (&key, until)).map(|()| 0)
            }
            Request::Mark => self.survey(),
            Request::Route(way) => Ok(self.routes.leads_inside(way).into()),
            Request::End => self.end(Some(owner)).map(|()| 0),
        };
        rustix::io::write(&self.connections[place].1, &write_reply(outcome)).ok().map(drop)
    }

    fn end(&mut self, owner: Option<Owner>) -> io::Result<()> {
        self.peers.end(owner).inspect_err(|cause| {
            self.is_behind |= cause.kind() == io::ErrorKind::TimedOut;
            warn(format_args!("cannot make the keys of {} random: {cause}", self.interface));
        })
    }

    /// Mends the interface's keys, tells what has gone amiss, and returns its fwmark.
    fn survey(&mut self) -> io::Result<u32> {
        let began = system_clock::steady();
        let found = self.peers.survey();
        let took = system_clock::steady() - began;
        self.next_survey = began + took + (took * SURVEY_SHARE).clamp(TICK, MOST_SURVEY_INTERVAL);
        self.is_behind = found.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::TimedOut);
        let warnings = self.describe(&found);
        warnings.iter().filter(|it| !self.warnings.contains(it)).for_each(warn);
        self.warnings = warnings;
        Ok(found?.map_or(0, |it| it.mark))
    }

    fn describe(&self, found: &io::Result<Option<Survey>>) -> Vec<String> {
        use base64ct::{Base64, Encoding};
        let interface = &self.interface;
        match found {
            Err(cause) => vec![format!("cannot keep the keys of {interface}: {cause}")],
            Ok(None) => {
                vec![format!("there is no WireGuard interface {interface}; waiting for it")]
            }
            Ok(Some(Survey { missing, .. })) => Vec::from_iter(missing.map(|peer| {
                let peer = Base64::encode(&peer, &mut [0; 44]).unwrap_or_default().to_owned();
                format!("{interface} has no peer {peer}; it gets its key once it is added")
            })),
        }
    }
}

/// After a panic too.
impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.end(None);
    }
}

/// Waiting for a reader would put off an expiry.
fn warn(warning: impl std::fmt::Display) {
    if console::log_has_room() {
        console::warn(warning);
    }
}
