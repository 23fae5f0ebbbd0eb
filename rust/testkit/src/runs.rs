//! Honest exchanges to change packets of: one in each suite, for each kind of server.

use crate::comparison::{Comparison, Query};
use crate::{Identity, SMALL};
use mctiny::{Backend, Suite};
use mctiny_reference::exchange::{Client, Outcome};
use mctiny_reference::{expand_array, session::example_clients};
use mctiny_spec::packet::Kind;
use mctiny_spec::psk::{Clients, packet_key};
use mctiny_spec::rotation::{CookieKeys, first_keys};
use std::mem::discriminant;
use std::sync::LazyLock;

/// The cookie keys of their server.
pub static ISSUER: LazyLock<CookieKeys> = LazyLock::new(|| first_keys(&expand_array("s")));
/// For each of the [`example_clients`], and then for each suite.
pub static RUNS: LazyLock<[[Run; 2]; 3]> =
    LazyLock::new(|| example_clients().map(|it| Suite::ALL.map(|suite| Run::new(suite, &it))));

pub struct Run {
    pub clients: Clients,
    pub client: Client<'static>,
    pub outcome: Outcome,
    /// The indices of the first and the last packet of each kind.
    pub samples: Vec<usize>,
}

impl Run {
    fn new(suite: Suite, clients: &Clients) -> Run {
        let identity = Identity::in_suite(SMALL, suite);
        let client = identity.client(match clients {
            Clients::Anyone => None,
            Clients::Shared(key) => Some(*key),
            Clients::Named(keys) => Some(keys[1]),
        });
        let mut server = Comparison::new(SMALL, [Backend::best()], &[identity], clients, &ISSUER);
        let draws = Query::seeded(&identity.spec, "run", Vec::new());
        let outcome =
            client.run(|_, query| server.answer(&[draws.with(query)]).remove(0).unwrap().reply);
        let kind = |at: usize| outcome.packets.get(at).map(|(kind, _)| discriminant(kind));
        let is_edge = |&at: &usize| at == 0 || kind(at - 1) != kind(at) || kind(at + 1) != kind(at);
        let samples = (0..outcome.packets.len()).filter(is_edge).collect();
        Run { clients: clients.clone(), client, outcome, samples }
    }

    /// The keys of a query's box and of its reply's.
    pub fn keys(&self, kind: Kind) -> [[u8; 32]; 2] {
        let (opened, own) = (self.outcome.opened.packet_key, self.outcome.connection.packet_key);
        match kind {
            Kind::Open => [packet_key(self.client.psk, &self.client.opening.key), opened],
            Kind::Reopen => [opened, own],
            _ => [own; 2],
        }
    }
}
