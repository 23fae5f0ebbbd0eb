//! What linking libjade must not bring with it. Its objects have no GNU-stack note, which makes
//! some linkers mark the stack executable, and which of them exist depends on the building machine.

use crate::programs::shipped_binary;
use mctiny::Backend;
use mctiny_testkit::{output_of, report_skipped, succeeds};
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::{NamedTempFile, TempPath};

const POLY1305: &str = "jade_onetimeauth_poly1305_amd64_ref";
const X25519: &str = "jade_scalarmult_curve25519_amd64_ref5";

/// Fails with the stack's permissions, unless they are only to read and write.
fn check_stack(binary: &Path) -> Result<(), String> {
    let headers = output_of(
        Command::new("readelf").env("LC_ALL", "C").args(["--segments", "--wide"]).arg(binary),
    );
    let header = headers.lines().find_map(|line| line.trim().strip_prefix("GNU_STACK"));
    let fields = header.ok_or("no GNU_STACK header, so the stack may be executable")?;
    let flags: String = fields.split_whitespace().filter(|field| !field.starts_with('0')).collect();
    if flags == "RW" { Ok(()) } else { Err(flags) }
}

/// Fails with libjade's functions in `binary`, unless there is just the plain X25519.
fn check_libjade(binary: &Path) -> Result<(), Vec<String>> {
    let symbols = output_of(Command::new("nm").arg("--just-symbols").arg(binary));
    let libjade = symbols.lines().filter(|name| name.starts_with("jade_"));
    let functions: Vec<_> = libjade.map(str::to_owned).collect();
    let is_allowed = |name: &String| name.starts_with(X25519);
    // A stripped binary has no names, and must not pass for that.
    if !functions.is_empty() && functions.iter().all(is_allowed) { Ok(()) } else { Err(functions) }
}

/// An empty C program that is linked, without care, to `function` from one of libjade's archives.
fn linked_to(archive: &str, function: &str) -> TempPath {
    let builds = fs::read_dir(shipped_binary().with_file_name("build")).unwrap();
    let mut candidates = builds.map(|build| build.unwrap().path().join("out").join(archive));
    let archive = candidates.find(|path| path.exists()).expect("libjade-sys has been built");
    let (source, program) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
    fs::write(&source, "int main(void) { return 0; }\n").unwrap();
    let mut link = Command::new("cc");
    link.args(["-fuse-ld=bfd", "-u", function, "-x", "c"]).arg(source.path());
    succeeds(link.args(["-x", "none"]).arg(archive).arg("-o").arg(program.path()));
    program.into_temp_path()
}

#[test]
fn the_stack_is_not_executable() {
    assert_eq!(check_stack(&shipped_binary()), Ok(()));
}

#[test]
fn a_planted_executable_stack_is_rejected() {
    assert_eq!(check_stack(&linked_to("libjade.a", X25519)), Err("RWE".into()));
}

#[test]
fn of_libjade_only_the_reference_code_is_linked() {
    assert_eq!(check_libjade(&shipped_binary()), Ok(()));
}

#[test]
fn a_planted_poly1305_of_libjade_is_rejected() {
    let found = check_libjade(&linked_to("libjade.a", POLY1305)).unwrap_err();
    assert!(found.iter().any(|name| name == POLY1305), "{found:?}");
}

#[test]
fn planted_avx2_code_of_libjade_is_rejected() {
    if !Backend::Avx2.is_available() {
        return report_skipped("libjade-sys builds no AVX2 code on this machine");
    }
    let function = "jade_onetimeauth_poly1305_amd64_avx2";
    let found = check_libjade(&linked_to("libjade_256.a", function)).unwrap_err();
    assert!(found.iter().any(|name| name == function), "{found:?}");
}
