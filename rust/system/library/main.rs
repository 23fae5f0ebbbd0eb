//! Runs Classic McEliece with its secrets marked for valgrind, and writes the results to stdout.
//!
//! `library-user generate KEM SEED` makes a key pair from the file SEED, and encapsulates to it
//! with the same seed. It writes the secret key, the ciphertext and its key.
//!
//! `library-user decapsulate BACKEND (KEM SECRET_KEY CIPHERTEXTS)...` writes the key of each
//! ciphertext in those files, as a server finds it, and then that of the first, as a client does.
//!
//! On stderr it writes the address at which it was loaded. With `PLANT_LEAKS` set, it also
//! branches on each result and indexes by it.

use mctiny_kernels::params::KemParams;
use mctiny_kernels::secrecy::{declassify, mark_secret};
use mctiny_kernels::{Backend, Decapsulator};
use mctiny_mceliece::PublicKey;
use std::hint::black_box;
use std::io::Write;
use std::{env, fs, io};

unsafe extern "C" {
    /// The linker defines it.
    static __executable_start: u8;
}

fn main() {
    eprintln!("{}", (&raw const __executable_start).addr());
    let arguments = Vec::from_iter(env::args().skip(1));
    match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["generate", kem, seed] => generate(&KemParams::by_name(kem).unwrap(), seed),
        ["decapsulate", backend, jobs @ ..] => {
            for [kem, secret_key, ciphertexts] in jobs.as_chunks().0 {
                let (kem, backend) = (KemParams::by_name(kem), Backend::by_name(backend));
                decapsulate(&kem.unwrap(), backend.unwrap(), secret_key, ciphertexts);
            }
        }
        _ => panic!("unknown arguments {arguments:?}"),
    }
}

fn generate(kem: &KemParams, seed: &str) {
    let seed = read_secret(seed);
    let seed = seed[..].try_into().unwrap();
    let (public, secret) = mctiny_mceliece::generate(kem, seed).unwrap();
    publish(&mut secret.expose().to_vec());

    let mut public = public.as_bytes().to_vec();
    // It is the public key.
    declassify(&mut public);
    let (mut ciphertext, mut key) = PublicKey::from_bytes(kem, &public).unwrap().encapsulate(seed);
    publish(&mut ciphertext);
    publish(&mut key);
}

fn decapsulate(kem: &KemParams, backend: Backend, secret_key: &str, ciphertexts: &str) {
    let decapsulator = Decapsulator::new(kem, backend, &read_secret(secret_key)).unwrap();
    assert_eq!(decapsulator.backend(), backend);
    let ciphertexts = fs::read(ciphertexts).unwrap();
    for ciphertext in ciphertexts.chunks(kem.ciphertext_bytes()) {
        publish(decapsulator.decapsulate(ciphertext).unwrap().expose_mut());
    }
    let once = decapsulator.decapsulate_once(&ciphertexts[..kem.ciphertext_bytes()]);
    publish(once.unwrap().expect("a valid ciphertext").expose_mut());
}

fn read_secret(path: &str) -> Vec<u8> {
    let mut bytes = fs::read(path).unwrap();
    mark_secret(&mut bytes);
    bytes
}

fn publish(result: &mut [u8]) {
    if env::var_os("PLANT_LEAKS").is_some() {
        branch_on_secret(result[0]);
        index_by_secret(result[0]);
    }
    // The work under watch is over, and the check compares its result.
    declassify(result);
    io::stdout().write_all(result).unwrap();
}

#[inline(never)]
fn branch_on_secret(byte: u8) {
    if byte & 1 == 1 {
        std::thread::yield_now();
    }
}

#[inline(never)]
fn index_by_secret(byte: u8) {
    static TABLE: [u8; 256] = [0; 256];
    black_box(black_box(&TABLE)[usize::from(byte)]);
}
