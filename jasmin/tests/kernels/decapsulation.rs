//! Both decapsulators against the spec, for every size, with and without confirmation.

use mctiny_kernels::params::KemParams;
use mctiny_kernels::{Backend, BadCiphertext, BadSecretKey, Decapsulator};
use mctiny_reference::{expand, flip_bit, report_skipped};
use mctiny_spec::Params;
use mctiny_spec::kem::field::{Element, Field};
use mctiny_spec::kem::polynomial::{Polynomial, add_multiple, evaluate, monic_from_words};
use mctiny_spec::kem::secret_key::{self, SecretKey};
use mctiny_spec::kem::{self as spec, Form, KeyPair};
use mctiny_spec::partial::{Encapsulation, finalise};
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

/// One size, with a key pair from the spec.
pub struct Size {
    pub kem: KemParams,
    pub pair: KeyPair,
    field: Field,
    parsed: SecretKey,
}

/// The smallest, which is the quickest to make.
pub static SMALL: LazyLock<Size> = LazyLock::new(|| Size::new(3488));

fn spec_params(KemParams { m, n, t, confirmation }: KemParams) -> Params {
    // The KEM does not read the sizes of blocks.
    Params { m, n, t, confirmation, x: 8, y: 1, v: 1 }
}

/// A decapsulator of each kind that this machine runs.
fn decapsulators(kem: KemParams, secret_key: &[u8]) -> Vec<Decapsulator> {
    let mut backends = vec![Backend::Portable];
    if Backend::Avx2.is_available() {
        backends.push(Backend::Avx2);
    } else {
        report_skipped("this machine cannot run the AVX2 decapsulator");
    }
    let new = |&backend| Decapsulator::new(&kem, backend, secret_key).unwrap();
    let all = Vec::from_iter(backends.iter().map(new));
    assert_eq!(Vec::from_iter(all.iter().map(Decapsulator::backend)), backends);
    all
}

impl Size {
    fn new(n: usize) -> Size {
        let kem = KemParams::standard().find(|kem| kem.n == n).unwrap();
        let params = spec_params(kem);
        let pair = spec::generate_key_pair(&params, Form::SemiSystematic, &[7; 32]).unwrap();
        let parsed = secret_key::parse(&params, &pair.secret_key).unwrap();
        Size { kem, pair, field: Field::new(kem.m), parsed }
    }

    /// α_i, which is outside the support from i = n on.
    fn point(&self, i: usize) -> Element {
        (self.parsed.ordering[i] as Element).reverse_bits() >> (16 - self.kem.m)
    }

    /// `count` different numbers below `limit`, none of them `except`.
    fn draw(&self, label: &str, count: usize, limit: usize, except: usize) -> Vec<usize> {
        let (random, mut seen) = (expand(label, 8 * count + 8), BTreeSet::from([except]));
        let words = random.as_chunks().0.iter().map(|&it| usize::from(u16::from_le_bytes(it)));
        let drawn = Vec::from_iter(words.map(|it| it % limit).filter(|&it| seen.insert(it)));
        drawn[..count].to_vec()
    }

    fn encapsulate(&self, kem: KemParams, ones: &[usize]) -> Encapsulation {
        let params = spec_params(kem);
        let error = ones.iter().fold(vec![0; kem.error_bytes()], |e, &bit| flip_bit(&e, bit));
        finalise(&params, &error, &spec::encode(&params, &self.pair.public_key, &error))
    }

    /// An error of weight t whose first two power sums are 0, so that the order first grows by
    /// three.
    fn error_with_vanishing_sums(&self) -> Vec<usize> {
        let (field, n) = (&self.field, self.kem.n);
        let sums = Vec::from_iter((0..n).map(|i| {
            let scale = field.invert(evaluate(field, &self.parsed.goppa_polynomial, self.point(i)));
            let first = field.multiply(scale, scale);
            u32::from(first) << 16 | u32::from(field.multiply(first, self.point(i)))
        }));
        let places: HashMap<_, _> = sums.iter().copied().zip(0..).collect();
        let attempt = |number| {
            let ones = self.draw(&format!("vanishing {number}"), self.kem.t - 2, n, n);
            let sum = ones.iter().fold(0, |sum, &i| sum ^ sums[i]);
            let pair = (0..n).find_map(|i| Some([i, *places.get(&(sum ^ sums[i]))?]))?;
            let ones = BTreeSet::from_iter(ones.into_iter().chain(pair));
            (ones.len() == self.kem.t).then(|| Vec::from_iter(ones))
        };
        (0..).find_map(attempt).unwrap()
    }

