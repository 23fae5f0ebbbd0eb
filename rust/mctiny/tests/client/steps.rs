//! The protocol steps, against the spec's client and against replies that no good server sends.

use mctiny::client::KeyPair;
use mctiny::params::{
    COOKIE0_BYTES, DEFAULT, NONCE_BYTES, SESSION_COOKIE_BYTES, SETS, TAG_BYTES, by_name,
};
use mctiny::{Backend, Key, Kind, Params};
use mctiny_core::client::{Accepted, Exchange, Refusal, SetupError, ShortTermKey};
use mctiny_core::nonce::Direction;
use mctiny_core::packet::{Position, classify};
use mctiny_spec::partial::Encapsulation;
use mctiny_spec::secretbox;
use mctiny_testkit::link::Dice;
use mctiny_testkit::pair::CoreServer;
use mctiny_testkit::{Identity, SMALL, exchange, flip_bit};
use std::rc::Rc;

const OPEN: Position = Position::of(Kind::Open);
const FINISH: Position = Position::of(Kind::Finish);

const fn block(row: u8, column: u8) -> Position {
    Position::block(row, column)
}

/// All positions, in the protocol's order.
fn positions(params: &Params) -> Vec<Position> {
    let (rows, columns) = (params.block_rows() as u8, params.block_columns() as u8);
    let blocks = (0..rows).flat_map(|row| (0..columns).map(move |column| block(row, column)));
    let pieces = (0..params.pieces() as u8).map(Position::piece);
    [OPEN].into_iter().chain(blocks).chain(pieces).chain([FINISH]).collect()
}

/// A client and a server that take one step at a time.
struct Steps<K = KeyPair> {
    client: Exchange<K>,
    server: CoreServer,
    packet_key: Key,
}

impl Steps {
    /// After the replies for all positions before `next`.
    fn before(params: &'static Params, next: Position) -> Steps {
        Steps::with_key(params, Identity::plain(params, 0).short_term(), next)
    }
}

impl<K: ShortTermKey> Steps<K> {
    fn with_key(params: &'static Params, key: K, next: Position) -> Steps<K> {
        let keys = Identity::plain(params, 0);
        let opening = keys.drawn_opening(0);
        let mut steps = Steps {
            packet_key: opening.packet_key.clone(),
            client: Exchange::new(params, Backend::best(), opening, key).unwrap(),
            server: CoreServer::new(keys, 0),
        };
        for position in positions(params).into_iter().take_while(|&position| position != next) {
            steps.take(position);
        }
        steps
    }

    /// The server's reply, which the client has not seen.
    fn ask(&mut self, position: Position) -> Vec<u8> {
        self.server.answer(&self.client.query(position).unwrap()).expect("a reply")
    }

    fn take(&mut self, position: Position) -> Accepted {
        let reply = self.ask(position);
        self.client.accept(&reply).unwrap()
    }

    fn refusal(&mut self, datagram: &[u8]) -> Refusal {
        self.client.accept(datagram).unwrap_err()
    }

    /// An authentic reply with another body, as a hostile server can make.
    fn altered(&self, reply: &[u8], change: impl FnOnce(&mut [u8])) -> Vec<u8> {
        let ((sealed, nonce), key) = (reply.split_last_chunk().unwrap(), self.packet_key.expose());
        let mut body = secretbox::open(sealed, nonce, key).unwrap();
        change(&mut body);
        [&secretbox::seal(&body, nonce, key), &nonce[..]].concat()
    }

    /// The C0 that the client now sends.
    fn cookie0(&mut self) -> Vec<u8> {
        let query = self.client.query(block(0, 0)).unwrap();
        query[query.len() - NONCE_BYTES - COOKIE0_BYTES..][..COOKIE0_BYTES].to_vec()
    }
}

#[test]
fn every_set_gives_the_queries_and_session_of_the_spec() {
    for params in SETS {
        let (keys, pair) = (Identity::plain(params, 0), &Identity::plain(params, 1).files);
        let opening = keys.drawn_opening(0);
        let spec = exchange::Client {
            opening: Encapsulation {
                ciphertext: opening.ciphertext,
                key: *opening.packet_key.expose(),
            },
            prefix: opening.prefix,
            ..exchange::Client::new(&keys.spec, &keys.files.public_key, pair, None, "unused")
        };
        let (mut steps, mut ours) = (Steps::before(params, OPEN), None);
        let theirs = spec.run(|_, query| {
            let position = classify(params, Direction::Query, &query).unwrap().position;
            assert_eq!(steps.client.query(position).unwrap(), query, "{position:?}");
            steps.server.rotate(usize::from(position == block(0, 0)));
            let reply = steps.server.answer(&query).unwrap();
            if let Accepted::Session(session) = steps.client.accept(&reply).unwrap() {
                ours = Some(session);
            }
            reply
        });
        let (ours, theirs) = (ours.unwrap(), theirs.session);
        assert_eq!(
            (*ours.key.expose(), ours.cookie.to_vec(), ours.prefix),
            (theirs.key, theirs.cookie, theirs.prefix)
        );
    }
}

