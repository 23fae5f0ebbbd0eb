//! A follower's thread, which gives the core's follower its sockets, its clocks and the cache.
//!
//! It shares no socket with a session, and no slow disk or resolver here can hold a session up.

mod troubles;

use super::explain::{self, MAY_GO_BACK};
use super::kept::Kept;
use super::{Listing, RecordEvent, Shared};
use crate::client::clock::Clock;
use crate::client::sockets::{Sockets, wait_for};
use crate::client::target::Host;
use crate::record::SignedRecord;
use crate::{Address, Error, Result, random};
use mctiny_core::client::{Finding, Follower, FollowerEvent};
use mctiny_core::nonce::Prefix;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;
use troubles::Troubles;

/// The longest that it waits for a socket before it looks for notes, and for a note before it looks at
/// the wall clock.
const SOCKET_TICK: Duration = Duration::from_millis(20);
const IDLE_TICK: Duration = Duration::from_secs(1);

/// What another thread tells it.
pub enum Note {
    /// The addresses of a host, and whether that is the directory.
    Host(bool, Result<Vec<SocketAddr>>),
    Hurry,
    End,
}

pub struct Looks {
    shared: Arc<Shared>,
    follower: Follower,
    directory: Host,
    kept: Option<Kept>,
    listing: Option<Arc<Listing>>,
    sockets: Sockets,
    clock: Clock,
    /// The hosts whose look-ups are under way.
    awaited_hosts: usize,
    /// What the verifier has had of each download, for the cache.
    downloads: HashMap<SocketAddr, Vec<u8>>,
    notes: Sender<Note>,
    troubles: Troubles,
    report: Box<dyn FnMut(RecordEvent) + Send>,
}

impl Looks {
    pub(super) fn new(
        shared: Arc<Shared>,
        directory: &Address,
        notes: Sender<Note>,
        report: Box<dyn FnMut(RecordEvent) + Send>,
    ) -> Looks {
        let Shared { name, fetch, .. } = &*shared;
        let authority = name.authority().public_key();
        let follower = Follower::new(authority, name.service(), fetch.poll_interval, fetch.timeout);
        Looks {
            follower: follower.expect("the name is checked"),
            directory: Host::named(directory.clone()),
            kept: fetch.cache.as_deref().map(|folder| Kept::new(folder, name)),
            listing: None,
            sockets: Sockets::default(),
            clock: Clock::new(),
            awaited_hosts: 0,
            downloads: HashMap::new(),
            notes,
            troubles: Troubles::new(directory),
            report,
            shared,
        }
    }

    pub fn run(mut self, inbox: &Receiver<Note>) {
        self.read_cache();
        loop {
            self.turn();
            let due = self.follower.poll_timeout().unwrap_or(Duration::MAX);
            let wait = due.saturating_sub(self.clock.now());
            let first = if self.sockets.0.is_empty() {
                inbox.recv_timeout(wait.min(IDLE_TICK)).ok()
            } else {
                wait_for(self.sockets.descriptors(), wait.min(SOCKET_TICK));
                None
            };
            for note in first.into_iter().chain(inbox.try_iter()) {
                match note {
                    Note::Host(is_directory, found) => self.take_host(is_directory, found),
                    Note::Hurry => self.follower.hurry(),
                    Note::End => return,
                }
            }
        }
    }

    fn turn(&mut self) {
        let Looks { follower, sockets, clock, .. } = self;
        follower.set_clock(self.shared.clock());
        sockets.receive(|from, received| match received {
            Ok(datagram) => follower.handle_datagram(clock.now(), from, datagram),
            Err(_) => follower.handle_complaint(from),
        });
        // A record that has just come is stored before the wait for it can end.
        self.attend();
        if let Err(fault) = self.transmit() {
            self.troubles.of_this_machine(fault);
            std::thread::sleep(IDLE_TICK);
        }
        self.publish();
    }

    fn transmit(&mut self) -> Result<()> {
        let (mut jitter, mut prefix) = ([0; _], Prefix::default());
        let drawn = random::fill(&mut jitter);
        self.follower.handle_timeout(self.clock.now(), u16::from_le_bytes(jitter));
        self.attend();
        drawn?;
        loop {
            random::fill(&mut prefix)?;
            let Some(next) = self.follower.poll_transmit(self.clock.now(), &prefix) else {
                return Ok(());
            };
            self.sockets.send(&[next], |to, _| self.follower.handle_complaint(to));
        }
    }

