//! Running clients that know only an authority, with the default set and every default time.

use mctiny::client::DEFAULT_POLL_INTERVAL;
use mctiny::params::DEFAULT;
use mctiny_testkit::directory::{MockDirectory, with_serial};
use mctiny_testkit::gateway::Entrance;
use mctiny_testkit::{
    BackEnd, Daemon, PATIENCE, Process, State, Wire, mctiny, names, succeeds, wait_until,
};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{fs, thread};
use tempfile::TempDir;

const CLIENTS: usize = 20;

/// A server with an identity, an address and a UDP service of its own.
struct Site {
    state: State,
    server: Daemon,
    back_end: BackEnd,
}

impl Site {
    fn at(host: &str) -> Site {
        let (state, back_end) = (State::made(DEFAULT, &["--hybrid"]), BackEnd::new());
        Site { server: back_end.behind_at(&state, host, 0), state, back_end }
    }

    /// Requires that a datagram gets from the client's program to this site's, and its reply back.
    fn assert_serves(&self, client: &Entrance) {
        let (wire, question) = (Wire::to(client.udp()), client.udp().to_string().into_bytes());
        wait_until(|| {
            wire.send(&question);
            let asked = self.back_end.receive_within(500).filter(|(it, _)| *it == question);
            asked.is_some_and(|(_, source)| self.back_end.0.send_to(b"answer", source).is_ok())
        });
        assert_eq!(wire.receive(), b"answer");
    }
}

/// An operator's signing key, and the devices' caches.
struct Operator {
    folder: TempDir,
    authority: String,
}

impl Operator {
    fn new() -> Operator {
        let folder = TempDir::new().unwrap();
        let made = Process::start(mctiny("authority", "new").arg(folder.path().join("key")));
        made.ends_with(0);
        Operator { authority: made.output().trim().into(), folder }
    }

    /// Each record has a higher serial number than the one before.
    fn sign(&self, name: &str, site: &Site, flags: &[&str]) -> PathBuf {
        let (file, mut command) = (self.folder.path().join(name), mctiny("authority", "sign"));
        command.arg(self.folder.path().join("key")).args(flags).arg("--out").arg(&file);
        command.args(["--identity", &site.state.key_name()]);
        succeeds(command.args(["--address", &site.server.address.to_string()]));
        file
    }

    fn cache(&self, device: usize) -> PathBuf {
        self.folder.path().join(format!("device{device}"))
    }

    fn client(&self, device: usize, directory: SocketAddr) -> Entrance {
        let mut command = mctiny("client", &self.authority);
        command.args([directory.ip().to_string(), directory.port().to_string()]);
        Entrance::of(
            command.args(["--listen", "127.0.0.1:0"]).env("XDG_CACHE_HOME", self.cache(device)),
        )
    }

    fn kept_record(&self, device: usize) -> Vec<u8> {
        let folder = self.cache(device).join("mctiny");
        let name = names(&folder).into_iter().find(|name| name.ends_with(".record"));
        fs::read(folder.join(name.unwrap())).unwrap()
    }
}

/// Waits for something that comes with a client's next poll.
fn within_a_poll(client: &Entrance, holds: impl Fn() -> bool) {
    let end = Instant::now() + DEFAULT_POLL_INTERVAL + PATIENCE;
    while !holds() {
        assert!(client.is_running() && Instant::now() < end, "gave up on {}", client.log());
        thread::sleep(Duration::from_millis(100));
    }
}

/// Waits until the client's last tunnel is to this site, and uses that.
fn assert_moves(client: &Entrance, site: &Site) {
    let line = format!("tunnel open to {}\n", site.server.address);
    within_a_poll(client, || client.count(&line) > 0);
    site.assert_serves(client);
}

/// The old server stays up, as one in a thief's hands would, so only a poll can move a client.
#[test]
fn twenty_running_clients_move_to_a_new_identity_on_a_new_address() {
    let (operator, [old, new]) = (Operator::new(), ["127.0.0.1", "127.0.0.2"].map(Site::at));
    let (state, directory) = State::served(&[]);
    let publish = |record| succeeds(mctiny("record", "add").arg(&state.path).arg(record));
    publish(operator.sign("record", &old, &[]));
    let clients: [_; CLIENTS] = std::array::from_fn(|it| operator.client(it, directory.address));
    clients.iter().for_each(|client| assert_moves(client, &old));
    new.server.assert_never_logged("exchange finished");

    let (record, start) = (operator.sign("record", &new, &[]), Instant::now());
    publish(record.clone());
    clients.iter().for_each(|client| assert_moves(client, &new));
    println!("{CLIENTS} clients have moved in {:.1?}", start.elapsed());
    assert!(old.server.is_running());
    old.server.stop();
    for (device, client) in clients.iter().enumerate() {
        new.assert_serves(client);
        assert!(operator.kept_record(device) == fs::read(&record).unwrap());
        client.stop();
    }
}

/// Each bad record names a server that is up, and the good one at the end shows that it would be reached.
#[test]
fn a_forged_cut_expired_or_older_record_changes_nothing() {
    let (operator, [old, new]) = (Operator::new(), ["127.0.0.1", "127.0.0.2"].map(Site::at));
    let sign = |name, site, flags: &[&str]| fs::read(operator.sign(name, site, flags)).unwrap();
    let [older, current] = [sign("older", &new, &[]), sign("current", &old, &[])];
    let expiry = UNIX_EPOCH.elapsed().unwrap().as_secs() + 30;
    let expired = sign("expired", &new, &["--not-after", &format!("@{expiry}")]);
    let good = sign("good", &new, &[]);
    let bad = [
        (with_serial(&older, u64::MAX), "is forged"),
        (good[..good.len() - 16].into(), "is cut short"),
        (expired, "expired at"),
        (older, "is older"),
    ];
    let directories = bad.each_ref().map(|_| MockDirectory::new(&current));
    let clients = [0, 1, 2, 3].map(|device| operator.client(device, directories[device].address));
    clients.iter().for_each(|client| assert_moves(client, &old));

    wait_until(|| UNIX_EPOCH.elapsed().unwrap().as_secs() >= expiry);
    directories.iter().zip(&bad).for_each(|(directory, (bytes, _))| directory.hand_out(bytes));
    for (device, (client, (_, warning))) in clients.iter().zip(&bad).enumerate() {
        within_a_poll(client, || client.count(warning) > 0);
        old.assert_serves(client);
        assert!(operator.kept_record(device) == current);
        assert_eq!([client.count("new record of"), client.count("tunnel open")], [1, 1]);
    }
    new.server.assert_never_logged("exchange finished");

    directories.iter().for_each(|directory| directory.hand_out(&good));
    old.server.stop();
    clients.iter().for_each(|client| assert_moves(client, &new));
}
