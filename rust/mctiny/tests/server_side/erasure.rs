//! What a thief finds in the memory of a server or a client.

use crate::*;
use mctiny::Suite;
use mctiny::params::{COOKIE_KEY_WINDOW, EXTENSION_BYTES, HASH_BYTES, TAG_BYTES};
use mctiny_spec::cookie::open_cookie0;
use mctiny_spec::hybrid::{cookie::cookie_keys, schedule::short_term_secrets};
use mctiny_spec::packet::Kind as Step;
use mctiny_spec::rotation::rotate_chain;
use mctiny_spec::salsa20::xsalsa20;
use mctiny_spec::seed::error_vector;
use mctiny_spec::shake::hash;
use mctiny_spec::x25519::{public_key, x25519};
use mctiny_spec::{mlkem, psk};
use rustix::process::{Resource, Rlimit, geteuid, setrlimit};
use std::os::unix::process::CommandExt;

/// The error vector of query 0's ciphertext, which the KEM works out on the way to S.
fn opening_error(identity: &Identity, ciphertext: &[u8]) -> Vec<u8> {
    use mctiny_spec::kem::{goppa, secret_key};
    let (params, key) = (identity.spec, &identity.secret);
    let key = secret_key::parse(&params, key.expose()).unwrap();
    let code = goppa::code(&params, &key.goppa_polynomial, &key.ordering);
    goppa::decode(&params, &code, &ciphertext[..params.syndrome_bytes()]).unwrap()
}

#[test]
fn nothing_of_a_batch_stays_in_memory() {
    let (keys, spec) = (Identity::plain(DEFAULT, 0), spec_params(DEFAULT));
    let state = State::with_keys(&[keys]);
    let Some((server, memory)) = watched(state.server(&[])) else {
        return;
    };
    let cookie_key = state.current().current.secret;
    memory.assert_live(&[wanted("s", cookie_key)]);

    // Each phase is looked at by itself, since a later one may happen to overwrite its remains.
    let (wire, opening) = (server.wire(), keys.opening("client"));
    let shared_key = opening.key;
    let mut secrets = vec![
        wanted("S", shared_key),
        wanted("H(s, S)", hash(&[cookie_key, shared_key].concat())),
        wanted("query 0's e", opening_error(keys, &opening.ciphertext)),
    ];
    let mut phases = Vec::new();
    let outcome = keys.client(None).run(|position, query| {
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
            memory.assert_erased(&packets[usize::from(phases.len() == 1)..]);
            memory.assert_gone(&server, &secrets);
        }
        reply
    });
    memory.assert_gone(&server, &[wanted("Z", outcome.session.key)]);
}

