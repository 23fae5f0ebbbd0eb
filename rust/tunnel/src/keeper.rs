//! A client's tunnel, and the orders that open it, renew its keys, and find out that it is gone.

use crate::Side;
use crate::keys::Root;
use crate::order::{Name, ORDER_BYTES, Order, Purpose, Verdict};
use crate::packet::Workspace;
use crate::quota::{Limits, Quota};
use crate::schedule::Keys;
use crate::stack::cleanly;
use crate::tunnel::{Ending, IDLE_TIMEOUT, Tunnel};
use mctiny_kernels::{Key, Secret};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The pause after a refusal doubles between these. While a stream waits, it is the least.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const MOST_PAUSE: Duration = Duration::from_secs(60);
/// A session makes its next exchange only if it has a message in the last twelfth of its time.
const NOTICE_PARTS: u32 = 13;

/// Why a client's tunnel is gone, or was never opened. Each of its streams is then to be reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// The order for it got no reply.
    Unanswered,
    /// The reply was no verdict.
    NotOffered,
    /// The server has refused another tunnel.
    Full,
    /// The server no longer holds it.
    Forgotten,
    /// No exchange has renewed its keys in time.
    Unrenewed,
    /// It has ended by itself.
    Ended(Ending),
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Trouble::Unanswered => "the server has not answered the request for a tunnel",
            Trouble::NotOffered => "the server offers no tunnels; start it with --forward",
            Trouble::Full => "the server is at its limit of tunnels, in all or for this client",
            Trouble::Forgotten => "the server no longer holds the tunnel, as after a restart",
            Trouble::Unrenewed => "no exchange has renewed the tunnel's keys in time",
            Trouble::Ended(ending) => return ending.fmt(f),
        })
    }
}

/// What a session's exchange has told a client.
#[derive(Clone, Copy)]
struct Exchange {
    ended: Instant,
    /// The longest datagram, and the cookie interval.
    terms: (usize, Duration),
}

/// Keeps one tunnel open. Its caller sends each [order](Self::poll_order) as a message of its session,
/// and passes on the reply. The keys and the order's share are allocated in those two calls alone.
pub struct Keeper {
    /// The present one. It takes streams before it has been granted.
    pub tunnel: Tunnel,
    quota: Arc<Quota>,
    renewal: Duration,
    exchange: Option<Exchange>,
    /// The end of the exchange that the tunnel's keys come from.
    keyed: Option<Instant>,
    /// The order that awaits its reply, and the same for the keys that it would bring. There is no
    /// order if the tunnel that it was for is gone.
    asked: Option<(Option<Box<Order>>, Instant)>,
    not_before: Instant,
    pause: Duration,
    /// When the last order ended, and whether with a reply that is no verdict.
    answered: Instant,
    was_put_off: bool,
}

impl Keeper {
    /// `renewal` is how long a session lasts.
    pub fn new(limits: Limits, renewal: Duration, now: Instant) -> Keeper {
        let quota = Quota::new(limits);
        Keeper {
            tunnel: Tunnel::new(Side::Client, quota.clone(), now),
            quota,
            renewal,
            exchange: None,
            keyed: None,
            asked: None,
            not_before: now,
            pause: LEAST_PAUSE,
            answered: now,
            was_put_off: false,
        }
    }

    /// What its streams count against.
    pub fn quota(&self) -> &Quota {
        &self.quota
    }

    /// Says that the session has made an exchange, under a set with this longest datagram and this
    /// cookie interval.
    pub fn handle_exchange(&mut self, now: Instant, limit: usize, interval: Duration) {
        self.exchange = Some(Exchange { ended: now, terms: (limit, interval) });
        self.not_before = now;
    }

    /// Whether the tunnel's keys come from an earlier exchange than the last.
    pub fn awaits_renewal(&self) -> bool {
        self.keyed.zip(self.exchange).is_some_and(|(keyed, exchange)| keyed < exchange.ended)
    }

    /// The next order, and when it is due.
    fn next(&self) -> Option<(Instant, Purpose)> {
        let exchange = self.exchange.filter(|_| self.asked.is_none())?;
        let Some(keyed) = self.keyed else {
            let soonest = if self.tunnel.is_idle() { self.not_before } else { self.answered };
            return Some((self.not_before.min(soonest + LEAST_PAUSE), Purpose::Open));
        };
        if keyed < exchange.ended {
            return Some((self.not_before, Purpose::Renew));
        }
        let notice = keyed.checked_add(self.renewal - self.renewal / NOTICE_PARTS);
        let due = self.tunnel.falls_silent().into_iter().chain(notice).min()?;
        Some((due.max(self.answered + self.tunnel.patience()), Purpose::Probe))
    }

