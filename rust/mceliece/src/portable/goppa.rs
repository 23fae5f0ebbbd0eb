//! The Goppa polynomial, and the parity-check matrix of its code.

use super::masks::{if_any, require};
use super::matrix::Matrix;
use mctiny_params::KemParams;
use pq_mceliece::hazmat::{Elem, Field, PolyTap};
use zeroize::Zeroizing;

type Elements = Zeroizing<Vec<Elem>>;

/// a · b modulo F(y), whose degree is their length.
fn product<F: Field>(a: &[Elem], b: &[Elem], taps: &[PolyTap]) -> Elements {
    let t = a.len();
    let mut product = Zeroizing::new(vec![0; 2 * t]);
    for (shift, &a) in a.iter().enumerate() {
        product[shift..].iter_mut().zip(b).for_each(|(sum, &b)| *sum ^= F::mul(a, b));
    }
    for shift in (0..t).rev() {
        for tap in taps {
            product[shift + tap.exponent] ^= F::mul(product[shift + t], tap.coeff);
        }
    }
    product.truncate(t);
    product
}

/// The t lower coefficients of the minimal polynomial of the β in `random`, if its degree is t.
pub fn minimal_polynomial<F: Field>(taps: &[PolyTap], random: &[u8]) -> Option<Elements> {
    let words = random.as_chunks().0.iter().map(|&word| Elem::from_le_bytes(word) & F::MASK);
    let beta = Zeroizing::new(Vec::from_iter(words));
    let (t, width) = (beta.len(), beta.len() + 1);

    // Each equation has one coefficient of 1, β, …, β^t.
    let mut equations = Zeroizing::new(vec![0; t * width]);
    let mut power = Zeroizing::new(Vec::from_iter((0..t).map(|i| Elem::from(i == 0))));
    for column in 0..width {
        equations.chunks_mut(width).zip(power.iter()).for_each(|(row, &it)| row[column] = it);
        power = product::<F>(&power, &beta, taps);
    }
    for column in 0..t {
        let (above, rest) = equations.split_at_mut(column * width);
        let (pivot, below) = rest.split_at_mut(width);
        for row in below.chunks(width) {
            let lacking = !if_any(pivot[column].into()) as Elem;
            pivot.iter_mut().zip(row).for_each(|(sum, term)| *sum ^= term & lacking);
        }
        require(if_any(pivot[column].into()))?;
        let scale = F::inv(pivot[column]);
        pivot.iter_mut().for_each(|term| *term = F::mul(*term, scale));
        for row in above.chunks_mut(width).chain(below.chunks_mut(width)) {
            let factor = row[column];
            row.iter_mut().zip(&*pivot).for_each(|(sum, &term)| *sum ^= F::mul(term, factor));
        }
    }
    Some(Zeroizing::new(equations.chunks(width).map(|row| row[t]).collect()))
}

/// The αⱼ^i / g(αⱼ), each as a column of m bits.
pub fn parity_check_matrix<F: Field>(kem: &KemParams, g: &[Elem], ordering: &[u16]) -> Matrix {
    let support = Zeroizing::new(Vec::from_iter(ordering[..kem.n].iter().map(|&it| F::bitrev(it))));
    let multiply_and_add = |entries: &mut [Elem], term: Elem| {
        let pairs = entries.iter_mut().zip(support.iter());
        pairs.for_each(|(entry, &point)| *entry = F::mul(*entry, point) ^ term);
    };
    let mut entries = Zeroizing::new(vec![1; kem.n]);
    g.iter().rev().for_each(|&coefficient| multiply_and_add(&mut entries, coefficient));
    entries.iter_mut().for_each(|entry| *entry = F::inv(*entry));

    let mut matrix = Matrix::zeros(kem.rows(), kem.n);
    for (index, row) in matrix.rows_mut().enumerate() {
        let bit = index % kem.m;
        for (word, entries) in row.iter_mut().zip(entries.chunks(64)) {
            *word = entries.iter().rfold(0, |word, entry| word << 1 | u64::from(entry >> bit & 1));
        }
        if bit == kem.m - 1 {
            multiply_and_add(&mut entries, 0);
        }
    }
    matrix
}
