//! The keys on their way from the workers to the exporter, and what the workers hear back.

use crate::Key;
use std::collections::{BTreeSet, VecDeque};
use std::net::IpAddr;
use std::time::Duration;

/// A key that has been confirmed. It travels in a box, so that it is in one place only.
pub struct Exported {
    pub client: Box<str>,
    /// Tells the pre-shared key that it was made under from any other of that name.
    pub mark: u64,
    /// Where its confirmation came from.
    pub source: IpAddr,
    pub key: Key,
    /// When that came, on the [steady clock](crate::system_clock::steady).
    pub since: Duration,
    pub life: Duration,
}

pub struct Queue {
    /// At most one of each client, so that none can take another's room or turn.
    #[allow(clippy::vec_box)]
    waiting: VecDeque<Box<Exported>>,
    limit: usize,
    /// The clients whose last key is still not stored.
    pub failing: BTreeSet<Box<str>>,
    /// Whether no client's key can be stored.
    pub is_down: bool,
}

impl Queue {
    pub fn new(limit: usize) -> Queue {
        Queue { waiting: VecDeque::new(), limit, failing: BTreeSet::new(), is_down: false }
    }

    pub fn cannot_store(&self, client: &str) -> bool {
        self.is_down || self.failing.contains(client)
    }

    /// Takes a key, in place of any that its client has waiting. It returns false if there is no room.
    pub fn push(&mut self, exported: Box<Exported>) -> bool {
        let has_room = self.waiting.len() < self.limit;
        match self.waiting.iter_mut().find(|it| it.client == exported.client) {
            Some(older) => *older = exported,
            None if has_room => self.waiting.push_back(exported),
            None => return false,
        }
        true
    }

    pub fn pop(&mut self) -> Option<Box<Exported>> {
        self.waiting.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }
}

#[test]
fn at_ten_times_its_size_it_keeps_each_clients_newest_key_and_recovers_at_once() {
    let key = |client: usize, mark| {
        let (client, source) = (client.to_string().into(), [0; 4].into());
        let (key, since, life) = Default::default();
        Box::new(Exported { client, mark, source, key, since, life })
    };
    let mut queue = Queue::new(64);
    assert!((0..640).all(|mark| queue.push(key(0, mark))));
    (1..640).for_each(|client| assert_eq!(queue.push(key(client, 0)), client < 64));
    assert!(queue.push(key(1, 7)));
    let mut next = || queue.pop().map(|it| (it.client.to_string(), it.mark)).unwrap();
    assert_eq!([next(), next()], [("0".into(), 639), ("1".into(), 7)]);
    assert!(queue.push(key(0, 640)) && queue.push(key(64, 0)) && !queue.push(key(65, 0)));
    assert_eq!(&*queue.pop().unwrap().client, "2", "a busy client goes to the back");
}
