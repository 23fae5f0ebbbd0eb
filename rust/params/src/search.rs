//! The search for the best x, y and v.

use crate::{
    COOKIE_OVERHEAD, KemParams, Kind, MAX_BLOCK_COLUMNS, MAX_BLOCK_ROWS, Params, Violation,
};

/// From this height on, a block of any width is as long as its cookie.
const NEVER_AMPLIFYING_Y: usize = 20;

/// The best set of `kem` for a link of this MTU: the one with the fewest packets, and among
/// those with the fewest bytes in both directions together.
pub fn best(kem: KemParams, mtu: usize) -> Result<Params, Violation> {
    kem.check()?;
    let cost = |set: &Params| {
        let sizes = |phase| set.packets(phase) * (set.query_bytes(phase) + set.reply_bytes(phase));
        (set.total_packets(), Kind::PLAIN.map(sizes).iter().sum::<usize>(), set.shape())
    };
    candidates(kem).filter(|set| set.min_mtu() <= mtu).min_by_key(cost).ok_or_else(|| {
        let smallest_mtu = candidates(kem).map(|set| set.min_mtu()).fold(usize::MAX, usize::min);
        Violation::NoSetFits { kem, mtu, smallest_mtu }
    })
}

/// Valid sets of a valid `kem`, among which is the best for every MTU.
///
/// For a given number of block rows and columns, a larger block than the smallest only adds
/// padding. The exception is a block so small that its reply is the longer packet.
pub fn candidates(kem: KemParams) -> impl Iterator<Item = Params> {
    let heights = (1..=MAX_BLOCK_ROWS).map(move |count| kem.rows().div_ceil(count));
    let heights = heights.filter(|&y| y > NEVER_AMPLIFYING_Y).chain(1..=NEVER_AMPLIFYING_Y);
    let blocks = heights.flat_map(move |y| {
        let narrowest = (COOKIE_OVERHEAD + y.div_ceil(8)).div_ceil(y);
        (1..=MAX_BLOCK_COLUMNS)
            .map(move |count| (8 * kem.row_bytes().div_ceil(count).max(narrowest), y))
    });
    blocks
        .flat_map(move |(x, y)| {
            let block_rows = kem.rows().div_ceil(y).min(MAX_BLOCK_ROWS);
            (1..=block_rows).map(move |v| Params::unnamed(kem, [x, y, v]))
        })
        .filter(|set| set.check().is_ok())
}
