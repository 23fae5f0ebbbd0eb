//! Reads the cases of `vectors/tunnels.json` as the spec's types.

use crate::json::{Fields, Value};
use mctiny_spec::nonce::Direction;
use mctiny_spec::tunnel::Opened;
use mctiny_spec::tunnel::control::{Order, OrderKind, Status, Verdict};

/// The `sender`s, each with its direction.
pub const SENDERS: [(&str, Direction); 2] =
    [("client", Direction::Query), ("server", Direction::Reply)];
/// The kinds of order, each in the place of its number.
pub const ORDER_KINDS: [OrderKind; 3] = [OrderKind::Open, OrderKind::Renew, OrderKind::Probe];
/// The same for a verdict's status.
pub const STATUSES: [Status; 3] = [Status::Granted, Status::Unknown, Status::Full];

/// The direction of a case's `sender`.
pub fn direction(case: &Value) -> Direction {
    SENDERS.iter().find(|(name, _)| case["sender"] == *name).expect("a sender").1
}

/// One of `orders`.
pub fn order(case: &Value) -> Order {
    Order {
        kind: ORDER_KINDS[case.number("kind")],
        name: case.bytes("root_name"),
        secret: case.array("client_secret"),
        limit: case.number("limit"),
    }
}

/// One of `verdicts`.
pub fn verdict(case: &Value) -> Verdict {
    Verdict { status: STATUSES[case.number("status")], secret: case.array("server_secret") }
}

/// What one of `packets` holds, or one of the `packets` of a case in `not_datagrams`.
pub fn opened(case: &Value) -> Opened {
    let counter = case["counter"].as_u64().expect("a counter");
    Opened { id: case.bytes("id"), counter, payload: case.bytes("payload") }
}
