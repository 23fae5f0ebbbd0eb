//! Running EasyCrypt.

use super::kept;
use super::theory::Theory;
use crate::jobs::Evidence;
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

const MISSING: &str = "cannot run easycrypt; proofs/README.md names the tools that must be on PATH";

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

/// Copies of the theories in a new folder. Given a file with a cached result beside it, EasyCrypt
/// checks nothing, even under `-no-eco`.
pub struct Folder(TempDir);

/// Why EasyCrypt did not accept a file.
#[derive(Debug)]
pub struct Refusal {
    /// The line of that file at which it stopped, if it says.
    pub line: Option<usize>,
    message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

impl Folder {
    pub fn with(theories: &[Theory]) -> Result<Folder> {
        let folder = Folder(tempfile::tempdir()?);
        // EasyCrypt would otherwise take its options from such a file in a folder further up.
        fs::write(folder.0.path().join("easycrypt.project"), "[general]\nquorum = 1\n")?;
        theories.iter().try_for_each(|theory| folder.add(theory))?;
        Ok(folder)
    }

    pub fn add(&self, theory: &Theory) -> Result<()> {
        Ok(fs::write(
            self.0.path().join(theory.path.file_name().unwrap_or_default()),
            &theory.text,
        )?)
    }

    /// Checks one of `theories`, which the folder holds, unless an earlier pass still counts.
    pub fn prove(&self, theory: &Theory, theories: &[Theory]) -> Result<Evidence> {
        kept::check_once("accepted", theory, theories, || Ok(self.check(theory).map(drop)?))
    }

    /// Checks one of the folder's theories, and returns what it printed. Only the exit status
    /// decides.
    pub fn check(&self, theory: &Theory) -> Result<String, Refusal> {
        let file = theory.path.file_name().unwrap_or_default();
        let mut command = Command::new("easycrypt");
        // A larger young heap saves about a quarter of the time.
        command.env("OCAMLRUNPARAM", "s=4M,o=400");
        command.current_dir(self.0.path()).args(["compile", "-script", "-no-eco"]);
        command.args([
            "-timeout",
            &TIMEOUT.to_string(),
            "-max-provers",
            &SOLVERS.len().to_string(),
        ]);
        command.args(SOLVERS.iter().flat_map(|solver| ["-p", solver])).arg(file);
        let cannot_run = |error| Refusal { line: None, message: format!("{MISSING}: {error}") };
        let output = command.output().map_err(cannot_run)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let log = String::from_utf8_lossy(&output.stderr);
        let said: Vec<_> = log.lines().filter(|line| !line.starts_with("P ")).collect();
        let place = format!("E critical {}: line ", file.display());
        let line =
            said.iter().find_map(|said| said.strip_prefix(&place)?.split(' ').next()?.parse().ok());
        let message =
            format!("{}\neasycrypt: {}", said.join("\n").replace("\\n", "\n"), output.status);
        Err(Refusal { line, message })
    }
}
