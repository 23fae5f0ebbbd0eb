//! The seccomp filters.

use crate::server::Role;
use crate::{Error, Result};
use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};
use std::collections::BTreeMap;

/// For the allocator, locks, clocks, randomness, the log, signals, a panic, and the end of a thread.
#[rustfmt::skip]
const EVERY_THREAD: &[c_long] = &[
    SYS_brk, SYS_munmap, SYS_mremap, SYS_madvise, SYS_mlock,
    SYS_futex, SYS_sched_yield, SYS_clock_gettime, SYS_clock_nanosleep, SYS_nanosleep,
    SYS_getrandom, SYS_write, SYS_ppoll,
    SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_sigaltstack, SYS_restart_syscall,
    SYS_gettid, SYS_exit, SYS_exit_group,
    #[cfg(target_arch = "x86_64")] SYS_poll,
];

/// Allowed unless they ask for executable memory.
const MAPPINGS: [c_long; 2] = [SYS_mmap, SYS_mprotect];

/// A thread that reads strangers' packets can open no file and no socket. It reads public keys that
/// are open, and asks whether a client's key is still there. musl's `sendmmsg` is a loop of `sendmsg`.
#[rustfmt::skip]
const PACKETS: &[c_long] = &[
    SYS_recvmmsg, SYS_sendmmsg, SYS_sendmsg, SYS_pread64, SYS_statx, SYS_newfstatat,
    #[cfg(target_arch = "x86_64")] SYS_stat,
];

/// The forwarder can open no file, and of sockets only those for TCP and UDP, and a local pair. It
/// cannot listen. It asks whether a client's key is still there.
#[rustfmt::skip]
const FORWARDING: &[c_long] = &[
    SYS_bind, SYS_connect, SYS_getpeername, SYS_getsockopt, SYS_setsockopt,
    SYS_sendto, SYS_recvfrom, SYS_sendmmsg, SYS_sendmsg, SYS_read, SYS_shutdown, SYS_fcntl, SYS_close,
    SYS_epoll_ctl, SYS_epoll_pwait, SYS_statx, SYS_newfstatat,
    #[cfg(target_arch = "x86_64")] SYS_epoll_wait,
    #[cfg(target_arch = "x86_64")] SYS_stat,
];

/// The others cannot use the network.
#[rustfmt::skip]
const FILES: &[c_long] = &[
    SYS_openat, SYS_close, SYS_fcntl, SYS_read, SYS_lseek, SYS_getdents64, SYS_readlinkat,
    SYS_statx, SYS_newfstatat, SYS_fstat,
    SYS_renameat2, SYS_unlinkat, SYS_symlinkat,
    SYS_flock, SYS_fsync, SYS_fdatasync, SYS_fchmod, SYS_fchown, SYS_utimensat,
    SYS_geteuid, SYS_statfs, SYS_faccessat, SYS_mkdirat, SYS_fchmodat,
];

/// The monitor moves its watch when the folder of clients' keys is replaced.
const WATCHING: &[c_long] = &[SYS_inotify_add_watch, SYS_inotify_rm_watch];

/// What a C library may call in place of those.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER_FILES: &[c_long] = &[
    SYS_open, SYS_stat, SYS_lstat, SYS_readlink, SYS_rename, SYS_renameat, SYS_unlink, SYS_symlink,
    SYS_access, SYS_mkdir, SYS_chmod,
];
/// `renameat`, which the `libc` crate does not name here.
#[cfg(target_arch = "aarch64")]
const OLDER_FILES: &[c_long] = &[38];

/// WireGuard's helper has its netlink sockets by now, and can open no file.
#[cfg(feature = "cli")]
const WIREGUARD: &[c_long] = &[SYS_read, SYS_close, SYS_fcntl, SYS_connect, SYS_accept4];

type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

pub fn restrict_thread(role: Role) -> Result<()> {
    restrict(rules_of(role))
}

/// Of new sockets it gets only local streams, and of devices it can ask only for the number.
#[cfg(feature = "cli")]
pub fn restrict_wireguard_helper() -> Result<()> {
    restrict(allowing(&[WIREGUARD]).and_then(|mut rules| {
        let stream = is(1, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)?;
        rules.insert(SYS_socket, vec![SeccompRule::new(vec![is(0, AF_UNIX)?, stream])?]);
        rules.insert(SYS_ioctl, vec![SeccompRule::new(vec![is(1, SIOCGIFINDEX as c_int)?])?]);
        Ok(rules)
    }))
}

fn restrict(rules: Result<Rules, BackendError>) -> Result<()> {
    super::panics::report_plainly();
    let apply = || {
        let machine = std::env::consts::ARCH.try_into()?;
        let filter =
            SeccompFilter::new(rules?, SeccompAction::KillProcess, SeccompAction::Allow, machine)?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
    };
    apply().map_err(|cause| Error::io("restrict system calls", std::io::Error::other(cause)))
}

/// Those of every thread, and these calls with any arguments.
fn allowing(own: &[&[c_long]]) -> Result<Rules, BackendError> {
    let calls = EVERY_THREAD.iter().chain(own.iter().copied().flatten());
    let mut rules: BTreeMap<_, _> = calls.map(|&call| (call, Vec::new())).collect();
    let no_execute = SeccompCmpOp::MaskedEq(PROT_EXEC as u64);
    let protection = SeccompCondition::new(2, SeccompCmpArgLen::Dword, no_execute, 0)?;
    for call in MAPPINGS {
        rules.insert(call, vec![SeccompRule::new(vec![protection.clone()])?]);
    }
    Ok(rules)
}

fn is(argument: u8, value: c_int) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value as u64)
}

fn rules_of(role: Role) -> Result<Rules, BackendError> {
    let own: &[_] = match role {
        Role::Worker => &[PACKETS],
        Role::Forwarder => &[FORWARDING],
        Role::CookieKeys => &[FILES, OLDER_FILES],
        Role::Monitor => &[FILES, OLDER_FILES, WATCHING],
    };
    let mut rules = allowing(own)?;
    if role == Role::Worker {
        // It copies a long run of datagrams out of the queue in parts, and can set no other option.
        let peek_offset = SeccompRule::new(vec![is(1, SOL_SOCKET)?, is(2, SO_PEEK_OFF)?])?;
        rules.insert(SYS_setsockopt, vec![peek_offset]);
    }
    if role == Role::Forwarder {
        let kind = |kind: c_int| {
            let without_flags =
                SeccompCmpOp::MaskedEq(!(SOCK_NONBLOCK | SOCK_CLOEXEC) as u32 as u64);
            SeccompCondition::new(1, SeccompCmpArgLen::Dword, without_flags, kind as u64)
        };
        let socket = |(family, it)| SeccompRule::new(vec![is(0, family)?, kind(it)?, is(2, 0)?]);
        let sockets =
            [AF_INET, AF_INET6].map(|family| [(family, SOCK_DGRAM), (family, SOCK_STREAM)]);
        rules.insert(
            SYS_socket,
            sockets.concat().into_iter().map(socket).collect::<Result<_, _>>()?,
        );
        rules.insert(SYS_socketpair, vec![socket((AF_UNIX, SOCK_STREAM))?]);
        rules.insert(SYS_ioctl, vec![SeccompRule::new(vec![is(1, FIONBIO as c_int)?])?]);
    }
    Ok(rules)
}
