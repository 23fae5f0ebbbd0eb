//! Generates `vectors/` from the spec. `vectors/README.md` describes the format.
//!
//! A case that is named after an outcome asserts it, so a fault in the spec stops the generator
//! instead of becoming a vector.

mod client;
mod download;
mod exchanges;
mod exports;
mod format;
mod hybrid_primitives;
mod hybrid_queries;
mod kernels;
mod keystreams;
mod parties;
mod plain_queries;
mod primitives;
mod puzzles;
mod records;
mod server;
mod sessions;
mod tunnels;

use anyhow::{Context, Result, anyhow, ensure};
use exchanges::Exchange;
use format::{merge, render};
use mctiny_params::{Params, SETS};
use mctiny_reference::expand_array;
use mctiny_reference::vectors::{
    EXPORTS, HYBRID_PRIMITIVES, PRIMITIVES, PUZZLES, RECORDS, SESSIONS, TUNNELS, file_name,
    hybrid_file_name, tracked_folder,
};
use mctiny_spec::{endpoint::Suite, rotation::WINDOW};
use serde_json::json;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Which vectors to write, and where.
#[derive(clap::Args)]
pub struct Arguments {
    /// Write only this parameter set's files
    #[arg(long)]
    set: Option<String>,
    /// The folder to write to, instead of `vectors/`
    #[arg(long)]
    out: Option<PathBuf>,
    /// Write nothing, and fail unless the folder holds what would be written
    #[arg(long, conflicts_with = "set")]
    check: bool,
}

/// Runs `cargo xtask vectors`.
pub fn run(arguments: Arguments) -> Result<()> {
    let folder = arguments.out.unwrap_or_else(tracked_folder);
    match arguments.set {
        Some(name) => {
            let params = mctiny_params::by_name(&name);
            write_set(params.with_context(|| format!("no parameter set {name:?}"))?, &folder)
        }
        None if arguments.check => check(&folder),
        None => all_files()?.iter().try_for_each(|(name, text)| write(&folder, name, text)),
    }
}

/// Writes the vectors of any valid parameter set into `folder`.
pub fn write_set(params: &Params, folder: &Path) -> Result<()> {
    set_files(params)?.iter().try_for_each(|(name, text)| write(folder, name, text))
}

fn check(folder: &Path) -> Result<()> {
    let differences = differences(folder, &all_files()?)?;
    ensure!(differences.is_empty(), "run `make vectors`, and delete extras: {differences:?}");
    Ok(())
}

/// What keeps `folder` from holding exactly `files` and a README.
fn differences(folder: &Path, files: &[(String, String)]) -> Result<Vec<String>> {
    let mut present = BTreeSet::new();
    for path in crate::files::files_under(folder)? {
        present.insert(path.strip_prefix(folder)?.display().to_string());
    }
    present.remove("README.md");
    let mut differences = Vec::new();
    for (name, text) in files {
        if !present.remove(name) {
            differences.push(format!("{name} is missing"));
        } else if fs::read(folder.join(name))? != text.as_bytes() {
            differences.push(format!("{name} is stale"));
        }
    }
    differences.extend(present.iter().map(|name| format!("{name} is extra")));
    Ok(differences)
}

fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    let path = folder.join(name);
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The name and text of each generated file in `vectors/`.
fn all_files() -> Result<Vec<(String, String)>> {
    let mut files = vec![
        (PRIMITIVES.to_owned(), render(&primitives::generate())),
        (HYBRID_PRIMITIVES.to_owned(), render(&hybrid_primitives::generate())),
        (PUZZLES.to_owned(), render(&puzzles::generate())),
        (SESSIONS.to_owned(), render(&merge([sessions::generate(), download::generate()]))),
        (TUNNELS.to_owned(), render(&tunnels::generate())),
        (EXPORTS.to_owned(), render(&exports::generate())),
        (RECORDS.to_owned(), render(&records::generate())),
    ];
    std::thread::scope(|scope| {
        let jobs: Vec<_> = SETS.iter().map(|set| (set, scope.spawn(|| set_files(set)))).collect();
        for (set, job) in jobs {
            let texts =
                job.join().map_err(|_| anyhow!("the spec failed a case of {}", set.name))?;
            files.extend(texts?);
        }
        Ok(files)
    })
}

