//! Calls of the packet handler that go all the way through each step. Random bytes would fail its
//! first check, so each workspace holds authentic queries, and noise in every other byte.

use super::Call;
use crate::handler::parties::Parties;
use mctiny_kernels::params::workspace::{CURRENT, Flag, LANES, Slot, Step, Workspace};
use mctiny_kernels::params::{KEY_BYTES, NONCE_BYTES, Params, TICKET_BYTES};
use mctiny_spec::endpoint::{self, Suite};
use mctiny_spec::packet::Kind;
use mctiny_spec::session::{TicketKind, request_key};
use mctiny_spec::{labels, shake::hash};

/// Two neighbours, one that stands alone, and one whose tag is wrong.
const GOOD_LANES: u32 = 1 << 0 | 1 << 1 | 1 << (LANES - 1);
const BAD_LANE: usize = 2;

fn kind_of(step: Step, set: &Params) -> Kind {
    match step {
        Step::PlainOpen | Step::HybridOpen | Step::NameClient => Kind::Open,
        Step::Block => Kind::Block(0, 0),
        Step::Piece => Kind::Piece(set.pieces() - 1),
        Step::Finish => Kind::Finish,
        Step::Reopen => Kind::Reopen,
        Step::Offer => Kind::Offer,
        Step::Deposit => Kind::Deposit,
        Step::Combine => Kind::Combine,
        Step::PlainTicket => Kind::Request(TicketKind::Plain),
        Step::HybridTicket => Kind::Request(TicketKind::Hybrid),
        Step::Ticket | Step::RequestKeys | Step::Request | Step::NextTicket | Step::Answer => {
            Kind::Request(TicketKind::Cookie)
        }
    }
}

fn workspace(set: &Params, parties: &Parties, noise: &[u8], step: Step, query: &[u8]) -> Vec<u8> {
    let layout = Workspace::of(set);
    let mut bytes = noise.repeat(layout.bytes().div_ceil(noise.len()));
    let mut put = |lane: usize, slot: Slot, at: usize, value: &[u8]| {
        let start = lane * layout.record_bytes() + layout.slot(slot).start + at;
        bytes[start..][..value.len()].copy_from_slice(value);
    };
    let [plain, hybrid] =
        [Suite::Plain, Suite::Hybrid].map(|it| endpoint::cookie_keys(&parties.keys, it).current);
    let opening =
        hash(&[&hybrid.secret[..], &labels::label(labels::HYBRID_OPENING_COOKIE)].concat());
    for lane in 0..=CURRENT {
        put(lane, Slot::RingIndex, 0, &[plain.index, u8::from(lane == 1 || lane == CURRENT)]);
    }
    for (slot, key) in [
        (Slot::PlainSecrets, plain.secret),
        (Slot::HybridSecrets, hybrid.secret),
        (Slot::PlainKeys, hash(&plain.secret)),
        (Slot::HybridKeys, hash(&hybrid.secret)),
        (Slot::OpeningKeys, opening),
    ] {
        [1, CURRENT].into_iter().for_each(|lane| put(lane, slot, 0, &key));
    }
    let keys = &endpoint::session_keys(&parties.keys);
    let request = matches!(step, Step::RequestKeys | Step::Request)
        .then(|| mctiny_reference::session::open(keys, query).unwrap());
    let (start, id) = (layout.long_bytes - query.len(), parties.client.1.expose());
    for lane in [0, 1, BAD_LANE, LANES - 1] {
        put(lane, Slot::Packet, start, query);
        put(lane, Slot::KemKey, 0, &parties.kem_key);
        put(lane, Slot::Psk, 0, parties.client.0.expose());
        put(lane, Slot::PskId, 0, id);
        if let Some(request) = &request {
            put(lane, Slot::Content, 0, &request.holder.key);
            put(lane, Slot::Content, KEY_BYTES, id);
            let ticket = &query[query.len() - NONCE_BYTES - TICKET_BYTES..][..TICKET_BYTES];
            let key = request_key(&request.holder.key, parties.client.0.expose(), ticket);
            put(lane, Slot::PacketKey, 0, &key);
        }
    }
    put(BAD_LANE, Slot::Packet, start, &[!query[0]]);
    bytes
}

/// For each step, with and without asking, one call for each of the `secrets`.
pub fn calls(set: &Params, secrets: &[Vec<u8>]) -> impl Iterator<Item = Vec<Call>> {
    let parties = Vec::from_iter((0..secrets.len()).map(|at| Parties::new(set, &at.to_string())));
    let server = [Flag::ServesPlain, Flag::ServesHybrid, Flag::NeedsPsk, Flag::NamedKeys];
    let flags = server.map(|flag| flag as u64).iter().sum::<u64>()
        + u64::from(set.kem.confirmation) * Flag::Confirmation as u64;
    let asked = [
        Step::PlainOpen,
        Step::HybridOpen,
        Step::Reopen,
        Step::Offer,
        Step::Deposit,
        Step::Combine,
    ];
    let steps = Step::ALL.map(|step| (step, flags)).into_iter();
    steps.chain(asked.map(|step| (step, flags + Flag::Asking as u64))).map(move |(step, flags)| {
        let lanes = GOOD_LANES | 1 << BAD_LANE;
        let opens_no_query = matches!(
            step,
            Step::NameClient
                | Step::PlainTicket
                | Step::HybridTicket
                | Step::Ticket
                | Step::RequestKeys
                | Step::NextTicket
                | Step::Answer
        );
        let call = |(parties, noise): (&Parties, &Vec<u8>)| {
            let query = parties.query(kind_of(step, set));
            Call {
                arrays: vec![workspace(set, parties, noise, step, &query)],
                counts: vec![lanes.into(), step as u64, query.len() as u64, flags],
                verdict: Some(if opens_no_query { lanes } else { GOOD_LANES }),
            }
        };
        parties.iter().zip(secrets).map(call).collect()
    })
}
