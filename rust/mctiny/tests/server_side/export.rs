//! A server's exported keys, as the spec's client and the library's get them.

use crate::*;
use mctiny::PresharedKey;
use mctiny::client::{self, Connection};
use mctiny::server::{Event, Options};
use mctiny_spec::export::{self as spec, Confirmation, Message, Reply, Status};
use mctiny_spec::session::Answer;
use std::sync::{Arc, Mutex, mpsc};

pub const ROOF: [u8; 32] = [201; 32];
pub const CELLAR: [u8; 32] = [202; 32];

/// The spec's client, which the test can have say anything.
pub struct Device(Talker, Wire);

impl Device {
    pub fn new(state: &State, psk: [u8; 32], server: SocketAddr) -> Device {
        let wire = Wire::to(server);
        Device(Talker::named(state, psk).ready(&wire), wire)
    }

    fn say(&mut self, bytes: &[u8]) -> Answer {
        let sent = self.0.export(bytes);
        self.0.accept(&sent, &self.1.ask(&sent.datagram))
    }

    fn send(&mut self, message: Message) -> Reply {
        let Answer::Message(bytes) = self.say(&spec::write_message(&message)) else { panic!() };
        let reply = spec::parse_reply(&bytes).unwrap();
        let has_challenge = (message, reply.status) == (Message::Ask, Status::Granted);
        assert_eq!(reply.challenge != [0; _], has_challenge);
        reply
    }

    /// Asks, and returns what would confirm the challenge.
    #[track_caller]
    pub fn ask(&mut self) -> Confirmation {
        let Reply { status, challenge } = self.send(Message::Ask);
        assert_eq!(status, Status::Granted);
        Confirmation { challenge, secret: expand_array(&hex::encode(challenge)), life: 77 }
    }

    pub fn confirm(&mut self, confirmation: Confirmation) -> Status {
        self.send(Message::Confirm(confirmation)).status
    }

    #[track_caller]
    pub fn export(&mut self) -> [u8; 32] {
        let confirmation = self.ask();
        assert_eq!(self.confirm(confirmation), Status::Granted);
        spec::key(&confirmation)
    }

    fn wait_for(&mut self, status: Status) {
        wait_until(|| self.send(Message::Ask).status == status);
    }
}

/// Two named clients, and the folder for their exported keys.
pub struct Site {
    pub state: State,
    pub clients: PathBuf,
    pub keys: PathBuf,
}

impl Site {
    pub fn new() -> Site {
        let state = State::master(&[]);
        let clients = state.psk_folder(&[("roof", &ROOF), ("cellar", &CELLAR)]);
        Site { keys: state.beside("keys"), state, clients }
    }

    pub fn server(&self, keys: &Path) -> Command {
        let mut command = self.state.server(&[]);
        command.arg("--psk-dir").arg(&self.clients).arg("--key-dir").arg(keys);
        command
    }

    pub fn start(&self) -> Daemon {
        Daemon::of(self.server(&self.keys))
    }

    fn devices(&self, server: &Daemon) -> [Device; 2] {
        [ROOF, CELLAR].map(|psk| Device::new(&self.state, psk, server.address))
    }

    #[track_caller]
    pub fn wait_for(&self, name: &str, key: Option<[u8; 32]>) {
        wait_until(|| fs::read(self.keys.join(name)).ok() == key.map(Vec::from));
    }
}

#[test]
fn only_a_clients_latest_challenge_brings_a_key_and_only_once() {
    let site = Site::new();
    let server = site.start();
    let [mut roof, mut cellar] = site.devices(&server);
    let (held_back, latest) = (roof.ask(), roof.ask());
    assert_eq!([roof.confirm(held_back), cellar.confirm(latest)], [Status::Unknown; 2]);
    for malformed in [&[][..], &[0, 0], &[1; 68], &[1; 70], &[2]] {
        assert_eq!(roof.say(malformed), Answer::Empty);
    }
    assert_eq!(roof.confirm(latest), Status::Granted);
    site.wait_for("roof", Some(spec::key(&latest)));
    let newest = roof.export();
    assert_eq!([roof.confirm(latest), roof.confirm(held_back)], [Status::Unknown; 2]);
    // A key that has been confirmed is stored before the server ends.
    server.stop();
    assert_eq!(fs::read(site.keys.join("roof")).unwrap(), newest);
    let mode = |path: &Path| path.metadata().unwrap().mode() & 0o777;
    assert_eq!([mode(&site.keys), mode(&site.keys.join("roof"))], [0o700, 0o600]);
    assert_eq!(names(&site.keys), [".mctiny-exported-keys", "roof"]);
    server.assert_never_logged("warning");
}

