//! What has gone wrong in a follower's looks, and which of it is yet to be told.
//!
//! While there is a valid record, each trouble is one warning, however long it lasts. Without one, the
//! troubles are part of the error that each attempt ends with.

use super::explain;
use crate::{Address, Error};
use mctiny_core::client::Finding;
use std::collections::VecDeque;
use std::net::SocketAddr;

/// A name can lead to ever new addresses, so the troubles of only so many are remembered.
const ADDRESSES: usize = 36;

struct Trouble {
    fault: Error,
    is_told: bool,
}

impl Trouble {
    /// Takes the place of the last one, unless it is the same.
    fn replace(place: &mut Option<Trouble>, fault: Error) {
        if place.as_ref().is_none_or(|last| last.fault != fault) {
            *place = Some(Trouble { fault, is_told: false });
        }
    }
}

pub struct Troubles {
    silence: Error,
    /// Whether an address of the directory has answered in this look.
    has_directory_answered: bool,
    /// Why none has, from the start until one does.
    directory: Option<Trouble>,
    answers: VecDeque<(SocketAddr, Finding, Trouble)>,
    machine: Option<Trouble>,
    was_valid: bool,
}

impl Troubles {
    pub fn new(directory: &Address) -> Troubles {
        let silence = explain::silent_directory(directory);
        Troubles {
            has_directory_answered: false,
            directory: Some(Trouble { fault: silence.clone(), is_told: false }),
            silence,
            answers: VecDeque::new(),
            machine: None,
            was_valid: false,
        }
    }

    pub fn begin_look(&mut self) {
        self.has_directory_answered = false;
    }

    pub fn of_directory(&mut self, fault: Error) {
        Trouble::replace(&mut self.directory, fault);
    }

    pub fn of_this_machine(&mut self, fault: Error) {
        Trouble::replace(&mut self.machine, fault);
    }

    /// A service's own addresses need not hand out its record, so their silence is no trouble.
    pub fn found(
        &mut self,
        from: SocketAddr,
        is_directory: bool,
        now: Finding,
        clock: Option<u64>,
    ) {
        if is_directory && now != Finding::Silent {
            (self.has_directory_answered, self.directory) = (true, None);
        } else if is_directory && !self.has_directory_answered {
            self.of_directory(self.silence.clone());
        }
        let last = self.answers.iter().position(|(address, ..)| *address == from);
        let last = last.and_then(|at| self.answers.remove(at));
        let is_told = last.is_some_and(|(_, then, trouble)| then == now && trouble.is_told);
        if let Some(fault) = explain::finding(from, now, clock) {
            self.answers.push_front((from, now, Trouble { fault, is_told }));
            self.answers.truncate(ADDRESSES);
        }
    }

    /// Those that bear on why there is no better record.
    pub fn all(&self) -> Vec<Error> {
        let all = self.directory.iter().chain(self.answers.iter().map(|it| &it.2));
        all.map(|trouble| trouble.fault.clone()).collect()
    }

    /// Those that are new. `held` is `None` without a record, and else has why that is not valid.
    pub fn warnings(&mut self, held: Option<Option<Error>>) -> Vec<Error> {
        let is_valid = matches!(held, Some(None));
        let was_valid = std::mem::replace(&mut self.was_valid, is_valid);
        let expiry = held.flatten().filter(|_| was_valid);
        let of_others =
            self.directory.iter_mut().chain(self.answers.iter_mut().map(|it| &mut it.2));
        let all = self.machine.iter_mut().chain(of_others.filter(|_| is_valid));
        let new =
            all.filter_map(|it| (!std::mem::replace(&mut it.is_told, true)).then_some(&it.fault));
        new.cloned().chain(expiry.map(|it| it.within("no new exchange is made"))).collect()
    }
}
