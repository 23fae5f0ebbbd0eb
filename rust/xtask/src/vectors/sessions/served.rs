//! Gives one request to a server, and records all that its reply depends on.

use crate::vectors::format::merge;
use hex::encode as hex;
use mctiny_reference::session::{any_params, open, session_keys};
use mctiny_reference::{server_keys, vectors::reason_name};
use mctiny_spec::endpoint::{Admission, Inputs, is_delivered, respond_or_drop};
use mctiny_spec::{psk::Clients, rotation::CookieKeys, server::DropReason, session::Answer};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub struct Server<'a> {
    pub policy: &'a Clients,
    /// The cookie keys after each number of rotations.
    pub rings: &'a [CookieKeys],
    pub rotations: usize,
}

impl Server<'_> {
    /// The fields of a step or a case, and the outcome.
    pub fn serve(&self, inputs: &Inputs, request: &[u8]) -> (Value, Result<Vec<u8>, DropReason>) {
        let ring = &self.rings[self.rotations];
        let keys = server_keys(self.policy.clone(), ring);
        let outcome = respond_or_drop(&any_params(), &keys, inputs, request);
        let opened = open(&session_keys(self.policy, ring), request);
        let admission = match &inputs.admission {
            Admission::Kept(reply) => json!({"admission": "kept", "kept": hex(reply)}),
            other => json!({"admission": reason_name(other)}),
        };
        let given = json!({
            "answer": answer_to_json(&inputs.answer), "stamp": hex(inputs.grant.stamp),
            "life": inputs.grant.life, "cookie_prefix": hex(inputs.cookie_prefix),
            "reply_prefix": hex(inputs.randomness.prefix),
            "delivered": opened.is_ok_and(|request| is_delivered(inputs, &request)),
        });
        let result = match &outcome {
            Ok(reply) => {
                assert!(reply.len() <= request.len());
                json!({"reply": hex(reply)})
            }
            Err(reason) => json!({"drop": reason_name(reason)}),
        };
        let asked = json!({"rotations": self.rotations, "request": hex(request)});
        (merge([asked, admission, given, result]), outcome)
    }
}

/// An answer as the vectors have it.
pub fn answer_to_json(answer: &Answer) -> Value {
    match answer {
        Answer::Message(bytes) => json!({"kind": 0, "message": hex(bytes)}),
        Answer::Empty => json!({"kind": 1}),
        Answer::Elsewhere => json!({"kind": 2}),
        Answer::TooLong(length) => json!({"kind": 3, "length": length}),
        Answer::Lost => json!({"kind": 4}),
        Answer::Forgotten => json!({"kind": 5}),
    }
}
