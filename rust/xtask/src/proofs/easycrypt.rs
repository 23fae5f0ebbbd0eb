//! Running EasyCrypt.

use super::library::Library;
use super::session::{self, Purpose};
use super::theory::Theory;
use crate::jobs::Job;
use crate::kept::{self, Said};
use anyhow::{Context, Result, bail, ensure};
use mctiny_spec::shake::hash;
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{fmt, fs};
use tempfile::TempDir;

pub const VERSION: &str = "r2026.06";
pub const JASMIN_VERSION: &str = "2026.03.2";
pub const SOLVERS: [&str; 2] = ["Z3@4.13.3", "CVC5@1.1.2"];
/// Of the two libraries of those releases, by [`fingerprint`]. EasyCrypt knows its own version
/// only if it was built in a git checkout, and the libraries' lemmas are trusted too.
pub const FINGERPRINT: &str = "659f78ec61d511d820aaa6acec2ee1592fe14ffc52205df97b14c18cf11c56ce";
/// Seconds for each call of a solver. The calls take a small part of this on an idle machine.
const TIMEOUT: u32 = 20;

pub const MISSING: &str =
    "cannot run easycrypt; proofs/README.md names the tools that must be on PATH";

/// Fails unless the tools are the pinned ones. Returns the names of their libraries' theories.
pub fn require_versions() -> Result<BTreeSet<String>> {
    let folder = Folder::with(&[])?;
    let output = Command::new("easycrypt").arg("config").current_dir(folder.0.path()).output();
    let output = output.context(MISSING)?;
    let config = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let mut libraries = Vec::new();
    for folder in library_folders(&config)? {
        let theories = Theory::read_all(folder)?.into_iter();
        libraries.extend(theories.filter(|theory| theory.path.parent() == Some(folder)));
    }
    let found = fingerprint(&libraries);
    ensure!(
        found == FINGERPRINT,
        "the libraries on EasyCrypt's load path are not those of EasyCrypt {VERSION} and Jasmin \
         {JASMIN_VERSION}: their fingerprint is {found}"
    );
    Ok(libraries.iter().map(Theory::name).collect())
}

/// The load path, from the output of `easycrypt config`, if that names the pinned versions.
pub fn library_folders(config: &str) -> Result<Vec<&Path>> {
    let field = |name: &str| config.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("");
    let version = field("git-hash: ");
    ensure!([VERSION, "n/a"].contains(&version), "EasyCrypt must be {VERSION}, not {version:?}");
    let known = field("known provers: ");
    for solver in SOLVERS {
        let present = known.split(", ").any(|name| name == solver);
        ensure!(
            present,
            "EasyCrypt must know {solver}, but `easycrypt why3config` found {known:?}"
        );
    }
    let entries = config.lines().skip_while(|line| *line != "load-path:").skip(1);
    let entries = entries.map_while(|line| line.strip_prefix("  "));
    let folders = entries.map(|entry| match entry.split_once('@') {
        Some(("<system>" | "Jasmin", folder)) => Ok(Path::new(folder)),
        _ => bail!("EasyCrypt's load path has {entry}, whose proofs nothing would check"),
    });
    ensure!(config.contains("\n  Jasmin@"), "EasyCrypt's `idirs` must have Jasmin:<its eclib>");
    folders.collect()
}

/// A hash of the theories' names and texts, wherever they are installed.
fn fingerprint(theories: &[Theory]) -> String {
    let each = |theory: &Theory| hash(format!("{}\n{}", theory.name(), theory.text).as_bytes());
    let hashes: BTreeSet<_> = theories.iter().map(each).collect();
    hex::encode(hash(&Vec::from_iter(hashes).concat()))
}

/// The flags for every use of EasyCrypt.
fn flags() -> Vec<String> {
    let solvers = SOLVERS.map(|solver| format!(" -p {solver}")).concat();
    let flags = format!("-timeout {TIMEOUT} -quorum 1 -max-provers {}{solvers}", SOLVERS.len());
    flags.split(' ').map(Into::into).collect()
}

/// What its verdict depends on, besides the theories.
pub fn settings() -> String {
    format!("EasyCrypt {VERSION} {FINGERPRINT} {:?}", flags())
}

