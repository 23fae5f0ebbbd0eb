//! Planted faults: edits to a copy of the kernels, each of which one check must reject.

use super::check::Check;
use super::tree::Tree;
use super::{boxes, permutation};
use anyhow::{Result, bail, ensure};
use mctiny_params::DEFAULT;
use mctiny_params::layout::{Build, Part};
use std::borrow::Cow;
use std::fs;

pub struct Fault {
    pub name: &'static str,
    /// Under `jasmin/src`, or empty for the build's assembly.
    file: &'static str,
    /// The first occurrence of the one becomes the other.
    edit: [&'static str; 2],
    check: Check,
    /// What the rejection must say, so that a fault does not pass on a syntax error.
    reason: &'static str,
}

const HASHING: &str = "scalar/shake256.jinc";
const POLY1305: &str = "common/poly1305.jinc";
const SECRETBOX: &str = "common/secretbox.jinc";
const SEAL: Check = Check::Safety(Cow::Borrowed("seal"));
const PARITY: &str = "  sum &= 1;";
const PRODUCT: Check = Check::Safety(Cow::Borrowed("block_product"));

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "a secret branch",
        file: "common/bits.jinc",
        edit: [PARITY, "  sum &= 1; if (sum == 0) { sum = 0; }"],
        check: Check::ConstantTime(None),
        reason: "has type secret it needs to be public",
    },
    Fault {
        name: "a secret index",
        file: "common/bits.jinc",
        edit: ["partial[byte] ^=", "partial[sum] ^="],
        check: Check::ConstantTime(None),
        reason: "has type secret it needs to be public",
    },
    Fault {
        name: "no fence against speculation",
        file: "encryption.jazz",
        edit: ["_ = #init_msf();", ""],
        check: Check::ConstantTime(Some("--sct")),
        reason: "speculative constant type checker",
    },
    Fault {
        name: "POPCNT on a secret",
        file: "common/bits.jinc",
        edit: [PARITY, "  ?{}, sum = #POPCNT(sum); sum &= 1;"],
        check: Check::ConstantTime(Some("--doit")),
        reason: "has type secret it needs to be public",
    },
    Fault {
        name: "a read out of bounds",
        file: "avx2/product.jinc",
        edit: ["while (row < Y)", "while (row <= Y)"],
        check: PRODUCT,
        reason: "in_bound",
    },
    Fault {
        name: "a read past a buffer",
        file: HASHING,
        edit: ["lane * MESSAGE_WORDS", "lane * (MESSAGE_WORDS + 1)"],
        check: Check::Safety(Cow::Borrowed("shake256")),
        reason: "`messages` may be used beyond",
    },
    Fault {
        name: "a round too many in Keccak-f",
        file: HASHING,
        edit: ["round < KECCAK_ROUNDS", "round <= KECCAK_ROUNDS"],
        check: Check::Safety(Cow::Borrowed(permutation::ALONE)),
        reason: "in_bound",
    },
    Fault {
        name: "a Poly1305 block past the last message",
        file: POLY1305,
        edit: ["at_most(end, MAX_TEXT_BYTES)", "at_most(end, STREAM_BYTES)"],
        check: Check::Safety(Cow::Borrowed(boxes::ONE_TAG)),
        reason: "`messages` may be used beyond",
    },
    Fault {
        name: "a box's messages start too late",
        file: SECRETBOX,
        edit: ["half + AUTH_KEY_BYTES", "half + AUTH_KEY_BYTES + 1"],
        check: SEAL,
        reason: "`staging` may be used beyond",
    },
    Fault {
        name: "a box's stream has a block too many",
        file: SECRETBOX,
        edit: ["at_most(total, STREAM_BLOCKS)", "at_most(total, STREAM_BLOCKS + 1)"],
        check: SEAL,
        reason: "is_init word",
    },
    Fault {
        name: "a group of boxes has a lane too many",
        file: SECRETBOX,
        edit: ["at_most(lanes, BOX_LANES)", "at_most(lanes, BOX_LANES + 1)"],
        check: SEAL,
        reason: "is_init word",
    },
    Fault {
        name: "a loop that does not end",
        file: "avx2/product.jinc",
        edit: ["row += 1;", "row += 0;"],
        check: PRODUCT,
        reason: "termination",
    },
    Fault {
        name: "edited assembly",
        file: "",
        edit: ["vpxor", "vpor"],
        check: Check::Regeneration,
        reason: "is not what its sources give",
    },
    Fault {
        name: "an edited source",
        file: "avx2/product.jinc",
        edit: ["sum ^= vector;", "sum |= vector;"],
        check: Check::Regeneration,
        reason: "is not what its sources give",
    },
    Fault {
        name: "no speculative type",
        file: "encryption.jazz",
        edit: ["#[sct = ", "// #[sct = "],
        check: Check::Conventions,
        reason: "lacks #[sct",
    },
    Fault {
        name: "a stack that is not cleared",
        file: "encryption.jazz",
        edit: ["#[stackzero = loopSCT]", ""],
        check: Check::Conventions,
        reason: "lacks #[stackzero",
    },
    Fault {
        name: "registers that are not cleared",
        file: "encryption.jazz",
        edit: ["clear_registers(1);", ""],
        check: Check::Conventions,
        reason: "does not end with clear_registers",
    },
    Fault {
        name: "a declassification without a reason",
        file: "common/bits.jinc",
        edit: [PARITY, "  sum &= 1; #declassify(sum);"],
        check: Check::Conventions,
        reason: "without a reason",
    },
];

impl Fault {
    /// Plants the fault in a copy of `tree`, and fails unless the check rejects it.
    pub fn run(&self, tree: &Tree) -> Result<()> {
        let build = match self.file {
            HASHING | POLY1305 | SECRETBOX => Build { backend: "scalar", part: Part::Symmetric },
            _ => Build { backend: "avx2", part: Part::Encryption(DEFAULT) },
        };
        let (copy, _scratch) = tree.copy()?;
        let path = match self.file {
            "" => copy.generated.join(format!("{build}.s")),
            file => copy.sources.join(file),
        };
        let (text, [good, bad]) = (fs::read_to_string(&path)?, self.edit);
        ensure!(text.contains(good), "{good:?} is no longer in {}", path.display());
        fs::write(&path, text.replacen(good, bad, 1))?;

        let Err(rejection) = self.check.run(&copy, &build) else {
            bail!("{} accepted it", self.check);
        };
        let rejection = format!("{rejection:#}");
        ensure!(rejection.contains(self.reason), "rejected for another reason:\n{rejection}");
        Ok(())
    }
}
