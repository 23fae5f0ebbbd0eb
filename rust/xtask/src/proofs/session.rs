//! Checking one file after another in one EasyCrypt process.
//!
//! Loading what a file requires often takes longer than its proofs. So each thread keeps a process,
//! and between two files has it undo all but the requirements that they share. A file is then
//! given to it a sentence at a time, with exactly its own requirements loaded.

use super::easycrypt::{self, Folder, MISSING, Refusal};
use super::library::{Library, Requirement};
use super::theory::Theory;
use crate::kept::{self, Said};
use anyhow::{Context, Result, bail, ensure};
use mctiny_reference::workspace_root;
use std::cell::RefCell;
use std::fs;
use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::process::{Child, Stdio};

/// A pragma that EasyCrypt does not know. It prints the name, which tells that it has come so far.
const MARK: &str = "reached";

/// The large theories that `JModel_x86` requires.
const UNDER_JASMINS_MODEL: &str = "BitEncoding DList Distr FSet Int IntDiv JArray JMemory JUtils \
    JWord JWord_array List Real RealExp RealSeq RealSeries Ring SmtMap StdBigop StdOrder";

/// A process never gives memory back, so it is replaced after so many files.
const FILES: usize = 25;

/// A process that has been given a planted fault is never used for a proof.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Proof,
    Fault,
}

