//! A server that hands out service records, and the commands that give them to it.

mod authority;
mod commands;
mod folder;

use crate::*;
use mctiny_spec::download::query;
use mctiny_testkit::records::FURTHER_AHEAD;
use mctiny_testkit::records::Sample::{self, *};

fn folder(state: &State) -> PathBuf {
    state.path.join("records")
}

/// Writes in place, as `cp` does. A test can scan twice within one tick of the file system's clock,
/// which a server does not, so this goes on until the file's time has changed.
fn put(state: &State, name: &str, bytes: &[u8]) {
    fs::create_dir_all(folder(state)).unwrap();
    let path = folder(state).join(name);
    let changed = || path.metadata().ok().map(|it| (it.ctime(), it.ctime_nsec()));
    let before = changed();
    wait_until(|| {
        fs::write(&path, bytes).unwrap();
        changed() != before
    });
}

fn record(action: &str, state: &State) -> Command {
    let mut command = mctiny("record", action);
    command.arg(&state.path);
    command
}

fn forged(sample: Sample) -> Vec<u8> {
    flip_bit(&sample.bytes(), 8 * 5000)
}

/// Requires that the server's chunks under the sample's name add up to the sample.
#[track_caller]
fn assert_served(server: &Daemon, sample: Sample) {
    let (name, wire, mut found) = (sample.service_name().record_name(), server.wire(), Vec::new());
    let expected = sample.bytes();
    while found.len() < expected.len() {
        let reply = wire.ask(&query(&name, found.len(), &[1; _], 1232));
        let (chunk, total) = reply.split_at(reply.len() - 32);
        assert_eq!(total[..4], (expected.len() as u32).to_le_bytes());
        found.extend_from_slice(chunk);
    }
    assert!(found == expected, "{sample:?} is not served");
}

#[test]
fn one_server_hands_out_the_records_of_many_without_a_pre_shared_key() {
    let state = State::master(&[]);
    let samples = [First, Mail, Theirs, Longest];
    samples.iter().for_each(|sample| put(&state, &format!("{sample:?}"), &sample.bytes()));
    let server = Daemon::of(state.server(&["--psk"]).arg(state.psk_file("psk", [201; 32])));
    for sample in samples {
        assert_served(&server, sample);
        assert_says(&server.log(), &[&format!("record {}, serial 1,", sample.service_name())]);
    }
}

#[test]
fn the_chunks_of_a_record_are_the_specs_and_nothing_else_is_sent() {
    let (state, records) =
        (State::master(&[]), [mctiny_spec::record::named(&First.bytes()).unwrap()]);
    put(&state, "first", &records[0].bytes);
    let (server, name, end) =
        (state.start(), First.service_name().record_name(), records[0].bytes.len());
    for (offset, length) in [(0, 1232), (5, 60), (end - 1, 1232)] {
        let query = query(&name, offset, &[1; _], length);
        assert_eq!(Some(server.wire().ask(&query)), session::record_chunk(&records, &query));
    }
    let (client, unknown) = (state.open(&server), Mail.service_name().record_name());
    for (name, offset) in [(name, end), (name, 0xffff_ffff), (unknown, 0)] {
        client.assert_dropped(&query(&name, offset, &[1; _], 1232));
    }
}

#[test]
fn a_running_server_follows_the_folder_and_a_bad_file_changes_nothing() {
    let (state, server) = State::served(&[]);
    server.logs_after("serial 2,", || put(&state, "web", &Second.bytes()));
    let bad = [
        (forged(Early), "is forged or damaged"),
        (Early.bytes()[..4000].to_vec(), "is cut short"),
        (Expired.bytes(), "expired at 2021-01-01T00:00:00Z"),
        (First.bytes(), "is older than the record in use"),
    ];
    for (bytes, cause) in bad {
        server.logs_after(&format!("records/web\" {cause}"), || put(&state, "web", &bytes));
        assert_served(&server, Second);
    }
    server.logs_after("no longer serving record", || fs::remove_dir_all(folder(&state)).unwrap());
    let name = First.service_name().record_name();
    state.open(&server).assert_dropped(&query(&name, 0, &[1; _], 1232));
}

#[test]
fn check_the_log_and_the_metrics_name_what_is_served_and_what_is_not() {
    let state = State::master(&[]);
    let files = [("a", First.bytes()), ("b", Second.bytes()), ("c", Expired.bytes())];
    for (name, bytes) in files.into_iter().chain([("d", forged(Mail)), ("e", Theirs.bytes())]) {
        put(&state, name, &bytes);
    }
    let faults = ["/a\" is older", "/c\" expired", "/d\" is forged"];
    let report = check(&state, &[], 0);
    assert_says(&report, &faults);
    let served =
        format!("record: {}, serial 2, until 2200-01-01T00:00:00Z\n", First.service_name());
    assert_says(&report, &[&served]);

    let metered = Metered::start(&state, &[]);
    faults.iter().for_each(|fault| drop(metered.server.logged(fault, 0)));
    assert_served(&metered.server, Second);
    let metrics = metered.finish();
    assert_eq!([metrics["records"], metrics["record_faults"]], [2.0, 3.0]);
    let left = (FURTHER_AHEAD - mctiny::record::Date::now().0) as f64;
    assert!((left..left + 3600.0).contains(&metrics["record_expiry_seconds"]));
}
