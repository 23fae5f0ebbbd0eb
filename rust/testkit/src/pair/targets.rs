//! The paths that the client's tests and its benchmark share.

use crate::link::{Faults, ms};
use std::time::Duration;

/// A path, and what an exchange of the default set may cost on it, key generation included.
pub struct Target {
    pub name: &'static str,
    pub faults: Faults,
    pub time: Duration,
    pub queries: usize,
}

pub fn targets() -> [Target; 3] {
    let path = Faults::round_trip(40);
    [
        ("10 Mbit/s, 50 ms queue", path.with_queue(10.0, ms(50)), 2, 1100),
        ("5% loss each way", path.with_loss(0.05), 5, 1300),
        ("20% loss each way", path.with_loss(0.20), 15, 2000),
    ]
    .map(|(name, faults, seconds, queries)| Target {
        name,
        faults,
        time: Duration::from_secs(seconds),
        queries,
    })
}
