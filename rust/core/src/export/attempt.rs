//! The client's side of one export.

use super::{Message, Reply, Status, exported_key};
use crate::Key;
use core::mem::replace;
use mctiny_kernels::Hasher;

/// After so many confirmations in doubt, the path or the session is the likelier fault.
const ROUNDS: u32 = 3;

/// Why an attempt has ended without a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The last message got no reply.
    Unanswered,
    /// The server knew none of the challenges that it was sent.
    Unknown,
    /// The server exports no keys, or does not know these messages.
    NotOffered,
    /// The server cannot store the key, or has no room.
    Unable,
}

/// What follows a reply.
#[derive(Debug)]
pub enum Step {
    /// Send [`Attempt::message`].
    Send,
    /// The server has handed out this key.
    Key(Key),
    /// The attempt is over. The server may hold a key that the client does not, so try again soon.
    Refused(Refusal),
}

/// An ask and its confirmation, and after a doubt both again. Every method leaves secrets on the stack.
#[derive(Debug)]
pub struct Attempt {
    life: u32,
    doubts: u32,
    message: Message,
}

impl Attempt {
    /// For a key that is to be used for `life` seconds.
    pub fn new(life: u32) -> Attempt {
        Attempt { life, doubts: 0, message: Message::Ask }
    }

    /// What to send, with room for [`REPLY_BYTES`](super::REPLY_BYTES).
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// Takes that message's reply, or `None` if it has ended without one. `share` must be fresh.
    pub fn on_reply(&mut self, hasher: &mut Hasher, reply: Option<&[u8]>, share: Key) -> Step {
        let sent = replace(&mut self.message, Message::Ask);
        let Some(reply) = reply else {
            return match sent {
                Message::Ask => Step::Refused(Refusal::Unanswered),
                Message::Confirm { .. } => self.doubt(Refusal::Unanswered),
            };
        };
        let Reply { status, challenge } = Reply::parse(reply).unwrap_or(Status::NotOffered.into());
        match (status, &sent) {
            (Status::Done, Message::Ask) => {
                self.message = Message::Confirm { challenge, share, life: self.life };
                Step::Send
            }
            (Status::Done, Message::Confirm { challenge, share, .. }) => {
                Step::Key(exported_key(hasher, challenge, share))
            }
            (Status::Unknown, _) => self.doubt(Refusal::Unknown),
            (Status::NotOffered, _) => Step::Refused(Refusal::NotOffered),
            (Status::Unable, _) => Step::Refused(Refusal::Unable),
        }
    }

    fn doubt(&mut self, refusal: Refusal) -> Step {
        self.doubts += 1;
        if self.doubts < ROUNDS { Step::Send } else { Step::Refused(refusal) }
    }
}

#[test]
fn only_a_confirmed_key_is_taken_and_a_doubt_leads_to_a_new_ask() {
    let hasher = &mut Hasher::new(crate::Backend::best()).unwrap();
    let reply = |status: u8, rest: u8| [&[status][..], &[rest; 32]].concat();
    let mut run = |replies: &[Option<alloc::vec::Vec<u8>>]| {
        let (mut attempt, mut sent, mut step) = (Attempt::new(9), alloc::vec![], Step::Send);
        for (share, reply) in (100..).zip(replies) {
            assert!(matches!(step, Step::Send));
            sent.push(attempt.message().write()[0]);
            step = attempt.on_reply(hasher, reply.as_deref(), Key::from(&[share; _]));
        }
        (sent, step)
    };
    let [first, second, done, unknown] =
        [(0, 7), (0, 8), (0, 0), (1, 0)].map(|(status, rest)| Some(reply(status, rest)));
    for (replies, expected) in [
        (&[None][..], Refusal::Unanswered),
        (&[Some(reply(2, 0))], Refusal::NotOffered),
        (&[Some([0].into())], Refusal::NotOffered),
        (&[first.clone(), Some(reply(3, 0))], Refusal::Unable),
        (&[&[first.clone(), unknown.clone()][..]; 3].concat(), Refusal::Unknown),
    ] {
        assert!(matches!(run(replies).1, Step::Refused(refusal) if refusal == expected));
    }
    let other = &mut Hasher::new(crate::Backend::best()).unwrap();
    let expected = exported_key(other, &Key::from(&[8; _]), &Key::from(&[102; _]));
    for doubt in [None, unknown] {
        let (sent, step) = run(&[first.clone(), doubt, second.clone(), done.clone()]);
        assert!(sent == [0, 1, 0, 1] && matches!(step, Step::Key(key) if key.equals(&expected)));
    }
}
