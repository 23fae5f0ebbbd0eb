//! The release builds on other processors, under qemu-user.

use crate::programs::{PLANTED, shipped_binary};
use mctiny_testkit::{Process, after_shell, assert_says};
use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

/// The first x86-64, and a later one that has AVX but not AVX2.
const WITHOUT_AVX2: [&str; 2] = ["qemu64", "SandyBridge"];
const SIGILL: i32 = 4;

fn emulate(emulator: &str, cpu: &str, program: impl AsRef<Path>) -> Command {
    // A fault that is expected should leave no core file.
    let mut emulated = Command::new(emulator);
    let mut command =
        after_shell("ulimit -c 0", emulated.args(["-cpu", cpu]).arg(program.as_ref()));
    command.env_remove("MCTINY_BACKEND");
    command
}

/// The emulator may warn of what the processor model lacks.
fn printed(command: &mut Command) -> String {
    let run = Process::start(command);
    run.ends_with(0);
    run.output()
}

fn expect_exchange_on(backend: &str, mctiny: impl Fn() -> Command) {
    assert_says(&printed(mctiny().arg("--version")), &[&format!("({backend} back end)")]);
    let demo = printed(mctiny().arg("demo"));
    assert_says(&demo, &[&format!("{backend} back end"), "Client and server hold the same key"]);
    let forced = Process::start(mctiny().arg("demo").env("MCTINY_BACKEND", "jasmin-avx2"));
    assert_says(&forced.ends_with(111), &["does not run on"]);
}

#[test]
fn without_avx2_the_scalar_kernels_run() {
    for cpu in WITHOUT_AVX2 {
        expect_exchange_on("jasmin-scalar", || emulate("qemu-x86_64", cpu, shipped_binary()));
    }
}

#[test]
fn without_avx2_a_planted_call_of_an_avx2_kernel_faults() {
    for cpu in WITHOUT_AVX2 {
        let run = Process::start(emulate("qemu-x86_64", cpu, PLANTED).arg("avx2"));
        assert_eq!(run.wait().signal(), Some(SIGILL), "{cpu}: {}", run.log());
        assert_says(&run.output(), &["calling the kernel"]);
    }
    // The processor model is at fault, and not the call or the emulator.
    let output = printed(emulate("qemu-x86_64", "Haswell", PLANTED).arg("avx2"));
    // The first byte of SHAKE256 of the empty message.
    assert!(output.contains("the kernel returned 70"), "{output}");
}

#[test]
fn on_aarch64_the_portable_back_end_runs() {
    let binary = env::var_os("MCTINY_AARCH64").expect("`make test-system` names the binary");
    expect_exchange_on("portable", || {
        // The processor of a Raspberry Pi 4, and the libraries of Debian's cross compiler.
        let mut command = emulate("qemu-aarch64", "cortex-a72", &binary);
        command.env("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu");
        command
    });
}
