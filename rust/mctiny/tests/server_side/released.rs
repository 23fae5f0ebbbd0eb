//! State directories of format 1, as the first release made them.
//!
//! Each archive in `released/` holds what `mctiny master --params mctiny348864` and three rotations
//! left, but for the public key, which follows from the secret one. Their keys are public test keys.

use crate::*;
use mctiny::{Key, kem, key_file};
use mctiny_spec::rotation::rotate_chain;

/// The kind of directory, and the hash that `master` printed.
const RELEASED: [(&str, &str); 3] = [
    ("plain", "1c9af4e58de703c3ce7ee7999610f64d2c620b76b0ef1afda00e320fb63a1a06"),
    ("hybrid", "73b8afcce1d6c3de047ae8f03ea42c448af2211dda42229c246a06e78ad4a9c0"),
    ("replicated", "2a5dd7989709e82aa823e68bf1fc05ae45986963ca079f3bc4122215fd5c178e"),
];

fn unpack(kind: &str) -> State {
    let archive =
        format!("{}/tests/server_side/released/format-1-{kind}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    let state = State::unmade(SMALL);
    succeeds(Command::new("tar").args(["-xzpof", &archive]).current_dir(&state.parent));
    let (_, secret) = key_file::read_secret_key(&state.secret(&state.key_name()), None).unwrap();
    let seed = Key::from_slice(&secret.mceliece().expose()[..32]).unwrap();
    let public = secret.public_with(kem::generate(&SMALL.kem, &seed).unwrap().0).unwrap();
    fs::write(state.key_file(), public.to_bytes()).unwrap();
    state
}

#[test]
fn each_opens_whole_serves_and_keeps_its_layout() {
    for (kind, hash) in RELEASED {
        let (suite, rotation) =
            if kind == "replicated" { ("plain", "chain") } else { (kind, "fresh") };
        let state = unpack(kind);
        let lines = format!(
            "identity: {hash} ({suite})\nrotation: {rotation}\nrotations: 3\ncookie keys: 4\n"
        );
        assert_says(&check(&state, &[], 0), &[&lines, "current key: slot 3, "]);

        let chained = rotate_chain(&state.current()).current;
        assert_eq!(state.rotate(), "");
        assert_eq!((state.count(), state.current().current == chained), (4, rotation == "chain"));

        let lasting = || {
            let mut files = snapshot(&state.path);
            files.retain(|name, _| !name.contains("cookie-keys/") && !name.ends_with("rotations"));
            files
        };
        let (before, server) = (lasting(), state.start());
        // The second run finds the key in its cache.
        for _ in 0..2 {
            assert_says(&succeeds(state.client(hash, server.address)), &[suite]);
        }
        assert_eq!(lasting(), before);
    }
}
