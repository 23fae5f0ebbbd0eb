//! Carries out the first attack of `tamarin/plain/findings.md` on the spec's real bytes, to show
//! that it is not an artefact of the symbolic model.

use mctiny_spec::Params;
use mctiny_spec::client::{open_reply, seal_query};
use mctiny_spec::cookie::{Secrets, seal_cookie0};
use mctiny_spec::nonce::Position;
use mctiny_spec::params::COOKIE0_BYTES;
use mctiny_spec::poly1305::TAG_BYTES;
use mctiny_spec::rotation::{WINDOW, first_keys, rotate_fresh};
use mctiny_spec::server::{Keys, Randomness, respond};

const PARAMS: Params = Params { m: 13, n: 6960, t: 119, confirmation: true, x: 680, y: 13, v: 7 };
const VICTIM: Secrets = Secrets { packet_key: [1; 32], seed: [2; 32] };
const OWN: Secrets = Secrets { packet_key: [3; 32], seed: [4; 32] };

fn plaintext(secrets: &Secrets) -> Vec<u8> {
    [secrets.packet_key, secrets.seed].concat()
}

/// What the attacker makes of a C0 that is issued this many fresh rotations after its theft.
fn decrypt_later_cookie(rotations: usize) -> Option<Vec<u8>> {
    let stolen = first_keys(&[5; 33]);
    let cookie_keys =
        (0..rotations).fold(stolen, |keys, round| rotate_fresh(&keys, &[100 + round as u8; 33]));
    let (prefix, position) = ([6; 22], Position::Block(0, 0));
    let overheard = seal_cookie0(&cookie_keys, &prefix, &VICTIM);

    let forged = seal_cookie0(&stolen, &prefix, &OWN);
    let block = vec![0; PARAMS.block_bytes()];
    let query = seal_query(&block, &forged, &prefix, position, &OWN.packet_key);
    let server = Keys { identities: Vec::new(), cookie_keys };
    let reply = respond(&PARAMS, &server, &Randomness { seed: [0; 32], prefix: [7; 22] }, &query)?;
    let (_, body) = open_reply(&PARAMS, &OWN.packet_key, position, &reply)?;

    let renewed = &body[TAG_BYTES..COOKIE0_BYTES];
    let keystream = renewed.iter().zip(plaintext(&OWN)).map(|(sealed, plain)| sealed ^ plain);
    Some(keystream.zip(&overheard[TAG_BYTES..]).map(|(key, sealed)| key ^ sealed).collect())
}

#[test]
fn a_stolen_cookie_key_opens_later_sessions_until_it_is_erased() {
    for rotations in 1..WINDOW {
        assert_eq!(decrypt_later_cookie(rotations), Some(plaintext(&VICTIM)), "{rotations}");
    }
    assert_eq!(decrypt_later_cookie(WINDOW), None);
}
