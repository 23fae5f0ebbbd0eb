//! Running the servers of other projects on loopback.

use crate::{Process, eventually, report_skipped};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, fs};

/// The path of each. `None`, with the test reported as skipped, if one is missing.
pub fn programs<const N: usize>(names: [&str; N]) -> Option<[PathBuf; N]> {
    let path = env::var_os("PATH").unwrap_or_default();
    let find = |name: &str| {
        let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
        let found = folders.map(|folder| folder.join(name)).find(|file| file.is_file());
        if found.is_none() {
            report_skipped(&format!("{name} is not installed"));
        }
        found
    };
    names.into_iter().map(find).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// A loopback address that is free for TCP and UDP. Its port is below those that the kernel gives out,
/// so it stays free while other tests open thousands of sockets.
pub fn fixed_address() -> SocketAddr {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || {
        let place = std::process::id().wrapping_mul(211).wrapping_add(TAKEN.fetch_add(1, Relaxed));
        let port = 12_000 + (place % 20_000) as u16;
        // A socket that tried the port could live on for a moment, in another test's child.
        let table = |name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default();
        let tables = ["tcp", "tcp6", "udp", "udp6"].map(table).concat();
        (!tables.contains(&format!(":{port:04X} "))).then(|| ([127, 0, 0, 1], port).into())
    };
    eventually(next).expect("a free port")
}

/// Starts a server, and waits until it takes TCP connections at `address`.
#[track_caller]
pub fn serving(command: &mut Command, address: SocketAddr) -> Process {
    let server = Process::start(&mut *command);
    eventually(|| (!server.is_running() || TcpStream::connect(address).is_ok()).then_some(()));
    assert!(server.is_running(), "{command:?}: {}", server.log());
    server
}
