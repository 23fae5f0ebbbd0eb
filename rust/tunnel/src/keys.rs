//! The key schedule: a root for each opening or renewal, and from it a hash chain for each direction.

use crate::Side;
use crate::order::{Name, Order};
use mctiny_kernels::labels::{self, derive};
use mctiny_kernels::secrecy::declassify;
use mctiny_kernels::{Hasher, Key};
use mctiny_params::TUNNEL_ID_BYTES;

/// What a packet names its key by. Nobody else can tell that two belong to one tunnel.
pub type Id = [u8; TUNNEL_ID_BYTES];

/// The secret that an order and its verdict agree on.
pub struct Root(Key);

impl Root {
    /// `share` is the server's.
    pub fn new(hasher: &mut Hasher, order: &Order, share: &Key) -> Root {
        let (name, clients) = (order.name.expose(), order.share.expose());
        Root(derive(hasher, [labels::TUNNEL_ROOT, name, clients, share.expose()]))
    }

    /// What later orders name the tunnel by.
    pub fn name(&self, hasher: &mut Hasher) -> Name {
        let digest = derive(hasher, [labels::TUNNEL_NAME, self.0.expose()]);
        Name::from(digest.expose().first_chunk().expect("a name is shorter than a hash"))
    }

    /// The start of the chain that `sender` seals under.
    pub fn chain(&self, hasher: &mut Hasher, sender: Side) -> Chain {
        let label = [labels::TUNNEL_CLIENT, labels::TUNNEL_SERVER][sender as usize];
        Chain(derive(hasher, [label, self.0.expose()]))
    }
}

/// One value of a hash chain. It gives all later values, and no earlier one.
#[derive(Clone, Default)]
pub struct Chain(Key);

impl Chain {
    /// Overwrites it with the next value.
    pub fn step(&mut self, hasher: &mut Hasher) {
        self.0 = derive(hasher, [labels::TUNNEL_STEP, self.0.expose()]);
    }

    /// The key of its packets.
    pub fn key(&self, hasher: &mut Hasher) -> Key {
        derive(hasher, [labels::TUNNEL_KEY, self.0.expose()])
    }

    /// The id of its packets.
    pub fn id(&self, hasher: &mut Hasher) -> Id {
        let digest = derive(hasher, [labels::TUNNEL_ID, self.0.expose()]);
        let mut id = *digest.expose().first_chunk().expect("an id is shorter than a hash");
        // It is sent in the clear, and gives no key.
        declassify(&mut id);
        id
    }
}
