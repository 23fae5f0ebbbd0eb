//! Planted faults: edits to a copy of the decapsulator, each of which one check must reject.

use super::Size;
use super::checks::Check;
use crate::jasmin::faults::plant;
use crate::jasmin::tree::Tree;
use anyhow::Result;
use std::borrow::Cow;

pub struct Fault {
    pub name: &'static str,
    /// Under `jasmin/src`.
    file: &'static str,
    /// The first occurrence of the one becomes the other.
    edit: [&'static str; 2],
    check: Check,
    /// What the rejection must say, so that a fault does not pass on a syntax error.
    reason: &'static str,
}

const SESSION_KEY: &str = "decapsulation/session_key.jinc";

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "a branch on the verdict",
        file: SESSION_KEY,
        edit: ["first &= 1;", "if (first != 0) { first = 1; }"],
        check: Check::ConstantTime(None),
        reason: "has type secret it needs to be public",
    },
    Fault {
        name: "no fence against speculation",
        file: "decapsulation.jazz",
        edit: ["_ = #init_msf();", ""],
        check: Check::ConstantTime(Some("--sct")),
        reason: "speculative constant type checker",
    },
    Fault {
        name: "POPCNT on the error vector",
        file: SESSION_KEY,
        edit: ["first &= 1;", "reg u64 e = [work + WORD_AT]; ?{}, e = #POPCNT(e); first &= e;"],
        check: Check::ConstantTime(Some("--doit")),
        reason: "has type secret it needs to be public",
    },
    Fault {
        name: "a read past the key",
        file: SESSION_KEY,
        edit: ["at <= WORD_BYTES - 32", "at <= WORD_BYTES"],
        check: Check::Alone(Cow::Borrowed("write_preimage")),
        reason: "`key` may be used beyond",
    },
    Fault {
        name: "a product writes past its batch",
        file: "decapsulation/field.jinc",
        edit: ["[:u256 target + 32 * k] = sum[k];", "[:u256 target + 33 * k] = sum[k];"],
        check: Check::Alone(Cow::Borrowed("add_product")),
        reason: "`target` may be used beyond",
    },
    Fault {
        name: "a row past the table",
        file: "decapsulation/field.jinc",
        edit: ["FACTOR_ROWS - 1", "FACTOR_ROWS"],
        check: Check::Alone(Cow::Borrowed("add_product")),
        reason: "`factors` may be used beyond",
    },
    Fault {
        name: "a batch past the work area is passed on",
        file: "decapsulation/recurrence.jinc",
        edit: ["place_in(work, EARLIER_AT)", "place_in(work, WORK_BYTES - BATCH_BYTES + 1)"],
        check: Check::Alone(Cow::Borrowed("find_recurrence")),
        reason: "`work` may be used beyond",
    },
    Fault {
        name: "a batch's number is not cut",
        file: "decapsulation/transform.jinc",
        edit: ["at_most(number, FIELD_VECTORS - 1)", "at_most(number, 255)"],
        check: Check::Alone(Cow::Borrowed("butterfly")),
        reason: "`work` may be used beyond",
    },
    Fault {
        name: "the size of a long slot is not cut",
        file: "decapsulation/query.jinc",
        edit: ["at_most(given, STAGING_BYTES)", "at_most(given, 4 * STAGING_BYTES)"],
        check: Check::Alone(Cow::Borrowed("decapsulate_query")),
        reason: "`workspace` may be used beyond",
    },
    Fault {
        name: "an edited twiddle",
        file: "decapsulation/factors12.jinc",
        edit: ["0xff", "0xfe"],
        check: Check::Regeneration,
        reason: "is not what the field gives",
    },
    Fault {
        name: "an edited stride",
        file: "decapsulation/network.jinc",
        edit: ["2 * M - 2 - number", "2 * M - 1 - number"],
        check: Check::Regeneration,
        reason: "is not what its sources give",
    },
];

impl Fault {
    /// Plants the fault in a copy of `tree`, and fails unless the smallest build's check rejects
    /// it.
    pub fn run(&self, tree: &Tree) -> Result<()> {
        let (copy, _scratch) = tree.copy()?;
        let check = || self.check.run(&copy, Size::all()[0]);
        plant(&copy.sources.join(self.file), self.edit, &self.check, check, self.reason)
    }
}
