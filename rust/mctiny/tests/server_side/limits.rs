//! A server that asks for more than the system gives says how much it needs.

use crate::*;
use rustix::process::{Resource, getrlimit};

#[test]
fn the_most_workers_on_four_addresses_get_their_descriptors_or_name_the_limit() {
    let state = State::master(&[]);
    let hosts = "127.0.0.1,127.0.0.2,127.0.0.3,127.0.0.4";
    let command = state.command("server", &[hosts, "0", "--workers", "256"]);
    fails(after_shell("ulimit -n 1024", &command), &["limit is 1024", "ulimit -n", "--workers"]);
    if getrlimit(Resource::Nofile).maximum.is_some_and(|most| most < 2048) {
        return report_skipped("this user may open too few files");
    }
    let server = Daemon::of(after_shell("ulimit -S -n 1024", &command));
    state.rotate_under(&server);
    state.assert_served_by(&server);
}

#[test]
fn a_replay_filter_that_does_not_fit_is_an_error() {
    let state = State::master(&[]);
    let command = state.server(&["--replay-entries", "1073741824"]);
    fails(after_shell("ulimit -v 200000", &command), &["218 MiB", "--replay-entries"]);
}
