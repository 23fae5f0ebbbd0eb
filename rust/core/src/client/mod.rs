//! The client. A [`Connection`] downloads a server's key, makes exchanges and carries messages. A
//! [`Follower`] finds the service record that says which key and which addresses those are.
//!
//! A connection decides when to take each step. The steps themselves are [`Exchange`] and [`Channel`], so that no
//! decision about time, loss or speed can touch what is sealed.

mod addresses;
mod channel;
mod choice;
mod congestion;
mod connection;
mod download;
mod error;
mod exchange;
mod explain;
mod follower;
mod hybrid;
mod interface;
mod matrix;
mod message;
mod path_watch;
mod ping;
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
pub use follower::{
    DEFAULT_POLL_INTERVAL, Finding, Follower, FollowerEvent, LEAST_POLL_INTERVAL, Terms,
};
pub use hybrid::HybridOpening;
pub use interface::{Accepted, Opening, Refusal, Session, SetupError, ShortTermKey};
pub use ping::{Ping, Pong};
pub use renewal::{DEFAULT_RENEWAL, LEAST_RENEWAL};
pub use traffic::{Count, Traffic};