    fn attend(&mut self) {
        while let Some(event) = self.follower.poll_event() {
            match event {
                FollowerEvent::LookUp => self.look_up(),
                FollowerEvent::Part(from, offset, bytes) => {
                    let download = self.downloads.entry(from).or_default();
                    download.truncate(offset);
                    download.extend(bytes);
                }
                FollowerEvent::Found { from, is_directory, finding } => {
                    self.sockets.0.remove(&from);
                    let bytes = self.downloads.remove(&from).filter(|_| finding == Finding::Newer);
                    self.troubles.found(from, is_directory, finding, self.shared.clock());
                    let signed = bytes.and_then(|bytes| SignedRecord::from_bytes(&bytes).ok());
                    signed.into_iter().for_each(|signed| self.keep(signed));
                }
            }
        }
    }

    fn look_up(&mut self) {
        // Another process may have stored a newer record, or the last one may not have been stored.
        match self.listing.as_ref().map(|listing| listing.signed.clone()) {
            Some(signed) => self.keep(signed),
            None => self.read_cache(),
        }
        self.troubles.begin_look();
        let own = self.listing.iter().flat_map(|listing| listing.hosts());
        for (place, host) in [self.directory.clone()].into_iter().chain(own).enumerate() {
            let notes = self.notes.clone();
            self.awaited_hosts += 1;
            host.look_up_aside(move |found| _ = notes.send(Note::Host(place == 0, found)));
        }
    }

    fn take_host(&mut self, is_directory: bool, found: Result<Vec<SocketAddr>>) {
        match found {
            Ok(found) => self.follower.handle_addresses(self.clock.now(), is_directory, &found),
            Err(fault) if is_directory => self.troubles.of_directory(fault),
            Err(_) => {}
        }
        self.awaited_hosts -= 1;
        if self.awaited_hosts == 0 {
            self.follower.handle_last_host();
        }
    }

    fn read_cache(&mut self) {
        match self.kept.as_ref().map(|kept| kept.read(None)) {
            Some(Ok(Some(signed))) => self.hold(signed, self.follower.is_settled()),
            Some(Err(fault)) => self.troubles.of_this_machine(fault.note("it counts as missing")),
            _ => {}
        }
    }

    /// Goes by this record, or by the cache's if that is no older.
    fn keep(&mut self, signed: SignedRecord) {
        let kept = self.kept.as_ref().map(|kept| kept.keep(&signed)).transpose();
        let kept = kept.unwrap_or_else(|fault| {
            self.troubles.of_this_machine(fault.note(MAY_GO_BACK));
            None
        });
        self.hold(kept.unwrap_or(signed), true);
    }

    fn hold(&mut self, signed: SignedRecord, is_news: bool) {
        if self.listing.as_ref().is_none_or(|held| held.serial() < signed.record().serial) {
            self.follower.hold(&signed.record());
            if is_news {
                (self.report)(RecordEvent::Newer(signed.clone()));
            }
            self.listing = Some(Listing::new(signed, self.listing.as_deref()).into());
        }
    }

    /// The warnings go first, since a client that makes one exchange may be gone soon after.
    fn publish(&mut self) {
        if self.follower.is_settled() {
            // The wait for the first look is one for a few round trips, which no suspend should end.
            self.clock.counts_suspends = true;
            let clock = self.shared.clock();
            let fault = self.listing.as_ref().map(|it| explain::time_fault(&it.signed, clock));
            for warning in self.troubles.warnings(fault) {
                (self.report)(RecordEvent::Warning(warning));
            }
        }
        let mut standing = self.shared.standing();
        (standing.listing, standing.troubles) = (self.listing.clone(), self.troubles.all());
        standing.is_settled = self.follower.is_settled();
        self.shared.settling.notify_all();
    }
}

/// Nobody waits for ever if the owner's `report` has panicked.
impl Drop for Looks {
    fn drop(&mut self) {
        let mut standing = self.shared.standing();
        standing.is_settled = true;
        standing.troubles = vec![Error::new("the thread that looks for records has ended")];
        self.shared.settling.notify_all();
    }
}
