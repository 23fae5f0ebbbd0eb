//! Rounds taken one by one, so that what each must see needs no clock.

use super::survey::FILES_IN_TURN;
use super::*;
use mctiny_testkit::{numbered_key as key, roomy_folder};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::PathBuf;

/// More files than get their turn in the rounds of a test. Its own files sort after these.
const MANY: usize = 12 * FILES_IN_TURN;

fn write(path: PathBuf, number: usize) {
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
    file.unwrap().write_all(&key(number)).unwrap();
}

struct Folder {
    parent: tempfile::TempDir,
    files: ClientFiles,
}

impl Folder {
    /// It has loaded `count` keys, whose numbers start at 1,000.
    fn new(count: usize, limit: usize, is_watched: bool) -> Folder {
        let parent = roomy_folder();
        let path = parent.path().join("keys");
        fs::create_dir(&path).unwrap();
        (0..count).for_each(|number| write(path.join(format!("a{number}")), 1000 + number));
        let mut files = ClientFiles::new(&path, Backend::best(), limit).unwrap();
        files.survey.watch.take_if(|_| !is_watched);
        files.load();
        Folder { parent, files }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.parent.path().join("keys").join(name)
    }

    /// The clients that come and go in one round.
    fn round(&mut self) -> Vec<String> {
        let events = RefCell::new(Vec::new());
        let report = |event: Event| match event {
            Event::ClientAdded(name) => events.borrow_mut().push(format!("+{name}")),
            Event::ClientRemoved(name) => events.borrow_mut().push(format!("-{name}")),
            other => panic!("{other:?}"),
        };
        self.files.reload(|_| {}, report);
        events.into_inner()
    }

    fn holder(&mut self, number: usize) -> Option<&str> {
        let key = NamedKey::new(&(&key(number)).into(), &mut self.files.hasher);
        let (table, blinded) = (&self.files.table, self.files.table.blinding.of(&key));
        let place = table.clients.keys.place_of(blinded)?;
        assert_eq!(table.blinding.of(table.clients.keys.get(place)), blinded);
        table.holder(blinded)
    }

    fn warnings(&self) -> Vec<String> {
        self.files.warnings().iter().map(ToString::to_string).collect()
    }
}

#[cfg(target_os = "linux")]
#[test]
fn in_a_large_folder_each_change_takes_one_round() {
    let mut folder = Folder::new(MANY, 2 * MANY, true);
    let path = |name: &str| folder.path(name);
    let [roof, attic, draft, data, link] = ["roof", "attic", ".new", "..data", "zone"].map(path);
    let mode = |mode| fs::set_permissions(&roof, Permissions::from_mode(mode)).unwrap();
    let swap = |name: &str, number| {
        let version = roof.with_file_name(name);
        fs::create_dir(&version).unwrap();
        write(version.join("zone"), number);
        symlink(name, &draft).and_then(|()| fs::rename(&draft, &data)).unwrap();
    };
    let replace = || {
        write(draft.clone(), 3);
        fs::rename(&draft, &roof).unwrap();
    };
    let mount = || {
        swap("..1", 4);
        symlink("..data/zone", &link).unwrap();
    };
    let steps: [(&dyn Fn(), &[&str]); _] = [
        (&|| write(roof.clone(), 1), &["+roof"]),
        (&|| write(roof.clone(), 2), &["-roof", "+roof"]),
        (&replace, &["-roof", "+roof"]),
        (&|| mode(0o644), &["-roof"]),
        (&|| mode(0o600), &["+roof"]),
        (&|| fs::rename(&roof, &attic).unwrap(), &["-roof", "+attic"]),
        (&|| fs::remove_file(&attic).unwrap(), &["-attic"]),
        (&mount, &["+zone"]),
        (&|| swap("..2", 5), &["-zone", "+zone"]),
    ];
    for (change, expected) in steps {
        change();
        assert_eq!(folder.round(), expected);
    }

    let (old, new) = (folder.parent.path().join("old"), folder.parent.path().join("keys"));
    fs::rename(&new, &old).and_then(|()| fs::create_dir(&new)).unwrap();
    write(roof.clone(), 1000);
    assert_eq!(folder.round().len(), MANY + 2);
    assert_eq!((folder.files.clients().count(), folder.holder(1000)), (1, Some("roof")));
}

#[test]
fn a_key_that_is_changed_through_a_new_link_elsewhere_is_refused_at_once() {
    let mut folder = Folder::new(MANY, 2 * MANY, true);
    folder.round();
    let (files, link) = (folder.files.clients().files.clone(), folder.parent.path().join("link"));
    let place = files.names.find("a999").unwrap();
    assert!(files.serves(place));
    fs::hard_link(folder.path("a999"), &link).and_then(|()| fs::write(link, "no key")).unwrap();
    assert!(!files.serves(place));
    assert_eq!(folder.round(), ["-a999"]);
}

