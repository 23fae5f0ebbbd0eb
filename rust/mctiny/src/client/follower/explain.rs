//! Messages about records that are missing or refused.

use crate::record::{Date, Record, ServiceName, SignedRecord};
use crate::{Error, ErrorKind};
use mctiny_core::client::{Finding, Terms};
use mctiny_core::record::Fault;
use std::fmt::Display;
use std::net::SocketAddr;

pub const MAY_GO_BACK: &str = "after a restart, this client may then accept an older record";

/// A client can get past each of these by waiting.
fn fault(text: impl Display) -> Error {
    Error::of(ErrorKind::Unreachable, text)
}

pub fn no_record(name: &ServiceName) -> Error {
    fault(format_args!("there is no valid record of {name}"))
}

/// Why a record is not valid at `clock`, if it is not.
pub fn time_fault(signed: &SignedRecord, clock: Option<u64>) -> Option<Error> {
    let record = signed.record();
    let Record { serial, not_before, not_after, .. } = record;
    let now = clock.filter(|&now| !record.is_valid_at(now))?;
    let (name, why) = (signed.service_name(), out_of_time(not_before, not_after, now));
    Some(fault(format_args!("the record of {name}, serial {serial}, {why}")))
}

fn out_of_time(not_before: u64, not_after: u64, now: u64) -> String {
    let (what, advice) = match now < not_before {
        true => (
            format!("is not valid before {}", Date(not_before)),
            "set the clock if it is wrong, or give --no-clock if this machine has none",
        ),
        false => (
            format!("expired at {}", Date(not_after)),
            "unless that is wrong, the authority must sign a new record",
        ),
    };
    format!("{what}, and this machine's clock says {}; {advice}", Date(now))
}

pub fn silent_directory(directory: impl Display) -> Error {
    fault(format_args!(
        "the directory {directory} has not handed out the record; check that a server runs there, \
         and that records/ of its state has this service's"
    ))
}

/// What is wrong with the answer of an address, if it has answered and something is.
pub fn finding(from: SocketAddr, finding: Finding, clock: Option<u64>) -> Option<Error> {
    let what = match finding {
        Finding::Newer | Finding::Same | Finding::Silent => return None,
        Finding::Older(serial) => {
            format!("has serial {serial}, and so is older than one that this client has seen")
        }
        Finding::OutOfTime(Terms { serial, not_before, not_after, .. }) => {
            format!("has serial {serial}, but {}", out_of_time(not_before, not_after, clock?))
        }
        Finding::Bad(fault) => fault.to_string(),
        Finding::Stalled => format!("{}: the rest of it has not come", Fault::Cut),
    };
    Some(fault(format_args!("the record from {from} {what}")))
}
