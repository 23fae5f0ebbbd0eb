//! Generates the table of sets in `docs/parameters.md`, and the plot beside it.

mod plot;

use anyhow::{Context, Result};
use mctiny_params::{BUILT_IN, Kind, Params};
use mctiny_reference::workspace_root;
use std::fs;
use std::path::PathBuf;

const BEGIN: &str = "<!-- `make parameters` writes this table. -->\n";
const END: &str = "<!-- End of the generated table. -->\n";

/// Runs `cargo xtask parameters`.
pub fn run() -> Result<()> {
    files()?.into_iter().try_for_each(|(path, text)| {
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    })
}

/// The two files as they should be.
fn files() -> Result<[(PathBuf, String); 2]> {
    let docs = workspace_root().join("docs");
    let path = docs.join("parameters.md");
    let page =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let (before, after) = page
        .split_once(BEGIN)
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)))
        .with_context(|| format!("{} lacks the lines {BEGIN:?} and {END:?}", path.display()))?;
    let page = format!("{before}{BEGIN}\n{}\n{END}{after}", table());
    Ok([(path, page), (docs.join("mtu-packets.svg"), plot::render())])
}

fn table() -> String {
    let row = |set: &Params| {
        let Params { name, kem, x, y, v, .. } = *set;
        let total = |size: fn(&Params, Kind) -> usize| {
            Kind::PLAIN.map(|phase| set.packets(phase) * size(set, phase)).iter().sum::<usize>()
        };
        format!(
            "| `{name}` | `{kem}` | {}, {}, {} | {x}, {y}, {v} | {} | {} | {} | {} |\n",
            kem.m,
            kem.n,
            kem.t,
            set.min_mtu(),
            set.total_packets(),
            total(Params::query_bytes),
            total(Params::reply_bytes),
        )
    };
    let head = "| set | KEM | m, n, t | x, y, v | smallest MTU | packets each way | bytes up | bytes \
                down |\n|---|---|---|---|--:|--:|--:|--:|\n";
    head.to_owned() + &BUILT_IN.iter().map(row).collect::<String>()
}

#[test]
fn the_table_and_the_plot_are_current() {
    for (path, text) in files().unwrap() {
        let current = fs::read_to_string(&path).is_ok_and(|found| found == text);
        assert!(current, "{} is stale; run `make parameters`", path.display());
    }
}
