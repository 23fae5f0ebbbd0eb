mod checking_code;

use super::tools::Tool;
use super::*;
use crate::files::files_under;
use anyhow::bail;
use std::fs;
use std::process::Command;
use tempfile::TempDir;

const TOY: &[Claim] = &[Claim {
    name: "toy",
    says: "",
    tool: Tool::Jasmin,
    task: &["ct"],
    subject: &["src", "list"],
}];

/// A copy of the workspace's Rust, and of what builds it.
fn copy_of_the_code() -> TempDir {
    let (root, tree) = (workspace_root(), tempfile::tempdir().unwrap());
    let folders = [".cargo", "jasmin/rust", "rust", "spec"].map(|name| root.join(name));
    let files = ["Cargo.toml", "Cargo.lock", "jasmin/Cargo.toml", claims::BUILD_SCRIPT];
    let below = folders.iter().flat_map(|folder| files_under(folder).unwrap());
    let fuzzing = root.join("rust/testkit/fuzz");
    for from in
        below.filter(|file| !file.starts_with(&fuzzing)).chain(files.map(|it| root.join(it)))
    {
        let to = tree.path().join(from.strip_prefix(&root).unwrap());
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::copy(from, to).unwrap();
    }
    tree
}

fn git(root: &Path, arguments: &[&str]) {
    let settings = ["user.name=test", "user.email=", "commit.gpgsign=false"];
    let mut git = Command::new("git");
    git.current_dir(root).args(settings.iter().flat_map(|setting| ["-c", setting]));
    assert!(git.args(arguments).output().unwrap().status.success());
}

fn checked_tree() -> TempDir {
    let tree = copy_of_the_code();
    fs::create_dir_all(tree.path().join("src/deep")).unwrap();
    for name in ["src/deep/a", "list"] {
        fs::write(tree.path().join(name), "old").unwrap();
    }
    assert_eq!(judge(tree.path(), &TOY[0], true, || Ok(())), Verdict::Passed);
    record::require_fresh(tree.path(), TOY).unwrap();
    tree
}

fn staleness(root: &Path) -> String {
    record::require_fresh(root, TOY).unwrap_err().to_string()
}

#[test]
fn an_edited_added_renamed_or_deleted_input_makes_the_record_stale() {
    let changes: [fn(&Path) -> std::io::Result<()>; 4] = [
        |deep| fs::write(deep.join("a"), "new"),
        |deep| fs::write(deep.join("b"), ""),
        |deep| fs::rename(deep.join("a"), deep.join("b")),
        |deep| fs::remove_file(deep.join("a")),
    ];
    for change in changes {
        let tree = checked_tree();
        change(&tree.path().join("src/deep")).unwrap();
        assert!(staleness(tree.path()).contains("toy: src changed\n"));
    }
}

#[test]
fn a_manual_or_an_editors_file_leaves_it_fresh() {
    let tree = checked_tree();
    for name in ["src/README.md", "src/.a.swp", "src/a~", "listing"] {
        fs::write(tree.path().join(name), "new").unwrap();
    }
    record::require_fresh(tree.path(), TOY).unwrap();
}

#[test]
fn another_pinned_version_makes_it_stale() {
    let tree = checked_tree();
    let path = tree.path().join(record::FILE);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("Jasmin 2", "Jasmin 1")).unwrap();
    assert!(staleness(tree.path()).contains("its tools"));
    fs::write(&path, "{").unwrap();
    assert!(staleness(tree.path()).contains("is damaged"));
}

#[test]
fn a_failure_or_an_edit_during_the_check_takes_the_claim_off_the_record() {
    let checks: [fn(&Path) -> Result<()>; 2] =
        [|_| bail!("no"), |root| Ok(fs::write(root.join("list"), "new")?)];
    for check in checks {
        let tree = checked_tree();
        assert_eq!(judge(tree.path(), &TOY[0], true, || check(tree.path())), Verdict::Failed);
        assert!(staleness(tree.path()).contains("no check has passed"));
    }
}

#[test]
fn only_a_commit_to_its_inputs_makes_a_claim_due() {
    let tree = checked_tree();
    let root = tree.path();
    let is_due = |since| history::touched(root, since).unwrap().includes(root, &TOY[0]).unwrap();
    assert!(is_due("HEAD~1"), "without history, everything is due");
    git(root, &["init"]);
    for name in ["list", "src/deep/a", "src/README.md", "listing"] {
        fs::write(root.join(name), "new").unwrap();
        git(root, &["add", "."]);
        git(root, &["commit", "--message", name]);
    }
    assert_eq!(["HEAD~1", "HEAD~2", "HEAD~3"].map(is_due), [false, false, true]);
}

#[test]
fn the_table_says_loudly_what_was_skipped() {
    let table = table(&[(&TOY[0], Verdict::Lacks("jasminc"), Duration::ZERO)]);
    assert!(table.ends_with("*** toy was NOT CHECKED: jasminc is not on PATH ***\n"), "{table}");
}

#[test]
fn every_model_proof_and_kernel_is_an_input_of_a_claim() {
    let root = workspace_root();
    for folder in ["tamarin", "proofs", "jasmin/src", "jasmin/asm", "spec/src", "vectors"] {
        for file in files_under(&root.join(folder)).unwrap() {
            let mut subjects = CLAIMS.iter().flat_map(|claim| claim.subject);
            let is_input = subjects.any(|input| file.starts_with(root.join(input)));
            assert!(is_input || !inputs::counts(&file), "{}", file.display());
        }
    }
}
