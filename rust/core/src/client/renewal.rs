//! When a session ends for its age, and when the exchange for the next one starts.

use core::time::Duration;

/// How long a session lasts, unless a client is told otherwise. Only an exchange heals a theft.
pub const DEFAULT_RENEWAL: Duration = Duration::from_secs(3600);
/// The least time that a client can be told.
pub const LEAST_RENEWAL: Duration = Duration::from_secs(10);
/// The next exchange has at least this part of that time: five minutes of an hour.
const NOTICE_PARTS: u32 = 12;

pub(super) struct Renewal {
    lifetime: Duration,
    /// When the last session began.
    started: Duration,
    /// How long before its end the next exchange starts.
    notice: Duration,
    last_message: Option<Duration>,
}

impl Renewal {
    pub fn new(lifetime: Duration) -> Renewal {
        let (started, notice, last_message) = Default::default();
        Renewal { lifetime: lifetime.max(LEAST_RENEWAL), started, notice, last_message }
    }

    /// Takes a session whose exchange took this long. The next one is allowed twice that.
    pub fn on_session(&mut self, now: Duration, took: Duration) {
        self.notice = (2 * took).clamp(self.lifetime / NOTICE_PARTS, self.lifetime);
        (self.started, self.last_message) = (now, None);
    }

    pub fn on_message(&mut self, now: Duration) {
        self.last_message = Some(now);
    }

    pub fn end(&self) -> Duration {
        self.started.saturating_add(self.lifetime)
    }

    /// When the next exchange starts. There is none for a connection that is idle: one with no
    /// message under way, and none for as long before that time as the session lasts after it.
    pub fn due(&self, has_messages: bool) -> Option<Duration> {
        let due = self.end() - self.notice;
        let is_recent = |sent: Duration| sent.saturating_add(self.notice) >= due;
        (has_messages || self.last_message.is_some_and(is_recent)).then_some(due)
    }
}
