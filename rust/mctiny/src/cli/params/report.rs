//! What `mctiny params` says about a valid set: for people, for scripts, and as a set file.

use crate::cli::packet_table::{self, Counts};
use crate::client::Count;
use crate::params::{
    COOKIE_KEY_WINDOW, HEADER_BYTES, IPV6_MTU, KemParams, MAX_BOX_BYTES, SETS, Violation,
};
use crate::{Error, Kind, Params, Result, Suite};

#[derive(Clone, Copy)]
pub struct Link {
    pub megabits: f64,
    pub round_trip_ms: f64,
}

pub struct Report {
    set: Params,
    suite: Suite,
    /// The name under which this build has the set.
    name: Option<&'static str>,
    link: Link,
    queries: Counts,
    replies: Counts,
}

impl Report {
    pub fn new(set: Params, suite: Suite, link: Link) -> Report {
        let counts = |size: fn(&Params, Kind) -> usize| {
            Kind::ALL.map(|phase| {
                let packets = if suite.has(phase) { set.packets(phase) } else { 0 };
                Count { packets, bytes: packets * size(&set, phase) }
            })
        };
        // Another interval needs another timer, but no other build.
        let same = |known: &&Params| (known.kem, known.shape()) == (set.kem, set.shape());
        let likeness = |known: &&Params| {
            (known.name == set.name, known.cookie_interval == set.cookie_interval)
        };
        let known = SETS.iter().filter(same).max_by_key(likeness);
        Report {
            set,
            suite,
            name: known.map(|known| known.name),
            link,
            queries: counts(Params::query_bytes),
            replies: counts(Params::reply_bytes),
        }
    }

    pub fn text(&self) -> String {
        let Params { kem, x, y, v, cookie_interval, .. } = self.set;
        let (set, KemParams { m, n, t, .. }) = (&self.set, kem);
        let name = match (self.name, set.check_buildable()) {
            (Some(name), _) => name.to_owned(),
            (None, Ok(())) => {
                "not in this build; --toml writes a file for `make PARAMS=FILE`".into()
            }
            (None, Err(cause)) => format!("valid, but cannot be built: {cause}"),
        };
        let kem_name = if kem.is_standard() { kem.to_string() } else { "not standard".into() };
        let with = if kem.confirmation { "with" } else { "without" };
        let caution = match self.suite.min_mtu(set) > IPV6_MTU {
            true => format!(", which is over the {IPV6_MTU} that every IPv6 link has"),
            false => String::new(),
        };
        let ratios = self.suite.kinds().map(|phase| format!("{:.3}", self.amplification(phase)));
        let (added, phases) = match self.suite {
            Suite::Plain => ("", "in phases 0 to 3"),
            Suite::Hybrid => ("hybrid with    ML-KEM-768 and X25519\n", "in the table's order"),
        };
        format!(
            "set            {name}\n\
             KEM            {kem_name}: m = {m}, n = {n}, t = {t}, {with} plaintext confirmation\n\
             {added}\
             public key     {} bytes\n\
             blocks         x = {x}, y = {y}, v = {v} (block rows: {}, columns: {}; pieces: {})\n\
             smallest MTU   {}{caution}\n\n{}\n\
             amplification  {} (reply over query, {phases})\n\
             key erasure    {} after an exchange, or {} against an active attacker \
                            ({COOKIE_KEY_WINDOW} cookie keys, a new one every {})\n\
             transfer time  {:.3} s at {} Mbit/s with a round trip of {} ms\n",
            self.suite.public_key_bytes(set),
            set.block_rows(),
            set.block_columns(),
            set.pieces(),
            self.suite.min_mtu(set),
            packet_table::render(self.suite, self.queries, self.replies),
            Vec::from_iter(ratios).join(", "),
            duration(set.erasure_seconds()),
            duration(set.erasure_seconds_under_attack()),
            duration(cookie_interval.into()),
            self.transfer_seconds(),
            self.link.megabits,
            self.link.round_trip_ms,
        )
    }

