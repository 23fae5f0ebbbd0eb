//! The text of the core's errors, which programs that use the library show to their users.

use mctiny_core::client::{Failure, NotSent, SetupError};
use mctiny_core::cookie_keys::ZeroKey;
use mctiny_core::server::DropReason;
use mctiny_core::session::Refusal;
use std::collections::BTreeSet;
use std::fmt::Display;

#[test]
fn an_error_names_its_cause() {
    let cases: [(&dyn Display, &str); _] = [
        (&Failure::Stalled, "stopped answering"),
        (&SetupError::OtherKem("mctiny348864"), "KEM of mctiny348864"),
        (&ZeroKey, "all zeros"),
        (&NotSent::NoSession, "no session"),
        (&DropReason::BadCookie, "bad_cookie"),
    ];
    for (error, cause) in cases {
        assert!(error.to_string().contains(cause), "{error} lacks {cause:?}");
    }
}

#[test]
fn each_reason_for_silence_has_its_own_name_and_place() {
    let drops = DropReason::ALL.map(|reason| (reason as usize, reason.name()));
    let refusals = Refusal::ALL.map(|reason| (reason as usize, reason.name()));
    for reasons in [&drops[..], &refusals] {
        assert!(reasons.iter().map(|(place, _)| *place).eq(0..reasons.len()));
        assert_eq!(BTreeSet::from_iter(reasons.iter().map(|(_, name)| name)).len(), reasons.len());
    }
}
