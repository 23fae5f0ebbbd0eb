//! Numbering the positions, for tables that have an entry for each.

use crate::packet::Position;
use core::ops::Range;
use mctiny_params::{Kind, Params};

/// The numbers of a phase's positions, when those of both suites are counted.
pub fn slots(params: &Params, phase: Kind) -> Range<usize> {
    let start = Kind::ALL[..phase as usize].iter().map(|&earlier| params.packets(earlier)).sum();
    start..start + params.packets(phase)
}

/// The number of a position that exists.
pub fn slot(params: &Params, position: Position) -> usize {
    let within = usize::from(position.row) * params.grid(position.kind)[1];
    slots(params, position.kind).start + within + usize::from(position.column)
}

/// How many there are.
pub fn count(params: &Params) -> usize {
    Kind::ALL.iter().map(|&phase| params.packets(phase)).sum()
}
