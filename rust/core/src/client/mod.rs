//! The client. A [`Connection`] downloads a server's key, makes exchanges and carries messages.
//!
//! It decides when to take each step. The steps themselves are [`Exchange`] and [`Channel`], so that no
//! decision about time, loss or speed can touch what is sealed.

mod addresses;
mod channel;
mod congestion;
mod connection;
mod download;
mod error;
mod exchange;
mod explain;
mod hybrid;
mod interface;
mod matrix;
mod message;
mod path_watch;
mod recovery;
mod renewal;
mod rtt;
mod silence;
mod solver;
mod tickets;
mod traffic;
mod transfer;
mod upkeep;
mod window;

pub use addresses::Transmit;
pub use channel::{Channel, Received};
pub use connection::{Config, Connection, DEFAULT_TIMEOUT, Event};
pub use download::WantedKey;
pub use error::{Error, Failure};
pub use exchange::Exchange;
pub use hybrid::HybridOpening;
pub use interface::{Accepted, Opening, Refusal, Session, SetupError, ShortTermKey};
pub use renewal::{DEFAULT_RENEWAL, LEAST_RENEWAL};
pub use traffic::{Count, Traffic};
