//! The key that each peer should have, and seeing to it that it does.

use super::device::Device;
use crate::wireguard::{MAX_LIFE, Peer};
use crate::{Key, random};
use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

/// The connection that has set a key.
pub type Owner = u64;

struct Entry {
    /// It is boxed, since a map leaves copies of what it moves.
    key: Box<Key>,
    /// Whose key it is, and until when. `None` for a random one.
    lease: Option<(Owner, Duration)>,
    /// Whether the interface had the peer at the last look.
    is_there: bool,
}

/// What a look at the interface has shown.
pub struct Survey {
    pub mark: u32,
    /// A peer that it lacks, and that has a key.
    pub missing: Option<Peer>,
}

/// A peer stays here when its key ends, so that it is shut out again if the interface is made anew.
/// Peers that were never named are left alone.
pub struct Peers<D> {
    device: D,
    entries: BTreeMap<Peer, Entry>,
    limit: usize,
    /// No key lapses before this.
    next_lapse: Duration,
}

impl<D: Device> Peers<D> {
    pub fn new(device: D, limit: usize) -> Peers<D> {
        Peers { device, entries: BTreeMap::new(), limit, next_lapse: Duration::MAX }
    }

    pub fn next_lapse(&self) -> Duration {
        self.next_lapse
    }

    /// A key that has lapsed already never reaches the interface.
    pub fn set(
        &mut self,
        now: Duration,
        owner: Owner,
        peer: Peer,
        (key, until): (&Key, Duration),
    ) -> io::Result<()> {
        if self.entries.len() == self.limit && !self.entries.contains_key(&peer) {
            self.entries.retain(|_, entry| entry.is_there || entry.lease.is_some());
            if self.entries.len() == self.limit {
                return Err(io::Error::from_raw_os_error(libc::ENOBUFS));
            }
        }
        let mut entry = Entry { key: Box::new(key.clone()), lease: None, is_there: true };
        // To WireGuard, zeros mean no key.
        if until > now && !key.equals(&Key::default()) {
            let until = until.min(now + MAX_LIFE);
            (entry.lease, self.next_lapse) = (Some((owner, until)), self.next_lapse.min(until));
        } else {
            entry.make_random()?;
        }
        let outcome = self.device.set(&peer, &entry.key);
        self.entries.insert(peer, entry);
        outcome
    }

    /// Replaces the keys whose time is over.
    pub fn lapse(&mut self, now: Duration) -> io::Result<()> {
        if now < self.next_lapse {
            return Ok(());
        }
        self.replace_if(|_, until| until <= now)
    }

    /// Replaces the keys of one owner, or of all.
    pub fn end(&mut self, owner: Option<Owner>) -> io::Result<()> {
        self.replace_if(|it, _| owner.is_none_or(|owner| owner == it))
    }

    /// What does not reach the interface now is mended by a later survey.
    fn replace_if(&mut self, is_over: impl Fn(Owner, Duration) -> bool) -> io::Result<()> {
        let mut outcome = Ok(());
        self.next_lapse = Duration::MAX;
        for (peer, entry) in &mut self.entries {
            match entry.lease {
                Some((owner, until)) if is_over(owner, until) => {
                    let replaced =
                        entry.make_random().and_then(|()| self.device.set(peer, &entry.key));
                    outcome = outcome.and(replaced);
                }
                Some((_, until)) => self.next_lapse = self.next_lapse.min(until),
                None => {}
            }
        }
        outcome
    }

    /// Sets each key that the interface has lost. `None` if there is no such interface.
    pub fn survey(&mut self) -> io::Result<Option<Survey>> {
        let (mut there, mut wrong) = (Vec::new(), Vec::new());
        let mark = self.device.read(&mut |peer, key| {
            if let Some(entry) = self.entries.get(peer) {
                there.push(*peer);
                wrong.extend((!entry.key.equals(key)).then_some(*peer));
            }
        })?;
        wrong.iter().try_for_each(|peer| self.device.set(peer, &self.entries[peer].key))?;
        there.sort_unstable();
        self.entries
            .iter_mut()
            .for_each(|(peer, it)| it.is_there = there.binary_search(peer).is_ok());
        let missing = self.entries.iter().find(|(_, it)| !it.is_there && it.lease.is_some());
        Ok(mark.map(|mark| Survey { mark, missing: missing.map(|(peer, _)| *peer) }))
    }
}

