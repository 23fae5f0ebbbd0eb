//! Seeing that Tamarin reads each included file to its end.
//!
//! At a syntax error in such a file it can drop the rest without a word, and with it an attacker's
//! rule. So it loads a copy in which each file opens and closes with a comment that it prints back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

const MAX_DEPTH: usize = 8;

/// Copies `theory` and all that it includes into `folder`, and returns the theory's copy.
pub fn marked_copy(theory: &Path, folder: &Path) -> Result<PathBuf> {
    copy(theory, folder, 0)
}

fn copy(path: &Path, folder: &Path, depth: usize) -> Result<PathBuf> {
    let (name, mut text) = (path.display(), read(path, depth)?);
    for file in included(path, &text)? {
        copy(&file, folder, depth + 1)?;
    }
    if depth > 0 {
        text = format!("text{{* opens {name} *}} {text}\ntext{{* closes {name} *}}\n");
    }
    let copy = folder.join(path.canonicalize()?.strip_prefix("/")?);
    fs::create_dir_all(copy.parent().unwrap_or(folder))?;
    fs::write(&copy, text)?;
    Ok(copy)
}

/// The texts of `theory` and of all that it includes.
pub fn texts(theory: &Path) -> Result<Vec<String>> {
    let (mut texts, mut wanted) = (Vec::new(), vec![(theory.to_owned(), 0)]);
    while let Some((path, depth)) = wanted.pop() {
        let text = read(&path, depth)?;
        wanted.extend(included(&path, &text)?.into_iter().map(|file| (file, depth + 1)));
        texts.push(text);
    }
    Ok(texts)
}

fn read(path: &Path, depth: usize) -> Result<String> {
    let name = path.display();
    ensure!(depth <= MAX_DEPTH, "{name} is included more than {MAX_DEPTH} deep");
    fs::read_to_string(path).with_context(|| format!("cannot read {name}"))
}

/// The files that the `text` of the one at `path` names.
fn included(path: &Path, text: &str) -> Result<Vec<PathBuf>> {
    let file = |rest: &str| {
        let file = rest.trim_start().strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let file = file.map(|(file, _)| file).filter(|file| Path::new(file).is_relative());
        let file =
            file.with_context(|| format!("{}: #include needs a relative path", path.display()))?;
        Ok(path.with_file_name(file))
    };
    text.split("#include").skip(1).map(file).collect()
}

/// `printed` is the prover's output for a [`marked_copy`].
pub fn require_whole(printed: &str) -> Result<()> {
    let marks = |mark| printed.split(mark).skip(1).filter_map(|rest| rest.split(" *}").next());
    for name in marks("text{* opens ") {
        let is_closed = marks("text{* closes ").any(|closed| closed == name);
        ensure!(is_closed, "a syntax error in {name}: the prover stopped reading that file");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The copies of the main file and of the innermost one.
    fn copies(main: &str) -> Result<[String; 2]> {
        let (from, to) = (tempfile::tempdir()?, tempfile::tempdir()?);
        fs::create_dir(from.path().join("in"))?;
        for (name, text) in [("main", main), ("in/b", "b\n#include \"../c\""), ("c", "c // d")] {
            fs::write(from.path().join(name), text)?;
        }
        let copy = marked_copy(&from.path().join("main"), to.path())?;
        Ok([fs::read_to_string(&copy)?, fs::read_to_string(copy.with_file_name("c"))?])
    }

    #[test]
    fn a_file_that_is_printed_only_in_part_is_named() {
        let [main, inner] = copies("a #include \"in/b\"").unwrap();
        assert_eq!(main, "a #include \"in/b\"");
        require_whole(&inner).unwrap();
        let fault = require_whole(inner.split_once("// d").unwrap().0).unwrap_err().to_string();
        assert!(fault.contains("in/../c: the prover stopped"), "{fault}");
    }

    #[test]
    fn no_file_escapes_the_marks() {
        for (main, reason) in [
            ("#include \"/c\"", "relative path"),
            ("#include \"main\"", "more than 8 deep"),
            ("#include \"none\"", "cannot read"),
        ] {
            assert!(copies(main).unwrap_err().to_string().contains(reason), "{main}");
        }
    }
}
