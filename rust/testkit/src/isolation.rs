//! Running a program on a machine that differs from this one: in namespaces that end with it.

use crate::{State, after_shell, report_skipped};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// `command` after the shell line `setup`, under `unshare` with these flags and mounts of its own.
/// `None`, with the test reported as skipped, where that is not allowed.
pub fn isolated(flags: &[&str], setup: &str, command: &Command) -> Option<Command> {
    let within = |inner: &Command| {
        let (mut outer, inner) =
            (Command::new("unshare"), after_shell(&format!("set -e; {setup}"), inner));
        outer.args(["--map-root-user", "--mount"]).args(flags);
        outer.arg(inner.get_program()).args(inner.get_args());
        outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        outer
    };
    let is_allowed = within(&Command::new("true")).output().is_ok_and(|it| it.status.success());
    if !is_allowed {
        report_skipped("this user cannot make namespaces and mount in them");
    }
    is_allowed.then(|| within(command))
}

/// `command`, to which `folder` is a read-only file system.
pub fn read_only(folder: &Path, command: &Command) -> Option<Command> {
    let setup = format!("mount --bind {folder:?} {folder:?}; mount -o remount,bind,ro {folder:?}");
    isolated(&[], &setup, command)
}

/// A hosts file of a test's own, and no other resolver.
pub struct Hosts(PathBuf);

impl Hosts {
    pub fn new(state: &State, lines: &str) -> Hosts {
        let hosts = Hosts(state.beside("hosts"));
        fs::write(hosts.0.with_extension("switch"), "hosts: files\n").unwrap();
        hosts.set(lines);
        hosts
    }

    pub fn set(&self, lines: &str) {
        fs::write(&self.0, lines).unwrap();
    }

    pub fn around(&self, command: &Command) -> Option<Command> {
        let (hosts, switch) = (&self.0, self.0.with_extension("switch"));
        let setup = format!(
            "mount --bind {hosts:?} /etc/hosts; mount --bind {switch:?} /etc/nsswitch.conf; \
             export RESOLV_MULTI=on"
        );
        isolated(&[], &setup, command)
    }
}
