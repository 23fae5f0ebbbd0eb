//! Starting a server, placing it on a core, and reading what it has spent.

use anyhow::{Context, Result, ensure};
use mctiny_testkit::{Process, eventually, free_address};
use rustix::process::Signal;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use std::{fmt, fs, io};

/// Where the sender runs. The server always has one core.
#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// On the server's core. Neither interrupts the other, so each burst arrives whole.
    OneCore,
    /// On another core, if there is one. The server wakes while a burst is still arriving.
    TwoCores,
}

/// Seconds of CPU time.
#[derive(Clone, Copy)]
pub struct Cpu {
    pub user: f64,
    pub system: f64,
}

impl Cpu {
    pub fn total(self) -> f64 {
        self.user + self.system
    }

    pub fn since(self, before: Cpu) -> Cpu {
        Cpu { user: self.user - before.user, system: self.system - before.system }
    }

    pub fn per(self, count: usize) -> Cpu {
        Cpu { user: self.user / count as f64, system: self.system / count as f64 }
    }
}

/// A command that starts a server when given STATE HOST PORT.
pub struct Program {
    name: String,
    words: Vec<String>,
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Program {
    /// Our server, with no budget in the way of a replay.
    pub fn ours() -> Program {
        Program::ours_with(&["--query0-rate", "1000000000"])
    }

    pub fn ours_with(flags: &[&str]) -> Program {
        let words = [env!("CARGO_BIN_EXE_mctiny"), "server"].iter().chain(flags);
        Program { name: "ours".into(), words: words.map(|&word| word.into()).collect() }
    }

    /// This benchmark, with a flag that makes it a server.
    pub fn this_one(flag: &str) -> Result<Program> {
        let path = std::env::current_exe()?.to_str().context("a path is not UTF-8")?.to_owned();
        Ok(Program { name: flag.into(), words: vec![path, flag.into()] })
    }

    pub fn parse(command: &str) -> Result<Program> {
        let words: Vec<_> = command.split_whitespace().map(String::from).collect();
        ensure!(!words.is_empty(), "a server's command is empty");
        Ok(Program { name: format!("{command:?}"), words })
    }

    pub fn start(&self, state: &Path, placement: Placement) -> Result<Running> {
        self.start_under(&[], state, placement)
    }

    /// Callgrind's count for each address, from the server's start until `work` is done.
    pub fn under_callgrind(
        &self,
        state: &Path,
        work: impl FnOnce(&Running) -> Result<()>,
    ) -> Result<String> {
        let output = tempfile::NamedTempFile::new()?;
        let flag = format!("--callgrind-out-file={}", output.path().display());
        let format =
            ["--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"];
        let wrapper =
            [["valgrind", "--tool=callgrind", "--trace-children=yes", &flag], format].concat();
        let server = self.start_under(&wrapper, state, Placement::OneCore)?;
        work(&server)?;
        server.process.signal(Signal::TERM);
        server.process.wait();
        Ok(fs::read_to_string(output.path())?)
    }

    fn start_under(&self, wrapper: &[&str], state: &Path, placement: Placement) -> Result<Running> {
        let address = free_address();
        let words: Vec<_> =
            wrapper.iter().copied().chain(self.words.iter().map(String::as_str)).collect();
        let [server_core, other_core] = cores()?;
        // The child inherits this process's core and scheduling policy.
        place_self(server_core)?;
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).arg(state).args(["127.0.0.1", &address.port().to_string()]);
        let process = Process::unheard(command.stdout(Stdio::null()).stderr(Stdio::null()));
        let process = process.with_context(|| format!("cannot run {:?}", words[0]))?;
        let server = Running { name: self.name.clone(), process, address };
        if placement == Placement::TwoCores {
            place_self(other_core)?;
        }
        server.wait_until_bound()?;
        Ok(server)
    }
}

/// The last and the first core that this process was allowed at its start.
fn cores() -> Result<[usize; 2]> {
    static ALLOWED: OnceLock<rustix::io::Result<CpuSet>> = OnceLock::new();
    let allowed = (*ALLOWED.get_or_init(|| sched_getaffinity(None)))?;
    let cores: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
    Ok([*cores.last().context("no core to run on")?, cores[0]])
}

/// Keeps this process on `core`, under the policy by which waking up interrupts nobody.
#[allow(unsafe_code)]
fn place_self(core: usize) -> Result<()> {
    let mut set = CpuSet::new();
    set.set(core);
    sched_setaffinity(None, &set)?;
    // SAFETY: the parameters are plain integers, for which zero is valid, and are only read.
    let status = unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
    ensure!(status == 0, "cannot set the scheduling policy: {}", io::Error::last_os_error());
    Ok(())
}

/// One of the sizes in the status file of a process.
pub fn kib_in(status: &Path, field: &str) -> Result<f64> {
    let status = fs::read_to_string(status)?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    Ok(line.context("no such size")?.trim_end_matches("kB").trim().parse()?)
}

/// A server process, which is killed when this is dropped.
pub struct Running {
    pub name: String,
    pub address: SocketAddr,
    process: Process,
}

impl Running {
    pub fn cpu(&self) -> Result<Cpu> {
        Running::cpu_in(&self.process.proc("stat"))
    }

    /// The seconds of CPU time that its threads of this name have had.
    pub fn thread_seconds(&self, name: &str) -> Result<f64> {
        let mut seconds = 0.0;
        for thread in fs::read_dir(self.process.proc("task"))? {
            let thread = thread?.path();
            if fs::read_to_string(thread.join("comm"))?.trim() == name {
                seconds += Running::cpu_in(&thread.join("stat"))?.total();
            }
        }
        Ok(seconds)
    }

    /// One of the sizes in its status, such as `RssAnon`.
    pub fn kib(&self, field: &str) -> Result<f64> {
        kib_in(&self.process.proc("status"), field)
    }

    fn cpu_in(path: &Path) -> Result<Cpu> {
        let stat = fs::read_to_string(path)?;
        // The fields after the program's name start with number 3; utime and stime are 14 and 15.
        let fields: Vec<_> =
            stat.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
        let seconds = |number: usize| -> Result<f64> {
            let ticks: f64 = fields.get(number - 3).context("short stat file")?.parse()?;
            Ok(ticks / rustix::param::clock_ticks_per_second() as f64)
        };
        Ok(Cpu { user: seconds(14)?, system: seconds(15)? })
    }

    fn wait_until_bound(&self) -> Result<()> {
        let entry = format!(": 0100007F:{:04X} ", self.address.port());
        let is_bound = || fs::read_to_string("/proc/net/udp").is_ok_and(|it| it.contains(&entry));
        eventually(|| (is_bound() || !self.process.is_running()).then_some(()));
        ensure!(self.process.is_running(), "{} ended, with {}", self.name, self.process.wait());
        ensure!(is_bound(), "{} did not bind {}", self.name, self.address);
        Ok(())
    }
}
