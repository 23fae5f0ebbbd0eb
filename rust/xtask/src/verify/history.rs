//! Which claims the last commits touched.

use super::claims::Claim;
use super::record;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The files that differ from some revision's, or `None` if git cannot tell.
pub struct Touched(Option<Vec<PathBuf>>);

pub fn touched(root: &Path, since: &str) -> Touched {
    let diff = ["diff", "--name-only", "--no-renames", "--relative", "-z", "--end-of-options"];
    let output = Command::new("git").current_dir(root).args(diff).args([since, "--"]).output();
    let Some(output) = output.ok().filter(|output| output.status.success()) else {
        println!("git cannot compare the tree with {since:?}, so every claim is due.");
        return Touched(None);
    };
    let names = String::from_utf8_lossy(&output.stdout);
    Touched(Some(names.split_terminator('\0').map(PathBuf::from).collect()))
}

impl Touched {
    pub fn includes(&self, claim: &Claim) -> bool {
        let is_input = |file: &PathBuf| {
            record::counts(file) && claim.inputs.iter().any(|input| file.starts_with(input))
        };
        self.0.as_ref().is_none_or(|files| files.iter().any(is_input))
    }
}
