//! Following the folder of records, step by step and at chosen times.

use super::*;
use mctiny::record::Date;
use mctiny::server::MAX_RECORDS;
use mctiny::state::{FILES_PER_STEP, RecordFiles, StateDir};
use mctiny_testkit::records::{A_YEAR_LATER, FAR_AHEAD, LONG_AGO};

const TODAY: Date = Date(1_800_000_000);

struct Followed {
    state: State,
    files: RecordFiles,
    now: Date,
}

impl Followed {
    fn new(samples: &[(&str, Sample)], now: Date) -> Followed {
        let state = State::with_keys(&[Identity::plain(SMALL, 0)]);
        samples.iter().for_each(|(name, sample)| put(&state, name, &sample.bytes()));
        Followed {
            files: RecordFiles::load(&StateDir::open(&state.path).unwrap(), now),
            state,
            now,
        }
    }

    /// Scans once, reads all that it has found, and returns the new warnings.
    fn scan(&mut self) -> String {
        self.files.step(self.now);
        while self.files.is_behind() {
            self.files.step(self.now);
        }
        self.files.new_warnings(usize::MAX, self.now).iter().map(|it| format!("{it}\n")).collect()
    }

    /// The warnings about a file that has had the time to settle.
    fn put(&mut self, name: &str, bytes: &[u8]) -> String {
        put(&self.state, name, bytes);
        self.scan() + &self.scan()
    }

    fn remove(&self, name: &str) {
        fs::remove_file(folder(&self.state).join(name)).unwrap();
    }

    fn served(&self) -> Vec<Sample> {
        let is_served =
            |it: &Sample| self.files.served().iter().any(|its| its.as_bytes() == it.bytes());
        Sample::ALL.into_iter().filter(is_served).collect()
    }
}

#[test]
fn a_copy_that_is_under_way_is_neither_served_nor_complained_of() {
    let (mut it, bytes) = (Followed::new(&[("web", First)], TODAY), Second.bytes());
    put(&it.state, ".web.rsync", b"x");
    for length in [0, 10, 4096] {
        put(&it.state, "web", &bytes[..length]);
        assert_eq!((it.scan(), it.served()), (String::new(), vec![First]));
    }
    assert_eq!((it.put("web", &bytes), it.served()), (String::new(), vec![Second]));
}

#[test]
fn a_spoiled_file_is_named_once_and_its_record_stays() {
    let mut it = Followed::new(&[("web", Second)], TODAY);
    let bad = [
        (Vec::new(), "is empty"),
        (b"hello".to_vec(), "is not a service record"),
        ([Second.bytes(), vec![0; 1 << 20]].concat(), "has bytes after"),
        (forged(Second), "is forged"),
        (Twin.bytes(), "has the same serial 2"),
        (First.bytes(), "its serial is 1, not 2"),
        (Expired.bytes(), "expired at"),
    ];
    for (bytes, cause) in bad {
        assert_says(&it.put("web", &bytes), &["records/web\"", cause]);
        assert_eq!((it.scan(), it.served()), (String::new(), vec![Second]));
        assert_eq!(it.files.fault_count(), 1);
    }
    assert_eq!((it.put("web", &Second.bytes()), it.files.fault_count()), (String::new(), 0));

    let path = |name| folder(&it.state).join(name);
    fs::create_dir(path("folder")).and_then(|()| symlink("nowhere", path("link"))).unwrap();
    succeeds(Command::new("mkfifo").arg(path("pipe")));
    assert_says(&(it.scan() + &it.scan()), &["is a directory", "/link\"", "is a pipe"]);
    assert_eq!((it.scan(), it.served()), (String::new(), vec![Second]));
}

#[test]
fn the_higher_serial_wins_in_any_order_and_an_equal_one_changes_nothing() {
    for [older, newer] in [["a", "b"], ["b", "a"]] {
        let mut it = Followed::new(&[(older, First)], TODAY);
        assert_says(&it.put(newer, &Second.bytes()), &[&format!("/{older}\" is older")]);
        assert_says(&it.put("0", &Twin.bytes()), &["/0\" differs"]);
        assert_eq!((it.put("copy", &Second.bytes()), it.served()), (String::new(), vec![Second]));
    }
}

