//! Numbering the positions, for tables that have an entry for each.

use crate::nonce::Position;
use core::ops::Range;
use mctiny_params::{Params, Phase};

/// The numbers of a phase's positions, when those of both suites are counted.
pub fn slots(params: &Params, phase: Phase) -> Range<usize> {
    let start = Phase::ALL[..phase as usize].iter().map(|&earlier| params.packets(earlier)).sum();
    start..start + params.packets(phase)
}

/// The number of a position that exists.
pub fn slot(params: &Params, position: Position) -> usize {
    let within_phase = match position {
        Position::Block { row, column } => {
            usize::from(row) * params.block_columns() + usize::from(column)
        }
        Position::Piece(index) => index.into(),
        _ => 0,
    };
    slots(params, position.phase()).start + within_phase
}

/// How many there are.
pub fn count(params: &Params) -> usize {
    Phase::ALL.iter().map(|&phase| params.packets(phase)).sum()
}
