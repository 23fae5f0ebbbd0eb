//! A client's tunnel.

mod carrier;
mod flows;
mod handle;
mod relay;

pub use handle::Tunnel;
pub use relay::{Relay, RelayEvent};
