//! A binary matrix, and its reduction to (I | T).

use super::masks::{if_any, if_odd, require};
use std::slice::ChunksMut;
use zeroize::Zeroizing;

/// The standard's μ: this many of the last pivots may be in any of 64 columns.
const FREE_PIVOTS: usize = 32;

pub struct Matrix {
    rows: usize,
    /// Words in a row. The last is spare, so that a [`window`] can start at any column.
    width: usize,
    words: Zeroizing<Vec<u64>>,
}

/// The 64 bits of `row` from `column` on.
fn window(row: &[u64], column: usize) -> u64 {
    let pair = u128::from(row[column / 64 + 1]) << 64 | u128::from(row[column / 64]);
    (pair >> (column % 64)) as u64
}

fn add_if(mask: u64, sum: &mut [u64], term: &[u64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum ^= term & mask);
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Matrix {
        let width = columns.div_ceil(64) + 1;
        Matrix { rows, width, words: Zeroizing::new(vec![0; rows * width]) }
    }

    pub fn rows_mut(&mut self) -> ChunksMut<'_, u64> {
        self.words.chunks_mut(self.width)
    }

    /// Reduces it to (I | T), if it has the semi-systematic form. `ordering` follows the columns that
    /// move. Returns which of the 64 columns had the free pivots.
    pub fn reduce(&mut self, ordering: &mut [u16]) -> Option<u64> {
        let corner = self.rows - FREE_PIVOTS;
        (0..corner).try_for_each(|column| self.eliminate(column))?;
        let pivots = self.free_pivots(corner)?;
        for (place, &pivot) in pivots.iter().enumerate() {
            self.swap_columns(corner, 1 << place, pivot);
            for other in place + 1..64 {
                let (a, b) = (corner + place, corner + other);
                let change = (ordering[a] ^ ordering[b]) & if_odd(pivot >> other) as u16;
                ordering[a] ^= change;
                ordering[b] ^= change;
            }
        }
        (corner..self.rows).try_for_each(|column| self.eliminate(column))?;
        Some(pivots.iter().fold(0, |all, pivot| all | pivot))
    }

    /// Leaves `column` with its only 1 on the diagonal. The earlier columns are already so.
    fn eliminate(&mut self, column: usize) -> Option<()> {
        let (width, first, bit) = (self.width, column / 64, column % 64);
        let (above, rest) = self.words.split_at_mut(column * width);
        let (pivot, below) = rest.split_at_mut(width);
        let pivot = &mut pivot[first..];
        for row in below.chunks(width) {
            add_if(!if_odd(pivot[0] >> bit), pivot, &row[first..]);
        }
        require(if_odd(pivot[0] >> bit))?;
        for row in above.chunks_mut(width).chain(below.chunks_mut(width)) {
            add_if(if_odd(row[first] >> bit), &mut row[first..], pivot);
        }
        Some(())
    }

    /// The column of each remaining pivot, as one bit of the window at `corner`.
    fn free_pivots(&self, corner: usize) -> Option<Zeroizing<[u64; FREE_PIVOTS]>> {
        let windows = self.words.chunks(self.width).skip(corner).map(|row| window(row, corner));
        let mut rows = Zeroizing::new(Vec::from_iter(windows));
        let mut pivots = Zeroizing::new([0; FREE_PIVOTS]);
        for (place, pivot) in pivots.iter_mut().enumerate() {
            let used = rows[place..].iter().fold(0, |all, row| all | row);
            require(if_any(used))?;
            *pivot = used & used.wrapping_neg();
            let (row, below) = rows[place..].split_first_mut()?;
            below.iter().for_each(|other| *row ^= other & !if_any(*row & *pivot));
            below.iter_mut().for_each(|other| *other ^= *row & if_any(*other & *pivot));
        }
        Some(pivots)
    }

    /// `a` and `b` are single bits of the window at `corner`.
    fn swap_columns(&mut self, corner: usize, a: u64, b: u64) {
        for row in self.rows_mut() {
            let bits = window(row, corner);
            let change =
                u128::from((if_any(bits & a) ^ if_any(bits & b)) & (a | b)) << (corner % 64);
            row[corner / 64] ^= change as u64;
            row[corner / 64 + 1] ^= (change >> 64) as u64;
        }
    }

    /// The rows of T.
    pub fn right_part(&self, row_bytes: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.rows * row_bytes);
        for row in self.words.chunks(self.width) {
            bytes.extend((0..row_bytes).map(|byte| window(row, self.rows + 8 * byte) as u8));
        }
        bytes
    }
}
