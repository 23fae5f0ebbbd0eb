//! Cutting a sequence of jobs into groups that one kernel call can take.

use arrayvec::ArrayVec;

/// Passes `jobs` to `run` in order, in groups of one length. A group of jobs of length `len` has
/// at most `capacity(len)` members, and at most `LANES`.
#[inline]
pub fn in_groups<J, const LANES: usize>(
    jobs: impl IntoIterator<Item = J>,
    length: impl Fn(&J) -> usize,
    capacity: impl Fn(usize) -> usize,
    mut run: impl FnMut(usize, &mut [J]),
) {
    let mut group = ArrayVec::<J, LANES>::new();
    let (mut len, mut room) = (0, 0);
    for job in jobs {
        if group.len() == room || length(&job) != len {
            if !group.is_empty() {
                run(len, &mut group);
                group.clear();
            }
            len = length(&job);
            room = capacity(len).min(LANES);
        }
        group.push(job);
    }
    if !group.is_empty() {
        run(len, &mut group);
    }
}
