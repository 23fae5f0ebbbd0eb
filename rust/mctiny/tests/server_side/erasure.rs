//! What a thief finds in the memory of a server or a client.

use crate::support::client::{Client, Opening, Wire, exchange};
use crate::support::hybrid::Identity;
use crate::support::memory::{Memory, Wanted, holds};
use crate::support::process::{Daemon, mctiny, server_command};
use crate::support::state::State;
use crate::support::trace::Traced;
use crate::support::{SMALL, assert_says, eventually, pair};
use mctiny::kem::{self, SecretKey};
use mctiny::params::{COOKIE_KEY_WINDOW, DEFAULT, EXTENSION_BYTES, HASH_BYTES, TAG_BYTES};
use mctiny::{Key, Params};
use mctiny_spec::cookie::open_cookie0;
use mctiny_spec::hybrid::{cookie::cookie_keys, schedule::short_term_secrets};
use mctiny_spec::mlkem;
use mctiny_spec::packet::Kind as Step;
use mctiny_spec::rotation::rotate_chain;
use mctiny_spec::salsa20::xsalsa20;
use mctiny_spec::seed::error_vector;
use mctiny_spec::shake::hash;
use mctiny_spec::x25519::{public_key, x25519};
use mctiny_testkit::{report_skipped, spec_params};
use rustix::process::{Resource, Rlimit, geteuid, setrlimit};
use std::fs;
use std::net::UdpSocket;
use std::os::unix::process::CommandExt;

pub fn wanted(name: impl ToString, bytes: impl AsRef<[u8]>) -> Wanted {
    (name.to_string(), bytes.as_ref().to_vec())
}

#[track_caller]
pub fn assert_erased(memory: &Memory, wanted: &[Wanted]) {
    if eventually(|| memory.found(wanted).is_empty().then_some(())).is_none() {
        panic!("still in memory: {:?}", memory.found(wanted));
    }
}

/// The control: the search does find a secret while it is live.
#[track_caller]
pub fn assert_live(memory: &Memory, wanted: &[Wanted]) {
    assert!(eventually(|| (memory.found(wanted).len() == wanted.len()).then_some(())).is_some());
}

/// The error vector of query 0's ciphertext, which the KEM works out on the way to S.
fn opening_error(params: &Params, key: &SecretKey, opening: &Opening) -> Vec<u8> {
    use mctiny_spec::kem::{goppa, secret_key};
    let params = spec_params(params);
    let key = secret_key::parse(&params, key.expose()).unwrap();
    let code = goppa::code(&params, &key.goppa_polynomial, &key.ordering);
    let syndrome = &opening.encapsulation.ciphertext[..params.syndrome_bytes()];
    goppa::decode(&params, &code, syndrome).unwrap()
}

#[test]
fn nothing_of_a_batch_stays_in_memory() {
    let (keys, spec) = (pair(DEFAULT, 0), spec_params(DEFAULT));
    let state = State::with_keys(&[keys]);
    let Some((server, memory)) = Memory::of_server(&mut server_command(&state.path)) else {
        return;
    };
    let cookie_key = state.current().current.secret;
    assert_live(&memory, &[wanted("s", cookie_key)]);

    // Each phase is looked at by itself, since a later one may happen to overwrite its remains.
    let (wire, opening) = (Wire::to(server.address), Opening::new(&keys.public, "exchange"));
    let shared_key = opening.encapsulation.key;
    let mut secrets = vec![
        wanted("S", shared_key),
        wanted("H(s, S)", hash(&[cookie_key, shared_key].concat())),
        wanted("query 0's e", opening_error(DEFAULT, &keys.secret, &opening)),
    ];
    let mut phases = Vec::new();
    let (_, session_key) = exchange(DEFAULT, &keys.public, |position, query| {
        let reply = wire.ask(&query);
        if phases.is_empty() {
            let own = mctiny_spec::client::accept_reply0(&spec, &shared_key, &reply).unwrap();
            let seed = open_cookie0(&state.current(), &own.prefix, &own.cookie).unwrap().seed;
            secrets.extend([
                wanted("E", seed),
                wanted("E's keystream", xsalsa20(&seed, &[0; 24], 4 * spec.t)),
                wanted("e", error_vector(&spec, &seed)),
                wanted("N", own.prefix),
            ]);
        }
        if !phases.contains(&std::mem::discriminant(&position)) {
            phases.push(std::mem::discriminant(&position));
            let packets = [wanted("the query", &query), wanted("the reply", &reply)];
            // Query 0 holds the identity's hash, which is no secret.
            assert_erased(
                &memory,
                &[&secrets, &packets[usize::from(phases.len() == 1)..]].concat(),
            );
            assert_registers_clear(&server, &secrets);
        }
        reply
    });
    let session = [wanted("Z", session_key.expose())];
    assert_erased(&memory, &session);
    assert_registers_clear(&server, &session);
}

