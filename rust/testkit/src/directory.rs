//! A directory that hands out whatever it is given, as our own server never would.

use mctiny::params::{CHUNK_REPLY_OVERHEAD, NONCE_BYTES};
use std::collections::HashSet;
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// Where the chunk that a query asks for starts.
pub fn offset_of(query: &[u8]) -> usize {
    u32::from_le_bytes(*query[..query.len() - NONCE_BYTES].last_chunk().unwrap()) as usize
}

/// The reply of a server that has `bytes` under every name.
pub fn chunk_of(bytes: &[u8], query: &[u8]) -> Option<Vec<u8>> {
    let (offset, prefix) = (offset_of(query), &query[query.len() - NONCE_BYTES..query.len() - 2]);
    let rest = bytes.get(offset..).filter(|rest| !rest.is_empty())?;
    let part = &rest[..rest.len().min(query.len() - CHUNK_REPLY_OVERHEAD)];
    let numbers = [bytes.len(), offset].map(|number| (number as u32).to_le_bytes());
    Some([part, numbers.as_flattened(), prefix, &[1, 8]].concat())
}

#[derive(Default)]
struct Shelf {
    bytes: Vec<u8>,
    /// The ports that have asked since the bytes were changed.
    askers: HashSet<SocketAddr>,
}

/// It listens on loopback until it is dropped.
pub struct MockDirectory {
    pub address: SocketAddr,
    shelf: Arc<Mutex<Shelf>>,
}

impl MockDirectory {
    /// With no bytes, it is silent.
    pub fn new(bytes: &[u8]) -> MockDirectory {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
        mctiny::udp::enlarge(&socket);
        let shelf = Arc::new(Mutex::new(Shelf { bytes: bytes.into(), ..Shelf::default() }));
        let (address, weak) = (socket.local_addr().unwrap(), Arc::downgrade(&shelf));
        thread::spawn(move || {
            let mut query = [0; 2048];
            while let Some(shelf) = weak.upgrade() {
                let Ok((length, from)) = socket.recv_from(&mut query) else { continue };
                let mut shelf = shelf.lock().unwrap();
                shelf.askers.insert(from);
                chunk_of(&shelf.bytes, &query[..length]).map(|reply| socket.send_to(&reply, from));
            }
        });
        MockDirectory { address, shelf }
    }

    pub fn hand_out(&self, bytes: &[u8]) {
        *self.shelf.lock().unwrap() = Shelf { bytes: bytes.into(), ..Shelf::default() };
    }

    /// How many looks have come since it got its bytes. Each has a port of its own.
    pub fn looks(&self) -> usize {
        self.shelf.lock().unwrap().askers.len()
    }
}

/// A record's bytes with another serial number, which its signature does not cover.
pub fn with_serial(record: &[u8], serial: u64) -> Vec<u8> {
    [&record[..66], &serial.to_le_bytes(), &record[74..]].concat()
}
