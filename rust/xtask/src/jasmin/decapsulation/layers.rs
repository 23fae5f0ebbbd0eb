//! Splits the decapsulator's safety check at its long functions.
//!
//! Each function of `field.jinc` is checked alone, on any arguments. In the check of the export it
//! gives way to a stand-in that touches both ends of each batch. So does `shake256_lanes`, whose own
//! export is checked with the symmetric kernels.

use super::{FOLDER, Size, WORK_BYTES};
use crate::jasmin::safety::{Loops, check_function};
use crate::jasmin::tree::Tree;
use crate::jobs::Evidence;
use anyhow::Result;
use std::fs;

/// A function of `field.jinc`. Its arguments are the addresses of batches, and then any others.
pub struct Leaf {
    pub name: &'static str,
    batches: &'static [&'static str],
    others: &'static [&'static str],
}

pub const ADD_PRODUCT: Leaf =
    Leaf { name: "add_product", batches: &["target", "source"], others: &["row"] };
pub const LEAVES: [Leaf; 3] = [
    Leaf { name: "add_batch", batches: &["target", "source"], others: &[] },
    ADD_PRODUCT,
    Leaf { name: "sum_of_products", batches: &["target", "a", "b", "c", "d"], others: &[] },
];

const HASHING: &str = "fn shake256_lanes(
  reg ptr u64[HASH_LANES * DIGEST_WORDS] digests,
  reg u64 messages lanes len
) -> reg ptr u64[HASH_LANES * DIGEST_WORDS] {
  inline int i;
  for i = 0 to HASH_LANES * DIGEST_WORDS { lanes ^= digests[i]; }
  [:u8 messages] = (8u) lanes;
  [:u8 messages + (HASH_LANES * HASH_STRIDE - 1)] = (8u) len;
  return digests;
}
";

impl Leaf {
    fn arguments(&self) -> Vec<&str> {
        [self.batches, self.others].concat()
    }

    fn stand_in(&self) -> String {
        let last = self.others.first().map_or("0".into(), |other| format!("(8u) {other}"));
        let touch = |at: &&str| format!("[:u8 {at}] = 0; [:u8 {at} + (BATCH_BYTES - 1)] = {last};\n");
        let body = String::from_iter(self.batches.iter().map(touch));
        format!("fn {}(reg u64 {}) {{\n{body}}}\n", self.name, self.arguments().join(" "))
    }

    /// Checks that it stays within its batches.
    pub fn check(&self, tree: &Tree, size: Size) -> Result<Evidence> {
        let (copy, _scratch) = tree.copy()?;
        let (name, arguments) = (self.name, self.arguments());
        let path = copy.sources.join(FOLDER).join("field.jinc");
        let (declared, passed) = (arguments.join(" "), arguments.join(", "));
        let export = format!("export fn alone(reg u64 {declared}) {{ {name}({passed}); }}\n");
        fs::write(&path, fs::read_to_string(&path)? + &export)?;
        let buffers = Vec::from_iter(self.batches.iter().map(|&batch| (batch, 32 * size.m)));
        check(&copy, size, "alone", &buffers)
    }
}

/// Checks that the export stays within the work area and the key.
pub fn check_export(tree: &Tree, size: Size) -> Result<Evidence> {
    let (copy, _scratch) = tree.copy()?;
    let stand_ins = String::from_iter(LEAVES.iter().map(Leaf::stand_in));
    fs::write(copy.sources.join(FOLDER).join("field.jinc"), stand_ins)?;
    fs::write(copy.sources.join("avx2/shake256.jinc"), HASHING)?;
    check(&copy, size, "decapsulate", &[("work", WORK_BYTES), ("key", size.key_bytes())])
}

fn check(tree: &Tree, size: Size, export: &str, buffers: &[(&str, usize)]) -> Result<Evidence> {
    let (root, function) = (tree.generated.join(format!("{size}.jazz")), format!("{size}::{export}"));
    check_function(&tree.sources, &root, &function, buffers, &[], Loops::MustEnd)
}
