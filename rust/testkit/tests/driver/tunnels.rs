//! Tunnels in virtual time, and against their vectors.

mod keys;
mod limits;
mod retirement;
mod streams;
mod vectors;

use mctiny_testkit::tunnels::{Transfer, Tunnels};
use mctiny_tunnel::{Protocol, StreamId};
use std::time::Duration;

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// A TCP stream with a transfer each way.
struct Duplex {
    /// Its place among those that the server has been told of.
    place: usize,
    id: StreamId,
    up: Transfer,
    down: Transfer,
}

impl Duplex {
    fn open(pair: &mut Tunnels, place: usize, [up, down]: [usize; 2]) -> Duplex {
        let now = pair.now();
        let id = pair.keeper.tunnel.open(now, Protocol::Tcp, "").unwrap();
        Duplex { place, id, up: Transfer::of(up), down: Transfer::of(down) }
    }

    fn write(&mut self, pair: &mut Tunnels) {
        self.up.write((&mut pair.keeper.tunnel, self.id));
        pair.far_end(self.place).into_iter().for_each(|end| self.down.write(end));
    }

    /// Returns whether both have ended.
    fn pump(&mut self, pair: &mut Tunnels) -> bool {
        self.write(pair);
        let now = pair.now();
        let has_gone_up = pair.far_end(self.place).is_some_and(|end| self.up.read(end, now));
        self.down.read((&mut pair.keeper.tunnel, self.id), now) && has_gone_up
    }

    fn release(&self, pair: &mut Tunnels) {
        pair.keeper.tunnel.release(self.id, None);
        pair.far_end(self.place).into_iter().for_each(|(tunnel, id)| tunnel.release(id, None));
    }
}
