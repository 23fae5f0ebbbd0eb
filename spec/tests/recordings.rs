//! Given the recorded randomness, the spec makes the same bytes as the McTiny authors' programs.

use mctiny_reference::json::Fields;
use mctiny_reference::recordings::{self, Event};
use mctiny_reference::spec_params;
use mctiny_spec::kem::{self, Form};
use mctiny_spec::shake::hash;

fn replay(name: &str, cookie_keys: usize) {
    let summary = recordings::summary(name);
    let recording = recordings::replay(&summary);
    assert_eq!(recording.digests(), summary["digests"]);
    assert_eq!(recording.client_packets().count(), recording.params.total_packets());
    let keys = recording.events.iter().filter(|event| matches!(event, Event::CookieKey(_)));
    assert_eq!(keys.count(), cookie_keys);
}

#[test]
fn the_papers_set() {
    replay("6960119-plain", 1);
}

#[test]
fn the_papers_set_across_a_rotation() {
    replay("6960119-rotate", 2);
}

#[test]
fn ragged_rows_and_filler_cookies() {
    replay("6688128-rotate", 2);
}

#[test]
fn a_recorded_seed_gives_the_recorded_key_pair() {
    let summary = recordings::summary("6960119-plain");
    let (params, digests) = (spec_params(mctiny_params::DEFAULT), &summary["digests"]);
    let seed = summary.array("server_key_seed");
    let pair = kem::generate_key_pair(&params, Form::Systematic, &seed).unwrap();
    assert_eq!(hash(&pair.public_key), digests.array("server_public_key"));
    assert_eq!(hash(&pair.secret_key), digests.array("server_secret_key"));
}

#[test]
fn another_nonce_in_one_reply_changes_that_phases_digest() {
    let mut summary = recordings::summary("6960119-plain");
    let last = summary["events"].as_array_mut().unwrap().last_mut().unwrap();
    last["prefix"] = "00".repeat(mctiny_spec::nonce::PREFIX_BYTES).into();
    let (digests, recorded) = (recordings::replay(&summary).digests(), &summary["digests"]);
    let same = [0, 1, 2, 3].map(|phase| digests["replies"][phase] == recorded["replies"][phase]);
    assert_eq!(same, [true, true, true, false]);
}
