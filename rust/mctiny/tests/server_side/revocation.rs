//! Changes to a directory of clients' keys, made as operators make them.

use crate::sessions::key_folder;
use crate::support::client::Wire;
use crate::support::process::{Daemon, fails, mctiny, server_command, succeeds};
use crate::support::session::Talker;
use crate::support::state::{State, give_away, write_secret};
use crate::support::{assert_says, eventually};
use mctiny_testkit::session::Policy;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const ROOF: [u8; 32] = [201; 32];
const CELLAR: [u8; 32] = [202; 32];
const NEW: [u8; 32] = [203; 32];

struct Fleet {
    state: State,
    folder: PathBuf,
    server: Daemon,
}

impl Fleet {
    fn new() -> Fleet {
        let state = State::master(&[]);
        let folder = key_folder(&state, &[("roof", &ROOF), ("cellar", &CELLAR)]);
        Fleet { server: Daemon::of(&mut Fleet::command(&state, &folder)), state, folder }
    }

    fn command(state: &State, folder: &Path) -> Command {
        let mut command = server_command(&state.path);
        command.arg("--psk-dir").arg(folder);
        command
    }

    fn restart(&mut self) {
        self.server = Daemon::of(&mut Fleet::command(&self.state, &self.folder));
    }

    fn run(&self, line: &str) {
        succeeds(Command::new("sh").args(["-ec", line]).current_dir(&self.folder));
    }

    fn talker(&self, key: [u8; 32]) -> Talker {
        Talker::new(&self.state, &Policy::Named(vec![key]), "client")
    }

    #[track_caller]
    fn assert_serves(&self, key: [u8; 32]) {
        let (wire, talker) = (Wire::to(self.server.address), self.talker(key));
        let reply = eventually(|| {
            wire.send(&talker.request(None, 0).datagram);
            wire.receive_within(Duration::from_millis(100))
        });
        assert!(reply.is_some(), "{}", self.server.process.log());
    }

    /// Neither a request nor an exchange is answered under `key`.
    #[track_caller]
    fn assert_refuses(&self, key: [u8; 32]) {
        let request = self.talker(key).request(None, 0);
        self.assert_serves(CELLAR);
        self.talker(CELLAR).assert_dropped(&Wire::to(self.server.address), &request.datagram);
        let mut client = mctiny("client", self.state.public(&self.state.key_name()));
        client.args([
            "127.0.0.1",
            &self.server.address.port().to_string(),
            "--timeout",
            "0.3",
            "--psk",
        ]);
        client.arg(crate::psk::file(&self.state, "psk", key));
        let is_refused = || Some(client.output().unwrap()).filter(|it| !it.status.success());
        assert_says(
            &String::from_utf8_lossy(&eventually(is_refused).unwrap().stderr),
            &["no reply"],
        );
    }

    /// The lines that name a client that comes or goes.
    fn changes(&self) -> Vec<String> {
        let log = self.server.process.log();
        let lines = log.lines().filter_map(|line| line.strip_prefix("mctiny: "));
        lines
            .filter(|line| line.starts_with("client ") || line.starts_with("no longer"))
            .map(Into::into)
            .collect()
    }
}

#[test]
fn a_key_that_is_overwritten_with_the_same_date_is_revoked_and_logged_by_name() {
    let fleet = Fleet::new();
    write_secret(&fleet.state.parent.path().join("new"), &NEW);
    fleet.run("touch -r roof ../new; cp -p ../new roof");
    fleet.assert_refuses(ROOF);
    fleet.assert_serves(NEW);
    let expected = ["client cellar", "client roof", "no longer serving client roof", "client roof"];
    assert_eq!(fleet.changes(), expected);
}

