//! A server whose identities and addresses come from a service record, and change with it.

use super::{Connection, Event, Stage};
use crate::client::download::WantedKey;
use crate::client::interface::ShortTermKey;
use crate::record::Record;
use alloc::{string::String, vec::Vec};
use core::fmt::Display;
use core::time::Duration;
use mctiny_params::HASH_BYTES;

/// A download or an exchange that has had no new reply for this long is worth a look for a new record.
const SUSPICIOUS: Duration = Duration::from_secs(1);

impl<K: ShortTermKey, T> Connection<K, T> {
    /// Takes the record to go by from now on, which the caller has verified. Call it when there is no
    /// event left to take.
    ///
    /// If it does not name the session's identity, that session ends at once, each message that has been
    /// sent ends as [`Unconfirmed`](crate::client::Failure::Unconfirmed), and an exchange follows. If it
    /// does not lead to the session's address, the session serves on until another address answers.
    ///
    /// It returns whether the answers to earlier events are out of date, and must not be given.
    pub fn handle_record(&mut self, now: Duration, record: &Record) -> bool {
        let addresses = Vec::from_iter(record.addresses.iter().copied().map(String::from));
        let old = self.listed.replace((record.set.into(), addresses));
        self.end_pause();
        self.choice.start_over();
        if old == self.listed && self.choice.all == record.identities {
            return false;
        }
        let (set, addresses) = old.unwrap_or_default();
        self.choice.update(record.identities);
        if addresses.iter().any(|address| !record.addresses.contains(&&**address)) {
            self.addresses.clear();
            self.is_displaced = true;
        }
        if self.choice.lacks(self.choice.session) {
            self.channel.end();
            self.channel.moved();
            self.upkeep.reset();
            self.abandon_sent_messages("a new record withdrew the server's identity");
            (self.choice.session, self.is_withdrawn) = (None, true);
        }
        let is_thriving = self.stage == Stage::Transferring
            && self.doubt.is_none()
            && self.transfer.answered > 0
            && !self.is_unanswered(now);
        if !is_thriving || set != record.set || self.choice.lacks(self.choice.attempt) {
            self.drop_attempt();
        }
        true
    }

    /// Has the next attempt start with this one of the record's identities.
    pub fn prefer(&mut self, identity: &[u8; HASH_BYTES]) {
        self.choice.prefer(identity);
    }

    /// Which of the record's identities the attempt is for, from its [`Event::LookUp`] on.
    pub fn identity(&self) -> Option<[u8; HASH_BYTES]> {
        self.choice.attempt
    }

    /// Says whether that identity's key must be downloaded. Call it before answering the look-up.
    pub fn set_download(&mut self, download: Option<WantedKey>) {
        self.download = download;
    }

    /// Ends the attempt under way for a cause that only the caller knows, such as a record that has
    /// expired, and returns that. Another attempt follows after a pause, or with the next record.
    pub fn fail_attempt<E: Display>(&mut self, now: Duration, fault: E) -> E {
        self.events.retain(|event| !matches!(event, Event::LookUp | Event::Prepare));
        self.transfer.stop(());
        self.choice.forget_failures();
        self.fail(now, fault)
    }

    /// Has the next attempt go on to the next identity, since this one's key is of no use.
    pub fn skip_identity(&mut self) {
        self.choice.failures += 1;
    }

    /// Whether the server has stopped answering, so that a new record may tell where it has gone.
    pub fn is_unanswered(&self, now: Duration) -> bool {
        let is_stalled = self.transfer.is_quiet_since(now.saturating_sub(SUSPICIOUS));
        self.upkeep.is_silent() || is_stalled
    }

    /// Whether a record has ended the last session, and no exchange has brought another yet. Nothing may
    /// be sent or accepted meanwhile under keys that came from that session.
    pub fn is_withdrawn(&self) -> bool {
        self.is_withdrawn
    }

    /// The session's address is in order if the last look-up has found it.
    pub(super) fn check_displacement(&mut self) {
        self.is_displaced &= !self.server.is_some_and(|it| self.addresses.contains(&it));
    }
}
