//! `mctiny params`, run as a designer runs it.

use mctiny::params::{self, SETS};
use mctiny_testkit::{Process, assert_says, binary};
use serde_json::{Value, json};
use std::process::Command;

const _: () = assert!(params::MAX_BOX_BYTES == mctiny_core::kernels::MAX_BOX_BYTES);

/// What the command prints, which must go to standard output exactly when it succeeds.
#[track_caller]
fn run(arguments: &str, status: i32) -> String {
    let run =
        Process::start(Command::new(binary()).arg("params").args(arguments.split_whitespace()));
    let (log, output) = (run.ends_with(status), run.output());
    assert_eq!((log.is_empty(), output.is_empty()), (status == 0, status != 0), "{arguments}");
    output + &log
}

#[track_caller]
fn says(arguments: &str, status: i32, parts: &[&str]) {
    assert_says(&Vec::from_iter(run(arguments, status).split_whitespace()).join(" "), parts);
}

fn as_json(arguments: &str) -> Value {
    serde_json::from_str(&run(&format!("{arguments} --json"), 0)).unwrap()
}

#[test]
fn the_papers_set_is_described_with_the_papers_figures() {
    let figures = [
        "0 query 810 1 810 reply 121 1 121 1 query 1226 952 1167152 reply 140 952 133280",
        "2 query 1185 17 20145 reply 133 17 2261 3 query 315 1 315 reply 315 1 315",
        "queries 971 1188422 replies 971 135977",
        "amplification 0.149, 0.114, 0.112, 1.000",
        "8 min after an exchange, or 15 min against an active attacker",
        "1.148 s at 10 Mbit/s with a round trip of 40 ms",
    ];
    says("mctiny6960119", 0, &figures);
}

#[test]
fn the_hybrid_suite_has_its_own_packets_round_trip_and_mtu() {
    let figures = [
        "reopen query 1209 1 1209 reply 121 1 121",
        "fetch query 1224 1 1224 reply 1224 1 1224",
        "queries 974 1192199 replies 974 137546",
        "public key 1048535 bytes",
        "1.191 s at 10 Mbit/s",
    ];
    says("mctiny6960119 --hybrid", 0, &figures);
    for set in params::BUILT_IN {
        let report = as_json(&format!("{} --hybrid --mtu 1280", set.name));
        assert_eq!(report["packets"], json!(set.total_packets() + 3));
        let phases = report["phases"].as_array().unwrap();
        assert_eq!(phases.len(), 7);
        assert!(phases.iter().all(|it| it["amplification"].as_f64() <= Some(1.0)));
    }
    says("--kem mceliece348864 --mtu 1271 --hybrid", 111, &["an MTU of 1272, not 1271"]);
}

#[test]
fn a_name_a_search_and_the_numbers_give_one_description() {
    let named = run("mctiny6960119", 0);
    for arguments in [
        "--kem mceliece6960119pc --mtu 1280",
        "--kem mceliece6960119pcf",
        "--mtu 1280",
        "--x 680 --y 13 --v 7",
        "--m 13 --n 6960 --t 119 --confirmation",
        "mctiny6960119 --mtu 1274",
    ] {
        assert_eq!(run(arguments, 0), named, "{arguments}");
    }
    says("--kem mceliece6960119 --mtu 1280", 0, &["-nopc", "without", "x = 680, y = 13, v = 7"]);
}

#[test]
fn json_has_the_figures_as_numbers() {
    let set = as_json("--kem mceliece348864 --mtu 728 --cookie-interval 10 --rate 0.5 --rtt 250");
    let fields = ["name", "kem", "x", "y", "v", "min_mtu", "packets", "bytes_up", "buildable"];
    // A build with docs/sets/mtu728.toml has a name for it.
    let name = SETS.iter().find(|set| (set.kem.n, set.x, set.y, set.v) == (3488, 248, 18, 2));
    let name = name.map(|set| set.name);
    let expected = json!([name, "mceliece348864", 248, 18, 2, 728, 497, 334406, true]);
    assert_eq!(Value::from(fields.map(|field| set[field].clone())), expected);
    assert_eq!([&set["erasure_seconds"], &set["erasure_seconds_under_attack"]], [80, 150]);
    assert_eq!(set["phases"][1]["amplification"], 141.0 / 679.0);
    let seconds = (334406.0 + 497.0 * 48.0) * 8.0 / 500_000.0 + 1.0;
    assert!((set["transfer_seconds"].as_f64().unwrap() - seconds).abs() < 1e-9);
}

