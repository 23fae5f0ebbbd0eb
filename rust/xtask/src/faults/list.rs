//! The faults, and what must notice each.

use crate::verify::tools::Tool;
use anyhow::{Result, ensure};

pub struct Fault {
    pub name: &'static str,
    pub file: &'static str,
    /// The first occurrence of the one becomes the other. After an empty one, the other is appended.
    pub edit: [&'static str; 2],
    pub tool: Tool,
    /// Cargo's arguments: what a make target runs, narrowed to the part that must fail.
    pub command: &'static [&'static str],
    /// What it must print.
    pub reasons: &'static [&'static str],
}

impl Fault {
    pub fn plant(&self, text: &str) -> Result<String> {
        let [good, bad] = self.edit;
        ensure!(text.contains(good), "{good:?} is no longer in {}", self.file);
        Ok(if good.is_empty() { format!("{text}{bad}\n") } else { text.replacen(good, bad, 1) })
    }
}

const CONSTANT_TIME: &[&str] = &["xtask", "ct", "mctiny6960119_680_13_7_scalar: jasmin-ct"];
/// The checker names the argument that the leaked value came from.
const BLOCK_LEAKS: &[&str] = &["block has type secret it needs to be public", "0 passed, 3 failed"];
const SESSION_MODEL: &[&str] =
    &["xtask", "tamarin", "--folder", "tamarin/session", "request_erasure"];
