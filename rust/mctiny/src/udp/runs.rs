//! Which datagrams leave as one message, and which ones a message that has come holds.

use std::io;
use std::net::IpAddr;
use std::ops::Range;

/// A client probes a silent path with pairs of datagrams. Those and their replies leave singly, so that
/// they get through where runs vanish.
const LEAST_RUN: usize = 3;
/// The most datagrams that leave together. Linux takes 64.
pub const MAX_RUN: usize = 32;
/// No message is longer, whether it is one datagram or a run.
pub const MAX_MESSAGE_BYTES: usize = 1 << 16;
/// A message that is sent must leave room for its headers.
const MAX_RUN_BYTES: usize = MAX_MESSAGE_BYTES - 512;
/// The runs that leave singly after a refusal, before one is tried whole again.
pub const PAUSE_RUNS: u8 = u8::MAX;
const SLOTS: usize = 64;

/// Decides how many datagrams leave together. A refusal may come from one route alone, such as a
/// tunnel or a link with a small MTU. So it pauses only the addresses of one slot, and none is stored.
pub struct Segmenter {
    /// Whether the kernel knows of segmentation.
    pub is_possible: bool,
    pauses: [u8; SLOTS],
}

impl Default for Segmenter {
    fn default() -> Segmenter {
        Segmenter { is_possible: false, pauses: [0; SLOTS] }
    }
}

impl Segmenter {
    /// Takes the number of datagrams of `length` bytes that are next to go to one address. Returns how
    /// many of them to send now, and whether as one message.
    pub fn plan(&mut self, to: IpAddr, length: usize, count: usize) -> (usize, bool) {
        let run = count.min(MAX_RUN).min(MAX_RUN_BYTES.checked_div(length).unwrap_or(0));
        if run < LEAST_RUN || !self.is_possible {
            return (count, false);
        }
        let pause = &mut self.pauses[slot(to)];
        (run, std::mem::replace(pause, pause.saturating_sub(1)) == 0)
    }

    /// Takes the failure of a run whose datagrams could then be sent singly.
    pub fn note_failure(&mut self, to: IpAddr, cause: &io::Error) {
        use libc::{EINVAL, EIO, EMSGSIZE, ENOPROTOOPT, EOPNOTSUPP};
        // The others, such as a full queue or the fate of an earlier datagram, soon pass.
        if let Some(EIO | EINVAL | EMSGSIZE | ENOPROTOOPT | EOPNOTSUPP) = cause.raw_os_error() {
            self.pause(to);
        }
    }

    pub fn pause(&mut self, to: IpAddr) {
        self.pauses[slot(to)] = PAUSE_RUNS;
    }
}

/// It needs no key: whoever shares a slot with a refusing route only has its datagrams sent singly.
fn slot(address: IpAddr) -> usize {
    let sum = |octets: &[u8]| octets.iter().map(|&octet| usize::from(octet)).sum::<usize>();
    match address {
        IpAddr::V4(address) => sum(&address.octets()) % SLOTS,
        IpAddr::V6(address) => sum(&address.octets()) % SLOTS,
    }
}

/// Where each datagram of a received message lies. An empty message is one datagram too.
#[derive(Clone, Default)]
pub struct Segments {
    bytes: Range<usize>,
    /// It is `usize::MAX` if the message is no run.
    step: usize,
    left: usize,
}

impl Segments {
    /// `step` is the length of all but the last, if the kernel gave one.
    #[inline]
    pub fn new(bytes: Range<usize>, step: Option<usize>) -> Segments {
        match step {
            None | Some(0) => Segments { bytes, step: usize::MAX, left: 1 },
            Some(step) => Segments { left: bytes.len().div_ceil(step).max(1), bytes, step },
        }
    }

    /// Where the next datagram starts.
    pub(crate) fn start(&self) -> usize {
        self.bytes.start
    }

    /// Leaves out up to `most` datagrams, and returns how many.
    #[inline]
    pub(crate) fn pass(&mut self, most: usize) -> usize {
        let count = most.min(self.left);
        self.left -= count;
        self.bytes.start = match self.left {
            0 => self.bytes.end,
            _ => self.bytes.start + count * self.step,
        };
        count
    }

    /// The length of all but the last, if the message is a run.
    #[cfg(target_os = "linux")]
    pub fn step(&self) -> Option<usize> {
        (self.step < usize::MAX).then_some(self.step)
    }
}

impl Iterator for Segments {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        self.left = self.left.checked_sub(1)?;
        let start = self.bytes.start;
        self.bytes.start = if self.left == 0 { self.bytes.end } else { start + self.step };
        Some(start..self.bytes.start)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Segments {}

#[cfg(test)]
mod tests {
    use super::*;

    fn possible() -> Segmenter {
        Segmenter { is_possible: true, ..Segmenter::default() }
    }

    #[test]
    fn a_run_fits_one_message() {
        let to = [127, 0, 0, 1].into();
        let plans = [(140, 2), (140, 3), (140, 100), (9000, 32), (40_000, 3), (0, 5)]
            .map(|(length, count)| possible().plan(to, length, count));
        assert_eq!(plans, [(2, false), (3, true), (32, true), (7, true), (3, false), (5, false)]);
        assert_eq!(Segmenter::default().plan(to, 140, 9), (9, false));
    }

    #[test]
    fn a_refusal_pauses_its_own_address_for_a_while_and_a_full_queue_pauses_none() {
        let [strange, other] = [[192, 0, 2, 1], [192, 0, 2, 2]].map(IpAddr::from);
        let refusals = [libc::EIO, libc::EINVAL, libc::EMSGSIZE, libc::ENOPROTOOPT];
        for code in refusals.into_iter().chain([libc::EAGAIN, libc::ENOBUFS, libc::ECONNREFUSED]) {
            let mut segmenter = possible();
            segmenter.note_failure(strange, &io::Error::from_raw_os_error(code));
            assert_eq!(segmenter.plan(other, 140, 8), (8, true));
            let paused = (0..1000).take_while(|_| !segmenter.plan(strange, 140, 8).1).count();
            assert_eq!(paused, if refusals.contains(&code) { PAUSE_RUNS.into() } else { 0 });
        }
    }

    #[test]
    fn a_message_is_cut_into_all_of_its_datagrams() {
        let cut =
            |bytes, step| Vec::from_iter(Segments::new(bytes, step).map(|it| (it.start, it.end)));
        assert_eq!(cut(5..12, Some(3)), [(5, 8), (8, 11), (11, 12)]);
        assert_eq!(cut(5..11, Some(3)), [(5, 8), (8, 11)]);
        for step in [None, Some(0), Some(7), Some(usize::MAX)] {
            assert_eq!(cut(5..12, step), [(5, 12)]);
            assert_eq!(cut(5..5, step), [(5, 5)]);
        }
    }
}