#[test]
fn nothing_of_a_hybrid_step_stays_in_memory() {
    let (identity, psk) = (Identity::hybrid(DEFAULT), Some(crate::psk::bytes()));
    let (state, client) = (State::with_keys(&[identity]), identity.client(psk));
    let mut command = state.server(&[]);
    command.arg("--psk").arg(state.psk_file("psk", crate::psk::TEXT));
    let Some((server, memory)) = watched(&mut command) else { return };
    let ring = cookie_keys(&psk::cookie_keys(&psk::holders(psk), &state.current()));
    let labelled = [wanted("the labelled s", ring.current.secret)];
    memory.assert_live(&labelled);

    // An exchange comes first to learn its secrets, and then each of its steps is replayed.
    let wire = server.wire();
    let outcome = client.run(|_, query| wire.ask(&query));
    let server_x25519 = client.hybrid.as_ref().unwrap().x25519;
    let own = &outcome.connection;
    let seed = open_cookie0(&ring, &own.prefix, &own.cookie).unwrap().seed;
    let (mlkem_seed, scalar) = short_term_secrets(&seed);
    let private = mlkem::key_gen(&mlkem_seed).decapsulation_key;
    let secrets = [
        wanted("McEliece's key", client.opening.key),
        wanted("S0", psk::opening(psk, &client.opening).key),
        wanted("X1's secret", x25519(&client.opening_scalar, &server_x25519)),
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
    let is_added = |packet: &&(Step, _)| !matches!(packet.0, Step::Block(..) | Step::Piece(_));
    for (_, [query, _]) in outcome.packets.iter().filter(is_added) {
        wire.ask(query);
        memory.assert_gone(&server, &secrets);
    }
    // These are the deepest steps.
    assert_stacks_sufficed(&memory);

    state.rotate_times(COOKIE_KEY_WINDOW);
    memory.assert_erased(&[labelled[0].clone(), wanted("its hash", hash(&ring.current.secret))]);
}

#[test]
fn an_idle_server_forgets_a_retired_cookie_key() {
    for flags in [&[][..], &["--replicated"]] {
        let state = State::master(flags);
        let mut keys = Vec::new();
        for _ in 0..COOKIE_KEY_WINDOW {
            state.rotate();
            let (slot, key) = (state.slot(), state.current().current.secret);
            keys.push(wanted(format!("s {slot}"), key));
            keys.push(wanted(format!("H(s) {slot}"), hash(&key)));
        }
        let Some((_server, memory)) = watched(state.server(&["--rotate"])) else {
            return;
        };
        memory.assert_live(&keys);
        if flags.is_empty() {
            // The server's own rotations handle the new keys too.
            state.backdate(3600);
        } else {
            memory.assert_live(&[wanted("next", rotate_chain(&state.current()).current.secret)]);
            state.rotate_times(COOKIE_KEY_WINDOW);
        }
        memory.assert_erased(&keys);
    }
}

#[test]
fn a_follower_holds_no_key_past_its_window() {
    let state = State::master(&["--replicated"]);
    let [first, next] =
        [state.current(), rotate_chain(&state.current())].map(|it| it.current.secret);
    // No user, root included, can make the link that a rotation ends with.
    fs::create_dir(state.cookie("latest-tmp")).unwrap();
    let Some((_server, memory)) = watched(state.server(&[])) else { return };
    let keys = [wanted("s", first), wanted("H(s)", hash(&first)), wanted("the next s", next)];
    memory.assert_live(&keys);
    state.backdate(511);
    memory.assert_erased(&keys);
}

#[test]
fn a_removed_identity_is_forgotten() {
    let pairs = [Identity::plain(SMALL, 0), Identity::plain(SMALL, 1)];
    let state = State::with_keys(&pairs);
    let Some((server, memory)) = watched(state.server(&[])) else {
        return;
    };
    pairs[0].open(server.address, "client");
    let key = pairs[0].secret.expose();
    // The seed, the Goppa polynomial and the string of implicit rejection.
    let parts = [&key[..32], &key[40..40 + 2 * SMALL.kem.t], &key[key.len() - SMALL.kem.n / 8..]];
    let parts = parts.map(|part| wanted(part.len(), part));
    memory.assert_live(&parts[2..]);
    fs::remove_file(state.secret(&pairs[0].name)).unwrap();
    memory.assert_erased(&parts);
}

/// Every thread has stayed clear of the end of its locked stack, which lies past the erased part. The
/// last page holds the frames of the call that locked it.
pub fn assert_stacks_sufficed(memory: &Memory) {
    let stacks = locked_stacks(memory);
    assert!(stacks.len() >= 3);
    assert!(stacks.iter().all(|stack| stack[4 << 10..8 << 10] == [0; 4 << 10]));
}

/// The locked part of each thread's stack, known by its size. The first thread locks at several depths.
fn locked_stacks(memory: &Memory) -> Vec<Vec<u8>> {
    let locked = memory.regions().into_iter().filter(|region| region.locked).map(|it| it.bytes);
    locked.filter(|bytes| (68 << 10..=84 << 10).contains(&bytes.len())).collect()
}

/// A server that runs as a user without privileges, who may lock this many bytes.
#[allow(unsafe_code)]
fn unprivileged(state: &State, flags: &[&str], lockable: u64) -> Option<(Daemon, Memory)> {
    const USER: u32 = 4321;
    let mut command = state.server(flags);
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
    watched(&mut command)
}

#[test]
fn secrets_are_kept_out_of_swap_and_core_dumps_without_privileges() {
    let keys = Identity::plain(DEFAULT, 0);
    let state = State::with_keys(&[keys]);
    let Some((server, memory)) = unprivileged(&state, &[], 8 << 20) else { return };
    keys.open(server.address, "client").block(0, 0);
    let tail = &keys.secret.expose()[keys.secret.expose().len() - 32..];
    for secret in [&state.current().current.secret, tail] {
        let homes = memory.regions().into_iter().filter(|region| holds(&region.bytes, secret));
        let locked: Vec<_> = homes.map(|region| region.locked).collect();
        assert!(!locked.is_empty() && !locked.contains(&false), "{locked:?}");
    }
    assert!(locked_stacks(&memory).len() >= 3);
    server.assert_never_logged("swap");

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
    assert_says(&server.logged("warning: ", 0), &["swap", "ulimit -l"]);
    state.assert_served_by(&server);
}

#[test]
fn the_limit_that_a_server_advises_is_enough_for_its_workers() {
    let state = State::master(&[]);
    for (workers, limit, advice) in
        [("8", 2 << 20, "from 2048 to 13312 KiB"), ("24", 8 << 20, "from 8192 to 23552 KiB")]
    {
        let Some((server, _)) = unprivileged(&state, &["--workers", workers], limit) else {
            return;
        };
        assert_says(&server.logged("warning: ", 0), &["swap", advice]);
    }
    // That advice leaves 7.5 MiB for a key check, and 512 KiB for each worker.
    let locked_kib = |workers: u64| {
        let (server, _) = unprivileged(&state, &["--workers", &workers.to_string()], 8 << 20)?;
        state.open(&server);
        let locked = crate::confinement::status_of_threads(&server, workers as usize + 2, "VmLck:");
        locked[0].strip_suffix(" kB")?.parse().ok()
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
        Identity::generate(SMALL, key.first_chunk().unwrap()).files.secret_key == *key
    };
    bytes.windows(SMALL.kem.secret_key_bytes()).filter(has_form).find(is_key).map(<[u8]>::to_vec)
}

#[test]
fn a_client_ends_with_none_of_its_secrets_in_memory() {
    let identities = Suite::ALL.map(|suite| Identity::in_suite(SMALL, suite));
    let state = State::with_keys(&identities);
    identities.into_iter().for_each(|identity| check_client(&state, identity));
}

/// The client stands still while its queries are carried, so this needs no relay's thread.
fn check_client(state: &State, identity: &Identity) {
    let (server, BackEnd(relay), key_out) = (state.start(), BackEnd::new(), state.beside("z"));
    relay.set_nonblocking(true).unwrap();
    let mut command = state.client(state.public(&identity.name), relay.local_addr().unwrap());
    command.args(["--timeout", "600", "--key-out"]).arg(&key_out);
    let Some(client) = Traced::start(command) else { return };
    let (memory, wire) = (Memory::of(&client), server.wire());

    let (mut secrets, mut query) = (Vec::new(), [0; 2048]);
    client.run_to_exit(|| {
        while let Ok((length, source)) = relay.recv_from(&mut query) {
            if secrets.is_empty() {
                let ciphertext = &query[TAG_BYTES + EXTENSION_BYTES + HASH_BYTES..length - 24];
                let shared_key = identity.secret.prepare().decapsulate(ciphertext).unwrap();
                let mut regions = memory.regions().into_iter();
                let short_term = regions.find_map(|region| find_secret_key(&region.bytes)).unwrap();
                secrets = vec![wanted("S", shared_key.expose()), wanted("k", short_term)];
                assert_eq!(memory.found(&secrets), ["S", "k"]);
            }
            let reply = wire.ask(&query[..length]);
            // Offer is the first query of its own that the hybrid suite seals under S.
            if query[..length].ends_with(&[0, 2]) && secrets.len() == 2 {
                let offer =
                    mctiny_spec::packet::classify(&identity.spec, &query[..length]).unwrap();
                let own =
                    open_cookie0(&cookie_keys(&state.current()), &offer.prefix, &offer.key_source);
                secrets.push(wanted("the hybrid S", own.unwrap().packet_key));
                assert_eq!(memory.found(&secrets).len(), 3);
            }
            relay.send_to(&reply, source).unwrap();
        }
    });
    secrets.push(wanted("Z", fs::read(key_out).unwrap()));
    assert_eq!(memory.found(&secrets), [""; 0]);
    client.release().ends_with(0);
}
