//! A path to a server that drops the datagrams which a test picks.

use std::collections::HashMap;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub struct Path {
    pub address: SocketAddr,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Path {
    /// `passes` sees each datagram with its source, and says whether it arrives.
    pub fn to(
        server: SocketAddr,
        passes: impl Fn(&[u8], SocketAddr) -> bool + Send + 'static,
    ) -> Path {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(20))).unwrap();
        let (address, stop) = (socket.local_addr().unwrap(), Arc::new(AtomicBool::new(false)));
        let stopped = stop.clone();
        let carry = move || {
            // The exchange and the session have ports of their own.
            let (mut clients, mut buffer) = (HashMap::new(), [0; 2048]);
            while !stopped.load(Relaxed) {
                let Ok((length, source)) = socket.recv_from(&mut buffer) else { continue };
                let datagram = &buffer[..length];
                let client = clients.entry(is_of_session(datagram)).or_insert(source);
                let target = if source == server { *client } else { server };
                if source != server {
                    *client = source;
                }
                if passes(datagram, source) {
                    socket.send_to(datagram, target).unwrap();
                }
            }
        };
        Path { address, stop, thread: Some(thread::spawn(carry)) }
    }

    /// One that carries at most so many bytes to the server, and so many back.
    pub fn narrow(server: SocketAddr, [up, down]: [usize; 2]) -> Path {
        Path::to(server, move |datagram, source| {
            datagram.len() <= if source == server { down } else { up }
        })
    }
}

impl Drop for Path {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        drop(self.thread.take().map(JoinHandle::join));
    }
}

pub fn is_of_session(datagram: &[u8]) -> bool {
    matches!(datagram, [.., 0 | 1, 4..=6])
}