    fn agrees_with_the_spec(&self) {
        let (KemParams { n, t, .. }, secret_key) = (self.kem, &self.pair.secret_key);
        let zero = (0..n).find(|&i| self.point(i) == 0).unwrap_or(0);
        let others = self.draw("others", t + 1, n, zero);
        let errors = [
            (true, others[..t].to_vec()),
            (true, [&others[..t - 1], &[zero]].concat()),
            (true, self.error_with_vanishing_sums()),
            (false, vec![]),
            (false, vec![zero]),
            // Its locator gains the root 0, so only the second syndrome tells.
            (false, others[..t - 1].to_vec()),
            (false, [&others[..t - 2], &[zero]].concat()),
            (false, others.clone()),
        ];
        for confirmation in [false, true] {
            let kem = KemParams { confirmation, ..self.kem };
            let ciphertext = |ones: &[usize]| self.encapsulate(kem, ones).ciphertext;
            let mut cases = Vec::from_iter(errors.iter().map(|(ok, ones)| (*ok, ciphertext(ones))));
            let valid = cases[0].1.clone();
            let mut flips = vec![0, kem.rows() - 1];
            if confirmation {
                flips.extend((0..4).map(|word| 8 * kem.syndrome_bytes() + 85 * word));
            }
            cases.extend(flips.into_iter().map(|bit| (false, flip_bit(&valid, bit))));

            let keys = decapsulators(kem, secret_key);
            for (number, (holds_a_key, ciphertext)) in cases.iter().enumerate() {
                let expected =
                    spec::decapsulate(&spec_params(kem), secret_key, ciphertext).unwrap();
                for key in &keys {
                    let found = key.decapsulate(ciphertext).unwrap();
                    assert_eq!(found.expose(), &expected, "{key:?}, case {number}");
                }
                for key in decapsulators(kem, secret_key) {
                    let found = key.decapsulate_once(ciphertext).unwrap().map(|it| *it.expose());
                    assert_eq!(found, holds_a_key.then_some(expected), "{kem}, case {number}");
                }
            }
            for key in &keys {
                for bit in kem.rows()..8 * kem.syndrome_bytes() {
                    let refusal = key.decapsulate(&flip_bit(&valid, bit)).err();
                    assert_eq!(refusal, Some(BadCiphertext::Padding));
                }
                for wrong in [&[][..], &valid[1..], &[&valid[..], &[0]].concat()] {
                    assert_eq!(key.decapsulate(wrong).err(), Some(BadCiphertext::Length));
                }
            }
        }

        let keys = decapsulators(self.kem, secret_key);
        for start in (0..n).step_by(t) {
            let sent =
                self.encapsulate(self.kem, &Vec::from_iter((start..start + t).map(|i| i % n)));
            for key in &keys {
                let found = key.decapsulate(&sent.ciphertext).unwrap();
                assert_eq!(found.expose(), &sent.key, "{key:?}, errors from {start}");
            }
        }
    }

    /// A monic polynomial with no root in the support.
    fn rootless(&self, degree: usize) -> Polynomial {
        let candidate = |number| {
            monic_from_words(
                &self.field,
                &expand(&format!("rootless {degree} {number}"), 2 * degree),
            )
        };
        let has_no_root =
            |g: &Polynomial| (0..self.kem.n).all(|i| evaluate(&self.field, g, self.point(i)) != 0);
        (0..).map(candidate).find(has_no_root).unwrap()
    }

