//! Tests the translator: `Vectors.ec` claims that the translated functions return, on small inputs,
//! what the compiled spec does, and proves each claim by computing.

use super::theory::Theory;
use crate::translate;
use mctiny_reference::{expand, expand_array};
use mctiny_spec::cookie::Secrets;
use mctiny_spec::nonce::{self, Direction, Position};
use mctiny_spec::packet::{self, Kind, Packet};
use mctiny_spec::parse;
use mctiny_spec::rotation::{self, CookieKey};
use mctiny_spec::server::{self, DropReason};
use mctiny_spec::session::{Answer, server as server_side};
use mctiny_spec::{Params, bytes, download, kem, labels, partial, poly1305, salsa20, seed, shake};

/// A valid set whose blocks and pieces are ragged both ways, and end inside bytes.
const TOY: Params = Params { m: 7, n: 75, t: 3, confirmation: false, x: 24, y: 9, v: 2 };

/// What `cbv` must open, beside the spec's own operators.
const LIBRARY: &str = "for_range subrange resize div_ceil min or_else b2i (^^)";

/// A value as a term of EasyCrypt.
trait Term {
    fn term(&self) -> String;
}

/// The claim that `module::function(arguments)` has the value that Rust computes.
macro_rules! claim {
    ($module:ident::$function:ident($($argument:expr),*)) => {
        claim!(stringify!($function), $module::$function($($argument),*))
    };
    ($name:expr, $module:ident::$function:ident($($argument:expr),*)) => {
        ($name, vec![$($argument.term()),*], $module::$function($($argument),*).term())
    };
}

