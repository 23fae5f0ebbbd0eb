//! The spec's parties to a session or a download.

use crate::{expand, expand_array, server_keys};
use mctiny_spec::client::Session;
use mctiny_spec::download::Named;
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{CookieKeys, first_keys};
use mctiny_spec::server::{DropReason, Randomness};
use mctiny_spec::session::server::{self, Grant, Keys, Request};
use mctiny_spec::session::{MESSAGE_ID_BYTES, Message, PROCESS_BYTES, STAMP_BYTES, TicketKind};
use mctiny_spec::{Params, cookie, endpoint, hybrid, packet};

/// One of each kind.
pub fn example_clients() -> [Clients; 3] {
    let keys = ["psk a", "psk b", "psk c"].map(expand_array);
    [Clients::Anyone, Clients::Shared(keys[0]), Clients::Named(keys.into())]
}

/// What a server holds for sessions, given its cookie keys before any label.
pub fn session_keys(clients: &Clients, ring: &CookieKeys) -> Keys {
    endpoint::session_keys(&server_keys(clients.clone(), ring))
}

/// A set for sessions and downloads, whose packets are the same in all.
pub fn any_params() -> Params {
    crate::spec_params(&mctiny_params::SETS[0])
}

/// A message with the id that a label stands for.
pub fn message(bytes: &[u8], label: &str) -> Message {
    Message { id: expand(&format!("{label}/id"), MESSAGE_ID_BYTES), bytes: bytes.to_vec() }
}

/// What the process of this name draws and grants for the request that a label stands for. The
/// ticket is unused, and the answer is empty.
pub fn inputs(process: &str, label: &str) -> endpoint::Inputs {
    let draw = |what| expand_array(&format!("{label}/{what}"));
    let [life] = expand_array(&format!("{label}/life"));
    let mut stamp: [u8; STAMP_BYTES] = expand_array(&format!("{label}/stamp"));
    stamp[..PROCESS_BYTES].copy_from_slice(&expand(&format!("process/{process}"), PROCESS_BYTES));
    let usual = crate::inputs(Randomness { seed: [0; _], prefix: draw("reply") });
    endpoint::Inputs { cookie_prefix: draw("cookie"), grant: Grant { stamp, life }, ..usual }
}

/// The request in a datagram.
pub fn open(keys: &Keys, datagram: &[u8]) -> Result<Request, DropReason> {
    server::open(keys, &packet::classify(&any_params(), datagram)?)
}

/// The reply of a server that has these public keys, and no identity.
pub fn chunk(public_keys: &[Vec<u8>], datagram: &[u8]) -> Option<Vec<u8>> {
    download(public_keys, &[], datagram)
}

/// The same for one that has only these records.
pub fn record_chunk(records: &[Named], datagram: &[u8]) -> Option<Vec<u8>> {
    download(&[], records, datagram)
}

fn download(public_keys: &[Vec<u8>], records: &[Named], datagram: &[u8]) -> Option<Vec<u8>> {
    let keys = server_keys(Clients::Anyone, &first_keys(&[0; _]));
    let keys = endpoint::Keys { public_keys: public_keys.into(), records: records.into(), ..keys };
    let inputs = crate::inputs(Randomness { seed: [0; _], prefix: [0; _] });
    endpoint::respond(&any_params(), &keys, &inputs, datagram)
}

/// What a client has after an exchange of the suite `kind`.
pub fn after_exchange(keys: &Keys, kind: TicketKind, label: &str) -> Session {
    let (key, prefix) = (expand_array(&format!("{label}/Z")), expand_array(&format!("{label}/M")));
    ending_in(keys, kind, key, prefix)
}

/// The same with this Z and this M.
pub fn ending_in(keys: &Keys, kind: TicketKind, key: [u8; 32], prefix: [u8; 22]) -> Session {
    let cookie = match kind {
        TicketKind::Hybrid => {
            let ring = hybrid::cookie::cookie_keys(&keys.cookie_keys);
            hybrid::cookie::seal_session_cookie(&ring, &prefix, &key)
        }
        _ => cookie::seal_session_cookie(&keys.cookie_keys, &prefix, &key),
    };
    Session { key, cookie, prefix }
}