impl Entry {
    fn make_random(&mut self) -> io::Result<()> {
        self.lease = None;
        random::fill(self.key.expose_mut()).map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys of an interface's peers.
    type Fake = BTreeMap<Peer, [u8; 32]>;

    impl Device for Fake {
        fn read(&mut self, visit: &mut dyn FnMut(&Peer, &Key)) -> io::Result<Option<u32>> {
            self.iter().for_each(|(peer, key)| visit(peer, &key.into()));
            Ok(Some(0))
        }

        fn set(&mut self, peer: &Peer, key: &Key) -> io::Result<()> {
            self.get_mut(peer).into_iter().for_each(|old| *old = *key.expose());
            Ok(())
        }
    }

    const KEY: [u8; 32] = [9; 32];
    const NOW: Duration = Duration::from_secs(1000);

    fn bare(peers: impl IntoIterator<Item = u8>) -> Fake {
        peers.into_iter().map(|number| ([number; 32], [0; 32])).collect()
    }

    fn set(peers: &mut Peers<Fake>, owner: Owner, number: u8, life: u64) -> bool {
        peers
            .set(NOW, owner, [number; _], (&Key::from(&KEY), NOW + Duration::from_secs(life)))
            .is_ok()
    }

    /// For each peer: `-` for no key, `k` for the one that was set, and `r` for another.
    fn keys(peers: &Peers<Fake>) -> String {
        let letter =
            |key: &[u8; 32]| [([0; 32], '-'), (KEY, 'k')].into_iter().find(|it| it.0 == *key);
        peers.device.values().map(|key| letter(key).map_or('r', |it| it.1)).collect()
    }

    #[test]
    fn a_key_lasts_for_its_life_and_three_minutes_at_most_and_ends_with_its_owner() {
        let mut peers = Peers::new(bare(0..6), 8);
        for (owner, number, life) in [(1, 0, 0), (1, 1, 30), (1, 2, 3600), (2, 3, 100)] {
            assert!(set(&mut peers, owner, number, life));
        }
        peers.set(NOW, 1, [4; _], (&Key::default(), 2 * NOW)).unwrap();
        for (after, expected) in [(29, "rkkkr-"), (30, "rrkkr-"), (99, "rrkkr-")] {
            peers.lapse(NOW + Duration::from_secs(after)).unwrap();
            assert_eq!(keys(&peers), expected);
        }
        peers.end(Some(2)).unwrap();
        assert_eq!(
            (&*keys(&peers), peers.next_lapse()),
            ("rrkrr-", NOW + Duration::from_secs(180))
        );
        peers.lapse(peers.next_lapse()).unwrap();
        assert_eq!(keys(&peers), "rrrrr-");
    }

    #[test]
    fn an_interface_that_is_made_again_gets_each_key_back_and_no_peer_is_added() {
        let mut peers = Peers::new(bare([0]), 8);
        assert!(set(&mut peers, 1, 0, 0) && set(&mut peers, 1, 1, 30));
        assert_eq!(peers.survey().unwrap().unwrap().missing, Some([1; _]));
        assert_eq!(keys(&peers), "r");
        peers.device = bare(0..3);
        assert_eq!(peers.survey().unwrap().unwrap().missing, None);
        assert_eq!(keys(&peers), "rk-");
    }

    #[test]
    fn at_ten_times_its_size_it_refuses_the_newcomers_and_recovers_once_a_peer_is_gone() {
        let mut peers = Peers::new(bare(0..4), 4);
        (0..40).for_each(|number| assert_eq!(set(&mut peers, 1, number, 30), number < 4));
        assert!(set(&mut peers, 1, 3, 0) && !set(&mut peers, 1, 4, 30));
        peers.device = bare([0, 1, 2, 4]);
        peers.survey().unwrap();
        assert!(set(&mut peers, 1, 4, 30) && !set(&mut peers, 1, 5, 30));
        assert_eq!(keys(&peers), "kkkk");
    }
}
