//! Carries out the first attack of `tamarin/plain/findings.md` on the spec's real bytes, to show
//! that it is not an artefact of the symbolic model, and that the hybrid suite is proof against it.

use mctiny_reference::theft::{OWN_SECRETS, forged_query, read_cookie0};
use mctiny_reference::{inputs, server_keys};
use mctiny_spec::cookie::{Secrets, seal_cookie0};
use mctiny_spec::endpoint::{Keys, Suite, cookie_keys, respond_or_drop};
use mctiny_spec::hybrid::{self, schedule::exchange_prefix};
use mctiny_spec::rotation::{WINDOW, first_keys, rotate_fresh};
use mctiny_spec::server::{DropReason, Identity, Randomness};
use mctiny_spec::{Params, nonce::Prefix, packet::Kind, psk::Clients};

const PARAMS: Params = Params { m: 13, n: 6960, t: 119, confirmation: true, x: 680, y: 13, v: 7 };
const VICTIM: Secrets = Secrets { packet_key: [1; 32], seed: [2; 32] };

/// A server of both suites, this many fresh rotations after the theft. No query here uses its
/// identities.
fn server(rotations: usize) -> Keys {
    let rotate = |keys, round| rotate_fresh(&keys, &[100 + round as u8; 33]);
    let ring = (0..rotations).fold(first_keys(&[5; 33]), rotate);
    let public_key_hash = [0; _];
    let plain = vec![Identity { public_key_hash, secret_key: vec![] }];
    let (mceliece, mlkem, x25519) = (vec![], [0; _], [0; _]);
    let hybrid = vec![hybrid::identity::Identity { public_key_hash, mceliece, mlkem, x25519 }];
    Keys { plain, hybrid, ..server_keys(Clients::Anyone, &ring) }
}

/// What the attacker makes of a C0 that is issued this many rotations after its theft, by a query
/// whose own C0 it has forged under `prefix`.
fn decrypt_later_cookie(
    suite: Suite,
    kind: Kind,
    prefix: &Prefix,
    rotations: usize,
) -> Result<Secrets, DropReason> {
    let (stolen, keys) = (cookie_keys(&server(0), suite).current, server(rotations));
    let overheard = seal_cookie0(&cookie_keys(&keys, suite), &exchange_prefix(&VICTIM), &VICTIM);
    let query = forged_query(&PARAMS, &stolen, prefix, kind);
    let drawn = inputs(Randomness { seed: [0; _], prefix: [7; _] });
    let reply = respond_or_drop(&PARAMS, &keys, &drawn, &query)?;
    Ok(read_cookie0(&PARAMS, kind, &reply, &overheard))
}

#[test]
fn a_stolen_cookie_key_opens_later_sessions_until_it_is_erased() {
    let prefix = exchange_prefix(&VICTIM);
    let attack =
        |rotations| decrypt_later_cookie(Suite::Plain, Kind::Block(0, 0), &prefix, rotations);
    for rotations in 1..WINDOW {
        assert_eq!(attack(rotations), Ok(VICTIM), "{rotations}");
    }
    assert_eq!(attack(WINDOW), Err(DropReason::UnknownCookieKey));
}

#[test]
fn in_the_hybrid_suite_the_same_attack_gets_silence() {
    let [victims, own] = [VICTIM, OWN_SECRETS].map(|secrets| exchange_prefix(&secrets));
    for rotations in 1..WINDOW {
        let attack = |kind, prefix| decrypt_later_cookie(Suite::Hybrid, kind, prefix, rotations);
        for kind in [Kind::Block(0, 0), Kind::Piece(0), Kind::Deposit] {
            assert_eq!(attack(kind, &victims), Err(DropReason::BadCookie), "{kind:?}");
        }
        // Under its own N the forged C0 is renewed, but by a keystream that opens nothing else.
        for kind in [Kind::Block(0, 0), Kind::Deposit] {
            assert!(attack(kind, &own).is_ok_and(|read| read != VICTIM), "{kind:?}");
        }
    }
}