/// The name and text of a set's file, and of its hybrid file if it has one.
fn set_files(set: &Params) -> Result<Vec<(String, String)>> {
    let params = mctiny_reference::spec_params(set);
    params.validate().map_err(|rule| anyhow!("{} is not a valid set: {rule:?}", set.name))?;
    let mctiny_spec::Params { m, n, t, confirmation, x, y, v } = params;
    let header = json!({
        "name": set.name,
        "params": {"m": m, "n": n, "t": t, "confirmation": confirmation, "x": x, "y": y, "v": v},
    });
    let parties = &parties::Parties::new(params);
    let run = |name, suite, psk, rotations| Exchange::run(parties, name, suite, psk, rotations);
    let plain = run("plain", Suite::Plain, None, vec![]);
    // As many rotations as the first block cookie can outlive, and one more before query 3.
    let blocks = params.block_rows() * params.block_columns();
    let among_blocks = (0..WINDOW - 2).map(|step| 2 + step * blocks / (WINDOW - 2));
    let rotations = among_blocks.chain([blocks + 1, blocks + 1 + params.pieces()]).collect();
    let packets = json!({
        "exchanges": [plain.describe(), run("rotating", Suite::Plain, None, rotations).describe()],
        "server_cases": plain_queries::generate(&plain),
        "client_cases": client::generate(&plain),
    });
    let file = merge([header.clone(), kernels::generate(&params), parties.describe(), packets]);
    let mut files = vec![(file_name(set), render(&file))];
    let Some(name) = hybrid_file_name(set) else { return Ok(files) };

    let psk = Some(expand_array("psk"));
    let hybrid = run("hybrid", Suite::Hybrid, None, vec![]);
    // Before Reopen, Deposit and the second block, so that each kind of cookie outlives a key.
    let hybrid_psk = run("hybrid-psk", Suite::Hybrid, psk, vec![1, 3, 5]);
    let plain_psk = run("plain-psk", Suite::Plain, psk, vec![]);
    let packets = json!({
        "identity": parties.describe_hybrid(),
        "hybrid_exchanges": [hybrid.describe(), hybrid_psk.describe()],
        "plain_exchanges": [plain_psk.describe()],
        "server_cases": hybrid_queries::generate([&hybrid, &hybrid_psk], [&plain, &plain_psk]),
        "challenge_cases": puzzles::challenged(&hybrid, &plain),
        "client_cases": client::generate(&hybrid),
    });
    files.push((name, render(&merge([header, parties.describe(), packets]))));
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_params::KemParams;
    use mctiny_reference::vectors::for_set_in;

    #[test]
    fn the_tracked_vectors_are_current() {
        check(&tracked_folder()).unwrap();
    }

    #[test]
    fn stale_missing_and_extra_files_are_noticed() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["README.md", "same", "changed", "unknown"] {
            write(folder.path(), name, "old").unwrap();
        }
        let files = [("same", "old"), ("changed", "new"), ("absent", "new")]
            .map(|(name, text)| (name.to_owned(), text.to_owned()));
        let expected = ["changed is stale", "absent is missing", "unknown is extra"];
        assert_eq!(differences(folder.path(), &files).unwrap(), expected);
    }

    fn custom([m, n, t, x, y, v]: [usize; 6]) -> Params {
        let kem = KemParams { m, n, t, confirmation: t % 2 == 1 };
        Params { name: "custom", kem, x, y, v, ..*mctiny_params::DEFAULT }
    }

    #[test]
    fn sets_of_every_shape_get_vectors() {
        let folder = tempfile::tempdir().unwrap();
        let shapes = [
            [12, 3488, 64, 248, 18, 2], // mceliece348864 at an MTU of 728
            [4, 16, 2, 80, 2, 1],       // the least t, and no word is ever discarded
            [5, 29, 3, 16, 20, 3],      // one block, one piece, and n not a multiple of 8
            [9, 400, 5, 256, 1, 2],     // one row a block
            [9, 382, 14, 8, 24, 1],     // 32 block columns
            [8, 256, 16, 144, 1, 1],    // 128 block rows and pieces
        ];
        for shape in shapes {
            write_set(&custom(shape), &folder.path().join("vectors")).unwrap();
            let file = for_set_in(&custom(shape), Some(folder.path()));
            assert_eq!(file["params"]["n"], shape[1]);
        }
    }

    #[test]
    fn an_invalid_set_is_refused() {
        let error = set_files(&custom([13, 6960, 119, 680, 12, 7])).unwrap_err();
        assert_eq!(error.to_string(), "custom is not a valid set: TooManyBlockRows");
    }
}
