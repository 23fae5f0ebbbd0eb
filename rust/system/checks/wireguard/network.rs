//! Two machines with a cable and a WireGuard tunnel between them, in namespaces of a check's own.

use mctiny_testkit::{Daemon, Process, State, eventually, output_of, wait_until};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

pub const SERVER: &str = "10.1.0.1";
pub const PORT: u16 = 12345;
/// What `wg` shows for a peer without a pre-shared key.
pub const NO_KEY: &str = "(none)";

/// Runs the calling check again, as the first process of new namespaces, where it gets its network.
/// All that it starts ends with it.
pub fn in_network(check: impl FnOnce(Network)) {
    const VARIABLE: &str = "MCTINY_TEST_NETWORK";
    if env::var_os(VARIABLE).is_some() {
        return check(Network::new());
    }
    let mut command = Command::new("unshare");
    command.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    command
        .args(["--net", "--pid", "--kill-child", "--mount-proc"])
        .arg(env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]).env(VARIABLE, "");
    command.env("PATH", format!("{}:/usr/sbin", env::var("PATH").unwrap()));
    let output = command.stdin(Stdio::null()).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    print!("{said}");
    assert!(
        output.status.success() && said.contains("1 passed"),
        "it has failed, or this user lacks namespaces or /dev/net/tun"
    );
}

/// One machine, with its end of the tunnel.
pub struct End {
    /// The process that keeps its namespace. The server's is the check's own.
    holder: Option<Process>,
    pub interface: &'static str,
    /// The last byte of its addresses, and that of the other end's.
    numbers: [u8; 2],
    pub private_key: String,
    pub public_key: String,
    pub peer: String,
    pub daemon: Option<Process>,
}

pub fn shell(line: &str) -> String {
    output_of(Command::new("sh").args(["-ec", line])).trim().into()
}

/// A private and a public key.
pub fn key_pair() -> [String; 2] {
    let private = shell("wg genkey");
    let public = shell(&format!("echo {private} | wg pubkey"));
    [private, public]
}

impl End {
    pub fn around(&self, command: &Command) -> Command {
        let place = self.holder.as_ref().map_or("/proc/1/ns/net".into(), |it| it.proc("ns/net"));
        let mut outer = Command::new("nsenter");
        outer.arg(format!("--net={}", place.display())).arg(command.get_program());
        outer.args(command.get_args());
        outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        outer
    }

    /// Runs a shell line there, in which `$WG` is the interface and `$PEER` the other end.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", line]).env("WG", self.interface).env("PEER", &self.peer);
        output_of(self.around(&shell)).trim().into()
    }

    /// Makes the interface, without a peer.
    pub fn up(&mut self) {
        let mut daemon = Command::new("wireguard-go");
        let daemon = Process::start(self.around(daemon.args(["--foreground", self.interface])));
        let socket = format!("/run/wireguard/{}.sock", self.interface);
        // `wg` deletes a socket that is there and does not listen yet.
        wait_until(|| UnixStream::connect(&socket).is_ok() || !daemon.is_running());
        assert!(daemon.is_running(), "{}{}", daemon.output(), daemon.log());
        self.daemon = Some(daemon);
        self.run(&format!(
            "echo {} | wg set $WG listen-port 51820 private-key /dev/stdin
             ip address add 10.2.0.{}/24 dev $WG; ip link set $WG up",
            self.private_key, self.numbers[0]
        ));
    }

    pub fn add_peer(&self) {
        let other = self.numbers[1];
        self.run(&format!(
            "wg set $WG peer $PEER endpoint 10.1.0.{other}:51820 allowed-ips 0.0.0.0/0"
        ));
    }

    pub fn down(&mut self) {
        let daemon = self.daemon.take().unwrap();
        daemon.signal(rustix::process::Signal::TERM);
        daemon.wait();
    }

    /// Sends all but the interface's own packets into it, as `wg-quick` does for 0.0.0.0/0. The other
    /// end is then found only by a default route.
    pub fn route_all_inside(&self) {
        self.run(
            "wg set $WG fwmark 51820; ip route add default dev $WG table 51820
             ip rule add not fwmark 51820 table 51820; ip rule add table main suppress_prefixlength 0
             ip route add default dev cable; ip route del 10.1.0.0/24 dev cable",
        );
    }

    pub fn key_of(&self, peer: &str) -> Option<String> {
        let all = self.run("wg show $WG preshared-keys");
        all.lines().find_map(|line| Some(line.strip_prefix(peer)?.trim().into()))
    }

    /// The other end's pre-shared key.
    pub fn key(&self) -> String {
        self.key_of(&self.peer).unwrap()
    }

    /// Waits until that is another than this one, and is a key.
    #[track_caller]
    pub fn key_after(&self, old: &str) -> String {
        eventually(|| Some(self.key()).filter(|it| it != old && it != NO_KEY)).expect("a new key")
    }
}

