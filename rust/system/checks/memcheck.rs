//! Running a program under valgrind's memcheck, and reading its verdict.

use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::NamedTempFile;

/// The log of one run.
pub struct Memcheck(NamedTempFile);

/// One complaint of memcheck.
#[derive(Debug)]
pub struct Report {
    /// Memcheck's name for it, such as `UninitCondition`.
    pub kind: String,
    /// The calls that led there, innermost first.
    pub functions: Vec<String>,
    /// Where the instruction was in memory.
    pub address: u64,
    /// The instruction's source, as `path:line`, if the program has line tables.
    pub line: Option<String>,
    /// How often it happened.
    pub count: usize,
}

impl Memcheck {
    /// The command that runs `program`, to which its arguments can be added.
    pub fn of(program: impl AsRef<Path>) -> (Memcheck, Command) {
        Memcheck::with(&[], program.as_ref())
    }

    /// The same but slower, so that no report has the address of an earlier instruction.
    pub fn with_exact_addresses(program: impl AsRef<Path>) -> (Memcheck, Command) {
        Memcheck::with(&["--px-file-backed=allregs-at-each-insn"], program.as_ref())
    }

    fn with(options: &[&str], program: &Path) -> (Memcheck, Command) {
        let log = NamedTempFile::new().unwrap();
        let mut command = Command::new("valgrind");
        // No settings from the environment, and not even valgrind's own suppressions.
        command.args(["--command-line-only=yes", "--tool=memcheck", "--default-suppressions=no"]);
        // The server is stopped by a signal, and frees nothing first.
        command.args(["--show-leak-kinds=none", "--errors-for-leak-kinds=none", "--xml=yes"]);
        command.arg(format!("--xml-file={}", log.path().display())).args(options).arg(program);
        (Memcheck(log), command)
    }

    /// Every report of a run that has ended.
    pub fn reports(self) -> Vec<Report> {
        let log = fs::read_to_string(&self.0).unwrap();
        assert!(log.contains("<state>FINISHED</state>"), "valgrind did not finish:\n{log}");
        let first = |xml, name| elements(xml, name).next();
        let report = |error| {
            let frame = first(error, "frame").expect("a stack");
            let is_its = |pair: &&str| elements(pair, "unique").eq(elements(error, "unique"));
            let pair = elements(&log, "pair").find(is_its).expect("a count");
            let source = ["dir", "file", "line"].map(|name| first(frame, name));
            Report {
                kind: elements(error, "kind").collect(),
                functions: elements(error, "fn").map(str::to_owned).collect(),
                address: u64::from_str_radix(&first(frame, "ip").unwrap()[2..], 16).unwrap(),
                line: match source {
                    [Some(folder), Some(file), Some(line)] => {
                        Some(format!("{folder}/{file}:{line}"))
                    }
                    _ => None,
                },
                count: first(pair, "count").unwrap().parse().unwrap(),
            }
        };
        elements(&log, "error").map(report).collect()
    }
}

/// The content of each element of one name, in XML where that name does not nest.
fn elements<'a>(xml: &'a str, name: &str) -> impl Iterator<Item = &'a str> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    let starts: Vec<_> = xml.split(&open).skip(1).collect();
    starts.into_iter().map(move |rest| rest.split_once(&close).expect("a closing tag").0)
}
