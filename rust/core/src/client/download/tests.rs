use super::*;
use crate::packet::Position;
use mctiny_params::{DEFAULT, Kind};

/// What a server whose key has `total` bytes says of that offset.
fn reply(total: usize, offset: u32) -> Packet<'static> {
    let payload = [&[0; 1200][..], &(total as u32).to_le_bytes(), &offset.to_le_bytes()].concat();
    Packet {
        position: Position::of(Kind::Chunk),
        prefix: &[7; _],
        payload: payload.leak(),
        solution: None,
    }
}

#[test]
fn only_a_first_chunk_that_was_asked_for_and_fits_a_known_size_counts() {
    let mut download = Download::new(WantedKey { hash: [0; _], params: None });
    let total = Suite::Plain.public_key_bytes(&SETS[0]);
    assert_eq!(download.accept(reply(total, 0)), None, "nothing was asked");
    download.query(0, &[7; _]);
    for (total, offset) in [(total + 1, 0), (total, 1), (total, 1200)] {
        assert!(download.accept(reply(total, offset)).is_none() && download.key.is_empty());
    }
    assert_eq!(
        [(); 2].map(|()| download.accept(reply(total, 0))),
        [Some((0, false)), Some((0, true))]
    );
    assert_eq!(download.accept(reply(total, 1200)), None);
    download.query(1, &[8; _]);
    assert_eq!(download.accept(reply(Suite::Hybrid.public_key_bytes(DEFAULT), 1200)), None);
    assert_eq!(download.accept(reply(total, 1200)), Some((1, false)));
}