#[test]
fn nothing_of_a_hybrid_step_stays_in_memory() {
    let (identity, psk) = (Identity::new(DEFAULT), Some(crate::psk::bytes()));
    let (state, client) = (identity.state_with(&[]), identity.client(psk));
    let mut command = server_command(&state.path);
    command.arg("--psk").arg(crate::psk::file(&state, "psk", crate::psk::TEXT));
    let Some((server, memory)) = Memory::of_server(&mut command) else { return };
    let ring = cookie_keys(&mctiny_spec::psk::cookie_keys(
        &mctiny_spec::psk::holders(psk),
        &state.current(),
    ));
    let labelled = [wanted("the labelled s", ring.current.secret)];
    assert_live(&memory, &labelled);

    // An exchange comes first to learn its secrets, and then each of its steps is replayed.
    let (wire, mut queries) = (Wire::to(server.address), Vec::new());
    let outcome = identity.exchange(psk, |step, query| {
        queries.extend((!matches!(step, Step::Block(..) | Step::Piece(_))).then(|| query.clone()));
        wire.ask(&query)
    });
    let own = &outcome.connection;
    let seed = open_cookie0(&ring, &own.prefix, &own.cookie).unwrap().seed;
    let (mlkem_seed, scalar) = short_term_secrets(&seed);
    let private = mlkem::key_gen(&mlkem_seed).decapsulation_key;
    let secrets = [
        wanted("McEliece's key", client.opening.key),
        wanted("S0", mctiny_spec::psk::opening(psk, &client.opening).key),
        wanted("X1's secret", x25519(&client.opening_scalar, &identity.keys.public.x25519)),
        wanted("S1", outcome.opened.packet_key),
        wanted("the long-term ML-KEM secret", client.reopening().key),
        wanted("its message", client.reopening_random),
        wanted("S", own.packet_key),
        wanted("E", seed),
        wanted("the ML-KEM seed", mlkem_seed),
        wanted("its secret vector", &private[..1152]),
        wanted("its secret", mlkem::decaps_internal(&private, &outcome.deposit.ciphertext)),
        wanted("its message", client.deposit_random),
        wanted("y", scalar),
        wanted("X2's secret", x25519(&scalar, &public_key(&client.combining_scalar))),
        wanted("W", outcome.deposit.key),
        wanted("Z", outcome.session.key),
    ];
    for query in queries {
        wire.ask(&query);
        assert_erased(&memory, &secrets);
        assert_registers_clear(&server, &secrets);
    }
    // These are the deepest steps, and they stayed clear of the end of the locked stack, which lies
    // past the erased part. Its last page holds the frames of the call that locked it.
    let stacks = locked_stacks(&memory);
    assert!(
        stacks.len() >= 3 && stacks.iter().all(|stack| stack[4 << 10..8 << 10] == [0; 4 << 10])
    );

    (0..COOKIE_KEY_WINDOW).for_each(|_| drop(state.rotate()));
    assert_erased(&memory, &[labelled[0].clone(), wanted("its hash", hash(&ring.current.secret))]);
}

#[track_caller]
pub fn assert_registers_clear(server: &Daemon, wanted: &[Wanted]) {
    #[cfg(target_arch = "x86_64")]
    for thread in crate::support::state::names(&server.proc("task")) {
        let registers = || crate::support::trace::vector_registers(thread.parse().unwrap());
        if registers().is_none() {
            return report_skipped("only root can see a server's registers");
        }
        let is_clear = |state: &Vec<u8>| wanted.iter().all(|(_, secret)| !holds(state, secret));
        assert!(eventually(|| registers().filter(is_clear)).is_some(), "a register holds a secret");
    }
}

#[test]
fn an_idle_server_forgets_a_retired_cookie_key() {
    for flags in [&[][..], &["--replicated"]] {
        let state = State::master(flags);
        let mut keys = Vec::new();
        for _ in 0..COOKIE_KEY_WINDOW {
            state.rotate();
            let (slot, key) = (state.slot(), state.current().current.secret);
            keys.extend([
                wanted(format!("s {slot}"), key),
                wanted(format!("H(s) {slot}"), hash(&key)),
            ]);
        }
        let mut command = server_command(&state.path);
        let Some((_server, memory)) = Memory::of_server(command.arg("--rotate")) else { return };
        assert_live(&memory, &keys);
        if flags.is_empty() {
            // The server's own rotations handle the new keys too.
            state.backdate(3600);
        } else {
            assert_live(&memory, &[wanted("next", rotate_chain(&state.current()).current.secret)]);
            (0..COOKIE_KEY_WINDOW).for_each(|_| drop(state.rotate()));
        }
        assert_erased(&memory, &keys);
    }
}

