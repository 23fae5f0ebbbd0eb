//! Telling a packet from its replay.

/// How far a packet can be overtaken, in words of 64 counters.
const WINDOW_WORDS: u64 = 32;

/// The counters that have been accepted, as a ring of bits.
#[derive(Default)]
pub struct Seen {
    newest_word: u64,
    words: [u64; WINDOW_WORDS as usize],
}

impl Seen {
    /// Whether the counter is new. One that is too old to tell is not.
    pub fn insert(&mut self, counter: u64) -> bool {
        let (word, bit) = (counter / 64, 1 << (counter % 64));
        if word + WINDOW_WORDS <= self.newest_word {
            return false;
        }
        for skipped in (self.newest_word + 1..=word).take(WINDOW_WORDS as usize) {
            self.words[(skipped % WINDOW_WORDS) as usize] = 0;
        }
        self.newest_word = self.newest_word.max(word);
        let word = &mut self.words[(word % WINDOW_WORDS) as usize];
        std::mem::replace(word, *word | bit) & bit == 0
    }
}

#[test]
fn a_counter_is_accepted_once_however_it_is_overtaken() {
    let mut seen = Seen::default();
    let span = 64 * WINDOW_WORDS;
    let counters =
        [5, 5, 0, span - 1, 0, 1, span, 2, 64, 64, (1 << 48) - 1, span + 1, (1 << 48) - 65];
    let expected = [1, 0, 1, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1];
    assert_eq!(counters.map(|counter| u8::from(seen.insert(counter))), expected);
}
