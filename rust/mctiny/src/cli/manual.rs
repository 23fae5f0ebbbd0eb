//! The man pages and shell completions in `packaging/`, which are made from the definition of the
//! arguments. `make manual` rewrites them.

use super::Command;
use clap::CommandFactory;
use clap_complete::Shell;
use mctiny_testkit::workspace_root;
use std::{env, fs};

fn generated() -> Vec<(String, Vec<u8>)> {
    let command = Command::command().version(env!("CARGO_PKG_VERSION"));
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut files = Vec::new();
    let mut rest = vec![&command];
    while let Some(command) = rest.pop() {
        rest.extend(command.get_subcommands());
        let page = clap_mangen::Man::new(command.clone()).source("mctiny").manual("User Commands");
        let mut text = Vec::new();
        page.render(&mut text).unwrap();
        files.push((format!("man/{}", page.get_filename()), text));
    }
    for (shell, name) in
        [(Shell::Bash, "mctiny"), (Shell::Zsh, "_mctiny"), (Shell::Fish, "mctiny.fish")]
    {
        let mut text = Vec::new();
        clap_complete::generate(shell, &mut command, "mctiny", &mut text);
        files.push((format!("completions/{name}"), text));
    }
    files
}

#[test]
fn the_man_pages_and_completions_are_current() {
    for (name, text) in generated() {
        let path = workspace_root().join("packaging").join(name);
        if env::var_os("MCTINY_WRITE_MANUAL").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(fs::read(&path).ok() == Some(text), "{path:?} is stale: run `make manual`");
    }
}