#[test]
fn what_editors_and_copies_leave_is_skipped_with_one_warning_and_stops_no_start() {
    let mut fleet = Fleet::new();
    fleet.server.process.signal(rustix::process::Signal::STOP);
    fleet.run(
        "for name in roof~ roof.bak '#roof#' 'roof copy' roof.dpkg-old .roof.swp; do cp -p roof \"$name\"; done
         cp -p cellar cellar.bak; mkdir old; mv roof old/; echo 'The keys of the sensors.' > README",
    );
    fleet.server.process.signal(rustix::process::Signal::CONT);
    for _ in 0..2 {
        let skipped = fleet.server.process.logged("skipping ", 0);
        assert_says(
            &skipped,
            &["\"roof~\"", "\"cellar.bak\"", "\"old\"", "\"README\"", "letters, digits"],
        );
        fleet.assert_refuses(ROOF);
        assert_eq!(fleet.server.process.log().matches("warning").count(), 1);
        fleet.restart();
    }
    assert_eq!(fleet.changes(), ["client cellar"]);
}

#[test]
fn a_copy_under_a_clients_name_is_the_one_that_is_refused() {
    let mut fleet = Fleet::new();
    fleet.run("cp cellar attic");
    for _ in 0..2 {
        fleet.server.process.logged("attic\" holds the same key as \"cellar\"", 0);
        fleet.assert_serves(CELLAR);
        assert_eq!(fleet.changes(), ["client cellar", "client roof"]);
        fleet.restart();
    }
}

#[test]
fn a_copy_does_not_take_the_place_of_a_key_that_is_revoked() {
    for revoke in ["rm roof", "cp -p ../new roof"] {
        let fleet = Fleet::new();
        write_secret(&fleet.state.parent.path().join("new"), &NEW);
        fleet.run("cp -p roof roof_old");
        fleet.server.process.logged("roof_old\" holds the same key", 0);
        fleet.run(revoke);
        fleet.server.process.logged("roof_old\" holds the key that \"roof\" had", 0);
        fleet.assert_refuses(ROOF);
        fleet.run("touch roof_old");
        fleet.assert_serves(ROOF);
    }
}

#[test]
fn in_folders_that_anyone_can_write_a_strangers_keys_are_refused() {
    let fleet = Fleet::new();
    let (planted, cookie_keys) =
        (fleet.state.parent.path().join("planted"), fleet.state.cookie(""));
    fs::create_dir(&planted).unwrap();
    write_secret(&planted.join("intruder"), &NEW);
    write_secret(&planted.join("5"), &[5; 33]);
    if !give_away(&planted, 4321, 4321) {
        return;
    }
    fleet.run(&format!(
        "chmod 1777 . {cookie_keys:?}; mv ../planted/intruder .; mv ../planted/5 {cookie_keys:?}"
    ));
    for name in ["intruder", "5"] {
        fleet.server.process.logged(&format!("/{name}\" belongs to user 4321"), 0);
    }
    fleet.assert_refuses(NEW);
}

#[test]
fn at_ten_times_the_limit_newcomers_are_refused_and_a_removal_still_counts() {
    let fleet = Fleet::new();
    let extra = |number: u16| {
        let mut key = [200; 32];
        key[..2].copy_from_slice(&number.to_le_bytes());
        (fleet.folder.join(format!("x{number}")), key)
    };
    (0..10_240).map(extra).for_each(|(path, key)| write_secret(&path, &key));
    fleet.server.process.logged("holds 10242 keys, and the most is 1024", 0);
    fleet.assert_serves(ROOF);
    fails(&mut Fleet::command(&fleet.state, &fleet.folder), &["10242 keys", "1024"]);

    fleet.run("rm roof");
    fleet.server.process.logged("no longer serving client roof", 0);
    fleet.assert_refuses(ROOF);
    // Its place goes to one that was waiting, and each is on record.
    assert_eq!(fleet.changes().len(), 1024 + 2);
    (0..10_239).for_each(|number| fs::remove_file(extra(number).0).unwrap());
    fleet.assert_serves(extra(10_239).1);
}

#[test]
fn a_key_that_every_user_can_read_is_not_served() {
    let mut fleet = Fleet::new();
    fleet.run("chmod 644 roof");
    for _ in 0..2 {
        fleet.server.process.logged("roof\" is world-readable", 0);
        fleet.assert_refuses(ROOF);
        fleet.restart();
    }
    fleet.run("chmod 600 roof");
    fleet.assert_serves(ROOF);
}
