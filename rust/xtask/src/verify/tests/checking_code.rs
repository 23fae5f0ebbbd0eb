//! The real claims go stale when the code that checks them changes, and not for other code.

use super::*;
use std::collections::BTreeSet;

const ALL: &str =
    "binary ct proofs tamarin tamarin-export tamarin-hybrid tamarin-session tamarin-tunnel vectors";
const JOBS: &str = "rust/xtask/src/jobs.rs";

/// A committed copy of the code, with a record of the real claims, less their subjects.
struct Checked {
    tree: TempDir,
    claims: Vec<Claim>,
}

impl Checked {
    fn new() -> Checked {
        let claims = Vec::from_iter(CLAIMS.iter().map(|claim| Claim { subject: &[], ..*claim }));
        let tree = copy_of_the_code();
        for claim in &claims {
            let entry = record::entry(tree.path(), claim).unwrap();
            record::update(tree.path(), claim, Some(entry)).unwrap();
        }
        for command in [&["init"][..], &["add", "."], &["commit", "--message", "Checked"]] {
            git(tree.path(), command);
        }
        Checked { tree, claims }
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        let path = self.tree.path().join(file);
        let text = fs::read_to_string(&path).unwrap_or_default();
        assert!(text.contains(old), "{old:?} is no longer in {file}");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replacen(old, new, 1)).unwrap();
    }

    /// The claims that `make fresh` finds stale, which `make verify-changed` must find due. Then
    /// undoes the edits.
    fn stale(&self) -> String {
        let root = self.tree.path();
        git(root, &["add", "."]);
        let said = record::require_fresh(root, &self.claims).err().map(|error| error.to_string());
        let touched = history::touched(root, "HEAD").unwrap();
        let due = self.claims.iter().filter(|claim| touched.includes(root, claim).unwrap());
        let due = BTreeSet::from_iter(due.map(|claim| claim.name));
        let said = said.unwrap_or("ONLY=''".into());
        let stale = said.split("ONLY='").nth(1).and_then(|rest| rest.split('\'').next());
        assert_eq!(BTreeSet::from_iter(stale.expect(&said).split_whitespace()), due);
        git(root, &["reset", "--hard"]);
        Vec::from_iter(due).join(" ")
    }
}

#[test]
fn a_checker_that_counts_no_failure_makes_the_provers_claims_stale() {
    let checked = Checked::new();
    checked.edit(JOBS, "usize::from(result.is_err())", "0");
    let said = record::require_fresh(checked.tree.path(), &checked.claims).unwrap_err().to_string();
    assert!(said.contains("ct: rust/xtask/src/jobs.rs changed\n"), "{said}");
    assert_eq!(
        checked.stale(),
        "ct proofs tamarin tamarin-export tamarin-hybrid tamarin-session tamarin-tunnel"
    );
}

#[test]
fn each_kind_of_checking_code_is_an_input_of_the_claims_that_run_it() {
    let checked = Checked::new();
    for (file, stale) in [
        ("rust/xtask/src/main.rs", ALL),
        ("rust/xtask/src/verify.rs", ALL),
        ("rust/xtask/src/files.rs", ALL),
        ("rust/xtask/build.rs", ALL),
        ("rust/reference/src/lib.rs", ALL),
        ("rust/xtask/src/jasmin/tools.rs", "ct proofs"),
        ("rust/xtask/src/translate/types.rs", "proofs"),
        ("packaging/build.sh", "binary"),
    ] {
        checked.edit(file, "", "\n");
        assert_eq!(checked.stale(), stale, "{file}");
    }
}

#[test]
fn so_are_its_crates_and_the_settings_that_build_it() {
    let checked = Checked::new();
    for (old, new, stale) in [
        ("\"preserve_order\"", "\"preserve_order\", \"float_roundtrip\"", ALL),
        ("[profile.dev]", "[profile.dev]\noverflow-checks = false", ALL),
        ("[profile.release]", "[profile.release]\ncodegen-units = 1", "binary"),
    ] {
        checked.edit("Cargo.toml", old, new);
        assert_eq!(checked.stale(), stale, "{new}");
    }
}

#[test]
fn the_driver_its_dependencies_other_tasks_and_tests_are_not() {
    let checked = Checked::new();
    for file in [
        "rust/mctiny/src/lib.rs",
        "rust/core/src/lib.rs",
        "rust/xtask/src/faults/list.rs",
        "rust/xtask/src/verify/tests.rs",
        "rust/xtask/src/verify/tests/checking_code.rs",
        "rust/xtask/tests/links.rs",
        "spec/tests/nist.rs",
        "docs/verifying.md",
        "rust/added/src/lib.rs",
    ] {
        checked.edit(file, "", "\n");
    }
    // The new crate also asks more of one that the checker uses.
    let manifest = "[package]\nname = \"added\"\n[dependencies]\n\
        serde_json = { workspace = true, features = [\"float_roundtrip\"] }\n";
    checked.edit("rust/added/Cargo.toml", "", manifest);
    let table = "[workspace.dependencies]";
    checked.edit("Cargo.toml", table, &format!("{table}\nadded.path = \"rust/added\""));
    let table = "[dependencies]";
    checked.edit("rust/mctiny/Cargo.toml", table, &format!("{table}\nadded.workspace = true"));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["update", "--workspace", "--offline"]).current_dir(checked.tree.path());
    assert!(cargo.output().unwrap().status.success());
    assert!(fs::read_to_string(checked.tree.path().join("Cargo.lock")).unwrap().contains("added"));
    assert_eq!(checked.stale(), "");
}

#[test]
fn a_helper_of_the_dispatcher_is_reached_by_every_task() {
    let tree = copy_of_the_code();
    let source = tree.path().join(modules::SOURCE);
    let main = fs::read_to_string(source.join("main.rs")).unwrap();
    fs::write(source.join("helper.rs"), "").unwrap();
    for (code, is_reached) in [("mod helper;", false), ("mod helper; use helper::f;", true)] {
        fs::write(source.join("main.rs"), format!("{main}{code}")).unwrap();
        assert_eq!(modules::reached(tree.path(), "ct").unwrap().contains_key("helper"), is_reached);
    }
}

#[test]
fn a_new_use_is_followed_however_it_is_written_or_else_refused() {
    let tree = copy_of_the_code();
    let (root, original) = (tree.path(), fs::read_to_string(tree.path().join(JOBS)).unwrap());
    let reaches = |code: &str| {
        fs::write(root.join(JOBS), format!("{original}{code}")).unwrap();
        modules::reached(root, "tamarin").map(|modules| modules.contains_key("parameters"))
    };
    for code in [
        "use crate::parameters;",
        "use crate::{files::{self, files_under}, parameters::run as go};",
        "use super::parameters::run;",
        "mod inner { use super::super::parameters; }",
        "fn f() { assert!(crate::parameters::run().is_ok()); }",
    ] {
        assert!(reaches(code).unwrap(), "{code}");
    }
    for code in [
        "pub(crate) fn f(parameters: u8) {} // crate::parameters",
        "mod inner { use super::parameters; }",
        "#[cfg(test)] mod tests { use crate::parameters; }",
    ] {
        assert!(!reaches(code).unwrap(), "{code}");
    }
    for code in [
        "use crate::*;",
        "use crate as root;",
        "use crate::Task;",
        "#[path = \"parameters.rs\"] mod other;",
        "const TEXT: &str = include_str!(\"parameters.rs\");",
    ] {
        assert!(format!("{:#}", reaches(code).unwrap_err()).contains("cannot follow"), "{code}");
    }
}