#[test]
fn a_server_that_exports_nothing_says_so_and_its_application_hears_nothing() {
    let Site { state, clients, .. } = Site::new();
    let options = Options { psk_dir: Some(clients), ..Options::default() };
    let server = LiveServer::serving(state, options, |_| vec![0; 33]);
    let mut roof = Device::new(&server.state, ROOF, server.address);
    let confirmation = Confirmation { challenge: [1; _], secret: [2; _], life: 3 };
    assert_eq!([roof.send(Message::Ask).status, roof.confirm(confirmation)], [Status::Off; 2]);
    let refusal = connect(&server).export(Duration::ZERO).unwrap_err();
    assert_says(&refusal.to_string(), &["exports no keys", "--key-dir"]);
    assert!(server.messages().is_empty());
}

fn connect(server: &LiveServer) -> Connection {
    let psk = PresharedKey::new((&ROOF).into());
    let options = client::Options { psk, ..crate::connection::within(PATIENCE) };
    Connection::connect(&server.key, &[server.address], &options).unwrap()
}

type Heard = Arc<Mutex<Vec<(String, [u8; 32], u64)>>>;

/// The library's server, and the keys that it has reported. It calls `hold` after each.
fn reporting(hold: impl Fn() + Send + Sync + 'static) -> (LiveServer, Heard) {
    let (Site { state, clients, .. }, heard) = (Site::new(), Heard::default());
    let (options, list) =
        (Options { psk_dir: Some(clients), export: true, ..<_>::default() }, heard.clone());
    let server = LiveServer::on(state, options, None, move |event| {
        if let Event::ExportedKey { client, key, life } = event {
            list.lock().unwrap().push((client.into(), *key.expose(), life.as_secs()));
            hold();
        }
    });
    (server, heard)
}

#[test]
fn the_librarys_two_ends_get_the_same_key_also_from_several_threads() {
    let (mut server, heard) = reporting(|| ());
    let connection = connect(&server);
    let export = || connection.export(Duration::from_secs(90)).unwrap();
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(export))));
    let key = export();
    server.stop();
    assert_eq!(heard.lock().unwrap().last(), Some(&("roof".into(), *key.expose(), 90)));
}

#[test]
fn with_several_workers_no_key_comes_after_a_newer_one() {
    let (server, heard) = reporting(|| ());
    let mut server = server.with_workers(4);
    let mut roof = Device::new(&server.state, ROOF, server.address);
    let keys = Vec::from_iter((0..300).map(|_| {
        // Another port may be another worker's.
        roof.1 = server.wire();
        roof.export()
    }));
    server.stop();
    let place = |(_, key, _): &_| keys.iter().position(|it| it == key).unwrap();
    let places = Vec::from_iter(heard.lock().unwrap().iter().map(place));
    assert!(places.is_sorted_by(|a, b| a < b) && places.last() == Some(&299), "{places:?}");
}