#[test]
fn a_removed_identity_is_forgotten() {
    let pairs = [pair(SMALL, 0), pair(SMALL, 1)];
    let state = State::with_keys(&pairs);
    let Some((server, memory)) = Memory::of_server(&mut server_command(&state.path)) else {
        return;
    };
    Client::open(SMALL, server.address, &pairs[0].public, "client");
    let key = pairs[0].secret.expose();
    // The seed, the Goppa polynomial and the string of implicit rejection.
    let parts = [&key[..32], &key[40..40 + 2 * SMALL.kem.t], &key[key.len() - SMALL.kem.n / 8..]];
    let parts = parts.map(|part| wanted(part.len(), part));
    assert_live(&memory, &parts[2..]);
    fs::remove_file(state.secret(&pairs[0].name)).unwrap();
    assert_erased(&memory, &parts);
}

/// The locked part of each thread's stack, known by its size. The first thread locks at several depths.
fn locked_stacks(memory: &Memory) -> Vec<Vec<u8>> {
    let locked = memory.regions().into_iter().filter(|region| region.locked);
    locked
        .map(|region| region.bytes)
        .filter(|bytes| (68 << 10..=84 << 10).contains(&bytes.len()))
        .collect()
}

/// A server that runs as a user without privileges, who may lock this many bytes.
#[allow(unsafe_code)]
fn unprivileged(state: &State, flags: &[&str], lockable: u64) -> Option<(Daemon, Memory)> {
    const USER: u32 = 4321;
    let mut command = server_command(&state.path);
    command.args(flags);
    if geteuid().is_root() {
        state.give_to(USER, USER);
    }
    let limit = Rlimit { current: Some(lockable), maximum: Some(lockable) };
    if rustix::process::getrlimit(Resource::Memlock).maximum.is_some_and(|most| most < lockable) {
        report_skipped("this user may lock too little memory");
        return None;
    }
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Memlock, limit)?)) };
    Memory::of_server(&mut command)
}

#[test]
fn secrets_are_kept_out_of_swap_and_core_dumps_without_privileges() {
    let keys = pair(DEFAULT, 0);
    let state = State::with_keys(&[keys]);
    let Some((server, memory)) = unprivileged(&state, &[], 8 << 20) else { return };
    Client::open(DEFAULT, server.address, &keys.public, "client").block(0, 0);
    let tail = &keys.secret.expose()[keys.secret.expose().len() - 32..];
    for secret in [&state.current().current.secret, tail] {
        let homes = memory.regions().into_iter().filter(|region| holds(&region.bytes, secret));
        let locked: Vec<_> = homes.map(|region| region.locked).collect();
        assert!(!locked.is_empty() && !locked.contains(&false), "{locked:?}");
    }
    assert!(locked_stacks(&memory).len() >= 3);
    assert!(!server.process.log().contains("swap"));

    let limits = fs::read_to_string(server.proc("limits")).unwrap();
    let core = limits.lines().find_map(|line| line.strip_prefix("Max core file size")).unwrap();
    assert_eq!(core.split_whitespace().collect::<Vec<_>>(), ["0", "0", "bytes"]);
    // The files of a process that cannot be dumped or traced belong to root.
    let owner = std::os::unix::fs::MetadataExt::uid(&server.proc("mem").metadata().unwrap());
    assert_eq!(owner, 0);
}

#[test]
fn a_server_that_may_not_lock_its_memory_says_so_and_serves() {
    let state = State::master(&[]);
    let Some((server, _)) = unprivileged(&state, &[], 0) else { return };
    assert_says(&server.process.logged("warning: ", 0), &["swap", "ulimit -l"]);
    Client::open(SMALL, server.address, &state.public_key(SMALL), "client").block(0, 0);
}

#[test]
fn the_limit_that_a_server_advises_is_enough_for_its_workers() {
    let state = State::master(&[]);
    for (workers, limit, advice) in
        [("8", 2 << 20, "from 2048 to 12288 KiB"), ("24", 8 << 20, "from 8192 to 20480 KiB")]
    {
        let Some((server, _)) = unprivileged(&state, &["--workers", workers], limit) else {
            return;
        };
        assert_says(&server.process.logged("warning: ", 0), &["swap", advice]);
    }
    // That advice leaves 7.5 MiB for a key check, and 512 KiB for each worker.
    let locked_kib = |workers: u64| {
        let (server, _) = unprivileged(&state, &["--workers", &workers.to_string()], 8 << 20)?;
        Client::open(SMALL, server.address, &state.public_key(SMALL), "client");
        crate::confinement::status_of_threads(&server, workers as usize + 2, "VmLck:")[0]
            .strip_suffix(" kB")?
            .parse()
            .ok()
    };
    let [one, eleven]: [u64; 2] = [1, 11].map(|workers| locked_kib(workers).unwrap());
    assert!(one < eleven && eleven - one <= 10 * 512, "{one} KiB, and {eleven} KiB");
}

