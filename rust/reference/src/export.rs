//! Reads the cases of `vectors/exports.json` as the spec's types.

use crate::json::{Fields, Value};
use mctiny_spec::export::{Confirmation, Reply, Status};

/// The statuses, each in the place of its number.
pub const STATUSES: [Status; 4] = [Status::Granted, Status::Unknown, Status::Off, Status::Failed];

/// One of `confirmations`.
pub fn confirmation(case: &Value) -> Confirmation {
    let life = case.number("life").try_into().expect("a life of 4 bytes");
    Confirmation { challenge: case.array("challenge"), secret: case.array("client_secret"), life }
}

/// One of `replies`.
pub fn reply(case: &Value) -> Reply {
    Reply { status: STATUSES[case.number("status")], challenge: case.array("challenge") }
}
