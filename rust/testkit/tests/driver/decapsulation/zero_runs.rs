//! Syndromes on which the algorithm of Berlekamp and Massey meets a run of zero discrepancies.
//!
//! With a given key, two in a row are already too rare to find. So the errors are chosen first, and
//! the Goppa polynomial g is made to fit. Let σ be their locator, and let 1/g² equal A / (B·σ′) at
//! each of its roots. The power sums are then the series of ω/σ, where B·ω = A modulo σ, and so they
//! obey the recurrence B until the series of A/σ starts.
//!
//! Such a g is seldom irreducible, but decoding only needs it to have no root and no repeated factor.
//! The errors are in the identity part of (I | T), so they are their own syndrome, and no public key
//! is needed.

use super::{Holders, SIZES, Size, shuffled, vector};
use mctiny_spec::kem::field::{ELEMENT_BYTES, Element, Field};
use mctiny_spec::kem::polynomial::{Polynomial, add_multiple, evaluate, monic_from_words};
use mctiny_spec::kem::secret_key;
use mctiny_testkit::expand;

/// Where a secret key has g: after the seed and the pivots.
const GOPPA_START: usize = 40;

#[derive(Clone, Copy, Debug)]
struct Run {
    /// Of the error vector: t, or t + 1.
    weight: usize,
    /// The order of the recurrence during the run, which starts at twice that step.
    order: usize,
    /// How many discrepancies are zero. After them, the order grows by one more than this.
    zeros: usize,
}

/// The quotient of `polynomial` by y − `root`.
fn without_root(field: &Field, polynomial: &[Element], root: Element) -> Polynomial {
    let mut quotient = polynomial[1..].to_vec();
    for i in (1..quotient.len()).rev() {
        quotient[i - 1] ^= field.multiply(quotient[i], root);
    }
    quotient
}

/// A monic g of degree t that gives the run, for errors at `roots`, unless it has a root itself.
fn fit(field: &Field, t: usize, roots: &[Element], run: Run, label: &str) -> Option<Polynomial> {
    let random = |name, degree| {
        monic_from_words(field, &expand(&format!("{label}/{name}"), ELEMENT_BYTES * degree))
    };
    let (a, b) = (random("A", run.weight - run.order - run.zeros - 1), random("B", run.order));
    let times_factor = |product: Polynomial, &root| {
        add_multiple(field, &[&[0], &product[..]].concat(), root, 0, &product)
    };
    let locator = roots.iter().fold(vec![1], times_factor);

    // Lagrange's interpolation. Through t points, the locator supplies the degree.
    let mut g = if run.weight == t { locator.clone() } else { Vec::new() };
    for &root in roots {
        let rest = without_root(field, &locator, root);
        let [a, b, slope] = [&a, &b, &rest].map(|it| evaluate(field, it, root));
        let square = field.multiply(field.multiply(b, slope), field.invert(a));
        let value = (1..field.degree).fold(square, |it, _| field.multiply(it, it));
        g = add_multiple(field, &g, field.multiply(value, field.invert(slope)), 0, &rest);
    }
    let g = add_multiple(field, &[], field.invert(*g.get(t)?), 0, &g);
    if (0..1 << field.degree).any(|point| evaluate(field, &g, point) == 0) {
        return None;
    }

    // The power sums obey B up to the end of the run, and no further.
    let mut terms = Vec::from_iter(roots.iter().map(|&root| {
        let value = evaluate(field, &g, root);
        field.multiply(evaluate(field, &b, root), field.invert(field.multiply(value, value)))
    }));
    let obeyed = (0..2 * t).take_while(|_| {
        let discrepancy = terms.iter().fold(0, |sum, term| sum ^ term);
        terms.iter_mut().zip(roots).for_each(|(term, &root)| *term = field.multiply(*term, root));
        discrepancy == 0
    });
    assert_eq!(obeyed.count(), run.order + run.zeros, "{run:?}");
    Some(g)
}

/// Every other run has an error at the field's zero.
fn check(size: &Size, runs: impl IntoIterator<Item = Run>) {
    let (params, field) = (&size.params, &Field::new(size.params.m));
    let key = size.swapped(size.zero, 0);
    let mut secret_key = secret_key::serialise(params, &key);
    for (index, run) in runs.into_iter().enumerate() {
        let support = |&at: &usize| (key.ordering[at] as Element).reverse_bits() >> (16 - params.m);
        let attempt = |draw| {
            let label = format!("{run:?}/{draw}");
            let order = [vec![0], shuffled(&label, 1..params.rows())].concat();
            let positions = order[index % 2..][..run.weight].to_vec();
            let roots = Vec::from_iter(positions.iter().map(support));
            Some((fit(field, params.t, &roots, run, &label)?, positions))
        };
        let (g, positions) =
            (0..100).find_map(attempt).expect("one polynomial in three has no root");
        let bytes = Vec::from_iter(g[..params.t].iter().flat_map(|it| it.to_le_bytes()));
        secret_key[GOPPA_START..][..bytes.len()].copy_from_slice(&bytes);
        for set in &size.sets {
            let syndrome = vector(params.rows(), &positions);
            Holders::new(set, &secret_key).decode(&format!("{run:?}"), &positions, &syndrome);
        }
    }
}

#[test]
fn runs_of_zero_discrepancies_at_the_start_in_the_middle_and_at_the_end() {
    for size in SIZES.iter() {
        let t = size.params.t;
        let valid = [(0, 1), (0, t - 1), (1, t - 2), (t / 3, t / 3), (t / 2, 2), (t - 3, 2)];
        let valid = valid.map(|(order, zeros)| Run { weight: t, order, zeros });
        let invalid =
            [(0, t - 1), (t - 2, 1)].map(|(order, zeros)| Run { weight: t + 1, order, zeros });
        check(size, valid.into_iter().chain(invalid));
    }
}

#[test]
#[ignore = "makes 500 Goppa polynomials; run by `make test-kem`"]
fn a_run_of_zero_discrepancies_at_every_order() {
    for size in SIZES.iter() {
        let t = size.params.t;
        let run = |order| {
            let zeros = shuffled(&format!("zeros/{order}"), 1..t - order)[0];
            Run { weight: t, order, zeros }
        };
        check(size, (0..t - 1).map(run));
    }
}
