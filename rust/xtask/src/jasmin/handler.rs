//! Splits the safety check of the packet handler, which is far too large for the checker.
//!
//! A *worker* is a function that is not inline, and that the export reaches through inline ones
//! alone. [`outer`] finds the workers, and requires that the code around them touches no memory.
//! Each worker is then checked alone on any arguments, in the [`layers`] that make that quick.
//! The checker also reads the code around them, for its [`scalars`].

mod layers;
pub mod outer;
mod piece;
mod scalars;
mod source;

pub use piece::Piece;
pub use source::{Source, tokens};

use super::tree::Tree;
use anyhow::Result;
use mctiny_params::layout::Build;

/// The functions that are checked alone: the export, every worker, and every layer inside one.
pub fn parts(source: &Source) -> Result<Vec<String>> {
    let workers = outer::workers(source)?.into_iter().map(|worker| worker.name.clone());
    let inner = layers::LAYERS.iter().filter(|layer| layer.export.is_none());
    let mut parts: Vec<_> = workers.chain(inner.map(|layer| layer.function.into())).collect();
    parts.push(outer::EXPORT.into());
    parts.sort();
    parts.dedup();
    Ok(parts)
}

/// The builds that need a part checked, and the part. Builds for which the checker would read the
/// same program share one entry.
pub fn plan<'a>(tree: &Tree, builds: &[Build<'a>]) -> Result<Vec<(Vec<Build<'a>>, String)>> {
    let mut plan: Vec<(Piece, (Vec<Build>, String))> = Vec::new();
    for build in builds {
        let source = Source::read(tree, build)?;
        for part in parts(&source)? {
            let piece = Piece::new(&source, build, &part)?;
            match plan.iter_mut().find(|(other, _)| *other == piece) {
                Some((_, (sharing, _))) => sharing.push(*build),
                None => plan.push((piece, (vec![*build], part))),
            }
        }
    }
    Ok(plan.into_iter().map(|(_, entry)| entry).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jasmin::tools;
    use mctiny_params::SETS;
    use mctiny_params::layout::Part;
    use mctiny_reference::workspace_root;
    use std::fs;

    fn tree() -> Tree {
        Tree { sources: tools::sources(), generated: workspace_root().join("jasmin/asm") }
    }

    fn handlers() -> Vec<Build<'static>> {
        Build::all(SETS).filter(|build| matches!(build.part, Part::Handler(_))).collect()
    }

    /// The sources, with `added` in front of the first `place` in `file`.
    fn changed(file: &str, place: &str, added: &str) -> Source {
        let (copy, _scratch) = tree().copy().unwrap();
        let path = copy.sources.join(file);
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(place), "{place}");
        fs::write(path, text.replacen(place, &format!("{added}{place}"), 1)).unwrap();
        Source::read(&copy, &handlers()[0]).unwrap()
    }

    #[test]
    fn builds_share_a_check_only_where_nothing_differs() {
        let builds = handlers();
        let plan = plan(&tree(), &builds).unwrap();
        let sharing = |name: &str| -> Vec<_> {
            plan.iter().filter(|(_, part)| part == name).map(|(builds, _)| builds.len()).collect()
        };
        assert_eq!(sharing("seal_job"), [builds.len()]);
        assert_eq!(sharing("move_bytes"), [builds.len() / 2; 2]);
        assert_eq!(sharing("assemble_record"), vec![2; builds.len() / 2]);
    }

    #[test]
    fn a_new_worker_is_found() {
        let added = "fresh(bits); }\nfn fresh(reg u32 bits) {";
        let source = changed("lanes/moves.jinc", "xor_lanes(address", added);
        assert!(parts(&source).unwrap().contains(&"fresh".to_owned()));
    }

    #[test]
    fn the_code_around_the_workers_is_held_to_the_rules() {
        outer::check(&changed("lanes/moves.jinc", "xor_lanes(address", "")).unwrap();
        for (added, reason) in [
            ("target = [source];", "memory or an array"),
            ("?{}, target = #set0();", "machine instruction"),
            ("target /= source;", "divides"),
            ("target = target % source;", "divides"),
            ("address += 1;", "address of the workspace"),
            ("address = source;", "address of the workspace"),
            ("(work, source) = room_for(source);", "address of the workspace"),
            ("xor_lanes(source, bits, target, source);", "is not given"),
            ("clear_registers(1);", "common/registers.jinc"),
        ] {
            let source = changed("lanes/moves.jinc", "xor_lanes(address", added);
            let error = format!("{:#}", outer::check(&source).expect_err(added));
            assert!(error.contains(reason), "{added}: {error}");
        }
        let source = changed("handler/masks.jinc", "inline fn both", "fn fresh() { }\n");
        assert!(format!("{:#}", outer::check(&source).unwrap_err()).contains("must be inline"));
    }
}
