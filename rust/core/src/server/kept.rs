//! The last replies to messages, in case one is lost on its way.
//!
//! They are the bytes that were sent. Their keys follow only from their requests' tickets, which are
//! not kept, so they tell a thief of the server nothing that a wiretap would not.

use alloc::collections::TryReserveError;
use alloc::vec::Vec;
use core::ops::Range;
use mctiny_kernels::secrecy::wipe;
use mctiny_params::{MAX_DATAGRAM_BYTES, REQUEST_OVERHEAD};

/// A larger store has shelves of this size, since a shelf is searched from end to end.
const SHELF_BYTES: usize = 32 << 10;

struct Entry {
    /// The serial number of the request's ticket.
    asked: u64,
    start: u16,
    length: u16,
}

impl Entry {
    fn range(&self) -> Range<usize> {
        self.start.into()..usize::from(self.start) + usize::from(self.length)
    }
}

/// Replies end to end, oldest first. Neither vector ever grows past its first capacity.
struct Shelf {
    entries: Vec<Entry>,
    bytes: Vec<u8>,
}

impl Shelf {
    fn keep(&mut self, asked: u64, reply: &[u8]) {
        if self.bytes.len() + reply.len() > self.bytes.capacity()
            || self.entries.len() == self.entries.capacity()
        {
            self.make_room();
        }
        let (start, length) = (self.bytes.len() as u16, reply.len() as u16);
        self.entries.push(Entry { asked, start, length });
        self.bytes.extend_from_slice(reply);
    }

    /// Closes the gaps, and drops the oldest replies until a quarter is free. That much at once, so
    /// that each reply is moved only a few times.
    fn make_room(&mut self) {
        let (most, mut total) = (self.bytes.capacity() / 4 * 3, 0);
        let is_over = |entry: &Entry| {
            total += usize::from(entry.length).max(REQUEST_OVERHEAD);
            total > most
        };
        if let Some(last_dropped) = self.entries.iter().rposition(is_over) {
            self.entries.drain(..=last_dropped);
        }
        let mut end = 0;
        for entry in &mut self.entries {
            self.bytes.copy_within(entry.range(), end.into());
            (entry.start, end) = (end, end + entry.length);
        }
        wipe(&mut self.bytes[end.into()..]);
        self.bytes.truncate(end.into());
    }
}

/// A store of fixed size. A reply leaves when its client is known to have it, or else when newer ones
/// need the room.
pub struct KeptReplies {
    shelves: Vec<Shelf>,
    /// The ticket that a reply brings, and that of its request, in a place that the first picks. One
    /// that is overwritten only leaves its reply on the shelf for longer.
    bringers: Vec<Option<[u64; 2]>>,
}

/// A serial number's lowest bit says little.
fn pick<T>(items: &[T], serial: u64) -> usize {
    ((serial >> 1) % items.len() as u64) as usize
}

fn reserve<T>(capacity: usize) -> Result<Vec<T>, TryReserveError> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(capacity).map(|()| vector)
}

impl KeptReplies {
    /// The number of shelves, the bytes of each, and the most replies on each.
    fn shape(bytes: usize) -> (usize, usize, usize) {
        let shelf_bytes = bytes.clamp(4 * MAX_DATAGRAM_BYTES, SHELF_BYTES);
        (bytes.div_ceil(SHELF_BYTES).max(1), shelf_bytes, shelf_bytes / REQUEST_OVERHEAD)
    }

    /// The memory of a store for so many bytes of replies.
    pub fn bytes(bytes: usize) -> usize {
        let (shelves, shelf_bytes, entries) = Self::shape(bytes);
        shelves * (shelf_bytes + entries * (size_of::<Entry>() + size_of::<Option<[u64; 2]>>()))
    }

    pub fn new(bytes: usize) -> Result<KeptReplies, TryReserveError> {
        let (count, shelf_bytes, entries) = Self::shape(bytes);
        let (mut shelves, mut bringers) = (reserve(count)?, reserve(count * entries)?);
        bringers.resize(count * entries, None);
        for _ in 0..count {
            shelves.push(Shelf { entries: reserve(entries)?, bytes: reserve(shelf_bytes)? });
        }
        Ok(KeptReplies { shelves, bringers })
    }

    /// Keeps the reply to the message under the ticket `asked`.
    pub fn keep(&mut self, asked: u64, brought: u64, reply: &[u8]) {
        let (shelf, bringer) = (pick(&self.shelves, asked), pick(&self.bringers, brought));
        self.shelves[shelf].keep(asked, reply);
        self.bringers[bringer] = Some([brought, asked]);
    }

    /// Drops the reply that brought this ticket, if it is still here.
    pub fn drop_bringer_of(&mut self, ticket: u64) {
        let place = pick(&self.bringers, ticket);
        let Some([_, asked]) = self.bringers[place].take_if(|it| it[0] == ticket) else { return };
        let shelf = pick(&self.shelves, asked);
        let Shelf { entries, bytes } = &mut self.shelves[shelf];
        if let Some(at) = entries.iter().rposition(|entry| entry.asked == asked) {
            wipe(&mut bytes[entries.remove(at).range()]);
        }
    }

    /// The reply to the message under this ticket.
    pub fn get(&self, asked: u64) -> Option<&[u8]> {
        let Shelf { entries, bytes } = &self.shelves[pick(&self.shelves, asked)];
        Some(&bytes[entries.iter().find(|entry| entry.asked == asked)?.range()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec;

    fn reply(number: u64) -> Vec<u8> {
        let lengths = MAX_DATAGRAM_BYTES - REQUEST_OVERHEAD + 1;
        vec![number as u8; REQUEST_OVERHEAD + (number as usize * 389) % lengths]
    }

    #[test]
    fn at_ten_times_its_size_it_holds_the_newest_replies_whole_and_no_more_memory() {
        for bytes in [0, SHELF_BYTES, 3 * SHELF_BYTES] {
            let mut store = KeptReplies::new(bytes).unwrap();
            let count = (10 * KeptReplies::bytes(bytes) / REQUEST_OVERHEAD) as u64;
            for number in 3..count {
                store.keep(2 * number, 2 * number + 1, &reply(number));
                for recent in (number - 2).max(3)..=number {
                    assert_eq!(store.get(2 * recent), Some(&reply(recent)[..]));
                }
            }
            assert_eq!(store.get(6), None);
            let (_, shelf_bytes, entries) = KeptReplies::shape(bytes);
            for shelf in &store.shelves {
                assert_eq!(
                    (shelf.bytes.capacity(), shelf.entries.capacity()),
                    (shelf_bytes, entries)
                );
            }
        }
    }

    #[test]
    fn replies_that_have_arrived_push_out_none_that_has_not() {
        let mut store = KeptReplies::new(SHELF_BYTES).unwrap();
        store.keep(0, 2, &reply(0));
        for number in 1..10_000 {
            store.keep(2 * number, 2 * number + 4, &reply(number));
            store.drop_bringer_of(2 * number + 4);
        }
        assert_eq!((store.get(0), store.get(19_998)), (Some(&reply(0)[..]), None));
        assert!(store.shelves[0].bytes.iter().all(|&byte| byte == 0), "a dropped reply is left");
    }
}