    fn expires(&self) -> Option<Instant> {
        self.keyed?.checked_add(self.renewal)?.checked_add(IDLE_TIMEOUT)
    }

    /// When something is due next, for the tunnel too.
    pub fn poll_timeout(&mut self) -> Option<Instant> {
        let own = [self.next().map(|(due, _)| due), self.expires()];
        own.into_iter().chain([self.tunnel.poll_timeout()]).flatten().min()
    }

    /// Whether [`poll_order`](Self::poll_order) has one.
    pub fn has_order(&self, now: Instant) -> bool {
        self.next().is_some_and(|(due, _)| due <= now)
    }

    /// The order that is due, if one is. `share` must be fresh and secret.
    pub fn poll_order(&mut self, now: Instant, share: Key) -> Option<Secret<ORDER_BYTES>> {
        let (_, purpose) = self.next().filter(|(due, _)| *due <= now)?;
        let Exchange { ended, terms: (limit, _) } = self.exchange?;
        let name = self.tunnel.keys.as_ref().map_or(Name::default(), |keys| keys.name.clone());
        let share = if purpose == Purpose::Probe { Key::default() } else { share };
        let order = Box::new(Order { purpose, name, share, limit });
        let message = order.write();
        self.asked = Some((Some(order), ended));
        Some(message)
    }

    /// Takes the reply to the last order, or `None` if there was none.
    pub fn handle_reply(
        &mut self,
        work: &mut Workspace,
        now: Instant,
        reply: Option<&[u8]>,
    ) -> Result<(), Trouble> {
        let (Some((Some(order), exchanged)), Some(exchange)) = (self.asked.take(), self.exchange)
        else {
            return Ok(());
        };
        (self.answered, self.not_before) = (now, now + LEAST_PAUSE);
        let verdict = reply.map(Verdict::parse);
        let was_put_off = std::mem::replace(&mut self.was_put_off, matches!(verdict, Some(None)));
        let trouble = match (order.purpose, verdict) {
            (Purpose::Probe, Some(Some(Verdict::Granted(_)))) => return Ok(()),
            (_, Some(Some(Verdict::Granted(share)))) => {
                let hasher = &mut work.hasher;
                match &mut self.tunnel.keys {
                    Some(keys) => {
                        cleanly(|| {
                            let root = Root::new(hasher, &order, &share);
                            keys.renew(hasher, now, &root);
                        });
                        self.tunnel.nudge(now);
                    }
                    None => {
                        let mut keys = cleanly(|| Box::new(Keys::blank(now)));
                        cleanly(|| {
                            let root = Root::new(hasher, &order, &share);
                            keys.start(hasher, now, &root, (Side::Client, exchange.terms.1));
                        });
                        cleanly(|| self.tunnel.start(now, keys, order.limit));
                    }
                }
                (self.keyed, self.pause) = (Some(exchanged), LEAST_PAUSE);
                return Ok(());
            }
            (_, Some(Some(Verdict::Unknown))) => {
                self.not_before = now;
                Trouble::Forgotten
            }
            (Purpose::Renew | Purpose::Probe, None | Some(Some(Verdict::Full))) => return Ok(()),
            // A server gives none at the moment when it reads the client's key again.
            (Purpose::Renew | Purpose::Probe, Some(None)) if !was_put_off => return Ok(()),
            (Purpose::Open, None) => Trouble::Unanswered,
            (_, Some(verdict)) => {
                (self.not_before, self.pause) = (now + self.pause, MOST_PAUSE.min(2 * self.pause));
                if verdict.is_some() { Trouble::Full } else { Trouble::NotOffered }
            }
        };
        self.replace(now);
        Err(trouble)
    }

    /// Replaces the tunnel if it is over. Call this after all that it has to send has been sent.
    pub fn settle(&mut self, now: Instant) -> Result<(), Trouble> {
        let expired = self.expires().filter(|end| *end <= now).map(|_| Trouble::Unrenewed);
        let Some(trouble) = self.tunnel.ending().map(Trouble::Ended).or(expired) else {
            return Ok(());
        };
        self.replace(now);
        Err(trouble)
    }

    /// Gives the tunnel up, with each stream that waits for it.
    pub fn replace(&mut self, now: Instant) {
        if self.keyed.take().is_some() {
            self.asked.iter_mut().for_each(|(order, _)| *order = None);
        }
        cleanly(|| self.tunnel = Tunnel::new(Side::Client, self.quota.clone(), now));
    }
}
