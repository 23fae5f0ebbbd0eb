//! The client's packet handling.

use super::script::Script;
use crate::runs::{RUNS, Run};
use crate::{SMALL, driver};
use mctiny::Backend;
use mctiny_core::client::{Accepted, Refusal};
use mctiny_spec::packet::Kind;

/// The session key if the exchange is over, or the name of the spec's refusal.
type Verdict = Result<Option<[u8; 32]>, String>;

const IGNORED: &str = "NotAReply";

/// Takes a client to some step of an honest exchange, and gives it a changed reply there. It must
/// judge that as the spec does. If it ignores it, it must still finish with the right key.
pub fn run(input: &[u8]) -> Vec<String> {
    let mut script = Script(input);
    let run = script.pick(RUNS.as_flattened());
    let (stop, packets) = (*script.pick(&run.samples), &run.outcome.packets);
    let mut client = driver::exchange(SMALL, Backend::best(), &run.client);
    let mut outcome = String::new();
    for (at, (kind, [query, honest])) in packets.iter().enumerate() {
        assert_eq!(client.query(driver::position(*kind)).as_ref(), Some(query));
        if at == stop {
            assert_eq!(verdict(client.accept(input)), expected(run, *kind, input));
            let reply = script.packet(honest, 0, &run.keys(*kind)[1]);
            let found = verdict(client.accept(&reply));
            assert_eq!(found, expected(run, *kind, &reply));
            outcome = found
                .clone()
                .map_or_else(|why| why, |key| format!("accepted, over: {}", key.is_some()));
            if outcome != IGNORED {
                // A failure or a session leaves nothing to ask with.
                assert_eq!(client.query(driver::position(Kind::Open)).is_some(), found == Ok(None));
                packets.iter().for_each(|(kind, _)| drop(client.query(driver::position(*kind))));
                break;
            }
        }
        let key = verdict(client.accept(honest)).unwrap();
        assert_eq!(key, (at + 1 == packets.len()).then_some(run.outcome.session.key));
    }
    vec![outcome]
}

fn verdict(accepted: Result<Accepted, Refusal>) -> Verdict {
    match accepted {
        Ok(Accepted::Step(_)) => Ok(None),
        Ok(Accepted::Session(session)) => Ok(Some(*session.key.expose())),
        Err(fatal @ (Refusal::WrongSyndrome | Refusal::BadCiphertext | Refusal::BadKey)) => {
            Err(format!("{fatal:?}"))
        }
        Err(_) => Err(IGNORED.into()),
    }
}

fn expected(run: &Run, kind: Kind, reply: &[u8]) -> Verdict {
    let mut known = run.outcome.clone();
    run.client.accept(&mut known, kind, reply).map_err(|why| format!("{why:?}"))?;
    Ok(matches!(kind, Kind::Finish | Kind::Combine).then_some(known.session.key))
}
