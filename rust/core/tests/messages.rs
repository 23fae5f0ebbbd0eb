//! The text of the core's errors, which programs that use the library show to their users.

use mctiny_core::client::SetupError;
use mctiny_core::cookie_keys::ZeroKey;
use mctiny_core::server::DropReason;
use std::collections::BTreeSet;
use std::fmt::Display;

#[test]
fn an_error_names_its_cause() {
    let cases: [(&dyn Display, &str); _] = [
        (&SetupError::OtherKem("mctiny348864"), "KEM of mctiny348864"),
        (&ZeroKey, "all zeros"),
        (&DropReason::BadCookie, "bad_cookie"),
    ];
    for (error, cause) in cases {
        assert!(error.to_string().contains(cause), "{error} lacks {cause:?}");
    }
}

#[test]
fn each_reason_for_silence_has_its_own_name_and_place() {
    assert!(DropReason::ALL.into_iter().map(|reason| reason as usize).eq(0..DropReason::ALL.len()));
    assert_eq!(BTreeSet::from(DropReason::ALL.map(DropReason::name)).len(), DropReason::ALL.len());
}