    /// One line of JSON. Its strings are names, which need no escapes.
    pub fn json(&self) -> String {
        let (set, kem) = (&self.set, self.set.kem);
        let phases = self.suite.kinds().map(|phase| {
            object(&[
                ("phase", &phase.row().number),
                ("name", &format!("\"{}\"", phase.name())),
                ("packets", &set.packets(phase)),
                ("query_bytes", &set.query_bytes(phase)),
                ("reply_bytes", &set.reply_bytes(phase)),
                ("amplification", &self.amplification(phase)),
            ])
        });
        object(&[
            ("name", &self.name.map_or("null".into(), |name| format!("\"{name}\""))),
            ("kem", &if kem.is_standard() { format!("\"{kem}\"") } else { "null".into() }),
            ("suite", &format!("\"{}\"", self.suite.name())),
            ("m", &kem.m),
            ("n", &kem.n),
            ("t", &kem.t),
            ("confirmation", &kem.confirmation),
            ("x", &set.x),
            ("y", &set.y),
            ("v", &set.v),
            ("cookie_interval", &set.cookie_interval),
            ("buildable", &set.check_buildable().is_ok()),
            ("public_key_bytes", &self.suite.public_key_bytes(set)),
            ("block_rows", &set.block_rows()),
            ("block_columns", &set.block_columns()),
            ("pieces", &set.pieces()),
            ("min_mtu", &self.suite.min_mtu(set)),
            ("phases", &format!("[{}]", Vec::from_iter(phases).join(","))),
            ("packets", &self.suite.total_packets(set)),
            ("bytes_up", &total(self.queries)),
            ("bytes_down", &total(self.replies)),
            ("erasure_seconds", &set.erasure_seconds()),
            ("erasure_seconds_under_attack", &set.erasure_seconds_under_attack()),
            ("rate_mbit", &self.link.megabits),
            ("rtt_ms", &self.link.round_trip_ms),
            ("transfer_seconds", &self.transfer_seconds()),
        ])
    }

    pub fn set_file(&self, mtu: Option<usize>) -> Result<String> {
        self.set.check_buildable().map_err(|violation| match violation {
            Violation::OverBox { phase, bytes } => {
                let mtu = self.set.query_bytes(phase) - bytes + MAX_BOX_BYTES + HEADER_BYTES;
                Error::new(format_args!("{violation}, or search with an MTU of at most {mtu}"))
            }
            _ => Error::new(violation),
        })?;
        let Params { kem, x, y, v, cookie_interval, .. } = self.set;
        // TOML's integers end where those of a signed 64-bit number do.
        let mtu = mtu.and_then(|mtu| i64::try_from(mtu).ok());
        let mtu = mtu.map(|mtu| format!("mtu = {mtu}\n")).unwrap_or_default();
        Ok(format!(
            "kem = \"{kem}\"\nx = {x}\ny = {y}\nv = {v}\n{mtu}cookie_interval = {cookie_interval}\n"
        ))
    }

    fn amplification(&self, phase: Kind) -> f64 {
        self.set.reply_bytes(phase) as f64 / self.set.query_bytes(phase) as f64
    }

    /// The queries at the link's full rate, and the round trips. No reply is longer
    /// than its query, so the way back never limits.
    fn transfer_seconds(&self) -> f64 {
        let bits = 8 * (total(self.queries) + HEADER_BYTES * self.suite.total_packets(&self.set));
        bits as f64 / (self.link.megabits * 1e6)
            + self.suite.round_trips() as f64 * self.link.round_trip_ms / 1e3
    }
}

/// One line for each set.
pub fn list(reports: &[Report]) -> String {
    let names = reports.iter().map(|report| report.set.name.len());
    let width = names.fold(0, usize::max);
    let line = |name: &str, kem: &str, numbers: [String; 7]| {
        let [x, y, v, mtu, packets, up, down] = numbers;
        format!(
            "{name:<width$}  {kem:<18}{x:>5}{y:>5}{v:>4}{mtu:>6}{packets:>9}{up:>10}{down:>12}\n"
        )
    };
    let titles = ["x", "y", "v", "MTU", "packets", "bytes up", "bytes down"].map(String::from);
    reports.iter().fold(
        line("set", "KEM", titles),
        |text, Report { set, suite, queries, replies, .. }| {
            let (mtu, packets) = (suite.min_mtu(set), suite.total_packets(set));
            let numbers = [set.x, set.y, set.v, mtu, packets, total(*queries), total(*replies)];
            text + &line(set.name, &set.kem.to_string(), numbers.map(|number| number.to_string()))
        },
    )
}

pub fn json_list(reports: &[Report]) -> String {
    format!("[\n{}\n]\n", reports.iter().map(Report::json).collect::<Vec<_>>().join(",\n"))
}

fn total(counts: Counts) -> usize {
    counts.into_iter().sum::<Count>().bytes
}

/// The values must display as JSON. So little output is not worth a dependency in the server.
fn object(fields: &[(&str, &dyn std::fmt::Display)]) -> String {
    let fields: Vec<_> = fields.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
    format!("{{{}}}", fields.join(","))
}

fn duration(seconds: u64) -> String {
    if seconds.is_multiple_of(60) {
        format!("{} min", seconds / 60)
    } else {
        format!("{seconds} s")
    }
}