/// A job for each of these theories of the library that has proofs. What has none to skip is
/// checked in full by the audit's loading it.
pub fn jobs<'a>(library: &'a Library, mut theories: Vec<&'a Theory>) -> Vec<Job<'a>> {
    theories.retain(|theory| theory.has_proofs());
    library.sort(&mut theories);
    theories.sort_by_key(|theory| !is_large(theory));
    let job = |theory: &'a Theory| -> Job {
        let check = move || match is_large(theory) {
            // A thread's process ends with it.
            true => kept::on_own_thread(|| prove(library, theory)),
            false => prove(library, theory),
        };
        (theory.title(), Box::new(check))
    };
    theories.into_iter().map(job).collect()
}

/// Whether it is about whole builds. Each such file adds a gigabyte or so to the process that checks
/// it, so they get one each, and come before the files that share one.
fn is_large(theory: &Theory) -> bool {
    let name = theory.name();
    ["HandlerTheorems", "Query0Theorems", "DecapsulatorTheorems"]
        .iter()
        .any(|it| name.ends_with(it))
}

/// What a process has done before can change the order of a solver's input, and so its luck. So a
/// file is refused only if a process of its own refuses it too.
fn prove(library: &Library, theory: &Theory) -> Result<()> {
    if session::check(library, theory, Purpose::Proof)?.is_err() {
        check_alone(library, theory)??;
        println!("{} passed only in a process of its own.", theory.title());
    }
    Ok(())
}

/// Checks one of the library's theories in a new process, and gives what that printed. Only the
/// exit status decides.
pub fn check_alone(library: &Library, theory: &Theory) -> Result<Result<String, Refusal>> {
    let mode = ["compile", "-script", "-no-eco"];
    let said = kept::said(&[settings(), mode.join(" "), library.digest(theory)], || {
        let folder = Folder::with(&[theory])?;
        let mut files = library.needs(theory).into_iter().filter_map(|(_, file)| file);
        files.try_for_each(|file| folder.add(file))?;
        let output = folder.command(&mode).arg(theory.file()).output().context(MISSING)?;
        let success = output.status.success();
        let text = if success {
            String::from_utf8_lossy(&output.stdout).into_owned()
        } else {
            format!("{}easycrypt: {}", String::from_utf8_lossy(&output.stderr), output.status)
        };
        Ok(Said { success, text })
    })?;
    if said.success {
        return Ok(Ok(said.text));
    }
    let said: Vec<_> = said.text.lines().filter(|line| !line.starts_with("P ")).collect();
    let place = format!("E critical {}: line ", theory.file());
    let line =
        said.iter().find_map(|said| said.strip_prefix(&place)?.split(' ').next()?.parse().ok());
    Ok(Err(Refusal { line, message: said.join("\n").replace("\\n", "\n") }))
}

/// Copies of the theories in a new folder. Given a file with a cached result beside it, EasyCrypt
/// checks nothing, even under `-no-eco`.
pub struct Folder(TempDir);

/// Why EasyCrypt did not accept a file.
#[derive(Debug)]
pub struct Refusal {
    /// The line of that file at which it stopped, if it says.
    pub line: Option<usize>,
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

impl Folder {
    pub fn with(theories: &[&Theory]) -> Result<Folder> {
        let folder = Folder(tempfile::tempdir()?);
        // EasyCrypt would otherwise take its options from such a file in a folder further up.
        fs::write(folder.0.path().join("easycrypt.project"), "[general]\nquorum = 1\n")?;
        theories.iter().try_for_each(|theory| folder.add(theory))?;
        Ok(folder)
    }

    pub fn add(&self, theory: &Theory) -> Result<()> {
        Ok(fs::write(self.0.path().join(theory.file()), &theory.text)?)
    }

    /// EasyCrypt, about to be run there.
    pub fn command(&self, mode: &[&str]) -> Command {
        let mut command = Command::new("easycrypt");
        // A larger young heap saves about a quarter of the time. A laxer old one takes gigabytes.
        command.env("OCAMLRUNPARAM", "s=4M,o=200");
        command.current_dir(self.0.path()).args(mode).args(flags());
        command
    }
}
