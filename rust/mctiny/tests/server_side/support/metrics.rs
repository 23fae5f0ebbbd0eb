//! A server with a file of metrics.

use super::eventually;
use super::process::{Daemon, server_command};
use super::state::State;
use rustix::process::Signal;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

pub struct Metered {
    pub server: Daemon,
    pub file: PathBuf,
}

impl Metered {
    pub fn start(state: &State, flags: &[&str]) -> Metered {
        let (mut command, file) = (server_command(&state.path), state.parent.path().join("m.prom"));
        let server = Daemon::of(command.args(flags).arg("--metrics").arg(&file));
        eventually(|| fs::read(&file).ok().filter(|text| !text.is_empty())).unwrap();
        Metered { server, file }
    }

    /// Ends the server, and returns each sample by its name after `mctiny_` and its labels.
    pub fn finish(mut self) -> BTreeMap<String, f64> {
        self.server.process.signal(Signal::TERM);
        self.server.process.ends_with(0);
        let text = fs::read_to_string(&self.file).unwrap();
        let sample = |line: &str| {
            let (name, value) = line.split_once(' ').unwrap();
            let family = name.split('{').next().unwrap();
            assert_eq!(text.matches(&format!("# TYPE {family} ")).count(), 1);
            (name.strip_prefix("mctiny_").unwrap().to_owned(), value.parse().unwrap())
        };
        text.lines().filter(|line| !line.starts_with('#')).map(sample).collect()
    }
}
