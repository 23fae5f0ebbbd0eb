//! Noticing a path that carries a session's short datagrams, and drops its long ones.

use core::time::Duration;

/// Every path carries this much: 576 bytes, less the headers of IPv4 and UDP.
const SURE_BYTES: usize = 548;
/// Another address is tried when so many long requests in a row have had no reply for this long,
/// which is longer than a server waits for its back end.
const LOSSES: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(6);
/// Each try costs an exchange, and the next address may be no better.
const REST: Duration = Duration::from_secs(60);

/// The long requests since the last that got a reply.
struct Streak {
    since: Duration,
    count: u32,
    shortest: usize,
    /// When a shorter one last got a reply.
    overtaken: Option<Duration>,
}

#[derive(Default)]
pub(super) struct PathWatch {
    streak: Option<Streak>,
    not_before: Duration,
}

impl PathWatch {
    pub fn on_sent(&mut self, now: Duration, bytes: usize) {
        if bytes > SURE_BYTES {
            let new = Streak { since: now, count: 0, shortest: bytes, overtaken: None };
            let streak = self.streak.get_or_insert(new);
            (streak.count, streak.shortest) =
                (streak.count.saturating_add(1), streak.shortest.min(bytes));
        }
    }

    /// Takes the reply to a request of this length.
    pub fn on_reply(&mut self, now: Duration, bytes: usize) {
        self.streak.take_if(|streak| bytes >= streak.shortest);
        self.streak.iter_mut().for_each(|streak| streak.overtaken = Some(now));
    }

    /// Whether a request of this length, first sent at `sent`, may have been too long for the path.
    pub fn suspects(&self, bytes: usize, sent: Duration) -> bool {
        self.streak.as_ref().is_some_and(|it| bytes >= it.shortest && it.overtaken >= Some(sent))
    }

    /// Whether to try another address now. It then starts afresh.
    pub fn gives_up(&mut self, now: Duration) -> bool {
        let is_narrow =
            |it: &mut Streak| it.count >= LOSSES && it.overtaken >= Some(it.since + PATIENCE);
        let gives_up = now >= self.not_before && self.streak.take_if(is_narrow).is_some();
        if gives_up {
            self.not_before = now + REST;
        }
        gives_up
    }
}

#[test]
fn only_a_run_of_long_losses_beside_short_replies_condemns_a_path_and_not_twice_in_a_minute() {
    let (mut watch, at) = (PathWatch::default(), Duration::from_secs);
    let mut round = |start: u64, bytes, answered| {
        [0, 1, 3].into_iter().for_each(|later| watch.on_sent(at(start + later), bytes));
        assert!(!watch.gives_up(at(start + 7)), "a silent server is no narrow path");
        watch.on_reply(at(start + 8), answered);
        (watch.suspects(bytes, at(start)), watch.gives_up(at(start + 8)))
    };
    assert_eq!(round(0, 500, 168), (false, false));
    assert_eq!(round(10, 1232, 1232), (false, false));
    assert_eq!(round(20, 1232, 168), (true, true));
    assert_eq!(round(30, 1232, 168), (true, false));
}
