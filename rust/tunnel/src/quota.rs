//! How much a client, and all clients together, can make the other end hold.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// Tunnels.
    Tunnels,
    /// TCP streams.
    Streams,
    /// UDP flows.
    Flows,
    /// Bytes of buffers, beyond the least that each of the others has.
    Bytes,
}

impl Resource {
    /// Each, in the order of [`Limits`].
    pub const ALL: [Resource; 4] =
        [Resource::Tunnels, Resource::Streams, Resource::Flows, Resource::Bytes];

    /// Its word in messages and metrics.
    pub fn name(self) -> &'static str {
        ["tunnels", "streams", "flows", "bytes"][self as usize]
    }
}

/// The most of each [`Resource`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits(pub [usize; Resource::ALL.len()]);

impl Limits {
    /// For all of a server's clients together.
    pub const SERVER: Limits = Limits([1024, 8192, 16384, 256 << 20]);
    /// For one client.
    pub const CLIENT: Limits = Limits::SERVER.for_one_client();

    /// One client's share of these.
    pub const fn for_one_client(self) -> Limits {
        let [tunnels, streams, flows, bytes] = self.0;
        Limits([tunnels.div_ceil(16), streams.div_ceil(4), flows.div_ceil(4), bytes / 4])
    }

    /// The sockets that so many streams and flows take.
    pub const fn sockets(self) -> usize {
        self.0[Resource::Streams as usize] + self.0[Resource::Flows as usize]
    }

    /// The same, with no more streams and flows together than there are `sockets`.
    pub fn within(self, sockets: usize) -> Limits {
        let [tunnels, streams, flows, bytes] = self.0;
        Limits([tunnels, streams.min(sockets / 3), flows.min(2 * (sockets / 3)), bytes])
    }
}

/// A limit that has been reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortage {
    /// What there is no more of.
    pub resource: Resource,
    /// How much there is.
    pub limit: usize,
    /// Whether it is one client's limit, and not that of a whole process.
    pub is_own: bool,
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = if self.is_own { "for one client" } else { "in all" };
        write!(f, "the limit of {} {} {whose} is reached", self.limit, self.resource.name())
    }
}

/// Limits, and how much of them is lent.
#[derive(Debug)]
pub struct Quota {
    limits: Limits,
    lent: [AtomicUsize; Resource::ALL.len()],
    whole: Option<Arc<Quota>>,
}

impl Quota {
    /// That of a process.
    pub fn new(limits: Limits) -> Arc<Quota> {
        Arc::new(Quota { limits, lent: Default::default(), whole: None })
    }

    /// One client's, whose loans count against this one too.
    pub(crate) fn for_one_client(self: &Arc<Quota>) -> Arc<Quota> {
        let limits = self.limits.for_one_client();
        Arc::new(Quota { limits, lent: Default::default(), whole: Some(self.clone()) })
    }

    /// The most that can be lent.
    pub fn limit(&self, resource: Resource) -> usize {
        self.limits.0[resource as usize]
    }

    /// How much is lent just now.
    pub fn lent(&self, resource: Resource) -> usize {
        self.lent[resource as usize].load(Relaxed)
    }

    /// A loan of nothing yet.
    pub(crate) fn account(self: &Arc<Quota>, resource: Resource) -> Loan {
        Loan { quota: self.clone(), resource, amount: 0 }
    }

    /// A loan of one.
    pub(crate) fn lend(self: &Arc<Quota>, resource: Resource) -> Result<Loan, Shortage> {
        let mut loan = self.account(resource);
        loan.set(1).map(|()| loan)
    }

    fn with_whole(&self) -> impl Iterator<Item = &Quota> {
        [self].into_iter().chain(self.whole.as_deref())
    }
}

/// A part of a quota, which returns to it when this is dropped.
#[derive(Debug)]
pub struct Loan {
    quota: Arc<Quota>,
    resource: Resource,
    amount: usize,
}

impl Loan {
    /// Changes nothing if there is not that much. Only one thread may borrow at a time.
    pub(crate) fn set(&mut self, amount: usize) -> Result<(), Shortage> {
        let resource = self.resource;
        let is_short = |it: &&Quota| it.lent(resource) - self.amount + amount > it.limit(resource);
        if let Some(quota) = self.quota.with_whole().find(is_short) {
            let (limit, is_own) = (quota.limit(resource), quota.whole.is_some());
            return Err(Shortage { resource, limit, is_own });
        }
        for quota in self.quota.with_whole() {
            quota.lent[resource as usize].fetch_add(amount.wrapping_sub(self.amount), Relaxed);
        }
        self.amount = amount;
        Ok(())
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let _ = self.set(0);
    }
}
