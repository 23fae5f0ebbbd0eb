//! Changes to a directory of clients' keys, made as operators make them.

use crate::*;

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
        let folder = state.psk_folder(&[("roof", &ROOF), ("cellar", &CELLAR)]);
        state.psk_file("new", NEW);
        let server = Daemon::of(state.server(&[]).arg("--psk-dir").arg(&folder));
        Fleet { state, folder, server }
    }

    fn command(&self) -> Command {
        self.state.server(&["--psk-dir", self.folder.to_str().unwrap()])
    }

    fn restart(&mut self) {
        self.server = Daemon::of(self.command());
    }

    fn run(&self, line: &str) {
        succeeds(Command::new("sh").args(["-ec", line]).current_dir(&self.folder));
    }

    #[track_caller]
    fn assert_serves(&self, key: [u8; 32]) {
        let talker = Talker::named(&self.state, key);
        self.server.wire().insist(|| talker.request(None, 0).datagram);
    }

    /// Neither a request nor an exchange is answered under `key`.
    #[track_caller]
    fn assert_refuses(&self, key: [u8; 32]) {
        let request = Talker::named(&self.state, key).request(None, 0);
        self.assert_serves(CELLAR);
        Talker::named(&self.state, CELLAR).assert_dropped(&self.server.wire(), &request.datagram);
        let mut client = self.state.client(self.state.key_file(), self.server.address);
        client.args(["--timeout", "0.3", "--psk"]).arg(self.state.psk_file("psk", key));
        let refusal = || Some(Process::start(&mut client)).filter(|run| !run.wait().success());
        assert_says(&eventually(refusal).unwrap().log(), &["no reply"]);
    }

    /// The lines that name a client that comes or goes.
    fn changes(&self) -> Vec<String> {
        let log = self.server.log();
        let lines = log.lines().filter_map(|line| line.strip_prefix("mctiny: "));
        let is_change = |line: &&str| line.starts_with("client ") || line.starts_with("no longer");
        lines.filter(is_change).map(Into::into).collect()
    }
}

#[test]
fn a_key_that_is_overwritten_with_the_same_date_is_revoked_and_logged_by_name() {
    let fleet = Fleet::new();
    fleet.run("touch -r roof ../new; cp -p ../new roof");
    fleet.assert_refuses(ROOF);
    fleet.assert_serves(NEW);
    let expected = ["client cellar", "client roof", "no longer serving client roof", "client roof"];
    assert_eq!(fleet.changes(), expected);
}

#[test]
fn what_editors_and_copies_leave_is_skipped_with_one_warning_and_stops_no_start() {
    let mut fleet = Fleet::new();
    let line = "
        for name in roof~ roof.bak '#roof#' 'roof copy' roof.dpkg-old .roof.swp
        do cp -p roof \"$name\"; done
        cp -p cellar cellar.bak; mkdir old; mv roof old/; echo 'The keys of the sensors.' > README";
    fleet.server.paused(|| fleet.run(line));
    for _ in 0..2 {
        let skipped = fleet.server.logged("skipping ", 0);
        assert_says(&skipped, &["\"roof~\"", "\"cellar.bak\"", "\"old\"", "\"README\""]);
        assert_says(&skipped, &["letters, digits"]);
        fleet.assert_refuses(ROOF);
        assert_eq!(fleet.server.count("warning"), 1);
        fleet.restart();
    }
    assert_eq!(fleet.changes(), ["client cellar"]);
}

#[test]
fn a_copy_under_a_clients_name_is_the_one_that_is_refused() {
    let mut fleet = Fleet::new();
    fleet.run("cp cellar attic");
    for _ in 0..2 {
        fleet.server.logged("attic\" holds the same key as \"cellar\"", 0);
        fleet.assert_serves(CELLAR);
        assert_eq!(fleet.changes(), ["client cellar", "client roof"]);
        fleet.restart();
    }
}

#[test]
fn a_copy_does_not_take_the_place_of_a_key_that_is_revoked() {
    for revoke in ["rm roof", "cp -p ../new roof"] {
        let fleet = Fleet::new();
        fleet.run("cp -p roof roof_old");
        fleet.server.logged("roof_old\" holds the same key", 0);
        fleet.run(revoke);
        fleet.server.logged("roof_old\" holds the key that \"roof\" had", 0);
        fleet.assert_refuses(ROOF);
        fleet.run("touch roof_old");
        fleet.assert_serves(ROOF);
    }
}

#[test]
fn in_folders_that_anyone_can_write_a_strangers_keys_are_refused() {
    let fleet = Fleet::new();
    let (planted, cookie_keys) = (fleet.state.beside("planted"), fleet.state.cookie(""));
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
        fleet.server.logged(&format!("/{name}\" belongs to user 4321"), 0);
    }
    fleet.assert_refuses(NEW);
}

#[test]
fn a_key_that_every_user_can_read_is_not_served() {
    let mut fleet = Fleet::new();
    fleet.run("chmod 644 roof");
    for _ in 0..2 {
        fleet.server.logged("roof\" is world-readable", 0);
        fleet.assert_refuses(ROOF);
        fleet.restart();
    }
    fleet.run("chmod 600 roof");
    fleet.assert_serves(ROOF);
}
