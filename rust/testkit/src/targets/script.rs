//! Reading a fuzzer's bytes as choices, and as changes to a valid input.

use mctiny::Backend;
use mctiny::params::{NONCE_BYTES, TAG_BYTES};
use mctiny_core::params::MAX_MESSAGE_BYTES;
use mctiny_spec::{secretbox, session::Answer};

/// Past its end, every choice is the first.
pub struct Script<'a>(pub &'a [u8]);

impl Script<'_> {
    fn take(&mut self, count: usize) -> &[u8] {
        self.0.split_off(..count.min(self.0.len())).unwrap_or_default()
    }

    /// A number below `count`.
    pub fn choose(&mut self, count: usize) -> usize {
        let bytes = self.take(if count > 256 { 3 } else { 1 });
        bytes.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)) % count
    }

    /// The same, but more often than not 0.
    pub fn mostly_first(&mut self, count: usize) -> usize {
        self.choose(3 * count).saturating_sub(2 * count)
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.choose(items.len())]
    }

    pub fn backend(&mut self) -> Backend {
        *self.pick(&Vec::from_iter(Backend::available()))
    }

    /// The length of a session's message.
    pub fn length(&mut self) -> usize {
        let most = *self.pick(&[4, 100, MAX_MESSAGE_BYTES]);
        self.choose(most + 1)
    }

    pub fn answer(&mut self) -> Answer {
        match self.choose(10) {
            0..5 => Answer::Message(crate::expand("answer", self.length())),
            5 => Answer::Empty,
            6 => Answer::Elsewhere,
            7 => Answer::Lost,
            8 => Answer::Forgotten,
            _ => Answer::TooLong(self.choose(1 << 17)),
        }
    }

    /// Makes one change. Fields lie at both ends of what is changed, so it counts from either.
    pub fn change(&mut self, bytes: &mut Vec<u8>) {
        let (kind, length) = (self.choose(8), bytes.len());
        let at = match self.choose(2) {
            0 => self.choose(length + 1),
            _ => length.saturating_sub(self.choose(256)),
        };
        match kind {
            0..4 if at < length => bytes[at] ^= 1 << self.choose(8),
            0..6 => {
                let count = self.choose(256);
                bytes[at..].iter_mut().zip(self.take(count)).for_each(|(old, new)| *old = *new);
            }
            6 => bytes.truncate(at),
            _ => {
                let count = self.choose(4096);
                drop(bytes.splice(at..at, self.take(count).to_vec()));
            }
        }
    }

    /// A packet of the form `box | clear_bytes | nonce`: as it is, changed outside its box, or
    /// changed and sealed again under `key`.
    pub fn packet(&mut self, packet: &[u8], clear_bytes: usize, key: &[u8; 32]) -> Vec<u8> {
        let (rest, nonce) = packet.split_last_chunk::<NONCE_BYTES>().unwrap();
        let (sealed, clear) = rest.split_at(rest.len() - clear_bytes);
        let (mut nonce, mut clear) = (*nonce, clear.to_vec());
        let mut body = secretbox::open(sealed, &nonce, key).expect("a valid packet");
        assert_eq!(sealed.len(), TAG_BYTES + body.len());
        let mut outside = 0;
        for _ in 0..self.choose(3) {
            match self.choose(8) {
                0..4 => self.change(&mut body),
                4 => self.change(&mut clear),
                5 => nonce[NONCE_BYTES - 1 - self.choose(3)] = self.choose(256) as u8,
                _ => outside += 1,
            }
        }
        let mut packet = [&secretbox::seal(&body, &nonce, key), &clear, &nonce[..]].concat();
        (0..outside).for_each(|_| self.change(&mut packet));
        packet
    }
}