const EXPORT_MODEL: &[&str] =
    &["xtask", "tamarin", "--folder", "tamarin/export", "only_the_last_challenge_is_used"];

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "a secret branch",
        file: "jasmin/src/scalar/bits.jinc",
        edit: ["  sum &= 1;", "  sum &= 1; if (sum != 0) { sum = 1; }"],
        tool: Tool::Jasmin,
        command: CONSTANT_TIME,
        reasons: BLOCK_LEAKS,
    },
    Fault {
        name: "a secret index",
        file: "jasmin/src/scalar/bits.jinc",
        edit: ["byte = row;", "byte = sum;"],
        tool: Tool::Jasmin,
        command: CONSTANT_TIME,
        reasons: BLOCK_LEAKS,
    },
    Fault {
        name: "a read out of bounds",
        file: "jasmin/src/avx2/product.jinc",
        edit: ["ROW_BYTES + 32 * i]", "ROW_BYTES + 32 * i + 64]"],
        tool: Tool::Jasmin,
        command: &["xtask", "ct", "mctiny6960119_680_13_7_avx2: safety of block_product"],
        reasons: &["Possible Safety Violation", "product.jinc", "in_bound"],
    },
    Fault {
        name: "an edited assembly file",
        file: "jasmin/asm/mctiny6960119_680_13_7_avx2.s",
        edit: ["vpand", "vpor"],
        tool: Tool::Jasmin,
        command: &["xtask", "ct", "mctiny6960119_680_13_7_avx2: regeneration"],
        reasons: &["avx2.s is not what its sources give"],
    },
    Fault {
        name: "a wrong AVX2 lane",
        file: "jasmin/src/avx2/tags.jinc",
        edit: ["a[:u128 lane]", "a[:u128 0]"],
        tool: Tool::EasyCrypt,
        command: &["xtask", "proofs", "SymmetricTags"],
        reasons: &["SymmetricTags.ec: line", "1 of 1 checks failed"],
    },
    Fault {
        name: "an `admit`",
        file: "proofs/spec/Weight.ec",
        edit: ["", "lemma planted : false. proof. admit. qed."],
        tool: Tool::EasyCrypt,
        command: &["xtask", "proofs"],
        reasons: &["Weight.ec", "leaves a proof unfinished"],
    },
    Fault {
        name: "a false axiom",
        file: "proofs/spec/Weight.ec",
        edit: ["", "axiom planted : false."],
        tool: Tool::EasyCrypt,
        command: &["xtask", "proofs"],
        reasons: &["Weight.ec", "`axiom` assumes something"],
    },
    Fault {
        name: "a false axiom that comes in through a clone",
        file: "proofs/spec/Weight.ec",
        edit: ["", "require FinType. clone FinType.FinType as Planted with type t <- int."],
        tool: Tool::EasyCrypt,
        command: &["xtask", "proofs", "audit"],
        reasons: &["the proofs assume", "Planted"],
    },
    Fault {
        name: "an edited vector",
        file: "vectors/sessions.json",
        edit: ["\"bad_request\"", "\"bad_cookie\""],
        tool: Tool::Rust,
        command: &["xtask", "vectors", "--check"],
        reasons: &["sessions.json is stale"],
    },
    Fault {
        name: "a change that nobody checked",
        file: "jasmin/src/scalar/bits.jinc",
        edit: ["", "// A comment."],
        tool: Tool::Rust,
        command: &["xtask", "fresh"],
        reasons: &["ct: jasmin/src changed", "proofs: jasmin/src changed"],
    },
    Fault {
        name: "a checker that counts no failure",
        file: "rust/xtask/src/jobs.rs",
        edit: ["usize::from(result.is_err())", "0"],
        tool: Tool::Rust,
        command: &["xtask", "fresh"],
        reasons: &["ct: rust/xtask/src/jobs.rs changed", "proofs: rust/xtask/src/jobs.rs changed"],
    },
    Fault {
        name: "a Tamarin syntax error",
        file: "tamarin/session/model/client.spthy",
        edit: ["rule accept_reply:", "rule accept_reply"],
        tool: Tool::Tamarin,
        command: SESSION_MODEL,
        reasons: &["a syntax error in tamarin/session/model/client.spthy", "cannot be checked"],
    },
    Fault {
        name: "a model whose client erases no key",
        file: "tamarin/session/model/client.spthy",
        edit: ["EraseSlot(slot), EraseSlot(child", "EraseSlot(child"],
        tool: Tool::Tamarin,
        command: &["xtask", "tamarin", "--folder", "tamarin/session", "late_theft_of_everything"],
        reasons: &["falsified", "did not get the expected result"],
    },
    Fault {
        name: "a model whose server leaves a used challenge open",
        file: "tamarin/export/model/server.spthy",
        edit: ["left(s) = 'none'", "left(s) = s"],
        tool: Tool::Tamarin,
        command: EXPORT_MODEL,
        reasons: &["falsified", "did not get the expected result"],
    },
    Fault {
        name: "a spec change that the kernels do not follow",
        file: "spec/src/salsa20.rs",
        edit: ["rotate_left(18)", "rotate_left(17)"],
        tool: Tool::EasyCrypt,
        command: &["xtask", "proofs", "Salsa20Words", "Salsa20Scalar"],
        reasons: &["critical Salsa20", "checks failed"],
    },
    Fault {
        name: "a nonce domain dropped from the spec",
        file: "spec/src/nonce.rs",
        edit: ["[(254 + parity) as u8, 255]", "[254, 255]"],
        tool: Tool::EasyCrypt,
        command: &["xtask", "proofs", "spec/Nonces"],
        reasons: &["critical Nonces.ec: line", "1 of 1 checks failed"],
    },
    Fault {
        name: "a nonce domain dropped from the driver",
        file: "rust/params/src/packets.rs",
        edit: ["TICKET_POSITION: [u8; 2] = [1, 7]", "TICKET_POSITION: [u8; 2] = [1, 6]"],
        tool: Tool::Rust,
        command: &["test", "--workspace", "--test", "driver", "session_vectors"],
        reasons: &["the_server_reproduces_each_session ... FAILED", "left == right"],
    },
    Fault {
        name: "a skipped tag check in the portable handler",
        file: "jasmin/rust/handler/portable/primitives.rs",
        edit: ["let is_right = Secret", "let is_right = true || Secret"],
        tool: Tool::Rust,
        command: &["test", "--workspace", "--test", "driver", "every_single_bit_flip"],
        reasons: &["every_single_bit_flip_of_a_query_is_dropped ... FAILED"],
    },
    Fault {
        name: "a lane that the handler's wipe leaves out",
        file: "jasmin/rust/handler/lanes/extent.rs",
        edit: ["Step::Combine => RING_KEYS,", "Step::Combine => RING_KEYS - 1,"],
        tool: Tool::Rust,
        command: &["test", "--workspace", "--test", "kernels", "nothing_of_any_step"],
        reasons: &["a secret outlasts a wipe"],
    },
    Fault {
        name: "a replay filter that marks no ticket",
        file: "rust/core/src/server/replay.rs",
        edit: ["if is_used { *word | bit }", "if is_used { *word }"],
        tool: Tool::Rust,
        command: &["test", "--package", "mctiny-core", "--lib", "no_ticket_gets_in_twice"],
        reasons: &["got in twice"],
    },
    Fault {
        name: "a skipped wipe",
        file: "rust/mctiny/src/memory/stack.rs",
        edit: ["wipe_uninit(&mut area);", "wipe_uninit(&mut area[..2048]);"],
        tool: Tool::Rust,
        command: &["test", "--workspace", "--test", "server_side", "nothing_of_a_batch"],
        reasons: &["still in memory"],
    },
];