#[test]
fn no_query_is_made_before_its_inputs_or_outside_the_matrix() {
    let mut steps = Steps::before(SMALL, OPEN);
    for position in [block(0, 0), Position::piece(0), FINISH] {
        assert_eq!(steps.client.query(position), None);
    }
    let (rows, columns) = (SMALL.block_rows() as u8, SMALL.block_columns() as u8);
    let mut steps = Steps::before(SMALL, block(SMALL.v as u8 - 1, columns - 1));
    let outside = [block(rows, 0), block(0, columns), block(255, 255), Position::piece(255)];
    for position in [Position::piece(0), FINISH].into_iter().chain(outside) {
        assert_eq!(steps.client.query(position), None, "{position:?}");
    }
    let mut steps = Steps::before(SMALL, FINISH);
    assert_eq!(steps.client.query(Position::piece(SMALL.pieces() as u8)), None);
}

#[test]
fn a_key_of_another_kem_is_refused() {
    let (small, default) = (Identity::plain(SMALL, 0), Identity::plain(DEFAULT, 0));
    for (opening, key) in [(small, default), (default, small)] {
        let exchange =
            Exchange::new(DEFAULT, Backend::best(), opening.drawn_opening(0), key.short_term());
        assert_eq!(exchange.err(), Some(SetupError::OtherKem(DEFAULT.name)));
    }
}

#[test]
fn a_second_reply_0_does_not_change_the_nonces() {
    let mut steps = Steps::before(SMALL, OPEN);
    let (first, second) = (steps.ask(OPEN), steps.ask(OPEN));
    assert_ne!(first.last_chunk::<NONCE_BYTES>(), second.last_chunk());
    steps.client.accept(&first).unwrap();
    let query = steps.client.query(block(0, 0));
    assert_eq!(steps.refusal(&second), Refusal::Duplicate(OPEN));
    assert_eq!(steps.client.query(block(0, 0)), query);
}

#[test]
fn a_second_cookie_for_a_block_does_not_change_query_2() {
    let mut steps = Steps::before(SMALL, Position::piece(0));
    let query = steps.client.query(Position::piece(0));
    steps.server.rotate(1);
    let other_cookie = steps.ask(block(0, 0));
    assert_eq!(steps.refusal(&other_cookie), Refusal::Duplicate(block(0, 0)));
    assert_eq!(steps.client.query(Position::piece(0)), query);
}

#[test]
fn a_second_value_for_a_piece_does_not_change_query_3() {
    let mut steps = Steps::before(SMALL, FINISH);
    let (query, reply) = (steps.client.query(FINISH), steps.ask(Position::piece(0)));
    let other_piece = steps.altered(&reply, |body| body[COOKIE0_BYTES] ^= 1);
    assert_eq!(steps.refusal(&other_piece), Refusal::Duplicate(Position::piece(0)));
    assert_eq!(steps.client.query(FINISH), query);
}

#[test]
fn a_resent_query_has_the_newest_cookie_and_the_same_box() {
    let mut steps = Steps::before(SMALL, block(0, 0));
    let first = steps.client.query(block(0, 0)).unwrap();
    steps.server.rotate(1);
    steps.take(block(1, 0));
    let (again, sealed) =
        (steps.client.query(block(0, 0)).unwrap(), TAG_BYTES + SMALL.block_bytes());
    assert_eq!(again[..sealed], first[..sealed]);
    assert_ne!(again[sealed..], first[sealed..]);
}

#[test]
fn a_late_reply_does_not_bring_back_an_older_cookie() {
    let mut steps = Steps::before(SMALL, block(0, 0));
    let oldest = steps.cookie0();
    // The server sees these in another order than they were sent in, with rotations between.
    let queries = [1, 2, 3].map(|row| steps.client.query(block(row, 0)).unwrap());
    let replies = [2, 1, 0].map(|index| {
        let reply = steps.server.answer(&queries[index]).unwrap();
        steps.server.rotate(1);
        reply
    });
    steps.client.accept(&replies[2]).unwrap();
    let newest = steps.cookie0();
    assert_ne!(newest, oldest);
    for late in &replies[..2] {
        steps.client.accept(late).unwrap();
        assert_eq!(steps.cookie0(), newest);
    }
    steps.take(block(4, 0));
    assert!(![oldest, newest].contains(&steps.cookie0()), "the next renewal is taken");
}

#[test]
fn garbage_and_damaged_replies_change_nothing() {
    let mut dice = Dice(1);
    for position in [OPEN, block(0, 0), Position::piece(0), FINISH] {
        let mut steps = Steps::before(SMALL, position);
        let (query, reply) = (steps.client.query(position).unwrap(), steps.ask(position));
        let flips = (0..8 * reply.len()).map(|bit| flip_bit(&reply, bit));
        let cuts = (0..reply.len()).flat_map(|len| [&reply[..len], &reply[len + 1..]]);
        let noise = (0..1500).map(|len| (0..len).map(|_| dice.next() as u8).collect());
        let others = [query.clone(), [&[0], &reply[..]].concat(), vec![0xff; 1 << 16]];
        for datagram in flips.chain(cuts.map(<[u8]>::to_vec)).chain(noise).chain(others) {
            let refusal = steps.refusal(&datagram);
            assert!([Refusal::Malformed, Refusal::Unasked, Refusal::Forged].contains(&refusal));
        }
        assert_eq!(steps.client.query(position), Some(query));
        steps.client.accept(&reply).unwrap();
    }
}

