//! Polynomials modulo q and X²⁵⁶ + 1, and the number-theoretic transform (section 4.3).

use super::K;

/// n, the coefficients in a polynomial.
pub const N: usize = 256;
/// The modulus q.
pub const Q: usize = 3329;
/// ζ, a primitive 256th root of unity.
const ZETA: usize = 17;
/// 1/128 modulo q.
const INVERSE_OF_128: usize = 3303;

/// A polynomial, or its transform. Each coefficient is below q.
pub type Polynomial = [usize; N];
/// k polynomials.
pub type Vector = [Polynomial; K];

/// f + g.
pub fn add(f: &Polynomial, g: &Polynomial) -> Polynomial {
    let mut sum = [0; N];
    for i in 0..N {
        sum[i] = (f[i] + g[i]) % Q;
    }
    sum
}

/// f − g.
pub fn subtract(f: &Polynomial, g: &Polynomial) -> Polynomial {
    let mut difference = [0; N];
    for i in 0..N {
        difference[i] = (f[i] + Q - g[i]) % Q;
    }
    difference
}

/// ζ to the power BitRev₇(i). The exponent's bits from the highest are i's from the lowest.
fn zeta(i: usize) -> usize {
    let mut power = 1;
    for k in 0..7 {
        power = power * power % Q;
        if (i >> k) & 1 == 1 {
            power = power * ZETA % Q;
        }
    }
    power
}

/// NTT (Algorithm 9).
pub fn ntt(f: &Polynomial) -> Polynomial {
    let mut f = *f;
    let mut i = 1;
    for layer in 0..7 {
        let len = 128 >> layer;
        for group in 0..N / (2 * len) {
            let (start, zeta) = (2 * len * group, zeta(i));
            i += 1;
            for j in start..start + len {
                let t = zeta * f[j + len] % Q;
                f[j + len] = (f[j] + Q - t) % Q;
                f[j] = (f[j] + t) % Q;
            }
        }
    }
    f
}

/// NTT⁻¹ (Algorithm 10).
pub fn ntt_inverse(f: &Polynomial) -> Polynomial {
    let mut f = *f;
    let mut i = 127;
    for layer in 0..7 {
        let len = 2 << layer;
        for group in 0..N / (2 * len) {
            let (start, zeta) = (2 * len * group, zeta(i));
            i -= 1;
            for j in start..start + len {
                let t = f[j];
                f[j] = (t + f[j + len]) % Q;
                f[j + len] = zeta * (f[j + len] + Q - t) % Q;
            }
        }
    }
    for j in 0..N {
        f[j] = f[j] * INVERSE_OF_128 % Q;
    }
    f
}

/// MultiplyNTTs (Algorithm 11), with BaseCaseMultiply (Algorithm 12) as its loop's body.
pub fn multiply_ntts(f: &Polynomial, g: &Polynomial) -> Polynomial {
    let mut h = [0; N];
    for i in 0..N / 2 {
        let gamma = zeta(i) * zeta(i) * ZETA % Q;
        let (a0, a1, b0, b1) = (f[2 * i], f[2 * i + 1], g[2 * i], g[2 * i + 1]);
        h[2 * i] = (a0 * b0 + (a1 * b1 % Q) * gamma) % Q;
        h[2 * i + 1] = (a0 * b1 + a1 * b0) % Q;
    }
    h
}

/// uᵀ ∘ v, for two vectors of transforms.
pub fn inner_product(u: &Vector, v: &Vector) -> Polynomial {
    let mut sum = [0; N];
    for i in 0..K {
        sum = add(&sum, &multiply_ntts(&u[i], &v[i]));
    }
    sum
}
