//! Where `master` puts the cookie keys, and what becomes of that place.

use crate::*;

fn master(state: &State) -> Command {
    state.command("master", &["--plain", "--params", SMALL.name])
}

fn made() -> State {
    let state = State::unmade(SMALL);
    succeeds(master(&state));
    state
}

fn folder_of(state: &State) -> PathBuf {
    fs::read_link(state.cookie_folder()).unwrap()
}

#[track_caller]
fn assert_private_and_in_memory(folder: &Path, owner: u32) {
    let found = folder.symlink_metadata().unwrap();
    assert_eq!((found.is_dir(), found.mode() & 0o777, found.uid()), (true, 0o700, owner));
    assert_eq!(rustix::fs::statfs(folder).unwrap().f_type, libc::TMPFS_MAGIC);
}

fn own_user() -> u32 {
    rustix::process::geteuid().as_raw()
}

#[test]
fn with_no_flags_they_are_in_memory_where_a_restart_keeps_them_and_a_reboot_is_mended() {
    for umask in ["umask 0", "umask 777"] {
        let state = State::unmade(SMALL);
        let log = succeeds(after_shell(umask, &master(&state)));
        let folder = folder_of(&state);
        assert!(log.contains(folder.to_str().unwrap()) && !log.contains("warning: \""), "{log}");
        assert_private_and_in_memory(&folder, own_user());

        let client = state.assert_served_by(&state.start());
        assert_eq!(state.rotate(), "");
        let restarted = state.start();
        client.moved_to(&restarted).block(0, 0);
        drop(restarted);
        assert!(snapshot(&state.path).values().all(|(_, bytes)| bytes.len() != 33));

        fs::remove_dir_all(&folder).unwrap();
        assert_says(&check(&state, &[], 0), &["cookie keys: 0"]);
        assert!(!folder.exists());
        assert_eq!(succeeds(after_shell(umask, &state.rotate_command())), "");
        assert_eq!(names(&folder), ["0", "latest", "lock"]);

        fs::remove_dir_all(&folder).unwrap();
        let server = Daemon::of(after_shell(umask, &state.server(&[])));
        state.assert_served_by(&server);
        server.assert_never_logged("warning");
        // systemd does this to a user who logs out. The server is confined by now.
        server.paused(|| fs::remove_dir_all(&folder).unwrap());
        server.key_change(1);
        state.assert_served_by(&server);
        assert_private_and_in_memory(&folder, own_user());
    }
}

#[test]
fn a_folder_that_is_planted_after_a_reboot_is_neither_read_nor_written() {
    let open_to_all = |state: &State, folder: &Path| {
        chmod(folder, 0o777);
        Some(state.cookie_keys())
    };
    let linked = |state: &State, folder: &Path| {
        succeeds(Command::new("mv").arg(folder).arg(state.beside("theirs")));
        symlink(state.beside("theirs"), folder).unwrap();
        Some(state.cookie_keys())
    };
    let anothers =
        |state: &State, folder: &Path| give_away(folder, 4321, 4321).then(|| state.cookie_keys());
    let plants: [&dyn Fn(&State, &Path) -> _; 3] = [&open_to_all, &linked, &anothers];
    for (plant, is_running) in plants.into_iter().flat_map(|plant| [(plant, false), (plant, true)])
    {
        let state = made();
        let (folder, running) = (folder_of(&state), is_running.then(|| state.start()));
        running.iter().for_each(|server| server.signal(Signal::STOP));
        let Some(planted) = plant(&state, &folder) else { continue };
        assert_says(&check(&state, &[], 0), &["not a private folder", "new folder"]);
        running.iter().for_each(|server| server.signal(Signal::CONT));
        let server = running.unwrap_or_else(|| state.start());
        server.logged("the cookie keys are now in", 0);
        wait_until(|| state.cookie("latest").exists());

        let own = state.assert_served_by(&server).connection;
        mctiny_spec::cookie::open_cookie0(&state.current(), &own.prefix, &own.cookie).unwrap();
        assert!(!state.cookie_keys().contains(&planted[0]));
        assert_eq!(fs::read(folder.join("0")).unwrap(), planted[0]);
        assert_private_and_in_memory(&folder_of(&state), own_user());
        fs::remove_dir_all(folder).unwrap();
    }
}

#[test]
fn a_directory_that_root_makes_and_gives_away_works_for_its_new_owner() {
    let state = made();
    let first = folder_of(&state);
    if state.give_to(4321, 4321) {
        state.assert_served_by(&state.start());
        let folder = folder_of(&state);
        assert_private_and_in_memory(&folder, 4321);
        fs::remove_dir_all(first).and_then(|()| fs::remove_dir_all(&folder)).unwrap();
        assert_eq!(state.rotate(), "");
        assert_private_and_in_memory(&folder, 4321);
    }
}

#[test]
fn a_chosen_folder_is_linked_by_its_whole_path_and_made_again_only_in_memory() {
    let (state, memory) = (State::unmade(SMALL), tempfile::tempdir_in("/dev/shm").unwrap());
    fs::create_dir(memory.path().join("run")).unwrap();
    succeeds(master(&state).args(["--cookie-keys", "run/keys"]).current_dir(&memory));
    let folder = memory.path().join("run/keys");
    assert_eq!(folder_of(&state), folder);
    assert_eq!(names(&folder), ["0", "latest"]);
    fs::remove_dir_all(memory.path().join("run")).unwrap();
    state.assert_served_by(&state.start());
    assert_private_and_in_memory(&folder, own_user());

    if give_away(memory.path(), 4321, 4321) {
        fails(state.server(&[]), &["belongs to user 4321", "plant"]);
        fails(state.rotate_command(), &["belongs to user 4321"]);
    }
    // /proc stands for a disk on which the tmpfs has not been mounted.
    let link = state.cookie_folder();
    fs::remove_file(&link).and_then(|()| symlink("/proc/keys-of-mctiny", &link)).unwrap();
    fails(state.server(&[]), &["not a folder on a memory file system"]);
}

#[test]
fn a_bad_choice_of_folder_makes_nothing_and_costs_nothing() {
    let state = State::unmade(SMALL);
    let at = |name| state.beside(name);
    ["used", "open"].into_iter().for_each(|name| fs::create_dir(at(name)).unwrap());
    write_secret(&at("used/0"), b"another server's");
    chmod(at("open"), 0o777);
    let before = snapshot(state.parent.path());
    for (name, cause) in [
        ("used", "is not empty"),
        ("used/0", "Not a directory"),
        ("open", "world-writable"),
        ("no/keys", "make the folder above it"),
        ("state/keys", "inside the new state directory"),
    ] {
        fails(master(&state).arg("--cookie-keys").arg(at(name)), &[name, cause]);
    }
    let mut command = master(&state);
    command.arg("--cookie-keys").arg(at("new"));
    fails(after_shell("trap '' XFSZ; ulimit -f 8", &command), &["cannot write"]);
    assert_eq!(snapshot(state.parent.path()), before);
}

#[test]
fn without_a_memory_file_system_master_says_so_and_writes_no_key() {
    let state = State::unmade(SMALL);
    let Some(command) = isolated(&[], "mount --rbind /sys /dev/shm", &master(&state)) else {
        return;
    };
    fails(command, &["memory file system", "--cookie-keys"]);
    assert!(names(state.parent.path()).is_empty());
}