thread_local! {
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

/// EasyCrypt's verdict on one of the library's theories.
pub fn check(library: &Library, theory: &Theory, purpose: Purpose) -> Result<Result<(), Refusal>> {
    // This file decides what counts as an error, and keeps no more of the output than that.
    let code = fs::read_to_string(workspace_root().join(file!())).context(file!())?;
    let inputs = [easycrypt::settings(), code, library.digest(theory)];
    let Said { success, text } = kept::said(&inputs, || {
        let running =
            SESSION.take().filter(|session| session.purpose == purpose && session.files < FILES);
        let mut session = running.map_or_else(|| Session::start(purpose), Ok)?;
        let error = session.check(library, theory)?;
        SESSION.set(Some(session));
        Ok(Said { success: error.is_none(), text: error.unwrap_or_default() })
    })?;
    let line = text.strip_prefix("line ").and_then(|rest| rest.split(':').next()?.parse().ok());
    Ok(if success { Ok(()) } else { Err(Refusal { line, message: text }) })
}

struct Session {
    purpose: Purpose,
    folder: Folder,
    child: Child,
    output: BufReader<PipeReader>,
    files: usize,
    marks: usize,
    /// The number of the present state, which the prompt gives.
    state: usize,
    /// What is loaded, each with the state before it.
    loaded: Vec<(Requirement, usize)>,
    /// The state after the last of those.
    ready: usize,
}

impl Session {
    fn start(purpose: Purpose) -> Result<Session> {
        let folder = Folder::with(&[])?;
        let (reader, writer) = io::pipe()?;
        let mut command = folder.command(&["cli", "-emacs", "-I", "."]);
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        let child = command.spawn().context(MISSING)?;
        let (output, loaded) = (BufReader::new(reader), Vec::new());
        let mut session = Session {
            purpose,
            folder,
            child,
            output,
            files: 0,
            marks: 0,
            state: 0,
            loaded,
            ready: 0,
        };
        session.order("pragma silent.")?;
        session.ready = session.state;
        Ok(session)
    }

    /// The first error, if there is one.
    fn check(&mut self, library: &Library, theory: &Theory) -> Result<Option<String>> {
        self.files += 1;
        let needs = library.needs(theory);
        let is_needed = |loaded: &Requirement| needs.iter().any(|(need, _)| need == loaded);
        if let Some(first) = self.loaded.iter().position(|(loaded, _)| !is_needed(loaded)) {
            self.ready = self.loaded[first].1;
            self.loaded.truncate(first);
        }
        self.order(&format!("undo {}.", self.ready))?;
        ensure!(self.state == self.ready, "EasyCrypt did not undo the last file");

        for (need, file) in needs.iter().cloned() {
            if self.loaded.iter().all(|(loaded, _)| *loaded != need) {
                file.map_or(Ok(()), |file| self.folder.add(file))?;
                if let Some(error) = self.say(&need.command)? {
                    return Ok(Some(format!("{} {error}", need.command)));
                }
                self.loaded.push((need, self.ready));
                self.ready = self.state;
            }
        }
        // EasyCrypt copies its cache of modules' normal forms at each module, and `undo` does not
        // empty it. With this, what the file adds to it goes with the file.
        self.order("module StartOfTheFile = {}.")?;
        self.order(&format!("prover unwantedlemmas=({}).", unlisted(&needs)))?;
        for (sentence, line) in theory.sentences()? {
            if let Some(error) = self.say(sentence)? {
                return Ok(Some(format!("line {line}: {error}")));
            }
        }
        Ok(None)
    }

    fn order(&mut self, command: &str) -> Result<()> {
        let Some(error) = self.say(command)? else { return Ok(()) };
        bail!("EasyCrypt refuses `{command}`: {error}")
    }

    /// Waits until EasyCrypt has taken all of `text`, or has refused it.
    fn say(&mut self, text: &str) -> Result<Option<String>> {
        self.marks += 1;
        let mark = format!("{MARK}{}", self.marks);
        let input = self.child.stdin.as_mut().context("EasyCrypt has no input")?;
        let message = format!("{text}\npragma {mark}.\n");
        input.write_all(message.as_bytes()).context("EasyCrypt has stopped")?;
        let (mut said, mut reached) = (String::new(), false);
        loop {
            let mut line = Vec::new();
            ensure!(self.output.read_until(b'\n', &mut line)? > 0, "EasyCrypt stopped:\n{said}");
            let line = String::from_utf8_lossy(&line);
            reached |= line.trim_end() == mark;
            let Some(state) = state_in_prompt(&line) else {
                said += &line;
                continue;
            };
            self.state = state;
            if let Some(start) = said.find("[error") {
                return Ok(Some(said.split_off(start)));
            } else if reached {
                return Ok(None);
            }
        }
    }
}

/// The theories whose lemmas `smt` need not rank. It would go through all of them at each call, and
/// then take only those that the call lists, which it still does.
fn unlisted(needs: &[(Requirement, Option<&Theory>)]) -> String {
    let mut names = vec!["Logic".to_owned()];
    if needs.iter().any(|(need, _)| need.command.ends_with(" JModel_x86.")) {
        names.extend(UNDER_JASMINS_MODEL.split_whitespace().map(Into::into));
    }
    let files = needs.iter().filter_map(|(_, file)| *file);
    names.extend(files.filter(|file| file.file().ends_with(".ec")).map(Theory::name));
    names.iter().map(|name| format!(" @{name}")).collect()
}

/// A prompt names the mode too, and only this one checks proofs.
fn state_in_prompt(line: &str) -> Option<usize> {
    line.trim_end().strip_suffix("|check]>")?.rsplit_once('[')?.1.parse().ok()
}

impl Drop for Session {
    fn drop(&mut self) {
        // An error means that it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Fails unless a process refuses a false lemma wherever it stands, and forgets each file.
pub fn notices_errors() -> Result<()> {
    let good = "lemma good : forall (b : bool), b => b.\nproof. by move=> b. qed.\n";
    let bad = "lemma bad : false.\nproof. by smt(). qed.\n";
    let uses = |lemma| format!("lemma uses : true.\nproof. by have := {lemma}. qed.\n");
    let cases = [
        (format!("{bad}{good}"), Some(2)),
        (format!("{good}{bad}{}", uses("good")), Some(4)),
        (format!("{good}{bad}"), Some(4)),
        (format!("{good}lemma open : false.\nproof. qed."), Some(4)),
        (format!("{good}lemma ) .\n"), Some(3)),
        (format!("{good}lemma cut : false by"), Some(3)),
        (format!("{good}{}", uses("good")), None),
        (uses("good"), Some(2)),
        (format!("require Other.\n{}", uses("Other.good")), None),
        (uses("Other.good"), Some(2)),
    ];
    for (text, expected) in cases {
        let theory = |path: &str, text: &str| Theory { path: path.into(), text: text.into() };
        let theories = [theory("Test.ec", &text), theory("Other.ec", good)];
        let verdict = check(&Library::new(&theories), &theories[0], Purpose::Fault)?;
        let line = verdict.as_ref().err().map(|refusal| refusal.line);
        ensure!(line == expected.map(Some), "EasyCrypt gives {verdict:?} for:\n{text}");
    }
    Ok(())
}
