//! Interoperation with the authors' four programs, in the folder that `MCTINY_PEER` names.

use crate::*;

struct Peer(PathBuf);

impl Peer {
    fn find() -> Peer {
        let folder = std::env::var_os("MCTINY_PEER").filter(|folder| !folder.is_empty());
        Peer(folder.expect("MCTINY_PEER names a folder with the authors' programs").into())
    }

    fn tool(&self, name: &str, path: &Path) -> Command {
        let mut command = Command::new(self.0.join(format!("mctiny-{name}")));
        command.arg(path).env_remove("RANDOMLY_DESTROY");
        command
    }

    fn master(&self) -> State {
        let state = State::unmade(DEFAULT);
        succeeds(self.tool("master", &state.path));
        state
    }

    /// A directory from each `master`, rotated by each `rotate`.
    fn both_kinds(&self) -> [State; 2] {
        [State::made(DEFAULT, &[]), self.master()].map(|state| {
            succeeds(self.tool("rotate", &state.path));
            state.rotate();
            state
        })
    }

    /// Their server, once it answers. It does not say which port it got, so one is found for it.
    fn server(&self, state: &State) -> (Process, SocketAddr) {
        let query = state.identity().query0("probe");
        let start = || {
            let address = free_address();
            let mut command = self.tool("server", &state.path);
            (Process::start(command.args(["127.0.0.1", &address.port().to_string()])), address)
        };
        let mut server = start();
        let answered = eventually(|| {
            // Another test may have taken the port in between.
            if !server.0.is_running() {
                server = start();
            }
            let wire = Wire::to(server.1);
            wire.send(&query);
            wire.receive_within(500)
        });
        assert!(answered.is_some(), "{}", server.0.log());
        server
    }
}

/// How the authors' programs log a session key.
fn logged(key: &[u8]) -> String {
    format!("ksession {:02x}...{:02x}", key[0], key[31])
}

#[test]
#[ignore = "needs the authors' programs: MCTINY_PEER=FOLDER make test"]
fn their_client_agrees_with_our_server_on_either_directory() {
    let peer = Peer::find();
    for state in peer.both_kinds() {
        let server = LiveServer::on(state, <_>::default(), None, |_| ());
        let mut client = peer.tool("client", &server.state.key_file());
        let log = succeeds(client.args(["127.0.0.1", &server.address.port().to_string()]));
        assert_says(&log, &[&logged(&server.session_keys()[0])]);
    }
}

#[test]
#[ignore = "needs the authors' programs: MCTINY_PEER=FOLDER make test"]
fn our_client_agrees_with_their_server_on_either_directory() {
    let peer = Peer::find();
    for state in peer.both_kinds() {
        let (server, address) = peer.server(&state);
        let key_file = state.beside("session-key");
        succeeds(state.client(state.key_file(), address).arg("--key-out").arg(&key_file));
        server.logged(&logged(&fs::read(key_file).unwrap()), 0);
    }
}

#[test]
#[ignore = "needs the authors' programs: MCTINY_PEER=FOLDER make test"]
fn an_exchange_can_alternate_between_their_server_and_ours() {
    let peer = Peer::find();
    let state = peer.master();
    let (_server, theirs) = peer.server(&state);
    let ours = LiveServer::on(state, <_>::default(), None, |_| ());
    let wires = [theirs, ours.address].map(Wire::to);
    let mut turns = wires.iter().cycle();
    // The exchange fails unless the client decapsulates the ciphertext that results.
    ours.state.identity().client(None).run(|_, query| turns.next().unwrap().ask(&query));
}

#[test]
#[ignore = "needs the authors' programs: MCTINY_PEER=FOLDER make test"]
fn both_rotations_turn_their_directory_into_the_same_bytes() {
    let peer = Peer::find();
    let theirs = peer.master();
    let ours = theirs.copy();
    for _ in 0..10 {
        succeeds(peer.tool("rotate", &theirs.path));
        ours.rotate();
        assert!(snapshot(&ours.path) == snapshot(&theirs.path));
    }
}

#[test]
#[ignore = "needs the authors' programs: MCTINY_PEER=FOLDER make test"]
fn their_rotation_keeps_our_files_and_is_noticed() {
    let peer = Peer::find();
    let state = State::master(&[]);
    (0..3).for_each(|_| drop(succeeds(peer.tool("rotate", &state.path))));
    assert_says(&state.rotate(), &["was rotated by the hash chain"]);
    assert_eq!((state.count(), state.rotate()), (4, String::new()));
}