type Claim = (&'static str, Vec<String>, String);

fn claims() -> Vec<Claim> {
    let (key, prefix) = (expand_array::<32>("key"), expand_array::<22>("prefix"));
    let noise = expand("noise", TOY.public_key_bytes());
    let (short, last) = (&noise[..5], Position::Block(2, 2));
    // Masked to 7 bits, the words are 74, 75 (too large), 3, 40, and then too many.
    let stream: [u8; 12] = [202, 9, 75, 0, 3, 255, 40, 1, 7, 0, 8, 0];
    let repeating: [u8; 8] = [5, 0, 9, 0, 133, 0, 1, 0];
    let e = seed::keystream_error_vector(&TOY, &stream);
    let nonce = nonce::nonce(&prefix, last, Direction::Query);
    let words = salsa20::initial_state(&key, &noise[..16]);
    let lanes: shake::State = std::array::from_fn(|i| bytes::integer_at(&noise, 5 * i, 8));
    let keys = rotation::only(CookieKey { secret: key, index: !noise[18] });
    let secrets = Secrets { packet_key: key, seed: key };
    let chunk_query = download::query(&key, 7, &prefix, 62);
    let mut claims = vec![
        claim!(bytes::xor(short, &noise[5..11])),
        claim!(bytes::integer_at(&noise[..9], 1, 8)),
        claim!(bytes::integer_bytes(0x8877_6655_4433_2211_u64, 7)),
        claim!(bytes::bit_slice(short, 29, 13)),
        claim!(bytes::padding_is_zero(&[0xff_u8, 0x07], 10)),
        claim!(bytes::padding_is_zero(&[0xff_u8, 0x07], 11)),
        claim!(nonce::position_bytes(Position::Block(129, 200), Direction::Reply)),
        claim!(nonce::nonce(&prefix, Position::Piece(1), Direction::Reply)),
        claim!(parse::parse_nonce(&TOY, &nonce, Direction::Query)),
        claim!(parse::parse_nonce(&TOY, &nonce, Direction::Reply)),
        claim!(parse::parse_nonce(&TOY, short, Direction::Query)),
        claim!(seed::error_positions(&TOY, &stream)),
        claim!(seed::keystream_is_valid(&TOY, &repeating)),
        claim!(seed::keystream_error_slice(&TOY, &stream, 69, 24)),
        claim!(kem::fixed_weight(&TOY, &stream)),
        claim!(kem::encode(&TOY, &noise, &e)),
        claim!(partial::block(&Params { x: 16, y: 4, ..TOY }, &noise, 5, 3)),
        claim!(partial::block_product(&TOY, &noise[..27], &noise[27..30])),
        claim!(partial::assemble_piece(&TOY, &e, 1, &noise[..12])),
        claim!(partial::join_pieces(&TOY, &[noise[..3].to_vec(), noise[3..6].to_vec()])),
        // The prover needs minutes for whole ciphers, so it gets each step of theirs once.
        claim!(salsa20::initial_state(&key, &noise[..16])),
        claim!(salsa20::column_round(words)),
        claim!(salsa20::row_round(words)),
        claim!(shake::theta(lanes)),
        claim!(shake::rho(lanes)),
        claim!(shake::pi(lanes)),
        claim!(shake::chi(lanes)),
        claim!("shake_iota", shake::iota(lanes, 23)),
        claim!(shake::pad(short)),
        claim!(poly1305::poly1305(&key, short)),
        claim!(server::answer_query2(&TOY, &keys, &secrets, &prefix, 1, &noise[..114])),
        claim!("labels_label", labels::label(labels::HYBRID_DEPOSIT)),
        claim!("packet_nonce", packet::nonce(&prefix, Kind::Deposit, Direction::Reply)),
        claim!("packet_parse_kind", packet::parse_kind(&TOY, [255_u8, 254], Direction::Reply)),
        claim!("packet_parse_kind", packet::parse_kind(&TOY, [4_u8, 66], Direction::Query)),
        claim!("packet_parse_kind", packet::parse_kind(&TOY, [0_u8, 5], Direction::Query)),
        claim!("packet_query_bytes", packet::query_bytes(&TOY, Kind::Combine)),
        claim!("packet_classify", packet::classify(&TOY, &chunk_query)),
        claim!("session_server_encode", server_side::encode(&Answer::TooLong(70_000), 0)),
        claim!("session_server_encode", server_side::encode(&Answer::TooLong(300), 0)),
    ];
    for params in [TOY, Params { n: 129, ..TOY }, Params { x: 8, ..TOY }] {
        let verdict = params.validate().map_err(|error| format!("ParamsError_{error:?}"));
        claims.push(("validate", vec![params.term()], verdict.term()));
    }
    claims
}

/// The text of `Vectors.ec`, for this text of `Spec.ec`.
pub fn theory(spec: &str) -> String {
    let spec = Theory { path: "Spec.ec".into(), text: spec.to_owned() };
    let operators: Vec<_> =
        spec.declared(&["op"]).iter().map(|(name, _)| format!("Spec.{name}")).collect();
    let mut text = String::from(
        "(* Generated from the compiled spec by `cargo xtask proofs`. *)\n\
         require import AllCore Bool IntDiv List.\n\
         from Jasmin require import JWord.\n\
         require import Prelude Spec Evaluation.\n",
    );
    let claims = claims();
    for (i, (name, arguments, value)) in claims.iter().enumerate() {
        let primes = "'".repeat(claims[..i].iter().filter(|earlier| earlier.0 == *name).count());
        text += &format!(
            "\nlemma vector_{name}{primes} :\n  Spec.{name} {}\n  = {value}.\n",
            arguments.join(" ")
        );
        text += &format!("proof. by cbv {LIBRARY} {}. qed.\n", operators.join(" "));
    }
    text
}

macro_rules! terms {
    ($($ty:ty: |$value:ident| $text:expr;)*) => {$(
        impl Term for $ty {
            fn term(&self) -> String {
                let $value = self;
                $text
            }
        }
    )*};
}

terms! {
    (): |_unit| "tt".to_owned();
    bool: |truth| truth.to_string();
    i32: |literal| literal.to_string();
    usize: |number| number.to_string();
    u8: |byte| format!("(W8.of_int {byte})");
    u32: |word| format!("(W32.of_int {word})");
    u64: |word| format!("(W64.of_int {word})");
    String: |term| term.clone();
    Params: |params| translate::params(params);
    Direction: |direction| format!("Direction_{direction:?}");
    DropReason: |reason| format!("DropReason_{reason:?}");
    Position: |position| match position {
        Position::Block(i, j) => format!("(Position_Block {i} {j})"),
        Position::Piece(p) => format!("(Position_Piece {p})"),
        _ => format!("Position_{position:?}"),
    };
    Kind: |kind| match kind {
        Kind::Block(i, j) => format!("(packet_Kind_Block {i} {j})"),
        Kind::Piece(p) => format!("(packet_Kind_Piece {p})"),
        Kind::Request(ticket) => format!("(packet_Kind_Request session_TicketKind_{ticket:?})"),
        _ => format!("packet_Kind_{kind:?}"),
    };
    Packet: |packet| format!(
        "{{| packet_Packet_kind = {}; packet_Packet_length = {}; packet_Packet_sealed = {}; \
         packet_Packet_key_source = {}; packet_Packet_prefix = {} |}}",
        packet.kind.term(), packet.length, packet.sealed.term(), packet.key_source.term(),
        packet.prefix.term()
    );
    Answer: |answer| match answer {
        Answer::Message(message) => format!("(session_Answer_Message {})", message.term()),
        Answer::TooLong(length) => format!("(session_Answer_TooLong {length})"),
        _ => format!("session_Answer_{answer:?}"),
    };
    CookieKey: |key| format!(
        "{{| CookieKey_secret = {}; CookieKey_index = {} |}}", key.secret.term(), key.index.term()
    );
    rotation::CookieKeys: |keys| format!(
        "{{| CookieKeys_current = {}; CookieKeys_slots = {}; CookieKeys_next = {} |}}",
        keys.current.term(), keys.slots.term(), keys.next.term()
    );
    Secrets: |secrets| format!(
        "{{| Secrets_packet_key = {}; Secrets_seed = {} |}}", secrets.packet_key.term(), secrets.seed.term()
    );
}

impl<T: Term> Term for [T] {
    fn term(&self) -> String {
        format!("[{}]", self.iter().map(T::term).collect::<Vec<_>>().join("; "))
    }
}

impl<T: Term> Term for Vec<T> {
    fn term(&self) -> String {
        self[..].term()
    }
}

impl<T: Term> Term for Option<T> {
    fn term(&self) -> String {
        self.as_ref().map_or("None".to_owned(), |value| format!("(Some {})", value.term()))
    }
}

impl<T: Term, E: Term> Term for Result<T, E> {
    fn term(&self) -> String {
        match self {
            Ok(value) => format!("(Ok {})", value.term()),
            Err(error) => format!("(Err {})", error.term()),
        }
    }
}

impl<T: Term> Term for (nonce::Prefix, T) {
    fn term(&self) -> String {
        format!("({}, {})", self.0.term(), self.1.term())
    }
}
