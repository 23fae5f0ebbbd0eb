//! Running the servers of other projects on loopback.

use crate::{Process, eventually, report_skipped};
use std::env;
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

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
        let address = SocketAddr::from(([127, 0, 0, 1], 12_000 + (place % 20_000) as u16));
        (TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok()).then_some(address)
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
