//! The server's packet handling.

use crate::driver;
use crate::script::Script;
use crate::world::{PARAMS, POLICIES, RUNS, WORLD};
use mctiny::Backend;
use mctiny::state::LongTermKeys;
use mctiny_core::server::{Endpoint, Keys};
use mctiny_reference::identity;
use mctiny_spec::{endpoint, psk::holders, rotation::CookieKeys};
use std::sync::LazyLock;

const MAX_BATCH: usize = 40;
/// Whether the server has the plain identity, and the hybrid one.
const SUITES: [[bool; 2]; 4] = [[true, true], [true, false], [false, true], [false, false]];

pub(crate) static IDENTITIES: LazyLock<[LongTermKeys; 4]> = LazyLock::new(|| {
    SUITES.map(|served| {
        let files = [&WORLD.plain, &WORLD.hybrid.files].into_iter().zip(served);
        driver::identities(
            PARAMS,
            &Vec::from_iter(files.filter_map(|(files, on)| on.then_some(files))),
        )
    })
});

/// Gives a batch to a server of any suites, policy, key age and back end. Each datagram must get
/// the spec's reply, or be dropped for the spec's reason.
pub fn run(input: &[u8]) -> Vec<String> {
    let mut script = Script(input);
    // Most batches go to a server that can answer them.
    let [served, age] = [4, 3].map(|count| script.choose(2 * count).saturating_sub(count));
    let (psk, cookie_keys) = (POLICIES[script.choose(2)], WORLD.cookie_keys[age]);
    let backends: Vec<_> = Backend::available().collect();
    let mut server = Endpoint::new(PARAMS, backends[script.choose(backends.len())]).unwrap();
    let mut batch = Vec::new();
    while !script.0.is_empty() && batch.len() < MAX_BATCH {
        let run = &RUNS[script.choose(RUNS.len())];
        let packet = &run.packets[run.samples[script.choose(run.samples.len())]];
        let (key, clear_bytes) = run.query_form(packet.position);
        batch.push(script.packet(&packet.query, clear_bytes, &key));
    }
    batch.push(input.to_vec());

    let batch: Vec<_> = batch.iter().map(Vec::as_slice).collect();
    let keys = Keys { identities: &IDENTITIES[served], ring: &driver::ring(&cookie_keys, psk) };
    let answers = driver::answer(&mut server, keys, WORLD.drawn, &batch);
    let spec_keys = spec_keys(served, psk, cookie_keys);
    let compare = |(datagram, answer): (&[u8], driver::Answer)| {
        let expected = endpoint::respond_or_drop(
            &WORLD.params,
            &spec_keys,
            &crate::inputs(WORLD.drawn),
            datagram,
        );
        let reply = answer.map(|(reply, _)| reply).map_err(|reason| format!("{reason:?}"));
        assert_eq!(reply, expected.map_err(|reason| format!("{reason:?}")));
        assert!(reply.as_ref().map_or(0, Vec::len) <= datagram.len());
        reply.map_or_else(|reason| reason, |reply| format!("a reply of {}", reply.len()))
    };
    batch.into_iter().zip(answers).map(compare).collect()
}

/// What the spec's server holds where the driver's has `IDENTITIES[served]`.
pub(crate) fn spec_keys(
    served: usize,
    psk: Option<[u8; 32]>,
    cookie_keys: CookieKeys,
) -> endpoint::Keys {
    endpoint::Keys {
        plain: Vec::from_iter(SUITES[served][0].then(|| identity(&WORLD.plain))),
        hybrid: Vec::from_iter(SUITES[served][1].then(|| WORLD.hybrid.secret.clone())),
        public_keys: Vec::new(),
        clients: holders(psk),
        cookie_keys,
    }
}
