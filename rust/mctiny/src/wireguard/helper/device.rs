//! An interface, whoever implements it just now.

use super::kernel::Kernel;
use super::userspace::Userspace;
use crate::Key;
use crate::wireguard::{Interface, Peer};
use std::io;

pub trait Device {
    /// Shows each peer with its pre-shared key, and returns the fwmark. `None` if there is no such
    /// interface.
    fn read(&mut self, visit: &mut dyn FnMut(&Peer, &Key)) -> io::Result<Option<u32>>;

    /// Does nothing if there is no such interface or peer.
    fn set(&mut self, peer: &Peer, key: &Key) -> io::Result<()>;
}

/// As `wg` does, it takes a program that has the interface's socket, and else the kernel.
pub struct Machine(Userspace, Kernel);

impl Machine {
    pub fn new(interface: &Interface) -> io::Result<Machine> {
        Ok(Machine(Userspace::new(interface)?, Kernel::new(interface)?))
    }
}

impl Device for Machine {
    fn read(&mut self, visit: &mut dyn FnMut(&Peer, &Key)) -> io::Result<Option<u32>> {
        match self.0.read(visit)? {
            None => self.1.read(visit),
            mark => Ok(mark),
        }
    }

    fn set(&mut self, peer: &Peer, key: &Key) -> io::Result<()> {
        self.0.set(peer, key)?.map_or_else(|| self.1.set(peer, key), Ok)
    }
}
