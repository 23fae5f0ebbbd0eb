//! Binary matrices and their row reduction.

use crate::bytes::{bit, xor};
use alloc::vec::Vec;

/// A matrix over F₂, as packed rows.
pub type Matrix = Vec<Vec<u8>>;

/// The reduced row-echelon form and its pivot columns, if it is (μ, ν)-semi-systematic: every row
/// has a pivot, all but the last μ are on the diagonal, and those lie in the next ν columns.
pub fn reduce(matrix: Matrix, mu: usize, nu: usize) -> Option<(Matrix, Vec<usize>)> {
    let mut matrix = matrix;
    let diagonal = matrix.len() - mu;
    let mut pivots = Vec::new();
    for column in 0..diagonal + nu {
        let row = pivots.len();
        let mut source = row;
        while source < matrix.len() && !bit(&matrix[source], column) {
            source += 1;
        }
        if source < matrix.len() {
            matrix.swap(row, source);
            for other in 0..matrix.len() {
                if other != row && bit(&matrix[other], column) {
                    matrix[other] = xor(&matrix[other], &matrix[row]);
                }
            }
            pivots.push(column);
        } else if column < diagonal {
            return None;
        }
    }
    if pivots.len() == matrix.len() { Some((matrix, pivots)) } else { None }
}

/// The matrix with two columns exchanged.
pub fn swap_columns(matrix: Matrix, a: usize, b: usize) -> Matrix {
    let mut matrix = matrix;
    for row in 0..matrix.len() {
        if bit(&matrix[row], a) != bit(&matrix[row], b) {
            matrix[row][a / 8] ^= 1 << (a % 8);
            matrix[row][b / 8] ^= 1 << (b % 8);
        }
    }
    matrix
}