#[test]
fn a_record_waits_for_its_time_while_an_earlier_one_is_valid() {
    for name in ["web", "next"] {
        let mut it = Followed::new(&[("web", First)], Date(FAR_AHEAD - 1));
        assert_says(&it.put(name, &Early.bytes()), &["not valid before 2190-01-01T00:00:00Z"]);
        assert_eq!(it.served(), [First]);
        it.now.0 += 1;
        it.scan();
        assert_eq!(it.served(), [Early]);
    }
}

#[test]
fn a_wrong_clock_does_no_lasting_harm() {
    for (wrong, served, cause) in
        [(0, vec![First], "is not valid before 2020"), (FURTHER_AHEAD, vec![], "expired at 2200")]
    {
        let mut it = Followed::new(&[("web", First)], Date(wrong));
        assert_says(&it.scan(), &[cause]);
        assert_eq!(it.served(), served);
        it.now = TODAY;
        assert_eq!((it.scan(), it.served()), (String::new(), vec![First]));
    }
}

#[test]
fn an_expiry_is_announced_each_day_from_a_month_before() {
    let mut it = Followed::new(&[("web", Expired)], Date(LONG_AGO));
    let (day, end) = (Date::DAY, A_YEAR_LATER);
    for (now, expected) in [
        (end - 30 * day - 1, None),
        (end - 30 * day, Some("expires in 30 days")),
        (end - 30 * day + 1, Some("expires in 29 days")),
        (end - 29 * day, None),
        (end - 1, Some("expires in less than a day")),
        (end, Some("EXPIRED less than a day ago")),
        (end + day, Some("EXPIRED a day ago")),
    ] {
        it.now = Date(now);
        let warnings = it.scan();
        assert_eq!(warnings.lines().count(), usize::from(expected.is_some()), "{warnings}");
        assert_says(&warnings, expected.as_slice());
        // Its clients then say that it has expired, where silence would tell them nothing.
        assert_eq!(it.served(), [Expired]);
    }
}

#[test]
fn a_record_is_served_until_its_successor_has_been_read() {
    let mut it = Followed::new(&[("old", First)], TODAY);
    (0..3 * FILES_PER_STEP).for_each(|number| put(&it.state, &number.to_string(), b"x"));
    put(&it.state, "successor", &Second.bytes());
    it.remove("old");
    for expected in [First, First, First, Second] {
        it.files.step(TODAY);
        assert_eq!(it.served(), [expected]);
    }
}

#[test]
fn ten_times_the_limit_is_read_in_small_steps_and_displaces_nothing() {
    let mut it = Followed::new(&[("web", First)], TODAY);
    // Links are quick to make and to delete.
    put(&it.state, ".junk", b"x");
    let junk = |state: &State, number: usize| folder(state).join(format!("junk-{number}"));
    for number in 0..10 * MAX_RECORDS {
        fs::hard_link(folder(&it.state).join(".junk"), junk(&it.state, number)).unwrap();
    }
    it.files.step(TODAY);
    let further = std::iter::from_fn(|| it.files.is_behind().then(|| it.files.step(TODAY))).count();
    assert_eq!(1 + further, MAX_RECORDS / FILES_PER_STEP);

    put(&it.state, "mail", &Mail.bytes());
    let warnings = it.put("web", &Second.bytes());
    assert_says(&warnings, &["is full", "1024 files"]);
    assert_eq!((warnings.lines().count(), it.files.fault_count()), (MAX_RECORDS, MAX_RECORDS));
    assert_eq!(it.served(), [Second]);
    fails(record("add", &it.state).arg(Theirs.path()), &["is full", "mctiny record remove"]);

    // A server starts on it too, does its other duties, and recovers.
    let server = it.state.start();
    server.logged("is full", 0);
    let added = Identity::plain(SMALL, 1);
    server.logs_after(&added.name, || it.state.add(added));
    (0..10 * MAX_RECORDS).for_each(|number| fs::remove_file(junk(&it.state, number)).unwrap());
    it.scan();
    assert_eq!((it.served(), it.files.fault_count()), (vec![Second, Mail], 0));
    server.logged("record mail@", 0);
    assert_served(&server, Mail);
}
