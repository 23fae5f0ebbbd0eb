//! `client --every`, and the refusals of `--wireguard`. `make test-system` has WireGuard itself.

use crate::export::Site;
use crate::*;
use mctiny_testkit::records::{Draft, Signer};

pub const EXPORTED: &str = "exported, fingerprint ";
const PEER: &str = "AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyA=";

impl Site {
    /// The client "roof", which keeps its key in the file `key` beside the state.
    pub fn client(&self, server: SocketAddr, every: &str) -> Command {
        self.client_of(&self.state.key_name(), server, every)
    }

    fn client_of(&self, name: &str, server: SocketAddr, every: &str) -> Command {
        let mut command = self.state.client(name, server);
        command.args(["--every", every, "--psk"]).arg(self.clients.join("roof"));
        command.arg("--key-out").arg(self.state.beside("key"));
        command
    }

    /// Waits until both ends have one key that is none of these.
    #[track_caller]
    pub fn shared_key(&self, old: &[Vec<u8>]) -> Vec<u8> {
        let read = || {
            Some((fs::read(self.state.beside("key")).ok()?, fs::read(self.keys.join("roof")).ok()?))
        };
        let is_new = |(own, servers): &(Vec<u8>, _)| own == servers && !old.contains(own);
        eventually(|| read().filter(is_new)).expect("a new key at both ends").0
    }
}

#[test]
fn each_period_makes_an_exchange_and_puts_a_new_key_at_both_ends() {
    let (site, mut keys) = (Site::new(), Vec::new());
    let server = site.start();
    let client = Process::start(site.client(server.address, "1"));
    (0..3).for_each(|_| keys.push(site.shared_key(&keys)));
    assert!(keys.iter().all(|key| key.len() == 32));
    assert_eq!(site.state.beside("key").metadata().unwrap().mode() & 0o777, 0o600);
    let fingerprint = client.logged(EXPORTED, 2);
    server.logged(&format!("key of roof {EXPORTED}{fingerprint}"), 0);
    server.assert_never_logged(&format!("key fingerprint {fingerprint}"));
    let exchanges =
        (0..server.count("exchange finished")).map(|nth| server.logged("exchange finished", nth));
    assert!(exchanges.collect::<std::collections::BTreeSet<_>>().len() >= 3);
    client.stop();
}

#[test]
fn with_an_authority_the_keys_follow_the_service_to_a_new_identity_and_address() {
    let (site, signer, next) = (Site::new(), Signer::new("ours"), State::master(&[]));
    let directory = State::master(&[]);
    let publish = |serial, state: &State, server: &Daemon| {
        let (identities, addresses) =
            (vec![state.identity().hash], vec![server.address.to_string()]);
        let record = signer.sign(&Draft { serial, identities, addresses, ..Draft::default() });
        let file = directory.psk_file("record", record);
        succeeds(mctiny("record", "add").arg(&directory.path).arg(file));
    };
    let old = site.start();
    publish(1, &site.state, &old);
    let (records, name) =
        (directory.start(), signer.service(&Draft::default().service).to_string());
    let client = Process::start(site.client_of(&name, records.address, "1"));
    site.shared_key(&[site.shared_key(&[])]);
    old.stop();
    let last = fs::read(site.keys.join("roof")).unwrap();
    let new = Daemon::of(next.server(&[]).args(site.server(&site.keys).get_args().skip(4)));
    publish(2, &next, &new);
    site.shared_key(&[site.shared_key(std::slice::from_ref(&last)), last]);
    client.stop();
}

/// The period is far longer than the test's patience.
#[test]
fn a_failure_at_either_end_is_tried_again_long_before_the_next_period() {
    let (site, address) = (Site::new(), installed::fixed_address());
    let client = Process::start(site.client(address, "3600").args(["--timeout", "2"]));
    client.logged("will keep trying", 0);
    fs::create_dir(site.state.beside("key")).unwrap();
    let mut command = site.state.command("server", &["127.0.0.1", &address.port().to_string()]);
    command.arg("--psk-dir").arg(&site.clients).arg("--key-dir").arg(&site.keys);
    let _server = Daemon::of(command);
    client.logged("is not a regular file", 0);
    client.assert_never_logged(EXPORTED);
    fs::remove_dir(site.state.beside("key")).unwrap();
    site.shared_key(&[]);
    client.stop();
}

#[test]
fn flags_that_cannot_work_are_refused_with_the_way_out() {
    let site = Site::new();
    let psk = site.clients.join("roof");
    let (psk, peer) = (psk.to_str().unwrap(), &*format!("wg0:{PEER}"));
    let client = |flags: &[&str]| {
        let mut command = site.state.client(site.state.key_file(), free_address());
        command.args(flags).current_dir(site.state.parent.path());
        command
    };
    for (flags, part) in [
        (&["--every", "5"][..], "--key-out"),
        (&["--every", "0", "--key-out", "key"], "give a number from 1 to"),
        (&["--every", "5", "--stdio"], "cannot be used with"),
        (&["--wireguard", peer, "--listen", "127.0.0.1:0"], "cannot be used with"),
        (&["--wireguard", "wg0"], "a colon"),
        (&["--wireguard", "wg0:abc"], "not a WireGuard public key"),
        (&["--wireguard", &format!("../{peer}")], "an interface's name"),
    ] {
        assert_says(&is_misused(client(flags)), &[part]);
    }
    assert_says(&is_misused(site.state.server(&["--wireguard", peer])), &["an interface's name"]);
    fails(client(&["--every", "5", "--key-out", "key"]), &["knows by name", "--psk"]);
    fails(client(&["--every", "5", "--key-out", "-", "--psk", psk]), &["standard output"]);
    fails(
        client(&["--every", "5", "--key-out", psk, "--psk", psk]),
        &["is this client's pre-shared key"],
    );
    fails(client(&["--every", "121", "--wireguard", peer, "--psk", psk]), &["at most 120"]);
    let refusal = if cfg!(target_os = "linux") { "give --wireguard to" } else { "only on Linux" };
    fails(mctiny("wireguard", "wg0"), &[refusal]);
}
