//! The ordering of the field, and the control bits of its Beneš network.
//!
//! A permutation is secret, so it is never used as an index. It is applied by sorting instead.

use super::masks::{if_any, if_odd, require};
use zeroize::Zeroizing;

type Table = Zeroizing<Vec<u16>>;

fn table(len: usize, entry: impl FnMut(usize) -> u16) -> Table {
    Zeroizing::new((0..len).map(entry).collect())
}

/// Both must be below 2^63.
#[inline]
fn put_in_order(low: &mut u64, high: &mut u64) {
    let change = (*low ^ *high) & if_odd(high.wrapping_sub(*low) >> 63);
    *low ^= change;
    *high ^= change;
}

/// Batcher's bitonic sort, for a length that is a power of two.
fn sort(words: &mut [u64]) {
    for level in 0..words.len().ilog2() {
        for run in words.chunks_exact_mut(2 << level) {
            let (low, high) = run.split_at_mut(1 << level);
            low.iter_mut().zip(high.iter_mut().rev()).for_each(|(a, b)| put_in_order(a, b));
        }
        for half in (0..level).rev() {
            for run in words.chunks_exact_mut(2 << half) {
                let (low, high) = run.split_at_mut(1 << half);
                low.iter_mut().zip(high).for_each(|(a, b)| put_in_order(a, b));
            }
        }
    }
}

/// The permutation that sorts the 32-bit numbers in `random`, if they are all different.
pub fn field_ordering(random: &[u8]) -> Option<Table> {
    let numbers = random.as_chunks().0.iter().map(|&bytes| u64::from(u32::from_le_bytes(bytes)));
    let words = numbers.enumerate().map(|(index, number)| number << 16 | index as u64);
    let mut words = Zeroizing::new(Vec::from_iter(words));
    sort(&mut words);
    require(words.windows(2).fold(!0, |all, pair| all & if_any((pair[0] ^ pair[1]) >> 16)))?;
    Some(table(words.len(), |i| words[i] as u16))
}

/// Each of up to three tables, with its entry x moved to `places[x]`.
fn scatter<const N: usize>(places: &[u16], tables: [&[u16]; N]) -> [Table; N] {
    const { assert!(N <= 3) };
    let word = |x: usize| {
        tables.iter().rfold(u64::from(places[x]), |word, table| word << 16 | u64::from(table[x]))
    };
    let mut words = Zeroizing::new(Vec::from_iter((0..places.len()).map(word)));
    sort(&mut words);
    std::array::from_fn(|which| table(words.len(), |x| (words[x] >> (16 * which)) as u16))
}

/// The standard's control bits for the permutation `pi`, layer after layer.
pub fn control_bits(pi: &[u16]) -> Zeroizing<Vec<u8>> {
    let layers = 2 * pi.len().ilog2() as usize - 1;
    let mut bits = Zeroizing::new(vec![0; (layers * pi.len() / 2).div_ceil(8)]);
    route(pi, &mut bits, 0, 1);
    bits
}

/// Sets the switches of one subnetwork, which are every `step`-th bit from `start` on.
fn route(pi: &[u16], bits: &mut [u8], start: usize, step: usize) {
    let (len, depth) = (pi.len(), pi.len().ilog2() as usize);
    let mut set = |switch: usize, value: u16| {
        let at = start + switch * step;
        bits[at / 8] |= (value as u8 & 1) << (at % 8);
    };
    if depth == 1 {
        return set(0, pi[0]);
    }

    // `forward` takes π(x) ⊕ 1 to π(x ⊕ 1). Each round doubles its stride, and with it the stretch
    // of x's cycle of which `least` has the least element.
    let identity = table(len, |x| x as u16);
    let (sources, targets) = (table(len, |x| pi[x] ^ 1), table(len, |x| pi[x ^ 1]));
    let [mut forward] = scatter(&sources, [&targets]);
    let mut least = identity.clone();
    for _ in 1..depth {
        let [backward] = scatter(&forward, [&identity]);
        let [further, twice] = scatter(&backward, [&least, &forward]);
        for (least, &further) in least.iter_mut().zip(further.iter()) {
            let (mut low, mut high) = (u64::from(*least), u64::from(further));
            put_in_order(&mut low, &mut high);
            *least = low as u16;
        }
        forward = twice;
    }

    // The first layer swaps where that element is odd, and the last so that no parity changes.
    let [inverse] = scatter(pi, [&identity]);
    let [inner] = scatter(&inverse, [&table(len, |x| x as u16 ^ least[x & !1] & 1)]);
    for pair in 0..len / 2 {
        set(pair, least[2 * pair]);
        set((depth - 1) * len + pair, inner[2 * pair]);
    }
    for parity in 0..2 {
        let half = table(len / 2, |pair| {
            let (even, odd) = (inner[2 * pair], inner[2 * pair + 1]);
            (inner[2 * pair + parity] ^ (even ^ odd) & if_odd(even.into()) as u16) >> 1
        });
        route(&half, bits, start + (len / 2 + parity) * step, 2 * step);
    }
}
