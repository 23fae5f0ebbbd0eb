//! OpenSSH's server with keys and settings of its own, which lets this user in.

use crate::installed::{fixed_address, programs, serving};
use crate::{Process, report_skipped, succeeds};
use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

/// The name by which its clients know it.
pub const HOST: &str = "gateway";

pub struct Sshd {
    pub process: Process,
    pub address: SocketAddr,
    folder: TempDir,
}

impl Sshd {
    /// `None`, with the test reported as skipped, where it cannot run.
    pub fn start() -> Option<Sshd> {
        let [sshd, keygen, ..] = programs(["sshd", "ssh-keygen", "ssh", "scp"])?;
        if rustix::process::geteuid().is_root() && !Path::new("/run/sshd").exists() {
            report_skipped("root's sshd needs the folder /run/sshd");
            return None;
        }
        let (folder, address) = (TempDir::new().unwrap(), fixed_address());
        let (home, file) = (folder.path().display(), |name| folder.path().join(name));
        for key in ["host", "user"] {
            succeeds(Command::new(&keygen).args(["-t", "ed25519", "-N", "", "-f"]).arg(file(key)));
        }
        let host_key = fs::read_to_string(file("host.pub")).unwrap();
        let server = format!(
            "ListenAddress {address}\nHostKey {home}/host\nAuthorizedKeysFile {home}/user.pub\n\
             PidFile none\nStrictModes no\nPermitUserRC no\nSetEnv HOME={home}\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nSubsystem sftp internal-sftp\n"
        );
        let client = format!(
            "HostName 127.0.0.1\nPort {}\nHostKeyAlias {HOST}\nUserKnownHostsFile {home}/known\n\
             IdentityFile {home}/user\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n",
            address.port()
        );
        let known = format!("{HOST} {host_key}");
        for (name, text) in [("server", server), ("client", client), ("known", known)] {
            fs::write(file(name), text).unwrap();
        }
        let process = serving(Command::new(sshd).arg("-Def").arg(file("server")), address);
        Some(Sshd { process, address, folder })
    }

    /// `ssh` or `scp`, which reads no settings but those for this server.
    pub fn client(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("-F").arg(self.folder.path().join("client"));
        command
    }
}
