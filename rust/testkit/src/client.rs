//! The client's packet handling.

use crate::driver;
use crate::script::Script;
use crate::world::{PARAMS, RUNS, Run, WORLD};
use mctiny::{Backend, Suite};
use mctiny_core::Kind;
use mctiny_core::client::{Accepted, Refusal};
use mctiny_core::packet::Position;
use mctiny_spec::client as plain;
use mctiny_spec::hybrid::client as hybrid;
use mctiny_spec::nonce::Position as PlainPosition;
use mctiny_spec::packet::Kind as Step;

/// The session key if the exchange is over, or the name of the spec's refusal.
type Verdict = Result<Option<[u8; 32]>, String>;

const IGNORED: &str = "NotAReply";

/// Takes a client to some step of an honest exchange, and gives it a changed reply there. It must
/// judge that as the spec does. If it ignores it, it must still finish with the right key.
pub fn run(input: &[u8]) -> Vec<String> {
    let mut script = Script(input);
    let run = &RUNS[script.choose(RUNS.len())];
    let stop = run.samples[script.choose(run.samples.len())];
    let mut client = driver::exchange(PARAMS, Backend::best(), &run.client);
    let mut outcome = String::new();
    for (at, packet) in run.packets.iter().enumerate() {
        assert_eq!(client.query(packet.position).as_ref(), Some(&packet.query));
        if at == stop {
            assert_eq!(verdict(client.accept(input)), expected(run, packet.position, input));
            let reply = script.packet(&packet.reply, 0, &run.reply_key(packet.position));
            let found = verdict(client.accept(&reply));
            assert_eq!(found, expected(run, packet.position, &reply));
            outcome = found
                .clone()
                .map_or_else(|why| why, |key| format!("accepted, over: {}", key.is_some()));
            if outcome != IGNORED {
                // A failure or a session leaves nothing to ask with.
                assert_eq!(client.query(Position::of(Kind::Open)).is_some(), found == Ok(None));
                run.packets.iter().for_each(|packet| drop(client.query(packet.position)));
                break;
            }
        }
        let key = verdict(client.accept(&packet.reply)).unwrap();
        assert_eq!(key, (at + 1 == run.packets.len()).then_some(run.session.key));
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

fn expected(run: &Run, position: Position, reply: &[u8]) -> Verdict {
    let (params, own, key) = (&WORLD.params, &run.connection, &run.reply_key(position));
    let opens = |opened: Option<_>| opened.map(|_| None).ok_or(IGNORED.into());
    let as_plain = |position| opens(plain::open_reply(params, key, position, reply));
    let as_hybrid = |step| opens(hybrid::open_reply(params, key, step, reply));
    match (position.kind, run.suite) {
        (Kind::Open, Suite::Plain) => as_plain(PlainPosition::Open),
        (Kind::Open, Suite::Hybrid) => as_hybrid(Step::Open),
        (Kind::Block, _) => {
            as_plain(PlainPosition::Block(position.row.into(), position.column.into()))
        }
        (Kind::Piece, _) => as_plain(PlainPosition::Piece(position.row.into())),
        (Kind::Reopen, _) => as_hybrid(Step::Reopen),
        (Kind::Deposit, _) => as_hybrid(Step::Deposit),
        (Kind::Offer, _) => hybrid::accept_offer(params, own, &run.client.deposit_random, reply)
            .map(|_| None)
            .map_err(|why| format!("{why:?}")),
        (Kind::Finish, _) => {
            plain::accept_reply3(params, own, &WORLD.short_term.secret_key, &run.syndrome, reply)
                .map(|session| Some(session.key))
                .map_err(|why| format!("{why:?}"))
        }
        _ => {
            let (scalar, deposit) = (&run.client.combining_scalar, run.deposit.as_ref().unwrap());
            hybrid::accept_combine(
                params,
                own,
                &run.syndrome,
                &WORLD.short_term,
                scalar,
                deposit,
                reply,
            )
            .map(|session| Some(session.key))
            .map_err(|why| format!("{why:?}"))
        }
    }
}
