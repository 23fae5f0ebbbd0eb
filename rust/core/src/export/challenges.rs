//! The challenges that a server has open.

use crate::Key;
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use core::time::Duration;

/// How long a challenge can be confirmed.
pub const CHALLENGE_LIFE: Duration = Duration::from_secs(30);

struct Open {
    /// It is boxed, since a map leaves copies of what it moves.
    challenge: Box<Key>,
    until: Duration,
}

/// At most one challenge for each client, so that none can take another's room. Times are on a clock
/// that never goes back, and that runs on during a suspend.
pub struct Challenges {
    open: BTreeMap<Box<str>, Open>,
    limit: usize,
}

impl Challenges {
    /// With room for those of `limit` clients.
    pub fn new(limit: usize) -> Challenges {
        Challenges { open: BTreeMap::new(), limit }
    }

    /// Makes `fresh` this client's one open challenge. It returns false if there is no room.
    pub fn open(&mut self, now: Duration, client: &str, fresh: &Key) -> bool {
        self.open.remove(client);
        if self.open.len() == self.limit {
            self.expire(now);
        }
        let has_room = self.open.len() < self.limit;
        if has_room {
            let open = Open { challenge: Box::new(fresh.clone()), until: now + CHALLENGE_LIFE };
            self.open.insert(client.into(), open);
        }
        has_room
    }

    /// Whether this is the client's open challenge, which it then is no longer.
    pub fn consume(&mut self, now: Duration, client: &str, challenge: &Key) -> bool {
        let is_it = |open: &Open| now < open.until && open.challenge.equals(challenge);
        self.open.get(client).is_some_and(is_it) && self.open.remove(client).is_some()
    }

    /// Erases those that have lapsed.
    pub fn expire(&mut self, now: Duration) {
        self.open.retain(|_, open| now < open.until);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ms;
    use alloc::string::ToString;

    #[test]
    fn a_challenge_is_its_clients_latest_and_is_taken_once_within_its_life() {
        let (mut table, [old, new]) = (Challenges::new(8), [1, 2].map(|it| Key::from(&[it; _])));
        assert!(table.open(ms(0), "a", &old) && table.open(ms(5), "a", &new));
        assert!(!table.consume(ms(5), "a", &old) && !table.consume(ms(5), "b", &new));
        assert!(table.consume(ms(30_004), "a", &new) && !table.consume(ms(30_004), "a", &new));
        assert!(table.open(ms(40_000), "a", &old) && !table.consume(ms(70_000), "a", &old));
    }

    #[test]
    fn at_ten_times_its_size_it_refuses_the_newcomers_and_recovers_at_once() {
        let (mut table, key) = (Challenges::new(64), Key::default());
        assert!((0..640).all(|_| table.open(ms(0), "0", &key)));
        for client in 0..640 {
            assert_eq!(table.open(ms(0), &client.to_string(), &key), client < 64);
        }
        assert!(table.open(ms(1), "7", &key) && table.consume(ms(1), "8", &key));
        assert!(table.open(ms(1), "next", &key) && !table.open(ms(29_999), "last", &key));
        assert!(table.open(ms(30_000), "last", &key));
        assert_eq!(table.open.len(), 3);
    }
}
