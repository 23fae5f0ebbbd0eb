//! A server with a file of metrics.

use crate::{Daemon, State, wait_until};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

pub struct Metered {
    pub server: Daemon,
    pub file: PathBuf,
}

impl Metered {
    pub fn start(state: &State, flags: &[&str]) -> Metered {
        let file = state.beside("m.prom");
        let server = Daemon::of(state.server(flags).arg("--metrics").arg(&file));
        wait_until(|| fs::read(&file).is_ok_and(|text| !text.is_empty()));
        Metered { server, file }
    }

    /// Ends the server, and returns its [`samples`].
    pub fn finish(self) -> BTreeMap<String, f64> {
        self.server.stop();
        samples(&self.file)
    }
}

/// Each sample in a file of metrics, by its name after `mctiny_` and its labels.
pub fn samples(file: &Path) -> BTreeMap<String, f64> {
    let text = fs::read_to_string(file).unwrap();
    let sample = |line: &str| {
        let (name, value) = line.split_once(' ').unwrap();
        let family = name.split('{').next().unwrap();
        assert_eq!(text.matches(&format!("# TYPE {family} ")).count(), 1);
        (name.strip_prefix("mctiny_").unwrap().to_owned(), value.parse().unwrap())
    };
    text.lines().filter(|line| !line.starts_with('#')).map(sample).collect()
}
