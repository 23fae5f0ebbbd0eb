//! Cycles for a decapsulation: our fastest version beside the designers' libmceliece, and our
//! portable one beside `pq-mceliece` without the vector code that it picks at run time.

use crate::cycles;
use anyhow::{Context, Result, ensure};
use libloading::Library;
use mctiny::params::{KEY_BYTES, KemParams};
use mctiny::{Backend, kem, random};
use mctiny_core::kernels::Decapsulator;
use pq_mceliece::Algorithm;
use std::ffi::c_int;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;

const ROLE: &str = "--time-decapsulation";
const INSTALLED: &str = "libmceliece.so.1";
/// Of libmceliece's time to ours.
const LEAST_RATIO: f64 = 1.0;
/// Of our portable version's time to that of `pq-mceliece`.
const MOST_PORTABLE_RATIO: f64 = 2.0;

/// Returns a line if a target was missed. The work has a process of its own, since `pq-mceliece`
/// reads its setting once, and the clients of the other parts need its vector code.
pub fn report(library: Option<&Path>) -> Result<Option<String>> {
    let mut timer = Command::new(std::env::current_exe()?);
    let status = timer.arg(ROLE).args(library).env("PQ_MCELIECE_DISABLE_SIMD", "1").status()?;
    Ok((!status.success()).then(|| "decapsulation, as said above".into()))
}

/// If this process was started by [`report`], it prints the table and ends.
pub fn play_timer() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|role| role != ROLE) {
        return Ok(());
    }
    let peer = match arguments.next() {
        Some(path) => Some(Libmceliece::load(path.as_ref())?),
        None => Libmceliece::load(INSTALLED.as_ref())
            .inspect_err(|cause| {
                println!("\n*** NOT CHECKED against libmceliece: {cause:#} ***");
                println!(
                    "Install it (Debian's libmceliece1), or name its file with LIBMCELIECE=PATH."
                );
            })
            .ok(),
    };
    println!("\nThousands of cycles for a decapsulation. Ours is {}.", Backend::best());
    println!(
        "{:18} {:>8} {:>11} {:>6} {:>9} {:>11} {:>6} {:>11}",
        "", "ours", "libmceliece", "ratio", "portable", "pq-mceliece", "ratio", "load a key"
    );
    let mut missed = Vec::new();
    for kem in KemParams::standard() {
        missed.extend(row(&kem, peer.as_ref())?);
    }
    println!(
        "Targets: at least {LEAST_RATIO} for the first ratio, at most {MOST_PORTABLE_RATIO} for the second"
    );
    ensure!(missed.is_empty(), "missed: {}", missed.join("; "));
    std::process::exit(0)
}

/// Returns the targets that were missed.
fn row(kem: &KemParams, peer: Option<&Libmceliece>) -> Result<Vec<String>> {
    let (public, secret) = kem::generate(kem, &random::secret()?)?;
    let (ciphertext, sent) = public.encapsulate(&random::secret()?)?;
    let (ciphertext, secret) = (&ciphertext[..], secret.expose());
    let load = |backend| Decapsulator::new(kem, backend, secret).expect("a fresh key");
    let (best, portable) = (load(Backend::best()), load(Backend::Portable));
    let algorithm: Algorithm = format!("{kem}f").parse()?;
    let prepared = algorithm.decapsulation_key_from_bytes(secret)?.prepare();
    let parsed = algorithm.ciphertext_from_bytes(ciphertext)?;
    let designers = peer.map(|library| library.decapsulator(kem, secret)).transpose()?;

    let check = |key: &[u8]| assert!(key == sent.expose(), "a wrong key for {kem}");
    let [ours, theirs, portable, pq] = cycles::in_turn([
        &mut || check(best.decapsulate(ciphertext).unwrap().expose()),
        &mut || designers.iter().for_each(|decapsulate| check(&decapsulate(ciphertext))),
        &mut || check(portable.decapsulate(ciphertext).unwrap().expose()),
        &mut || check(prepared.decapsulate(&parsed).unwrap().value()),
    ]);
    let [loading] = cycles::in_turn([&mut || drop(black_box(load(Backend::best())))]);

    let (ratio, portable_ratio) = (peer.map(|_| theirs / ours), portable / pq);
    let beside = ratio.map(|ratio| format!("{:11.1} {ratio:6.2}", theirs / 1e3));
    let [ours, portable, pq, loading] = [ours, portable, pq, loading].map(|cycles| cycles / 1e3);
    println!(
        "{:18} {ours:8.1} {:18} {portable:9.1} {pq:11.1} {portable_ratio:6.2} {loading:11.1}",
        kem.to_string(),
        beside.unwrap_or_default()
    );
    let verdicts = [
        (ratio.is_some_and(|ratio| ratio < LEAST_RATIO), "libmceliece"),
        (portable_ratio > MOST_PORTABLE_RATIO, "pq-mceliece"),
    ];
    let missed = verdicts.into_iter().filter(|&(is_missed, _)| is_missed);
    Ok(missed.map(|(_, peer)| format!("{kem} beside {peer}")).collect())
}

struct Libmceliece(Library);

#[allow(unsafe_code)]
impl Libmceliece {
    fn load(path: &Path) -> Result<Libmceliece> {
        // SAFETY: it is the library that the user has installed or named.
        let library = unsafe { Library::new(path) };
        Ok(Libmceliece(library.with_context(|| format!("cannot load {}", path.display()))?))
    }

    fn decapsulator(
        &self,
        kem: &KemParams,
        secret_key: &[u8],
    ) -> Result<impl Fn(&[u8]) -> [u8; KEY_BYTES]> {
        type Dec = unsafe extern "C" fn(*mut u8, *const u8, *const u8) -> c_int;
        let name = format!("{kem}_dec").replace("mceliece", "mceliece_kem_");
        // SAFETY: that is the function's type in `mceliece.h`.
        let dec = unsafe { self.0.get::<Dec>(name.as_bytes()) }?;
        let lengths = (kem.ciphertext_bytes(), kem.secret_key_bytes());
        Ok(move |ciphertext: &[u8]| {
            assert_eq!((ciphertext.len(), secret_key.len()), lengths);
            let mut key = [0; KEY_BYTES];
            // SAFETY: each array has the length that this KEM gives it.
            let status = unsafe { dec(key.as_mut_ptr(), ciphertext.as_ptr(), secret_key.as_ptr()) };
            assert_eq!(status, 0);
            key
        })
    }
}
