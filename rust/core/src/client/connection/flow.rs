//! Keeping the messages within the window.

use super::Connection;
use crate::client::channel::Received;
use crate::client::interface::ShortTermKey;
use crate::client::message::Message;
use crate::session::Answer;
use core::time::Duration;

impl<K: ShortTermKey, T> Connection<K, T> {
    pub(super) fn window_room(&self) -> usize {
        self.window.room(self.messages.iter().filter_map(|it| it.flight).map(|it| it.bytes).sum())
    }

    /// The request that is answered has left the path, and so have those before it. On a slow link the
    /// later ones stand in a queue behind it, so they are not overdue yet.
    pub(super) fn free_window(&mut self, now: Duration, reply: &Received) {
        let (overdue, mut passed, mut wanted) = (now + self.upkeep.timeout(), 0, 0);
        for message in &mut self.messages {
            wanted += message.request_bytes(&self.channel);
            let Some(flight) = message.flight else { continue };
            if reply.number >= flight.next_number || message.numbers().any(|it| it == reply.number)
            {
                (passed, message.flight) = (passed + flight.bytes, None);
            } else if reply.answer() != Answer::Elsewhere {
                message.due = message.due.max(Some(overdue));
            }
        }
        self.window.on_passed(passed, wanted, &self.upkeep.rtt);
    }

    /// Takes the overdue requests for lost.
    pub(super) fn expire_flights(&mut self, now: Duration) {
        for message in self.messages.iter_mut().filter(|it| it.is_due(now)) {
            if message.flight.take().is_some() {
                self.window.on_overdue(now, false, &self.upkeep.rtt);
            }
        }
    }

    /// How many keep-alives the waiting messages need: one for each that lacks a ticket and fits the
    /// window. A full window needs one too, whose reply empties it even if the application is silent.
    pub(super) fn wanted_fetches(&self) -> usize {
        let mut room = self.window_room();
        if room == 0 {
            let is_held_back = |it: &&Message<T>| it.flight.is_none();
            return self.messages.iter().filter(is_held_back).take(1).count();
        }
        let waiting = self.messages.iter().filter(|it| it.due.is_none());
        let fits = |it: &&Message<T>| {
            let left = room.saturating_sub(it.request_bytes(&self.channel));
            core::mem::replace(&mut room, left) > 0
        };
        waiting.take_while(fits).count()
    }
}