#[test]
fn a_stalled_exporter_holds_up_no_worker_and_a_busy_client_no_other() {
    let (release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    let (mut server, heard) = reporting(move || _ = gate.lock().unwrap().recv_timeout(PATIENCE));
    let [mut roof, mut cellar] =
        [ROOF, CELLAR].map(|it| Device::new(&server.state, it, server.address));
    let first = roof.export();
    wait_until(|| !heard.lock().unwrap().is_empty());
    let newest = (0..100).map(|_| roof.export()).reduce(|_, next| next).unwrap();
    let others = cellar.export();
    drop(release);
    server.stop();
    assert_eq!(
        Vec::from_iter(heard.lock().unwrap().iter().map(|it| it.1)),
        [first, newest, others]
    );
}

#[test]
fn a_key_that_cannot_be_stored_stops_its_clients_exports_until_it_is() {
    let site = Site::new();
    let server = site.start();
    let [mut roof, mut cellar] = site.devices(&server);
    fs::write(site.keys.join("roof"), "someone's notes").unwrap();
    let taken = roof.export();
    server.logged("the key of roof is not stored", 0);
    assert_eq!(roof.send(Message::Ask).status, Status::Failed);
    site.wait_for("cellar", Some(cellar.export()));
    assert_eq!(fs::read(site.keys.join("roof")).unwrap(), b"someone's notes");
    fs::remove_file(site.keys.join("roof")).unwrap();
    site.wait_for("roof", Some(taken));
    roof.wait_for(Status::Granted);
    assert_eq!(server.count("warning"), 1);
}

#[test]
fn a_folder_that_cannot_be_written_stops_all_exports_while_that_lasts() {
    let site = Site::new();
    let first = site.state.beside("first");
    fs::create_dir(&first).and(symlink(&first, &site.keys)).unwrap();
    // The confined server has to make sense of a relative name again.
    let server = Daemon::of(site.server("keys".as_ref()).current_dir(site.state.parent.path()));
    let [mut roof, mut cellar] = site.devices(&server);
    // As on a full disk, only a try shows it.
    let (draft, open) = (site.keys.join(".mctiny-draft"), cellar.ask());
    fs::create_dir(&draft).unwrap();
    let taken = roof.export();
    server.logged("the key of roof is not stored", 0);
    assert_eq!([cellar.confirm(open), cellar.send(Message::Ask).status], [Status::Failed; 2]);
    fs::remove_dir(&draft).unwrap();
    site.wait_for("roof", Some(taken));
    cellar.wait_for(Status::Granted);

    // Another's folder comes to have its name.
    let link = site.state.beside("link");
    symlink(&site.clients, &link).unwrap();
    fs::rename(link, &site.keys).unwrap();
    cellar.wait_for(Status::Failed);
    assert_eq!(fs::read(site.clients.join("roof")).unwrap(), ROOF);
    fs::remove_file(&site.keys).unwrap();
    cellar.wait_for(Status::Granted);
    site.wait_for("cellar", Some(cellar.export()));
}

#[test]
fn a_revoked_clients_file_goes_also_if_no_server_was_running() {
    let site = Site::new();
    let revocations: [&dyn Fn(&Path); 2] =
        [&|path| fs::remove_file(path).unwrap(), &|path| write_secret(path, &[203; 32])];
    for (revoke, is_running) in revocations.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        write_secret(&site.clients.join("roof"), &ROOF);
        let mut server = site.start();
        let [roofs, cellars] = site.devices(&server).map(|mut device| device.export());
        site.wait_for("roof", Some(roofs));
        site.wait_for("cellar", Some(cellars));
        // A new date or mode is no revocation.
        chmod(site.clients.join("cellar"), 0o400);
        if !is_running {
            server.stop();
            // Two files' dates differ only by whole ticks of the kernel's clock.
            thread::sleep(Duration::from_millis(20));
        }
        revoke(&site.clients.join("roof"));
        if !is_running {
            server = site.start();
        }
        site.wait_for("roof", None);
        server.stop();
        assert_eq!(fs::read(site.keys.join("cellar")).unwrap(), cellars);
    }
}

#[test]
fn a_folder_with_other_files_or_another_use_is_refused_and_left_as_it_is() {
    let site = Site::new();
    let [others, open, link] = ["others", "open", "link"].map(|name| site.state.beside(name));
    write_numbered_keys(&others, 0..2);
    fs::create_dir(&open).and(symlink(&site.clients, &link)).unwrap();
    chmod(&open, 0o1777);
    let _first = site.start();
    let contents = || [&site.clients, &others, &open].map(|folder| snapshot(folder));
    let before = contents();
    for (path, fault) in [
        (&site.clients, "is the folder of pre-shared keys"),
        (&link, "is the folder of pre-shared keys"),
        (&site.clients.join(".wireguard"), "is the folder of pre-shared keys"),
        (&site.state.path.join("secret/peers"), "is the state directory"),
        (&others, "holds \"client-000000\", which no server has exported"),
        (&others.join("client-000000"), "Not a directory"),
        (&others.join("a/b"), "No such file"),
        (&open, "anyone can put a key"),
        (&site.keys, "is another server's"),
    ] {
        fails(site.server(path), &[fault]);
    }
    fails(site.state.server(&["--key-dir", "keys"]), &["pre-shared keys of their own"]);
    assert_eq!(contents(), before);
}