pub struct Network {
    pub server: End,
    pub device: End,
    pub state: State,
}

impl Network {
    fn new() -> Network {
        shell("mount -t tmpfs run /run; ip link set lo up");
        let holder = Process::start(Command::new("unshare").args(["--net", "sleep", "infinity"]));
        wait_until(|| fs::read_to_string(holder.proc("comm")).unwrap() == "sleep\n");
        shell(&format!("ip link add name cable type veth peer name cable netns {}", holder.pid()));
        let [servers, devices] = [key_pair(), key_pair()];
        let end = |holder, interface, numbers, [own, other]: [&[String; 2]; 2]| {
            let ([private_key, public_key], [_, peer]) = (own.clone(), other.clone());
            let mut end =
                End { holder, interface, numbers, private_key, public_key, peer, daemon: None };
            end.run(&format!(
                "ip address add 10.1.0.{}/24 dev cable; ip link set cable up
                 for each in all cable; do echo 0 >/proc/sys/net/ipv4/conf/$each/rp_filter; done",
                numbers[0]
            ));
            end.up();
            end.add_peer();
            end
        };
        let network = Network {
            server: end(None, "wg-server", [1, 2], [&servers, &devices]),
            device: end(Some(holder), "wg-device", [2, 1], [&devices, &servers]),
            state: State::master(&[]),
        };
        network.enrol("roof", &network.device.public_key);
        network
    }

    /// Also gives the device its pre-shared key.
    pub fn enrol(&self, name: &str, wireguard_key: &str) {
        let mut command = mctiny_testkit::mctiny("peer", "add");
        mctiny_testkit::succeeds(command.arg(&self.state.path).args([
            name,
            "--wireguard",
            wireguard_key,
        ]));
        fs::copy(self.state.path.join("secret/peers").join(name), self.state.beside(name)).unwrap();
    }

    pub fn server_command(&self) -> Command {
        let flags = ["0.0.0.0", &PORT.to_string(), "--wireguard", self.server.interface];
        self.state.command("server", &flags)
    }

    pub fn start_server(&self) -> Daemon {
        Daemon::of(self.server_command())
    }

    pub fn client_command(&self, (host, port): (&str, u16), flags: &[&str]) -> Command {
        let mut command = self.state.client_at(self.state.key_name(), host, port);
        command.arg("--psk").arg(self.state.beside("roof")).args(flags);
        command.args(["--wireguard", &format!("{}:{}", self.device.interface, self.device.peer)]);
        command
    }

    /// Without flags, its period is longer than a debug build's patience.
    pub fn start_client(&self, flags: &[&str]) -> Process {
        Process::start(self.device.around(&self.client_command((SERVER, PORT), flags)))
    }

    /// Whether a ping gets through after a new handshake. A change of the private key ends the sessions.
    pub fn pings(&self) -> bool {
        self.device.run(&format!(
            "wg genkey | wg set $WG private-key /dev/stdin; echo {} | wg set $WG private-key /dev/stdin",
            self.device.private_key
        ));
        let mut ping = Command::new("ping");
        ping.args(["-c", "1", "-i", "0.3", "-w", "2", "10.2.0.1"]);
        Process::start(self.device.around(&ping)).wait().success()
    }

    /// Waits for a handshake and a ping under a key that both ends have and is none of these.
    #[track_caller]
    pub fn working_key(&self, old: &[&str]) -> String {
        let shared = || Some(self.device.key()).filter(|it| *it == self.server.key());
        let is_new = |key: &String| key != NO_KEY && !old.contains(&&**key);
        let works = |key: &String| self.pings() && shared().as_ref() == Some(key);
        eventually(|| shared().filter(is_new).filter(works)).expect("a ping under a new key")
    }

    #[track_caller]
    pub fn assert_shut(&self) {
        assert_ne!(self.server.key(), self.device.key());
        assert!(!self.pings());
    }
}
