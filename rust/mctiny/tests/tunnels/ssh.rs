//! ssh and scp, with `--stdio` as their `ProxyCommand`.

use crate::*;
use mctiny::params::DEFAULT;
use mctiny_testkit::sshd::{HOST, Sshd};
use std::os::unix::net::UnixStream;
use std::path::Path;

/// `ssh` or `scp`, which reaches its server by running `proxy`.
fn by_proxy(sshd: &Sshd, program: &str, proxy: &Command) -> Command {
    let words = [proxy.get_program()].into_iter().chain(proxy.get_args());
    let line = Vec::from_iter(words.map(|word| format!("'{}'", word.display()))).join(" ");
    let mut command = sshd.client(program);
    command.arg("-o").arg(format!("ProxyCommand={line}"));
    command
}

/// Copies a file, and takes as long as the copy keeps growing.
fn copy(mut scp: Command, [from, to]: [&Path; 2], remote: usize) {
    let mut places = [from, to].map(|path| path.display().to_string());
    places[remote].insert_str(0, &format!("{HOST}:"));
    let (scp, size) = (Process::start(scp.args(places)), || to.metadata().map_or(0, |it| it.len()));
    while scp.is_running() {
        let before = size();
        wait_until(|| !scp.is_running() || size() > before);
        thread::sleep(ms(50));
    }
    scp.ends_with(0);
    succeeds(Command::new("cmp").args([from, to]));
}

/// Requires that scp copies so many kilobytes whole to the server, and then so many from it.
fn assert_copies(scp: impl Fn() -> Command, [up, down]: [usize; 2]) {
    for (kilobytes, remote) in [(up, 1), (down, 0)] {
        let folder = roomy_folder();
        let [original, duplicate] = ["original", "copy"].map(|name| folder.path().join(name));
        let mut file = std::io::BufWriter::new(fs::File::create(&original).unwrap());
        (0..kilobytes).for_each(|seed| file.write_all(&noise(seed, 1000)).unwrap());
        file.flush().unwrap();
        copy(scp(), [&original, &duplicate], remote);
    }
}

/// A login that echoes what it is sent, and whose connection scp can share.
pub struct Login<'a> {
    sshd: &'a Sshd,
    ssh: Process,
    terminal: UnixStream,
    folder: TempDir,
}

impl Login<'_> {
    pub fn start<'a>(sshd: &'a Sshd, proxy: &Command) -> Login<'a> {
        let folder = TempDir::new().unwrap();
        let proxy = after_shell(&format!("echo $$ > {:?}", folder.path().join("proxy")), proxy);
        let mut command = by_proxy(sshd, "ssh", &proxy);
        command.arg("-MS").arg(folder.path().join("control")).args([HOST, "cat"]);
        let (ssh, terminal) = stdio::on_socket(&command);
        Login { sshd, ssh, terminal, folder }
    }

    /// Requires an echo of so many kilobytes, and a copy of as many each way.
    pub fn assert_carries(&self, seed: usize, kilobytes: usize) {
        assert_passes(&self.terminal, &self.terminal, &noise(seed, 1000 * kilobytes));
        let scp = || {
            // It has no way to the server but the login's.
            let mut scp = by_proxy(self.sshd, "scp", &Command::new("false"));
            scp.arg(format!("-oControlPath={}/control", self.folder.path().display()));
            scp
        };
        assert_copies(scp, [kilobytes; 2]);
    }

    /// ssh does not wait for its proxy, which needs the path for a moment longer.
    pub fn finish(self) {
        self.terminal.shutdown(Shutdown::Write).unwrap();
        self.ssh.ends_with(0);
        let proxy = fs::read_to_string(self.folder.path().join("proxy")).unwrap();
        let words = || fs::read(format!("/proc/{}/cmdline", proxy.trim())).unwrap_or_default();
        wait_until(|| words().is_empty());
    }
}

#[test]
fn ssh_runs_a_command_and_leaves_nothing_in_the_terminal() {
    let Some(sshd) = Sshd::start() else { return };
    let gateway = Gateway::new(&format!("--forward ssh=tcp://{}", sshd.address));
    let proxy = gateway.client_command(gateway.server.address, "--stdio ssh");
    // The proxy shares this standard error, which therefore ends only once it has.
    let run = by_proxy(&sshd, "ssh", &proxy).args(["-n", HOST, "echo $((6 * 7)); exit 3"]).output();
    let run = run.unwrap();
    let log = String::from_utf8_lossy(&run.stderr);
    assert_eq!((run.status.code(), &run.stdout[..], &*log), (Some(3), &b"42\n"[..], ""));
}

#[test]
fn scp_copies_200_mb_under_the_default_set() {
    let Some(sshd) = Sshd::start() else { return };
    let flags = format!("--forward ssh=tcp://{}", sshd.address);
    let gateway = Gateway::on(State::made(DEFAULT, &["--hybrid"]), "127.0.0.1", &flags);
    let proxy = gateway.client_command(gateway.server.address, "--stdio ssh");
    assert_copies(|| by_proxy(&sshd, "scp", &proxy), [200_000, 20_000]);
}
