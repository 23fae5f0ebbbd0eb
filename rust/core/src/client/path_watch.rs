//! Noticing a path that carries a session's short requests, and drops its long ones.
//!
//! A message without a reply proves nothing, since the application may be slow. It only starts a trial,
//! in rounds of two keep-alives: one padded to the message's length, and then a short one.

use core::time::Duration;

/// Every path carries this much: 576 bytes, less the headers of IPv4 and UDP.
pub(super) const SURE_BYTES: usize = 548;
/// A trial starts when so many long requests in a row have had no reply, and a short one has had one
/// this long after the first of them.
const LOSSES: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(2);
/// The path fails when only the short keep-alive is answered in so many rounds.
const ROUNDS: u32 = 8;
/// Leaving a path can cost an exchange, and the next address may be no better.
const REST: Duration = Duration::from_secs(60);

/// The long requests since the last that got a reply.
struct Streak {
    since: Duration,
    count: u32,
    shortest: usize,
    /// When a shorter one last got a reply.
    overtaken: Option<Duration>,
    /// The number of the last round's padded keep-alive, until a later request is answered.
    padded: Option<u64>,
    failed_rounds: u32,
}

#[derive(Default)]
pub(super) struct PathWatch {
    streak: Option<Streak>,
    next_round: Duration,
    /// The length that the path has failed to carry.
    condemned: Option<usize>,
}

impl PathWatch {
    /// Takes the request of a message.
    pub fn on_sent(&mut self, now: Duration, bytes: usize) {
        if bytes > SURE_BYTES {
            let (overtaken, padded, failed_rounds) = (None, None, 0);
            let new =
                Streak { since: now, count: 0, shortest: bytes, overtaken, padded, failed_rounds };
            let streak = self.streak.get_or_insert(new);
            (streak.count, streak.shortest) =
                (streak.count.saturating_add(1), streak.shortest.min(bytes));
        }
    }

    /// Takes the reply to the request of this number and length, and says whether it shows that the
    /// path was given up wrongly.
    pub fn on_reply(&mut self, now: Duration, number: u64, bytes: usize) -> bool {
        self.streak.take_if(|streak| bytes >= streak.shortest);
        if let Some(streak) = &mut self.streak {
            streak.overtaken = Some(now);
            streak.failed_rounds += u32::from(streak.padded.take_if(|it| *it < number).is_some());
        }
        self.condemned.take_if(|length| bytes >= *length).is_some()
    }

    /// Whether a request of this length, first sent at `sent`, may have been too long for the path.
    pub fn suspects(&self, bytes: usize, sent: Duration) -> bool {
        self.streak.as_ref().is_some_and(|it| bytes >= it.shortest && it.overtaken >= Some(sent))
    }

    /// When the next round of a trial is due, and the length to pad to.
    pub fn next_round(&self) -> Option<(Duration, usize)> {
        let streak = self.streak.as_ref()?;
        let is_suspect =
            streak.count >= LOSSES && streak.overtaken >= Some(streak.since + PATIENCE);
        is_suspect.then_some((self.next_round, streak.shortest))
    }

    /// Takes the number of a padded keep-alive, and the time at which it is overdue.
    pub fn on_round(&mut self, number: u64, overdue: Duration) {
        self.streak.iter_mut().for_each(|streak| streak.padded = Some(number));
        self.next_round = overdue;
    }

    /// Whether to try another address now. It then starts afresh.
    pub fn gives_up(&mut self, now: Duration) -> bool {
        let failed = self.streak.take_if(|it| it.failed_rounds >= ROUNDS && now >= self.next_round);
        let Some(streak) = failed else { return false };
        (self.condemned, self.next_round) = (Some(streak.shortest), now + REST);
        true
    }
}

#[test]
fn only_padded_keep_alives_that_are_lost_beside_short_ones_condemn_a_path() {
    let at = Duration::from_secs;
    for (answered, fails) in [(None, false), (Some(1232), false), (Some(168), true)] {
        let mut watch = PathWatch::default();
        [0, 1, 3].into_iter().for_each(|time| watch.on_sent(at(time), 1232));
        assert_eq!(watch.next_round(), None, "a silent server is no narrow path");
        watch.on_reply(at(8), 1, 168);
        assert_eq!(watch.next_round(), Some((at(0), 1232)));
        for round in 10..18 {
            assert!(!watch.gives_up(at(round)));
            watch.on_round(2 * round, at(round + 1));
            answered.inspect(|&bytes| _ = watch.on_reply(at(round), 2 * round + 1, bytes));
        }
        assert_eq!(watch.gives_up(at(18)), fails);
        assert_eq!([168, 1232].map(|bytes| watch.on_reply(at(19), 40, bytes)), [false, fails]);
    }
}
