//! Keystreams at the edges of the mapping to e. No findable seed gives most of them.

use mctiny_spec::Params;
use mctiny_spec::seed::keystream_is_valid;
use mctiny_spec::shake::hash;

/// The names of the keystreams that other cases use.
pub const ORDINARY: &str = "t positions, then t more";
pub const FIRST_BITS: &str = "the first t bits";
pub const LAST_BITS: &str = "the last t bits";
pub const COLUMN_BORDERS: &str = "positions on both sides of block columns' borders";
pub const PIECE_BORDERS: &str = "positions on both sides of pieces' borders";

/// Each keystream that exists for these parameters, with its name.
pub fn generate(params: &Params) -> Vec<(&'static str, Vec<u8>)> {
    let Params { m, n, t, .. } = *params;
    let mut shuffled: Vec<usize> = (0..n).collect();
    shuffled.sort_by_cached_key(|position| hash(format!("position/{position}").as_bytes()));
    // 2t distinct positions that start with `chosen`, less its repeats and what is outside e.
    let starting_with = |chosen: Vec<usize>| {
        let mut words = Vec::new();
        for position in chosen.into_iter().chain(shuffled.iter().copied()) {
            if position < n && words.len() < 2 * t && !words.contains(&position) {
                words.push(position);
            }
        }
        words
    };
    let around = |borders: Vec<usize>| {
        starting_with(borders.into_iter().flat_map(|border| [border - 1, border]).collect())
    };
    let plain = starting_with(Vec::new());
    let changed = |words: &[usize], index: usize, word: usize| {
        [&words[..index], &[word], &words[index + 1..]].concat()
    };
    let high_bits = 0xffff >> m << m;
    let columns = (0..params.block_columns()).map(|j| params.rows() + j * params.x);
    let pieces = (1..params.pieces()).map(|p| p * params.piece_bits());

    let mut cases = vec![
        (ORDINARY, true, plain.clone()),
        (FIRST_BITS, true, starting_with((0..t).collect())),
        (LAST_BITS, true, starting_with((n - t..n).collect())),
        (COLUMN_BORDERS, true, around([n].into_iter().chain(columns.rev()).collect())),
        (PIECE_BORDERS, true, around([params.rows()].into_iter().chain(pieces.rev()).collect())),
        ("high bits set", true, plain.iter().map(|word| word | high_bits).collect()),
        ("the second position repeats the first", false, changed(&plain, 1, plain[0])),
        ("position t repeats the first", false, changed(&plain, t - 1, plain[0])),
        ("position t repeats the one before", false, changed(&plain, t - 1, plain[t - 2])),
        ("position t + 1 repeats position t", true, changed(&plain, t, plain[t - 1])),
        ("a repeat but for high bits", false, changed(&plain, t - 1, plain[0] | high_bits)),
        ("all zeros", false, vec![0; 2 * t]),
        ("all ones", false, vec![0xffff; 2 * t]),
    ];
    // Where n = 2^m, every word survives.
    if n < 1 << m {
        let discarded = vec![n; t];
        let early = [&plain[..t], &discarded].concat();
        let late = [&discarded, &plain[..t]].concat();
        let alternating = plain[..t].iter().flat_map(|&word| [(1 << m) - 1, word]).collect();
        let extremes = [&[n], &starting_with(vec![0, n - 1])[..2 * t - 1]].concat();
        cases.extend([
            ("the values n, 0 and n - 1", true, extremes),
            ("exactly t survivors, in the first words", true, early.clone()),
            ("exactly t survivors, in the last words", true, late.clone()),
            ("exactly t survivors, in every other word", true, alternating),
            ("t - 1 survivors, in the first words", false, changed(&early, t - 1, n)),
            ("t - 1 survivors, in the last words", false, changed(&late, t, n)),
            ("position t is a repeat in the last word", false, changed(&late, 2 * t - 1, plain[0])),
            (
                "position t + 1 is a repeat in the last word",
                true,
                changed(&early, 2 * t - 1, plain[0]),
            ),
            ("no survivors", false, vec![n; 2 * t]),
        ]);
    }
    let keystreams = cases.into_iter().map(|(name, valid, words)| {
        let bytes: Vec<u8> = words.iter().flat_map(|&word| (word as u16).to_le_bytes()).collect();
        assert_eq!(bytes.len(), params.keystream_bytes(), "{name}");
        assert_eq!(keystream_is_valid(params, &bytes), valid, "{name}");
        (name, bytes)
    });
    keystreams.collect()
}