#[test]
fn what_no_watch_tells_of_is_found_by_the_date_in_its_turn_or_by_a_request() {
    let mut folder = Folder::new(4 * FILES_IN_TURN, MANY, false);
    write(folder.path("roof"), 1);
    fs::remove_file(folder.path("a999")).unwrap();
    assert_eq!(folder.round(), ["-a999", "+roof"]);

    fs::write(folder.path("roof"), "no key").unwrap();
    let files = folder.files.clients().files.clone();
    assert!(!files.serves(files.names.find("roof").unwrap()));
    assert_eq!(folder.round(), ["-roof"]);

    write(folder.path("roof"), 2);
    assert!(folder.round().is_empty());
    assert_eq!([folder.round(), folder.round()].concat(), ["+roof"]);
}

#[test]
fn a_bulk_change_takes_a_few_rounds_and_a_few_lines_and_holds_up_no_removal() {
    let (mut folder, count) = (Folder::new(1, 10 * MANY, true), 6 * FILES_IN_A_ROUND);
    let paths = Vec::from_iter((0..count).map(|number| folder.path(&format!("b{number}"))));
    paths.iter().zip(2000..).for_each(|(path, number)| write(path.clone(), number));
    fs::remove_file(folder.path("a0")).unwrap();
    assert_eq!(folder.round()[0], "-a0");
    assert!(folder.files.is_behind() && folder.files.clients().count() < count);
    (0..8).for_each(|_| drop(folder.round()));
    assert_eq!((folder.files.is_behind(), folder.files.clients().count()), (false, count));

    paths.iter().for_each(|path| fs::set_permissions(path, Permissions::from_mode(0o644)).unwrap());
    assert_eq!((0..8).flat_map(|_| folder.round()).count(), count);
    let warnings = folder.warnings();
    assert!(warnings.len() < 110 && folder.files.fault_count() == count);
    assert!(warnings.iter().any(|it| it.contains(&format!("{count} files that cannot be used"))));

    paths.iter().for_each(|path| fs::remove_file(path).unwrap());
    folder.round();
    assert_eq!((folder.files.table.entries.len(), folder.warnings()), (0, vec![]));
}

#[test]
fn at_ten_times_the_limit_newcomers_are_refused_and_get_the_places_that_come_free() {
    let mut folder = Folder::new(2, 10, true);
    (0..98).for_each(|number| write(folder.path(&format!("x{number}")), number));
    assert_eq!([folder.round(), folder.round()].concat().len(), 8);
    assert!(folder.warnings()[0].contains("holds 100 keys, and the most is 10"));
    assert_eq!(folder.files.table.entries.len(), 10);

    write(folder.path("a1"), 500);
    assert_eq!(folder.round(), ["-a1", "+a1"]);
    fs::remove_file(folder.path("a0")).unwrap();
    let events = [folder.round(), folder.round(), folder.round()].concat();
    assert!(matches!(&events[..], [gone, new] if gone == "-a0" && new.starts_with("+x")));
    assert!(folder.warnings()[0].contains("holds 99 keys"));

    (0..97).for_each(|number| fs::remove_file(folder.path(&format!("x{number}"))).unwrap());
    folder.round();
    folder.round();
    assert_eq!(folder.files.clients().names(), ["a1", "x97"]);
    assert_eq!(folder.warnings(), [""; 0]);
}

#[test]
fn a_renamed_file_is_no_copy_even_if_its_new_name_is_seen_first() {
    let mut folder = Folder::new(4 * FILES_IN_TURN, MANY, false);
    let target = folder.parent.path().join("target");
    write(target.clone(), 1);
    symlink(&target, folder.path("roof")).unwrap();
    folder.files.survey.must_list = true;
    assert_eq!(folder.round(), ["+roof"]);
    // Neither change shows in the folder's date, and only the second has its turn soon.
    fs::remove_file(target).unwrap();
    write(folder.path("a0"), 1);
    folder.files.survey.again.push("a0");
    assert_eq!(folder.round(), ["-a0"]);
    assert_eq!(folder.round(), ["-roof", "+a0"]);
}

proptest! {
    #![proptest_config(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    /// Each step writes one of four keys to one of six names, or removes that name.
    #[test]
    fn a_key_is_served_only_under_a_name_that_holds_it_and_the_log_follows(
        rounds in prop::collection::vec(prop::collection::vec((0..6, 0..6_usize), 0..4), 1..12),
        is_watched: bool,
    ) {
        let (mut folder, mut written) = (Folder::new(0, 10, is_watched), BTreeMap::new());
        let mut logged = std::collections::BTreeSet::new();
        for steps in rounds {
            for (name, number) in steps.into_iter().map(|(name, it)| (format!("n{name}"), it)) {
                if number < 4 {
                    write(folder.path(&name), number);
                    written.insert(name, number);
                } else if written.remove(&name).is_some() {
                    fs::remove_file(folder.path(&name)).unwrap();
                }
            }
            for event in folder.round() {
                let (sign, name) = event.split_at(1);
                let is_news = if sign == "+" { logged.insert(name.into()) } else { logged.remove(name) };
                prop_assert!(is_news);
            }
            let names = folder.files.clients().names();
            prop_assert_eq!(&Vec::<String>::from_iter(logged.clone()), &names);
            for (name, &number) in &written {
                let is_served = folder.holder(number) == Some(name);
                prop_assert_eq!(is_served, names.contains(name));
                prop_assert_ne!(is_served, folder.files.table.copies.contains_key(name));
            }
            prop_assert_eq!(folder.files.table.entries.len(), written.len());
        }
    }
}
