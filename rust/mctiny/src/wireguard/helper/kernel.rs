//! The kernel's WireGuard, by generic netlink. The numbers are those of `linux/wireguard.h`.

use super::device::Device;
use super::netlink::{NESTED, Netlink, attribute, attributes, find, number};
use crate::Key;
use crate::wireguard::{Interface, Peer};
use rustix::io::Errno;
use std::io;

const WG_CMD_GET_DEVICE: u8 = 0;
const WG_CMD_SET_DEVICE: u8 = 1;
const WGDEVICE_A_IFINDEX: u16 = 1;
const WGDEVICE_A_FWMARK: u16 = 7;
const WGDEVICE_A_PEERS: u16 = 8;
const WGPEER_A_PUBLIC_KEY: u16 = 1;
const WGPEER_A_PRESHARED_KEY: u16 = 2;
const WGPEER_A_FLAGS: u16 = 3;
const WGPEER_F_UPDATE_ONLY: u32 = 1 << 2;

pub struct Kernel {
    netlink: Netlink,
    interface: Interface,
}

impl Kernel {
    pub fn new(interface: &Interface) -> io::Result<Kernel> {
        let netlink = Netlink::open(Some(rustix::net::netlink::GENERIC))?;
        Ok(Kernel { netlink, interface: interface.clone() })
    }

    /// Gives the interface a command, and returns whether it is there and is WireGuard's. `take` gets
    /// the attributes of each answer.
    fn ask(
        &mut self,
        (command, flags): (u8, libc::c_int),
        more: &[u8],
        mut take: impl FnMut(&[u8]),
    ) -> io::Result<bool> {
        let outcome = self.netlink.index_of(&self.interface).and_then(|index| {
            let (family, index) =
                (self.family()?, attribute(WGDEVICE_A_IFINDEX, &index.to_ne_bytes()));
            let body = [&header(command), &index[..], more].concat();
            self.netlink.ask((family, flags), &body, |answer| take(after_header(answer)))
        });
        match outcome {
            Err(Errno::NODEV | Errno::NOENT | Errno::OPNOTSUPP) => Ok(false),
            outcome => Ok(outcome.map(|()| true)?),
        }
    }

    /// WireGuard's number, which changes when its module is loaded again.
    fn family(&mut self) -> Result<u16, Errno> {
        let name = attribute(libc::CTRL_ATTR_FAMILY_NAME as u16, b"wireguard\0");
        let (body, mut family) =
            ([&header(libc::CTRL_CMD_GETFAMILY as u8), &name[..]].concat(), None);
        self.netlink.ask((libc::GENL_ID_CTRL as u16, 0), &body, |answer| {
            let value = find(after_header(answer), libc::CTRL_ATTR_FAMILY_ID as u16);
            family = value.and_then(|it| it.try_into().ok()).map(u16::from_ne_bytes);
        })?;
        family.ok_or(Errno::PROTO)
    }
}

/// That of generic netlink, for version 1.
fn header(command: u8) -> [u8; 4] {
    [command, 1, 0, 0]
}

fn after_header(answer: &[u8]) -> &[u8] {
    answer.get(4..).unwrap_or_default()
}

impl Device for Kernel {
    fn read(&mut self, visit: &mut dyn FnMut(&Peer, &Key)) -> io::Result<Option<u32>> {
        let mut mark = 0;
        let is_there = self.ask((WG_CMD_GET_DEVICE, libc::NLM_F_DUMP), &[], |answer| {
            mark = find(answer, WGDEVICE_A_FWMARK).and_then(number).unwrap_or(mark);
            for (_, fields) in attributes(find(answer, WGDEVICE_A_PEERS).unwrap_or_default()) {
                let peer = find(fields, WGPEER_A_PUBLIC_KEY).and_then(|it| it.try_into().ok());
                // A peer whose addresses go on in the next answer has no key there.
                let key = find(fields, WGPEER_A_PRESHARED_KEY).and_then(Key::from_slice);
                peer.zip(key).iter().for_each(|(peer, key)| visit(peer, key));
            }
        })?;
        Ok(is_there.then_some(mark))
    }

    fn set(&mut self, peer: &Peer, key: &Key) -> io::Result<()> {
        let fields = [
            attribute(WGPEER_A_PUBLIC_KEY, peer),
            attribute(WGPEER_A_FLAGS, &WGPEER_F_UPDATE_ONLY.to_ne_bytes()),
            attribute(WGPEER_A_PRESHARED_KEY, key.expose()),
        ];
        let peers = attribute(WGDEVICE_A_PEERS | NESTED, &attribute(NESTED, &fields.concat()));
        self.ask((WG_CMD_SET_DEVICE, 0), &peers, |_| ()).map(drop)
    }
}
