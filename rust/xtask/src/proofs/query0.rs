//! Generates the theories that join each set's AVX2 handler to the decapsulator of its size.

use super::handler::{self, theory_of};
use super::sets::{Set, names};
use super::{Tree, decapsulation, template};
use anyhow::{Context, Result};
use mctiny_params::Params;
use mctiny_params::layout::Part;
use std::fs;

/// The two templates. Each set gets theories of its own, so that a custom set needs no other's.
pub const STATEMENTS: &str = "Query0BuildStatements";
const THEOREMS: &str = "Query0Theorems";

/// The theory that proves a set's theorem.
pub fn theorems(params: &Params) -> String {
    theory_of(params, THEOREMS)
}

/// Writes the statements and their proofs. The extractions are those of the two parts.
pub fn generate(tree: &Tree) -> Result<()> {
    let templates = [
        (STATEMENTS, template::statements_of(STATEMENTS)?),
        (THEOREMS, template::proofs_of("query0", THEOREMS)?),
    ];
    for set in Set::all(tree, Part::Handler)? {
        let params = set.params;
        let head = vec![
            ("Statements".to_owned(), theory_of(params, STATEMENTS)),
            ("HandlerStatements".to_owned(), theory_of(params, handler::STATEMENTS)),
            ("HandlerTheorems".to_owned(), handler::theorems(params)),
        ];
        let (mut table, mut builds) = set.tables()?;
        table.extend(names("decapsulator", &decapsulation::build(params.kem.n, params.kem.t)));
        table.extend(head.clone());
        builds.retain(|build| template::look_up(build, "backend") == Some("avx2"));
        let tables = [(table, builds)];
        for (name, text) in &templates {
            let text = template::expand(text, &head, &tables);
            let text = text.with_context(|| format!("cannot fill in {name}"))?;
            fs::write(tree.out.join(format!("{}.ec", theory_of(params, name))), text)?;
        }
    }
    Ok(())
}
