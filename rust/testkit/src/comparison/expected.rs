//! What the spec requires of the driver's verdicts on a batch.

use super::filter::{Plan, Told, serial};
use super::{Answered, Asked, Query, Verdict};
use mctiny::params::{ECHO_BYTES, GRANT_BYTES, SESSION_COOKIE_BYTES};
use mctiny_core::server::Nature;
use mctiny_spec::endpoint::{self, Admission, Inputs, Keys, Suite, is_delivered};
use mctiny_spec::packet::{Kind, classify};
use mctiny_spec::puzzle::{Challenge, accept_challenge};
use mctiny_spec::session::server::{Grant, Request, fits, is_own};
use mctiny_spec::{Params, secretbox, server};

pub struct Expected<'a> {
    pub params: &'a Params,
    pub keys: &'a Keys,
    pub plan: &'a Plan<'a>,
}

impl Expected<'_> {
    /// Checks the verdict in one place, and returns what the filter must have been told for it.
    pub fn check(&self, place: usize, query: &Query, verdict: &Verdict) -> Vec<Told> {
        let (datagram, answered) = (&query.datagram, verdict.as_ref().ok());
        let request = self.plan.requests[place].as_ref();
        let admission = self.plan.serial(place).map(|serial| self.plan.admission(serial));
        let inputs = Inputs {
            challenge: answered.and_then(|it| self.challenge(datagram, it)),
            grant: self.grant(request, answered),
            admission: admission.cloned().unwrap_or(Admission::Fresh),
            ..query.inputs.clone()
        };
        let expected = endpoint::respond_or_drop(self.params, self.keys, &inputs, datagram);
        let expected = expected.as_ref().map_err(|reason| format!("{reason:?}"));
        assert_eq!(verdict.as_ref().map(|it| &it.reply).map_err(|it| format!("{it:?}")), expected);
        if let Some(answered) = answered {
            let delivered = request.filter(|request| is_delivered(&inputs, request));
            assert_eq!(answered.asked, delivered.map(asked));
            let is_served = inputs.challenge.is_none();
            let key = is_served.then(|| self.session_key(datagram, &answered.reply));
            assert_eq!(answered.session_key, key.flatten());
            let nature = request.map_or(Nature::Answer, |request| nature(request, &inputs));
            assert!(!is_served || answered.nature == nature, "{:?} is {nature:?}", answered.nature);
        }
        request.map(|request| told(request, &inputs, answered)).unwrap_or_default()
    }

    /// The spec leaves it to the driver when to challenge, and on what terms.
    fn challenge(&self, query: &[u8], answered: &Answered) -> Option<Challenge> {
        let Nature::Challenge { bits, .. } = answered.nature else { return None };
        let query = classify(self.params, query).unwrap();
        let challenge = accept_challenge(query.kind, &query.prefix, &answered.reply);
        assert_eq!(challenge.as_ref().map(|it| it.bits), Some(bits));
        challenge
    }

    /// It also leaves open which request gets which grant. The life in a reply tells that.
    fn grant(&self, request: Option<&Request>, answered: Option<&Answered>) -> Grant {
        let life = request.zip(answered).and_then(|(request, answered)| {
            let (rest, nonce) = answered.reply.split_last_chunk()?;
            let sealed = rest.split_last_chunk::<ECHO_BYTES>()?.0;
            secretbox::open(sealed, nonce, &request.reply_key)?.get(GRANT_BYTES - 1).copied()
        });
        self.plan.grant(life.map_or(0, |life| life.wrapping_sub(self.plan.grant(0).life)))
    }

    /// The Z in the spec's reply, if that ends an exchange.
    fn session_key(&self, query: &[u8], reply: &[u8]) -> Option<[u8; 32]> {
        let query = classify(self.params, query).unwrap();
        let suite = match query.kind {
            Kind::Finish => Suite::Plain,
            Kind::Combine => Suite::Hybrid,
            _ => return None,
        };
        let ring = endpoint::cookie_keys(self.keys, suite);
        let secrets = server::open_cookie(&ring, &query.prefix, &query.key_source).unwrap();
        let (sealed, nonce) = reply.split_last_chunk().unwrap();
        let body = secretbox::open(sealed, nonce, &secrets.packet_key).unwrap();
        let cookie = &body[..SESSION_COOKIE_BYTES];
        Some(crate::session_key(self.keys, suite, nonce.first_chunk().unwrap(), cookie).unwrap())
    }
}

fn asked(request: &Request) -> Asked {
    let message = request.message.clone().unwrap();
    Asked { message, client: request.holder.client, room: request.room }
}

/// That of the reply to a request.
fn nature(request: &Request, inputs: &Inputs) -> Nature {
    match &inputs.admission {
        _ if request.message.is_none() => Nature::KeepAlive,
        _ if !is_own(request, &inputs.grant) => Nature::Elsewhere,
        Admission::Kept(reply) if fits(request, reply) => Nature::Resent,
        Admission::Fresh => Nature::Answer,
        Admission::Forgotten => Nature::Forgotten,
        _ => Nature::Lost,
    }
}

/// Each new ticket has a grant of its own. The filter hears only of its own process's tickets, is
/// asked only about messages, and gets the reply to each that was delivered.
fn told(request: &Request, inputs: &Inputs, answered: Option<&Answered>) -> Vec<Told> {
    let (next, sealed) =
        (serial(&inputs.grant.stamp), answered.filter(|it| it.nature != Nature::Resent));
    let mut told = Vec::from_iter(sealed.map(|_| Told::Granted(next)));
    if let Some(stamp) = request.holder.stamp.as_ref().filter(|_| is_own(request, &inputs.grant)) {
        let serial = serial(stamp);
        told.push(Told::Acknowledge(serial));
        told.extend(request.message.as_ref().map(|_| Told::Admit(serial)));
        let delivered = sealed.filter(|_| is_delivered(inputs, request));
        told.extend(delivered.map(|it| Told::Finish { serial, next, reply: it.reply.clone() }));
    }
    told
}
