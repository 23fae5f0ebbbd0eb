//! What a thief finds of WireGuard's keys in the memory of the programs and their helpers.

use super::helper::helper_of;
use super::network::{in_network, shell};
use mctiny_testkit::wait_until;
use rustix::process::Pid;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

/// Whether a writable mapping has half of this key, raw or in hex. `key` is in base64.
fn holds(process: Pid, key: &str) -> bool {
    let hex = shell(&format!("echo {key} | base64 -d | od -An -v -tx1 | tr -d ' \\n'"));
    let byte = |at: usize| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap();
    let raw = Vec::from_iter((0..32).map(byte));
    let parts = Vec::from_iter(raw.chunks(16).chain(hex.as_bytes().chunks(16)));
    let memory = File::open(format!("/proc/{process}/mem")).unwrap();
    let map = fs::read_to_string(format!("/proc/{process}/maps")).unwrap();
    map.lines().filter_map(|line| line.split_once(" rw")?.0.split_once('-')).any(|(start, end)| {
        let [start, end] = [start, end].map(|at| u64::from_str_radix(at, 16).unwrap());
        let mut bytes = vec![0; (end - start) as usize];
        memory.read_exact_at(&mut bytes, start).is_ok()
            && bytes.windows(16).any(|window| window != [0; 16] && parts.contains(&window))
    })
}

#[test]
fn only_the_helpers_hold_a_key_and_only_the_one_in_use() {
    in_network(|net| {
        let (server, first) = (net.start_server(), net.start_client(&[]));
        let old = net.working_key(&[]);
        first.stop();
        let client = net.start_client(&[]);
        net.working_key(&[&old]);
        for (program, end) in [(&*server, &net.server), (&client, &net.device)] {
            let helper = helper_of(program);
            wait_until(|| holds(helper, &end.key()));
            for (process, key) in [
                (helper, &old),
                (helper, &end.private_key),
                (program.pid(), &old),
                (program.pid(), &end.key()),
            ] {
                wait_until(|| !holds(process, key));
            }
        }
    });
}
