//! Planted faults: edits to a copy of the kernels, each of which one check must reject.

use super::check::Check;
use super::tree::Tree;
use super::{boxes, permutation};
use anyhow::{Result, bail, ensure};
use mctiny_params::DEFAULT;
use mctiny_params::layout::{Build, Part};
use std::borrow::Cow;
use std::fmt::Display;
use std::fs;
use std::path::Path;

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
const BITS: &str = "scalar/bits.jinc";
const POLY1305: &str = "common/poly1305.jinc";
const SECRETBOX: &str = "common/secretbox.jinc";
const MOVES: &str = "lanes/moves.jinc";
const MASKS: &str = "handler/masks.jinc";
const SEAL: Check = Check::Safety(Cow::Borrowed("seal"));
const PARITY: &str = "  sum &= 1;";
const PRODUCT: Check = Check::Safety(Cow::Borrowed("block_product"));

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "a secret branch",
        file: BITS,
        edit: [PARITY, "  sum &= 1; if (sum == 0) { sum = 0; }"],
        check: Check::ConstantTime(None),
        reason: "has type secret it needs to be public",
    },
    Fault {
        name: "a secret index",
        file: BITS,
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
        file: BITS,
        edit: [PARITY, "  ?{}, sum = #POPCNT(sum); sum &= 1;"],
        check: Check::ConstantTime(Some("--doit")),
        reason: "has type secret it needs to be public",
    },
    Fault {
        name: "a read out of bounds",
        file: "avx2/product.jinc",
        edit: ["if (row < Y)", "if (row <= Y)"],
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
        check: Check::Safety(Cow::Borrowed(permutation::KECCAK.alone)),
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
        file: "scalar/product.jinc",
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
        file: BITS,
        edit: [PARITY, "  sum &= 1; #declassify(sum);"],
        check: Check::Conventions,
        reason: "without a reason",
    },
    Fault {
        name: "a worker does not cut an offset",
        file: MOVES,
        edit: ["here = cut_to(source, last);\n      low", "here = source;\n      low"],
        check: Check::Alone(Cow::Borrowed("xor_lanes")),
        reason: "`work` may be used beyond",
    },
    Fault {
        name: "a worker cuts an offset a byte too late",
        file: MOVES,
        edit: ["WORKSPACE_BYTES - 16", "WORKSPACE_BYTES - 15"],
        check: Check::Alone(Cow::Borrowed("xor_lanes")),
        reason: "`work` may be used beyond",
    },
    Fault {
        name: "a worker passes on a record past the last",
        file: "lanes/encryption.jinc",
        edit: ["FAULTS - RECORD_BYTES);", "FAULTS);"],
        check: Check::Alone(Cow::Borrowed("slice_lanes")),
        reason: "is_init condition_holds",
    },
    Fault {
        name: "a kernel is given tags that are not all initialised",
        file: "lanes/symmetric.jinc",
        edit: ["for i = 0 to BOX_LANES * TAG_BYTES / 8", "for i = 1 to BOX_LANES * TAG_BYTES / 8"],
        check: Check::Alone(Cow::Borrowed("seal_chunk")),
        reason: "is_init tags",
    },
    Fault {
        name: "a memory access in the handler's own code",
        file: MASKS,
        edit: ["bits &= b;", "reg u64 at = 0; bits &= [:u32 at];"],
        check: Check::Conventions,
        reason: "touches memory",
    },
    Fault {
        name: "a memory access in a primitive, outside its worker",
        file: MOVES,
        edit: ["xor_lanes(address,", "[target] = 0; xor_lanes(address,"],
        check: Check::Conventions,
        reason: "touches memory",
    },
    Fault {
        name: "an uninitialised set of lanes in the handler's own code",
        file: "handler/steps.jinc",
        edit: ["result = 0;", ""],
        check: Check::Alone(Cow::Borrowed("handle")),
        reason: "is_init result",
    },
    Fault {
        name: "a branch on a byte of the workspace that is no verdict",
        file: MOVES,
        edit: ["value *= factor;", "if (value > 0) { value *= factor; }"],
        check: Check::ConstantTime(None),
        reason: "has type secret it needs to be public",
    },
    Fault {
        name: "a declassification outside lanes/",
        file: MASKS,
        edit: ["bits &= b;", "// A reason.\n#declassify(bits);"],
        check: Check::Conventions,
        reason: "outside lanes/",
    },
    Fault {
        name: "a declassification of what is no verdict",
        file: MOVES,
        edit: ["value *= factor;", "// A reason.\n#declassify(value);"],
        check: Check::Conventions,
        reason: "no verdict",
    },
];

impl Fault {
    /// Plants the fault in a copy of `tree`, and fails unless the check rejects it.
    pub fn run(&self, tree: &Tree) -> Result<()> {
        let build = match self.file {
            HASHING | POLY1305 | SECRETBOX => Build { backend: "scalar", part: Part::Symmetric },
            file if file.starts_with("lanes/") || file.starts_with("handler/") => {
                Build { backend: "avx2", part: Part::Handler(DEFAULT) }
            }
            file if file.starts_with("scalar/") => {
                Build { backend: "scalar", part: Part::Encryption(DEFAULT) }
            }
            _ => Build { backend: "avx2", part: Part::Encryption(DEFAULT) },
        };
        let (copy, _scratch) = tree.copy()?;
        let path = match self.file {
            "" => copy.generated.join(format!("{build}.s")),
            file => copy.sources.join(file),
        };
        plant(&path, self.edit, &self.check, || self.check.run(&copy, &build), self.reason)
    }
}

/// Edits the file at `path`, and fails unless `check` then rejects it for `reason`.
pub fn plant(
    path: &Path,
    [good, bad]: [&str; 2],
    title: &dyn Display,
    check: impl FnOnce() -> Result<()>,
    reason: &str,
) -> Result<()> {
    let text = fs::read_to_string(path)?;
    ensure!(text.contains(good), "{good:?} is no longer in {}", path.display());
    fs::write(path, text.replacen(good, bad, 1))?;

    let Err(rejection) = check() else {
        bail!("{title} accepted it");
    };
    let rejection = format!("{rejection:#}");
    ensure!(rejection.contains(reason), "rejected for another reason:\n{rejection}");
    Ok(())
}
