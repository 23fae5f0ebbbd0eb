//! A server that asks for more than the system gives says how much it needs.

use crate::support::SMALL;
use crate::support::client::Client;
use crate::support::process::{Daemon, after_shell, fails, mctiny, server_command};
use crate::support::state::State;

#[test]
fn the_most_workers_on_four_addresses_get_their_descriptors_or_name_the_limit() {
    let state = State::master(&[]);
    let mut command = mctiny("server", &state.path);
    command.args(["127.0.0.1,127.0.0.2,127.0.0.3,127.0.0.4", "0", "--workers", "256"]);
    fails(
        &mut after_shell("ulimit -n 1024", &command),
        &["limit is 1024", "ulimit -n", "--workers"],
    );
    if rustix::process::getrlimit(rustix::process::Resource::Nofile)
        .maximum
        .is_some_and(|most| most < 2048)
    {
        return mctiny_testkit::report_skipped("this user may open too few files");
    }
    let server = Daemon::of(&mut after_shell("ulimit -S -n 1024", &command));
    state.rotate();
    server.key_change(1);
    Client::open(SMALL, server.address, &state.public_key(SMALL), "client").block(0, 0);
}

#[test]
fn a_replay_filter_that_does_not_fit_is_an_error() {
    let state = State::master(&[]);
    let mut command = server_command(&state.path);
    command.args(["--replay-entries", "16777216"]);
    fails(&mut after_shell("ulimit -v 200000", &command), &["288 MiB", "--replay-entries"]);
}
