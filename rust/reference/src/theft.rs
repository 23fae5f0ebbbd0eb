//! What the thief of a cookie key can read and make. Every `stolen` here is a suite's own key, after
//! its labels. The tickets are written out from the primitives, apart from the spec's own code.

use mctiny_spec::Params;
use mctiny_spec::bytes::{KEY_BYTES, Key, concat, key_at, xor};
use mctiny_spec::client::Connection;
use mctiny_spec::cookie::{Secrets, seal_cookie0};
use mctiny_spec::hybrid::client::{open_reply, query_with_cookie};
use mctiny_spec::nonce::{NONCE_BYTES, PREFIX_BYTES, Prefix, join_nonce, prefix_at};
use mctiny_spec::packet::{COOKIE_POSITION, Kind, query_body_bytes};
use mctiny_spec::poly1305::TAG_BYTES;
use mctiny_spec::psk::ID_BYTES;
use mctiny_spec::rotation::{CookieKey, only};
use mctiny_spec::session::client::Channel;
use mctiny_spec::session::{TICKET_BYTES, TicketKind, request_key};
use mctiny_spec::{secretbox, shake::hash};

/// What a later ticket holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    /// C.
    pub prefix: Prefix,
    /// K.
    pub key: Key,
    /// The id of the pre-shared key.
    pub id: Vec<u8>,
    /// The process and the serial number.
    pub stamp: Vec<u8>,
}

impl Ticket {
    /// Reads one that is under the stolen key.
    pub fn open(stolen: &CookieKey, ticket: &[u8]) -> Ticket {
        let (prefix, sealed) = (prefix_at(ticket, 0), &ticket[PREFIX_BYTES..TICKET_BYTES - 1]);
        let nonce = join_nonce(&prefix, COOKIE_POSITION);
        let content = secretbox::open(sealed, &nonce, &hash(&stolen.secret));
        let content = content.expect("a ticket under this key");
        let (id, stamp) = content[KEY_BYTES..].split_at(ID_BYTES);
        Ticket { prefix, key: key_at(&content, 0), id: id.into(), stamp: stamp.into() }
    }

    /// Its bytes under the stolen key.
    pub fn seal(&self, stolen: &CookieKey) -> Vec<u8> {
        let content = [&self.key[..], &self.id, &self.stamp].concat();
        let nonce = join_nonce(&self.prefix, COOKIE_POSITION);
        let sealed = secretbox::seal(&content, &nonce, &hash(&stolen.secret));
        [&self.prefix[..], &sealed, &[stolen.index]].concat()
    }

    /// The state of a client who uses it, and takes `psk` for the pre-shared key.
    pub fn channel(&self, stolen: &CookieKey, psk: &Key) -> Channel {
        let ticket = self.seal(stolen);
        let key = request_key(&self.key, psk, &ticket);
        Channel { key, psk: *psk, kind: TicketKind::Cookie, ticket, process: None, life: 0 }
    }
}

/// A recorded request's box and nonce, around another ticket.
pub fn with_ticket(request: &[u8], ticket: &[u8]) -> Vec<u8> {
    let (rest, nonce) = request.split_at(request.len() - NONCE_BYTES);
    [&rest[..rest.len() - TICKET_BYTES], ticket, nonce].concat()
}

/// The thief's own S and E.
pub const OWN_SECRETS: Secrets = Secrets { packet_key: [3; _], seed: [4; _] };

/// A query whose C0 is forged to hold [`OWN_SECRETS`] under the prefix N. Its body is zeros.
pub fn forged_query(params: &Params, stolen: &CookieKey, prefix: &Prefix, kind: Kind) -> Vec<u8> {
    let cookie = seal_cookie0(&only(*stolen), prefix, &OWN_SECRETS);
    let forged = Connection { packet_key: OWN_SECRETS.packet_key, prefix: *prefix, cookie };
    query_with_cookie(&forged, kind, &vec![0; query_body_bytes(params, kind)])
}

/// Takes the keystream from the C0 that the reply to a [`forged_query`] renews, and reads an
/// overheard C0 with it. That gives its S and E if the two have one key and one nonce.
pub fn read_cookie0(params: &Params, kind: Kind, reply: &[u8], overheard: &[u8]) -> Secrets {
    let (_, body) = open_reply(params, &OWN_SECRETS.packet_key, kind, reply).expect("a reply");
    let keystream = xor(&concat(&OWN_SECRETS.packet_key, &OWN_SECRETS.seed), &body[TAG_BYTES..]);
    let content = xor(&keystream, &overheard[TAG_BYTES..]);
    Secrets { packet_key: key_at(&content, 0), seed: key_at(&content, KEY_BYTES) }
}
