//! Runs the `tamarin-prover` program, under a time limit.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::{includes, output};
use crate::kept::{self, Said};

/// One thread, as the provers run side by side, and a large nursery, as they allocate fast.
const RUNTIME: [&str; 6] = ["+RTS", "-N1", "-A128m", "-F4", "-M6g", "-RTS"];

/// One pass of precomputation, long enough to follow every chain, lets the prover skip the sources
/// that a lemma never uses. The tactics are written for a plain depth-first search.
const SEARCH: [&str; 3] = ["--saturation=0", "--open-chains=100", "--stop-on-trace=SEQDFS"];

/// The checker's view of the prover, so that its tests can run where none is installed.
pub trait Prover: Sync {
    fn version(&self) -> Result<String>;
    /// Parses a theory and runs every well-formedness check on it.
    fn load(&self, theory: &Path, flags: &[String]) -> Result<String>;
    fn prove(&self, theory: &Path, flags: &[String], lemmas: &[&str]) -> Result<String>;
}

pub struct Tamarin {
    program: &'static str,
    timeout: Duration,
}

impl Tamarin {
    pub fn new(program: &'static str, timeout: Duration) -> Self {
        Tamarin { program, timeout }
    }

    fn run_theory(&self, theory: &Path, flags: &[String], task: &[OsString]) -> Result<String> {
        let mut arguments: Vec<OsString> = RUNTIME.iter().chain(&SEARCH).map(Into::into).collect();
        arguments.extend(flags.iter().map(|flag| format!("--defines={flag}").into()));
        arguments.extend_from_slice(task);
        let mut inputs = includes::texts(theory)?;
        inputs.push(format!("{} {:?} {arguments:?}", self.program, output::VERSIONS));
        arguments.push(Path::new(".").join(theory).into());
        self.judge(&kept::said(&inputs, || self.start(&arguments))?)
    }

    /// The program's standard output, if it succeeds in time and prints no warning beside it.
    pub fn run(&self, arguments: &[OsString]) -> Result<String> {
        self.judge(&self.start(arguments)?)
    }

    fn judge(&self, said: &Said) -> Result<String> {
        let (status, printed, log): (String, String, String) = serde_json::from_str(&said.text)?;
        let lines: Vec<_> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(12)..].join("\n");
        ensure!(said.success, "{} failed ({status}):\n{tail}", self.program);
        output::refuse_warnings(&log)?;
        Ok(printed)
    }

    /// The text has the exit status and the two outputs.
    fn start(&self, arguments: &[OsString]) -> Result<Said> {
        // Files, not pipes: tactics log megabytes, and Maude may outlive a prover that is killed.
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let (stdout, stderr) = (scratch.path().join("stdout"), scratch.path().join("stderr"));
        let program = self.program;
        let mut child = Command::new(program)
            .args(arguments)
            .env("LC_ALL", "C.UTF-8")
            .stdin(Stdio::null())
            .stdout(File::create(&stdout)?)
            .stderr(File::create(&stderr)?)
            .spawn()
            .with_context(|| format!("cannot run {program} from PATH; see tamarin/README.md"))?;
        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if started.elapsed() > self.timeout {
                child.kill()?;
                child.wait()?;
                bail!("timed out after {:?}; --timeout raises the limit", self.timeout);
            }
            thread::sleep(Duration::from_millis(20));
        };
        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let text = serde_json::to_string(&(status.to_string(), read(&stdout)?, read(&stderr)?))?;
        Ok(Said { success: status.success(), text })
    }
}

impl Prover for Tamarin {
    fn version(&self) -> Result<String> {
        self.run(&["--version".into()])
    }

    fn load(&self, theory: &Path, flags: &[String]) -> Result<String> {
        let seconds = self.timeout.as_secs().max(1);
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let copy = includes::marked_copy(theory, scratch.path())?;
        let task = [format!("--derivcheck-timeout={seconds}").into()];
        let printed = self.run_theory(&copy, flags, &task)?;
        includes::require_whole(&printed)?;
        Ok(printed)
    }

    fn prove(&self, theory: &Path, flags: &[String], lemmas: &[&str]) -> Result<String> {
        // `load` has run the derivation check, which is slow and the same for every lemma.
        let mut task = vec!["--derivcheck-timeout=0".into()];
        task.extend(lemmas.iter().map(|lemma| format!("--prove={lemma}").into()));
        self.run_theory(theory, flags, &task)
    }
}