/// A secret key in `bytes`, found by its form: a seed, 32 pivots in 64 bits, and a polynomial.
fn find_secret_key(bytes: &[u8]) -> Option<Vec<u8>> {
    let (t, m) = (SMALL.kem.t, SMALL.kem.m);
    let has_form = |key: &&[u8]| {
        u64::from_le_bytes(key[32..40].try_into().unwrap()).count_ones() == 32
            && key[40..40 + 2 * t].chunks(2).all(|pair| pair[1] >> (m - 8) == 0)
            && key[40..40 + 2 * t].iter().filter(|&&byte| byte != 0).count() > t + t / 2
    };
    let is_key = |key: &&[u8]| {
        kem::generate(&SMALL.kem, &Key::from_slice(&key[..32]).unwrap()).unwrap().1.expose() == *key
    };
    bytes.windows(SMALL.kem.secret_key_bytes()).filter(has_form).find(is_key).map(<[u8]>::to_vec)
}

#[test]
fn a_client_ends_with_none_of_its_secrets_in_memory() {
    let (keys, hybrid) = (pair(SMALL, 0), Identity::new(SMALL));
    let state = hybrid.state_with(&[keys]);
    for name in [&keys.name, &hybrid.name] {
        check_client(&state, name, &keys.secret);
    }
}

/// `server_key` is the McEliece key of the identity `name`.
fn check_client(state: &State, name: &str, server_key: &SecretKey) {
    let server = Daemon::start(&state.path);
    let (relay, key_out) = (UdpSocket::bind("127.0.0.1:0").unwrap(), state.parent.path().join("z"));
    relay.set_nonblocking(true).unwrap();
    let mut command = mctiny("client", state.public(name));
    command.args(["127.0.0.1", &relay.local_addr().unwrap().port().to_string(), "--key-out"]);
    let Some(client) = Traced::start(command.arg(&key_out).args(["--timeout", "600"])) else {
        return;
    };
    let (memory, wire) = (Memory::of(&client), Wire::to(server.address));

    let (mut secrets, mut query) = (Vec::new(), [0; 2048]);
    client.run_to_exit(|| {
        while let Ok((length, source)) = relay.recv_from(&mut query) {
            if secrets.is_empty() {
                let ciphertext = &query[TAG_BYTES + EXTENSION_BYTES + HASH_BYTES..length - 24];
                let shared_key = server_key.prepare().decapsulate(ciphertext).unwrap();
                let mut regions = memory.regions().into_iter();
                let short_term = regions.find_map(|region| find_secret_key(&region.bytes)).unwrap();
                secrets = vec![wanted("S", shared_key.expose()), wanted("k", short_term)];
                assert_eq!(memory.found(&secrets), ["S", "k"]);
            }
            let reply = wire.ask(&query[..length]);
            if reply.ends_with(&[1, 1]) && secrets.len() == 2 {
                secrets.push(wanted("the hybrid S", hybrid_packet_key(state, &query[..length])));
                assert_eq!(memory.found(&secrets).len(), 3);
            }
            relay.send_to(&reply, source).unwrap();
        }
    });
    secrets.push(wanted("Z", fs::read(key_out).unwrap()));
    assert_eq!(memory.found(&secrets), [""; 0]);
    client.release().ends_with(0);
}

/// S, as the server works it out from Reopen.
fn hybrid_packet_key(state: &State, reopen: &[u8]) -> [u8; 32] {
    use mctiny_spec::hybrid::{cookie, schedule};
    use mctiny_spec::packet;
    let identity = Identity::new(SMALL);
    let query = packet::classify(&identity.params, reopen).unwrap();
    let opened = cookie::open_opening_cookie(
        &cookie_keys(&state.current()),
        &query.prefix,
        &query.key_source,
    );
    let opening_key = opened.unwrap().0;
    let ciphertext = packet::open_query(&query, &opening_key).unwrap();
    let key = mlkem::decaps_internal(
        &mlkem::key_gen(&identity.keys.secret.mlkem).decapsulation_key,
        &ciphertext,
    );
    schedule::packet_key(&opening_key, &mctiny_spec::partial::Encapsulation { ciphertext, key })
}
