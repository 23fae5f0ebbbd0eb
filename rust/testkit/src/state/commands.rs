//! The commands that take a state directory.

use crate::{Daemon, State, mctiny, succeeds};
use std::ffi::OsStr;
use std::net::SocketAddr;
use std::process::Command;

impl State {
    pub fn command(&self, subcommand: &str, arguments: &[&str]) -> Command {
        let mut command = mctiny(subcommand, &self.path);
        command.args(arguments);
        command
    }

    /// With the cookie keys inside the directory, and plain unless a flag is `--hybrid`.
    pub fn master_command(&self, flags: &[&str]) -> Command {
        let mut command = self.command("master", flags);
        command.args(["--params", self.params.name, "--cookie-keys"]).arg(self.cookie(""));
        command.args((!flags.contains(&"--hybrid")).then_some("--plain"));
        command
    }

    /// `mctiny GROUP ACTION STATE`, as for `peer add`.
    pub fn action(&self, [group, action]: [&str; 2], arguments: &[&str]) -> Command {
        let mut command = mctiny(group, action);
        command.arg(&self.path).args(arguments);
        command
    }

    pub fn rotate_command(&self) -> Command {
        self.command("rotate", &[])
    }

    /// Rotates, and returns the warnings.
    #[track_caller]
    pub fn rotate(&self) -> String {
        succeeds(self.rotate_command())
    }

    pub fn rotated(self, times: usize) -> State {
        self.rotate_times(times);
        self
    }

    pub fn rotate_times(&self, times: usize) {
        (0..times).for_each(|_| drop(self.rotate()));
    }

    /// Rotates, waits until `server` has the new key, and returns its slot.
    #[track_caller]
    pub fn rotate_under(&self, server: &Daemon) -> usize {
        server.logs_after("current cookie key is in slot ", || self.rotate()).parse().unwrap()
    }

    /// `mctiny server` on a free loopback port.
    pub fn server(&self, flags: &[&str]) -> Command {
        self.command("server", &[&["127.0.0.1", "0"], flags].concat())
    }

    #[track_caller]
    pub fn start(&self) -> Daemon {
        Daemon::of(self.server(&[]))
    }

    /// A new directory of the small set, and its server with these flags.
    #[track_caller]
    pub fn served(flags: &[&str]) -> (State, Daemon) {
        let state = State::master(&[]);
        let server = Daemon::of(state.server(flags));
        (state, server)
    }

    /// `mctiny client` for a key's file or hash, with a cache of this directory's own.
    pub fn client(&self, key: impl AsRef<OsStr>, server: SocketAddr) -> Command {
        self.client_at(key, &server.ip().to_string(), server.port())
    }

    pub fn client_at(&self, key: impl AsRef<OsStr>, host: &str, port: u16) -> Command {
        let mut command = mctiny("client", key);
        command.args([host, &port.to_string()]).env("XDG_CACHE_HOME", self.beside("cache"));
        command
    }
}
