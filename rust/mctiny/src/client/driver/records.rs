//! What the loop does for a server that a service record names.

use super::{Driver, TICK};
use crate::client::follower::{Follower, LastSession, Listing};
use crate::client::target::{Host, ServerKey};
use crate::params::HASH_BYTES;
use crate::text::parse_set;
use crate::{Error, Result};
use mctiny_core::client::{Event, WantedKey};
use std::sync::Arc;
use std::time::Duration;

pub(super) struct Following {
    follower: Follower,
    /// The record that the connection goes by.
    listing: Option<Arc<Listing>>,
    /// The identity of the last attempt.
    identity: Option<[u8; HASH_BYTES]>,
    /// The place in the record at which the first attempt starts, if the caller has chosen one.
    start: Option<usize>,
    next_check: Duration,
}

impl<T: 'static> Driver<T> {
    /// Starts where the follower's last session was, if the target has a follower.
    pub(super) fn start_following(&mut self) {
        let Host::Listed(follower) = &self.target.host else { return };
        let listing = follower.last_session().map(|LastSession { listing, identity, .. }| {
            self.connection.handle_record(Duration::ZERO, &listing.signed.record());
            self.connection.prefer(&identity);
            listing
        });
        let (follower, next_check) = (follower.clone(), Duration::ZERO);
        let (identity, start) = (None, None);
        self.following = Some(Following { follower, listing, identity, start, next_check });
    }

    /// Starts with the identity in this place of the record, counted round and round, and not with that of
    /// the last session.
    pub fn start_at(&mut self, place: usize) {
        self.following.iter_mut().for_each(|it| it.start = Some(place));
        self.prefer_start();
    }

    fn prefer_start(&mut self) {
        if let Some(Following { listing: Some(listing), start, .. }) = &mut self.following
            && let Some(place) = start.take()
        {
            let identities = listing.signed.record().identities;
            self.connection.prefer(&identities[place % identities.len()]);
        }
    }

    /// Passes on a newer record, and says when one is needed. It returns whether the connection may go
    /// on, and waits for up to a tick if not.
    pub(super) fn follow(&mut self) -> bool {
        let Some(following) = &mut self.following else { return true };
        if self.clock.now() < following.next_check {
            return true;
        }
        let Some(newest) = following.follower.listing_within(TICK) else { return false };
        let now = self.clock.now();
        following.next_check = now + TICK;
        if self.connection.is_unanswered(now) {
            following.follower.hurry();
        }
        if let Some(newest) = newest
            && following.listing.as_ref().is_none_or(|held| held.serial() < newest.serial())
        {
            self.aim += u64::from(self.connection.handle_record(now, &newest.signed.record()));
            following.listing = Some(newest);
            self.prefer_start();
        }
        true
    }

    /// Does a record's part in an event, before the rest is done. An error has ended the attempt.
    pub(super) fn attend_to_record(&mut self, event: &Event<T>) -> Result<()> {
        let Some(following) = &mut self.following else { return Ok(()) };
        let Following { follower, listing, identity, .. } = following;
        match event {
            Event::LookUp | Event::Prepare => {
                let valid = follower.require_valid(listing.clone());
                let listing =
                    valid.map_err(|it| self.connection.fail_attempt(self.clock.now(), it))?;
                if matches!(event, Event::LookUp) {
                    self.choose_key(&listing).map_err(|fault| self.give_up_identity(fault))?;
                }
            }
            Event::Connected(..) => {
                if let (Some(listing), Some(identity)) = (listing.clone(), *identity) {
                    let key = self.target.key.clone();
                    follower.note_session(LastSession { listing, identity, key });
                }
            }
            Event::Failed(_) => follower.hurry(),
            _ => {}
        }
        Ok(())
    }

    /// Where the attempt is to look for its server.
    pub(super) fn host(&mut self) -> Result<Host> {
        match self.following.as_ref().and_then(|it| it.listing.as_ref()) {
            Some(listing) => {
                listing.host().map_err(|it| self.connection.fail_attempt(self.clock.now(), it))
            }
            None => Ok(self.target.host.clone()),
        }
    }

    /// Takes the failure of a key that has the wanted hash, and is of no use.
    pub(super) fn give_up_identity(&mut self, fault: Error) -> Error {
        let Some(listing) = self.following.as_ref().and_then(|it| it.listing.as_ref()) else {
            return fault;
        };
        self.connection.skip_identity();
        self.connection.fail_attempt(self.clock.now(), listing.blame(fault))
    }

    fn choose_key(&mut self, listing: &Listing) -> Result<()> {
        let (Some(following), Some(hash)) = (&mut self.following, self.connection.identity())
        else {
            return Ok(());
        };
        let wanted = WantedKey { hash, params: Some(parse_set(listing.signed.record().set)?) };
        let is_same = following.identity.replace(hash) == Some(hash);
        self.aim += u64::from(!is_same);
        if !is_same
            || !matches!(self.target.key, ServerKey::Known(set, _) if Some(set) == wanted.params)
        {
            // The last identity's key must not outlive a failure.
            self.target.key = ServerKey::Listed;
            self.target.key = following.follower.key(wanted)?;
        }
        let is_wanted = matches!(self.target.key, ServerKey::Wanted(..));
        self.connection.set_download(is_wanted.then_some(wanted));
        Ok(())
    }
}
