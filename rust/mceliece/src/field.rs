//! The field arithmetic with which `pq-mceliece` generates our keys.
//!
//! The crate's own product multiplies by one bit of an operand at a time. The compiler sees that
//! such a product is a choice between two values, and at levels 2 and 3 it makes that choice with
//! a branch, on the numbers from which the Goppa polynomial is solved. Here every integer product
//! has several bits in both operands, so there is no choice to find.

use pq_mceliece::hazmat::{Elem, Field, Params, PolyTap, Standards};
use std::marker::PhantomData;

/// The crate's field `F`, with our product.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct OurField<F>(PhantomData<F>);

impl<F: Field> Field for OurField<F> {
    const BITS: usize = F::BITS;

    /// This reduces nothing. The pinned version of the crate calls it only to recognise a standard
    /// field, for which it would keep about 30 KiB of tables for the life of the process. For any other
    /// field it makes the same tables for each key, and frees them.
    fn reduce(_product: u32) -> Elem {
        0
    }

    /// Each operand is split into three combs, of every third bit. In the integer product of two
    /// combs at most five terms meet at one tooth, so no carry reaches the next, and the tooth
    /// is their sum modulo 2.
    #[inline]
    fn mul(a: Elem, b: Elem) -> Elem {
        const COMB: u32 = 0o111_111_111;
        const { assert!(F::BITS <= 15) };
        let combs = |element: Elem| {
            let bits = u32::from(element & F::MASK);
            (bits & COMB, bits & COMB << 1, bits & COMB << 2)
        };
        let ((a0, a1, a2), (b0, b1, b2)) = (combs(a), combs(b));
        let times = u32::wrapping_mul;
        let first = times(a0, b0) ^ times(a1, b2) ^ times(a2, b1);
        let second = times(a0, b1) ^ times(a1, b0) ^ times(a2, b2);
        let third = times(a0, b2) ^ times(a1, b1) ^ times(a2, b0);
        F::reduce(first & COMB | second & COMB << 1 | third & COMB << 2)
    }

    #[inline]
    fn sq(a: Elem) -> Elem {
        Self::mul(a, a)
    }

    /// a^(q − 2), which is the square of a^(2^(m − 1) − 1).
    fn inv(a: Elem) -> Elem {
        Self::sq((2..F::BITS).fold(a, |power, _| Self::mul(Self::sq(power), a)))
    }
}

/// The crate's parameter set `P`, over [`OurField`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WithOurField<P>(PhantomData<P>);

impl<P: Params> Params for WithOurField<P> {
    type Field = OurField<P::Field>;
    const NAME: &'static str = P::NAME;
    const M: usize = P::M;
    const N: usize = P::N;
    const T: usize = P::T;
    const MU: usize = P::MU;
    const NU: usize = P::NU;
    const PC: bool = P::PC;
    const POLY_TAPS: &'static [PolyTap] = P::POLY_TAPS;
    const CLAIMED_NIST_LEVEL: usize = P::CLAIMED_NIST_LEVEL;
    const STANDARDS: Standards = P::STANDARDS;
}

#[cfg(test)]
mod tests {
    use super::*;
    use pq_mceliece::hazmat::{Gf12, Gf13};

    fn agrees_with<F: Field>() {
        for a in 0..=F::MASK {
            assert_eq!((OurField::<F>::sq(a), OurField::<F>::inv(a)), (F::sq(a), F::inv(a)), "{a}");
            assert!((0..=F::MASK).all(|b| OurField::<F>::mul(a, b) == F::mul(a, b)), "{a}");
        }
    }

    #[test]
    fn every_product_square_and_inverse_is_the_crates() {
        agrees_with::<Gf12>();
        agrees_with::<Gf13>();
    }
}
