//! The built-in parameter sets.

use crate::{KemParams, Params};

const fn set(name: &'static str, mnt: [usize; 3], confirmation: bool, xyv: [usize; 3]) -> Params {
    let [m, n, t] = mnt;
    Params { name, ..Params::unnamed(KemParams { m, n, t, confirmation }, xyv) }
}

/// The same set on NIST's round-4 KEM, which has no plaintext confirmation.
const fn unconfirmed(name: &'static str, mut params: Params) -> Params {
    params.name = name;
    params.kem.confirmation = false;
    params
}

const MCTINY348864: Params = set("mctiny348864", [12, 3488, 64], false, [544, 16, 10]);
const MCTINY460896: Params = set("mctiny460896", [13, 4608, 96], true, [240, 37, 3]);
const MCTINY6688128: Params = set("mctiny6688128", [13, 6688, 128], true, [240, 37, 2]);
const MCTINY6960119: Params = set("mctiny6960119", [13, 6960, 119], true, [680, 13, 7]);
const MCTINY8192128: Params = set("mctiny8192128", [13, 8192, 128], true, [384, 23, 3]);

/// The paper's set, mctiny6960119.
pub const DEFAULT: &Params = &MCTINY6960119;

/// Every built-in set. Of the sets that share a key size, the first is that size's default.
pub const BUILT_IN: &[Params] = &[
    MCTINY348864,
    MCTINY460896,
    unconfirmed("mctiny460896-nopc", MCTINY460896),
    MCTINY6688128,
    unconfirmed("mctiny6688128-nopc", MCTINY6688128),
    MCTINY6960119,
    unconfirmed("mctiny6960119-nopc", MCTINY6960119),
    MCTINY8192128,
    unconfirmed("mctiny8192128-nopc", MCTINY8192128),
];

/// Every set of this build: the built-in ones, and after them that of `make PARAMS=...`, if any.
#[cfg(not(custom_set))]
pub const SETS: &[Params] = BUILT_IN;

/// Every set of this build: the built-in ones, and after them that of `make PARAMS=...`.
#[cfg(custom_set)]
pub const SETS: &[Params] = &{
    let mut sets = [include!(concat!(env!("MCTINY_CUSTOM_DIR"), "/set.rs")); BUILT_IN.len() + 1];
    sets.split_at_mut(BUILT_IN.len()).0.copy_from_slice(BUILT_IN);
    sets
};

/// The set of that name.
pub fn by_name(name: &str) -> Option<&'static Params> {
    SETS.iter().find(|params| params.name == name)
}
