//! The claims that `make verify` checks, and the files that each one is about.

use super::tools::Tool;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};

pub struct Claim {
    pub name: &'static str,
    pub says: &'static str,
    pub tool: Tool,
    /// The arguments of the task that checks it.
    pub task: &'static [&'static str],
    /// The files and folders that it is about, from the root of the checkout. The code that checks
    /// it is not listed: [`super::inputs`] derives that.
    pub subject: &'static [&'static str],
}

/// In a task, it stands for what it prints: the path of a release binary built just now.
pub const BUILD_SCRIPT: &str = "packaging/build.sh";

/// The quickest come first.
pub const CLAIMS: &[Claim] = &[
    Claim {
        name: "vectors",
        says: "the committed vectors are what the spec gives",
        tool: Tool::Rust,
        task: &["vectors", "--check"],
        subject: &["spec/src", "vectors"],
    },
    Claim {
        name: "binary",
        says: "the release binary holds the machine code of the committed assembly",
        tool: Tool::Rust,
        task: &["machine-code", BUILD_SCRIPT],
        subject: &["jasmin/asm", "jasmin/rust", "jasmin/build.rs", "jasmin/Cargo.toml"],
    },
    Claim {
        name: "tamarin-export",
        says: "an exported key is secret and agreed on, and no older one comes back",
        tool: Tool::Tamarin,
        task: &["tamarin", "--together", "--folder", "tamarin/export"],
        subject: &["tamarin/export"],
    },
    Claim {
        name: "tamarin-tunnel",
        says: "a tunnel's packets are secret, authentic and erased, and a renewal heals a theft",
        tool: Tool::Tamarin,
        task: &["tamarin", "--together", "--folder", "tamarin/tunnel"],
        subject: &["tamarin/tunnel"],
    },
    Claim {
        name: "tamarin-session",
        says: "a session's messages are secret, authentic and erased",
        tool: Tool::Tamarin,
        task: &["tamarin", "--together", "--folder", "tamarin/session"],
        subject: &["tamarin/session"],
    },
    Claim {
        name: "tamarin-hybrid",
        says: "the hybrid suite is secure while one of its components stands",
        tool: Tool::Tamarin,
        task: &["tamarin", "--together", "--folder", "tamarin/hybrid"],
        subject: &["tamarin/hybrid"],
    },
    Claim {
        name: "tamarin",
        says: "the paper's protocol has secrecy, agreement, key erasure and nonce domains",
        tool: Tool::Tamarin,
        task: &["tamarin", "--together"],
        subject: &["tamarin/plain"],
    },
    Claim {
        name: "proofs",
        says: "the spec's theorems hold, and the kernels compute the spec's values",
        tool: Tool::EasyCrypt,
        task: &["proofs"],
        subject: &["spec/src", "jasmin/src", "jasmin/asm", "proofs"],
    },
    Claim {
        name: "ct",
        says: "the kernels are constant-time and safe, and compile to the committed assembly",
        tool: Tool::Jasmin,
        task: &["ct"],
        subject: &["jasmin/src", "jasmin/asm"],
    },
];

impl Claim {
    /// Runs the task, which prints its own progress. Only its exit status decides.
    pub fn check(&self, root: &Path) -> Result<()> {
        // Unlike its path, this is still the running program after cargo has built another.
        let running = Path::new("/proc/self/exe");
        let program = if running.exists() { running.into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        for &argument in self.task {
            command.arg(if argument == BUILD_SCRIPT {
                release_binary(root)?
            } else {
                argument.into()
            });
        }
        let status = command.current_dir(root).status().context("cannot run the task")?;
        ensure!(status.success(), "`cargo xtask {}` failed", self.task.join(" "));
        Ok(())
    }
}

fn release_binary(root: &Path) -> Result<String> {
    let script = root.join(BUILD_SCRIPT);
    let output = Command::new(&script).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {}", script.display()))?;
    ensure!(output.status.success(), "the release build failed");
    Ok(String::from_utf8(output.stdout)?.trim_end_matches('\n').to_owned())
}