    /// The secret key, with the product of `factors` for its Goppa polynomial.
    fn key_with(&self, factors: &[&[Element]]) -> Vec<u8> {
        let times = |a: Polynomial, b: &&[Element]| {
            (0..a.len()).fold(vec![], |sum, i| add_multiple(&self.field, &sum, a[i], i, b))
        };
        let (g, mut key) = (factors.iter().fold(vec![1], times), self.pair.secret_key.clone());
        assert_eq!(g.len(), self.kem.t + 1);
        let stored = g[..self.kem.t].iter().flat_map(|it| it.to_le_bytes());
        key.splice(40..40 + 2 * self.kem.t, stored);
        key
    }

    fn checks_its_key(&self) {
        let (kem @ KemParams { m, n, t, .. }, key) = (self.kem, &self.pair.secret_key);
        let refusal = |key: &[u8]| Decapsulator::new(&kem, Backend::Portable, key).err();
        assert_eq!(refusal(&key[1..]), Some(BadSecretKey::Length));
        for bit in [m, 15, 16 * t - 1] {
            assert_eq!(refusal(&flip_bit(key, 8 * 40 + bit)), Some(BadSecretKey::Padding));
        }
        let (quadratic, cofactor) = (self.rootless(2), self.rootless(t - 1));
        let with_root = |i| self.key_with(&[&[self.point(i), 1], &cofactor]);
        let repeated = self.key_with(&[&quadratic, &quadratic, &self.rootless(t - 4)]);
        for key in [with_root(0), with_root(n - 1), repeated] {
            assert_eq!(refusal(&key), Some(BadSecretKey::Polynomial));
        }

        // Reducible polynomials that pass the checks decode as well. An error in the first m·t
        // places is its own syndrome under any key.
        let reducible = self.key_with(&[&quadratic, &self.rootless(t - 2)]);
        let sent = self.encapsulate(kem, &self.draw("early", t, kem.rows(), n));
        for key in [reducible].into_iter().chain((n < 1 << m).then(|| with_root(n))) {
            assert_eq!(spec::decapsulate(&spec_params(kem), &key, &sent.ciphertext), Ok(sent.key));
            for key in decapsulators(kem, &key) {
                assert_eq!(key.decapsulate(&sent.ciphertext).unwrap().expose(), &sent.key);
            }
        }
    }
}

#[test]
fn both_decapsulators_agree_with_the_spec_and_keys_are_checked() {
    for n in BTreeSet::from_iter(KemParams::standard().map(|kem| kem.n)) {
        let size = if n == SMALL.kem.n { &*SMALL } else { &Size::new(n) };
        size.agrees_with_the_spec();
        size.checks_its_key();
    }
}

#[test]
fn a_size_outside_the_standard_is_refused() {
    let kem = KemParams { t: 65, ..SMALL.kem };
    let refusal =
        Decapsulator::new(&kem, Backend::Portable, &vec![0; kem.secret_key_bytes()]).err();
    assert_eq!(refusal, Some(BadSecretKey::Size));
}

#[test]
#[allow(unsafe_code)]
fn the_portable_decapsulator_needs_at_most_32_kib_of_stack_for_the_smallest_size() {
    use std::hint::black_box;
    #[inline(never)]
    fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    let key = Decapsulator::new(&SMALL.kem, Backend::Portable, &SMALL.pair.secret_key).unwrap();
    let ciphertext = vec![1; SMALL.kem.ciphertext_bytes()];
    let bottom = in_own_frame(|| black_box(&mut [0xa5_u8; 256 << 10]).as_ptr().expose_provenance());
    let top = black_box(&raw const bottom).addr();
    in_own_frame(|| black_box(key.decapsulate(&ciphertext)).unwrap());
    // SAFETY: the area is mapped, and was written above.
    let painted = |at: &usize| unsafe { (*at as *const u8).read_volatile() } == 0xa5;
    let depth = top - (bottom..top).find(|at| !painted(at)).unwrap();
    println!("{depth} bytes of stack");
    assert!((6 << 10..=32 << 10).contains(&depth), "{depth}");
}
