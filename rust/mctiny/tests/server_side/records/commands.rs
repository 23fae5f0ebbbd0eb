//! `mctiny record`.

use super::*;

fn add(state: &State, sample: Sample) -> String {
    succeeds(record("add", state).arg(sample.path()))
}

fn contents(state: &State) -> Vec<Sample> {
    let files = snapshot(&folder(state));
    let find =
        |(_, bytes): &(u32, Vec<u8>)| Sample::ALL.into_iter().find(|it| it.bytes() == *bytes);
    files.values().map(|file| find(file).unwrap()).collect()
}

#[test]
fn a_running_server_follows_add_and_remove() {
    let (state, server) = State::served(&[]);
    assert_eq!(output_of(record("list", &state)), "");
    server.logs_after("serial 1,", || add(&state, First));
    server.logs_after("serial 2,", || assert_says(&add(&state, Second), &["removed", "default-1"]));
    assert_served(&server, Second);
    server.assert_never_logged("no longer serving");
    assert_eq!((add(&state, Second), contents(&state)), (String::new(), vec![Second]));

    add(&state, Mail);
    let (ours, end) = (First.service_name(), "until 2200-01-01T00:00:00Z");
    let expected = format!("{ours}, serial 2, {end}\nmail@{ours}, serial 1, {end}\n");
    assert_eq!(output_of(record("list", &state)), expected);
    let remove = || succeeds(record("remove", &state).arg(ours.to_string().to_uppercase()));
    server.logs_after(&format!("no longer serving record {ours}"), remove);
    assert_eq!(contents(&state), [Mail]);
    fails(record("remove", &state).arg(ours.to_string()), &["has no record", "record list"]);
}

#[test]
fn add_refuses_a_forged_cut_expired_or_older_record_and_changes_nothing() {
    let state = State::master(&[]);
    add(&state, Second);
    let (before, file) = (snapshot(&state.path), state.beside("new"));
    for (bytes, cause) in [
        (forged(Early), "is forged"),
        (Early.bytes()[..8000].to_vec(), "is cut short"),
        (Expired.bytes(), "expired at"),
        (First.bytes(), "is older"),
        (Twin.bytes(), "same serial"),
        (fs::read(state.key_file()).unwrap(), "is not a service record"),
    ] {
        fs::write(&file, bytes).unwrap();
        fails(record("add", &state).arg(&file), &[file.to_str().unwrap(), cause]);
    }
    assert_eq!(snapshot(&state.path), before);
}

#[test]
fn a_record_for_later_is_kept_beside_the_one_for_now() {
    let state = State::master(&[]);
    add(&state, First);
    assert_says(&add(&state, Early), &["until 2190-01-01"]);
    assert_eq!(contents(&state), [First, Early]);
    add(&state, Second);
    assert_eq!(contents(&state), [Second, Early]);
}

#[test]
fn remove_takes_a_files_name_but_stays_in_the_folder() {
    let state = State::master(&[]);
    ["a", "b", "settings"].iter().for_each(|name| put(&state, name, b"junk"));
    assert_says(&succeeds(record("list", &state)), &["warning:", "/a\" is not a service record"]);
    for outside in [state.settings(), "../secret/settings".into(), "..".into()] {
        fails(record("remove", &state).arg(outside), &["has no record or file"]);
    }
    assert!(state.settings().exists());
    succeeds(record("remove", &state).arg("a"));
    succeeds(record("remove", &state).arg(folder(&state).join("b")));
    assert_eq!(names(&folder(&state)), ["settings"]);
}

#[test]
fn root_gives_the_files_to_the_directorys_owner_under_any_umask() {
    let state = State::master(&[]);
    if !state.give_to(4321, 4321) {
        return;
    }
    write_secret(&state.beside("roots"), &First.bytes());
    succeeds(after_shell("umask 077", record("add", &state).arg(state.beside("roots"))));
    let file = folder(&state).join(&names(&folder(&state))[0]);
    let found = [folder(&state), file].map(|path| path.metadata().unwrap());
    assert_eq!(found.map(|it| (it.uid(), it.mode() & 0o777)), [(4321, 0o755), (4321, 0o644)]);
}
