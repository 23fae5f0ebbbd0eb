//! Building `rust/system/library`, and running it under memcheck.

use crate::memcheck::{Memcheck, Report};
use mctiny_testkit::{output_of, workspace_root};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use tempfile::TempDir;

/// One build, in a folder that also holds its input.
pub struct Program(TempDir);

/// What a run wrote, and what memcheck said.
pub struct Run {
    pub output: Vec<u8>,
    /// All but those about [`is_a_shift`]'s instructions.
    pub reports: Vec<Report>,
}

impl Program {
    pub fn build(level: &str, lto: &str) -> Program {
        // The builds share a folder, and with it their build scripts and the binary's path.
        static FOLDER: Mutex<()> = Mutex::new(());
        let _held = FOLDER.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("library");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(workspace_root().join("rust/system/library"));
        cargo.args(["build", "--locked", "--quiet", "--release", "--target-dir"]).arg(&folder);
        cargo.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", level).env("CARGO_PROFILE_RELEASE_LTO", lto);
        assert!(cargo.status().unwrap().success(), "{cargo:?}");

        let program = Program(TempDir::new().unwrap());
        // A copy of our own would be open for writing while other tests start their processes.
        let mut copy = Command::new("cp");
        output_of(copy.arg(folder.join("release/library-user")).arg(program.path()));
        program
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("library-user")
    }

    /// The path of a new file with these bytes.
    pub fn file(&self, name: &str, bytes: &[u8]) -> OsString {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path.into()
    }

    /// Runs it with `variables` set to 1.
    pub fn run(&self, arguments: &[OsString], variables: &[&str]) -> Run {
        let (memcheck, mut command) = Memcheck::with_exact_addresses(self.path());
        command.args(arguments).envs(variables.iter().map(|name| (name, "1")));
        let ended = command.output().unwrap();
        let message = String::from_utf8_lossy(&ended.stderr);
        assert!(ended.status.success(), "{command:?}: {message}");
        let start: u64 = message.trim().parse().expect("the address of the program");

        let mut reports = memcheck.reports();
        reports.retain(|report| {
            let offset = report.address.wrapping_sub(start);
            report.kind != "UninitValue" || !is_a_shift(&self.instruction_at(offset))
        });
        Run { output: ended.stdout, reports }
    }

    /// It is empty for an offset outside the program.
    fn instruction_at(&self, offset: u64) -> String {
        const LONGEST: u64 = 15;
        let mut objdump = Command::new("objdump");
        objdump.args(["--disassemble", "--no-show-raw-insn"]);
        objdump.arg(format!("--start-address={offset}"));
        objdump.arg(format!("--stop-address={}", offset.saturating_add(LONGEST)));
        let (listing, label) = (output_of(objdump.arg(self.path())), format!("{offset:x}:"));
        let found = listing.lines().find_map(|line| line.trim_start().strip_prefix(&label));
        found.unwrap_or_default().trim().to_owned()
    }
}

/// Whether an instruction shifts a vector, or tests or sets a bit, in registers alone.
///
/// Memcheck reports a secret count of these as it does a secret address, because of how it models
/// them. The processor touches no memory for them.
fn is_a_shift(instruction: &str) -> bool {
    let Some((name, operands)) = instruction.split_once(' ') else { return false };
    let is_a_register = |operand: &str| {
        operand.strip_prefix('%').is_some_and(|it| it.chars().all(|c| c.is_ascii_alphanumeric()))
    };
    ["bt", "bts", "psllq"].contains(&name) && operands.trim().split(',').all(is_a_register)
}

/// Requires that `reports` are of the two faults that `PLANT_LEAKS` plants, and of nothing else.
pub fn require_planted_leaks(reports: &[Report]) {
    let found = reports.iter().map(|it| format!("{} {}", it.kind, it.functions[0]));
    let expected = [
        "UninitCondition library_user::branch_on_secret",
        "UninitValue library_user::index_by_secret",
    ];
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(found)), expected, "{reports:#?}");
}

#[test]
fn only_registers_pass_for_a_shift() {
    assert!(["bt     %rcx,%r8", "psllq  %xmm4,%xmm5"].into_iter().all(is_a_shift));
    let others = ["bt     %rcx,(%r8)", "bts    %rcx,0x8(%r8,%rax,8)", "mov    %rcx,%r8", ""];
    assert!(!others.into_iter().any(is_a_shift));
}
