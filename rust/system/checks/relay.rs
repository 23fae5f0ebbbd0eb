//! A relay on loopback, which can stop an exchange halfway.

use crate::process::Running;
use mctiny::Params;
use mctiny_core::Kind;
use mctiny_core::nonce::{Direction, Prefix};
use mctiny_core::packet::classify;
use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

pub struct Relay(UdpSocket);

impl Relay {
    pub fn new() -> Relay {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
        Relay(socket)
    }

    pub fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    /// Forwards datagrams until `client` ends, and calls `halfway` before the middle block row of
    /// each attempt. Returns how many cookie keys the attempt that finished has had C0 under.
    pub fn run(
        &self,
        params: &Params,
        client: &mut Running,
        server: SocketAddr,
        mut halfway: impl FnMut(),
    ) -> usize {
        let mut index_bytes = BTreeMap::<Prefix, BTreeSet<u8>>::new();
        let mut past_halfway = BTreeSet::new();
        let (mut client_address, mut cookie_keys) = (None, 0);
        let mut buffer = vec![0; params.max_query_bytes()];
        while !client.has_ended() {
            let Ok((length, source)) = self.0.recv_from(&mut buffer) else { continue };
            let datagram = &buffer[..length];
            if source == server {
                self.0.send_to(datagram, client_address.expect("a query came first")).unwrap();
                continue;
            }
            client_address = Some(source);
            let query = classify(params, Direction::Query, datagram).expect("a client's query");
            // After phase 0, C0 and so its index byte come last before the nonce.
            let seen = index_bytes.entry(*query.prefix).or_default();
            seen.extend(query.payload.last());
            match query.position.kind {
                Kind::Block
                    if usize::from(query.position.row) >= params.block_rows() / 2
                        && past_halfway.insert(*query.prefix) =>
                {
                    halfway()
                }
                Kind::Finish | Kind::Combine => cookie_keys = seen.len(),
                _ => {}
            }
            self.0.send_to(datagram, server).unwrap();
        }
        cookie_keys
    }
}