#[test]
fn an_authentic_reply_to_a_query_that_was_not_made_is_refused() {
    // Two runs from one seed share S and N.
    let (mut ahead, mut behind) = [(); 2].map(|()| Steps::before(SMALL, block(0, 0))).into();
    let reply = ahead.ask(block(0, 0));
    assert_eq!(behind.refusal(&reply), Refusal::Unasked);
    behind.client.query(block(0, 0)).unwrap();
    assert!(matches!(behind.client.accept(&reply), Ok(Accepted::Step(it)) if it == block(0, 0)));
}

#[test]
fn reply_3_with_another_syndrome_ends_the_exchange_without_a_key() {
    let kem = DEFAULT.kem;
    let valid = Identity::plain(DEFAULT, 1).public.encapsulate(&Key::default()).unwrap().0;
    type Change<'a> = &'a dyn Fn(&mut [u8]);
    let changes: [Change; 3] = [
        &|ciphertext| ciphertext[0] ^= 1,
        &|ciphertext| ciphertext[kem.syndrome_bytes() - 1] |= 0x80,
        &|ciphertext| ciphertext.copy_from_slice(&valid),
    ];
    for change in changes {
        let mut steps = Steps::before(DEFAULT, FINISH);
        let reply = steps.ask(FINISH);
        let altered = steps.altered(&reply, |body| change(&mut body[SESSION_COOKIE_BYTES..]));
        assert_eq!(steps.refusal(&altered), Refusal::WrongSyndrome);
        assert_eq!(steps.refusal(&reply), Refusal::Unasked, "k gets no second ciphertext");
    }
}

#[test]
fn a_wrong_confirmation_gives_no_key() {
    let mut steps = Steps::before(by_name("mctiny460896").unwrap(), FINISH);
    let reply = steps.ask(FINISH);
    let altered = steps.altered(&reply, |body| *body.last_mut().unwrap() ^= 1);
    assert_eq!(steps.refusal(&altered), Refusal::BadCiphertext);
    assert_eq!(steps.refusal(&reply), Refusal::Unasked, "k gets no second ciphertext");
}

/// Runs to the end, with `change` applied to the last piece.
fn finish_with_piece(params: &'static Params, change: fn(&mut [u8])) -> Result<bool, Refusal> {
    let last = Position::piece(params.pieces() as u8 - 1);
    let mut steps = Steps::before(params, last);
    let reply = steps.ask(last);
    let altered = steps.altered(&reply, |body| change(&mut body[COOKIE0_BYTES..]));
    steps.client.accept(&altered)?;
    let reply = steps.ask(FINISH);
    Ok(matches!(steps.client.accept(&reply)?, Accepted::Session(it) if steps.server.holds(&it.key)))
}

#[test]
fn a_syndrome_that_does_not_decode_gives_no_key_even_without_confirmation() {
    assert_eq!(SMALL.reply_body_bytes(Kind::Finish) - SESSION_COOKIE_BYTES, 96);
    assert_eq!(finish_with_piece(SMALL, |piece| piece[0] ^= 0xff), Err(Refusal::BadCiphertext));
}

#[test]
fn padding_bits_of_a_piece_do_not_reach_the_kem() {
    // The last 5 of a piece's 96 bits are padding.
    assert_eq!(finish_with_piece(DEFAULT, |piece| piece[11] |= 0xf8), Ok(true));
}

#[test]
fn only_the_session_outlives_the_exchange() {
    struct Watched(KeyPair, #[allow(dead_code)] Rc<()>);
    impl ShortTermKey for Watched {
        fn public_key(&self) -> &[u8] {
            self.0.public_key()
        }
        fn decapsulate(self, ciphertext: &[u8]) -> Option<Key> {
            self.0.decapsulate(ciphertext)
        }
    }
    for honest in [true, false] {
        let alive = Rc::new(());
        let key = Watched(Identity::plain(SMALL, 0).short_term(), alive.clone());
        let mut steps = Steps::with_key(SMALL, key, FINISH);
        let reply = steps.ask(FINISH);
        let reply = steps.altered(&reply, |body| body[SESSION_COOKIE_BYTES] ^= u8::from(!honest));
        assert_eq!(Rc::strong_count(&alive), 2);
        assert_eq!(steps.client.accept(&reply).is_ok(), honest);
        assert_eq!(Rc::strong_count(&alive), 1);
        assert_eq!((steps.client.query(OPEN), steps.refusal(&reply)), (None, Refusal::Unasked));
    }
}
