//! Extracts `symmetric.jazz` for the proofs in `proofs/symmetric`.

use super::Tree;
use crate::jasmin::tools::{jasmin, require, run};
use anyhow::{Result, ensure};
use mctiny_params::layout::{Build, JASMIN_BACKENDS, Part};

/// Writes jasmin2ec's output for each back end's root file, unedited, as `SymmetricScalar` and
/// `SymmetricAvx2`. The theories of their arrays go beside them.
pub fn generate(tree: &Tree) -> Result<()> {
    require("jasmin2ec")?;
    for backend in JASMIN_BACKENDS {
        let root =
            tree.root.join(format!("jasmin/asm/{}.jazz", Build { backend, part: Part::Symmetric }));
        let (initial, rest) = backend.split_at(1);
        let theory = tree.out.join(format!("Symmetric{}{rest}.ec", initial.to_uppercase()));
        let mut command = jasmin("jasmin2ec", &tree.root.join("jasmin/src"), &root);
        command.args(["--arch", "x86-64", "--array-model", "barray", "-o"]).arg(theory);
        let said = run(&mut command)?;
        let clean = said.success && said.text.is_empty();
        ensure!(clean, "jasmin2ec on {}:\n{}", root.display(), said.text);
    }
    Ok(())
}