#[test]
fn only_a_standard_kem_is_named_and_an_interval_needs_no_build() {
    assert_eq!(as_json("--m 14 --n 6960 --t 119 --mtu 9000")["kem"], Value::Null);
    says("--m 14 --n 6960 --t 119 --mtu 9000", 0, &["KEM not standard: m = 14"]);
    let set = as_json("mctiny6960119 --cookie-interval 30");
    assert_eq!([&set["name"], &set["erasure_seconds"]], [&json!("mctiny6960119"), &json!(240)]);
}

#[test]
fn without_a_set_all_are_listed() {
    let names: Vec<_> = SETS.iter().map(|set| set.name).collect();
    says("", 0, &names);
    let list = as_json("");
    assert_eq!(list.as_array().unwrap().len(), SETS.len());
    for (index, name) in names.into_iter().enumerate() {
        assert_eq!(list[index]["name"], name);
        assert_eq!(list[index], as_json(name));
    }
}

#[test]
fn a_set_is_printed_as_a_set_file_only_if_it_can_be_built() {
    let file =
        "kem = \"mceliece348864\"\nx = 248\ny = 18\nv = 2\nmtu = 728\ncookie_interval = 60\n";
    assert_eq!(run("--kem mceliece348864 --mtu 728 --toml", 0), file);
    says("--mtu 20000", 0, &["cannot be built", "10208"]);
    says("--mtu 20000 --toml", 111, &["at most 10208", "an MTU of at most 10377"]);
    says("--mtu 10377 --toml", 0, &["mtu = 10377"]);
    says("--m 12 --n 3488 --t 64 --confirmation --toml", 111, &["not a standard KEM"]);
}

#[test]
fn an_impossible_set_gets_the_rule_with_its_numbers() {
    for (arguments, parts) in [
        ("--x 168 --y 13 --v 1", &["33 block columns", "more than 32", "at least 176"][..]),
        ("--x 680 --y 12 --v 7", &["129 block rows", "more than 128", "at least 13"]),
        ("--x 688 --y 13 --v 7 --mtu 1280", &["query 1 has 1239 bytes", "1287", "MTU of 1280"]),
        ("--x 680 --y 13 --v 8 --mtu 1280", &["query 2 has 1337 bytes", "lower v"]),
        ("mctiny6960119 --mtu 1273", &["query 1 has 1226 bytes", "1274"]),
        ("--m 6 --n 64 --t 2 --x 8 --y 19 --v 1", &["reply 1 has 141 bytes", "the 140 of query 1"]),
        ("--m 12 --n 6960 --t 119", &["n is 6960", "only 4096"]),
        ("--m 13 --n 1547 --t 119", &["n is 1547", "m·t = 1547"]),
        ("--m 64 --n 6960 --t 119", &["m is 64", "2 to 16"]),
        ("--m 13 --n 6960 --t 1", &["t is 1"]),
        ("--m 13 --n 6960 --t 18446744073709551615", &["m·t = 239807672958224170995"]),
        ("--m 15 --n 6960 --t 119", &["t = 119", "n = 6960", "e-23", "1 in 1000"]),
        ("--m 16 --n 65536 --t 2048 --x 1024 --y 256 --v 1", &["t = 2048", "1 in 1000"]),
        ("--x 681 --y 13 --v 7", &["x is 681", "multiple of 8"]),
        ("--x 680 --y 0 --v 7", &["y is 0"]),
        ("--x 680 --y 13 --v 18446744073709551615", &["v is 18446744073709551615", "65507"]),
        ("--cookie-interval 0", &["cookie_interval is 0"]),
        ("--kem mceliece348864 --mtu 576", &["MTU of 576", "works is 728", "680 bytes"]),
        ("--mtu 0", &["works is 858"]),
    ] {
        says(arguments, 111, parts);
        says(&format!("{arguments} --json"), 111, parts);
    }
}

#[test]
fn flags_that_make_no_sense_are_usage_errors_and_never_ignored() {
    for (arguments, part) in [
        ("mctiny1", "mctiny6960119"),
        ("--kem mceliece348864pc", "choose from mceliece348864"),
        ("--x 680", "--y"),
        ("--v 7", "--x"),
        ("--confirmation", "--m"),
        ("mctiny6960119 --y 13", "cannot be used with"),
        ("mctiny6960119 --t 13", "cannot be used with"),
        ("--kem mceliece6960119 --confirmation", "cannot be used with"),
        ("--mtu -1", "--mtu"),
        ("--mtu 99999999999999999999", "too large"),
        ("--rate 0", "give a number"),
        ("--rate 10M", "without a unit"),
        ("--rtt nan", "give a number"),
        ("--rtt inf", "give a number"),
    ] {
        says(arguments, 100, &[part]);
    }
}
