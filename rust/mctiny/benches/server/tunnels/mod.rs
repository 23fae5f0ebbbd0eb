//! Tunnels beside `ssh -L`. Both lead to the same back ends, and no process is kept to a core.

mod back_ends;
mod memory;
mod overload;
mod ssh;
mod streams;

use anyhow::{Context, Result};
use mctiny::params::DEFAULT;
use mctiny_testkit::State;
use mctiny_testkit::gateway::Gateway;
use mctiny_testkit::sshd::Sshd;

/// The number of exchanges for which the sizes are those of `docs/performance.md`.
const FULL_SIZE: usize = 960;

/// The table, and the targets that its rows have missed.
#[derive(Default)]
struct Table(Vec<String>);

impl Table {
    /// `figures` are ours and then ssh's, if it has one. `target` says what ours must be, and whether it is.
    fn row(&mut self, name: &str, figures: &[f64], target: Option<(&str, bool)>) {
        let cell = |at: usize| figures.get(at).map_or("-".into(), |it| format!("{it:.2}"));
        let (goal, is_met) = target.unwrap_or(("", true));
        let verdict = if is_met { "" } else { ", missed" };
        let line = format!("{name:56} {:>9} {:>9}  {goal}{verdict}", cell(0), cell(1));
        println!("{}", line.trim_end());
        self.0.extend((!is_met).then(|| format!("{name} ({goal})")));
    }
}

/// Returns the targets that were missed. The sizes are in proportion to `exchanges`.
pub fn report(exchanges: usize) -> Result<Vec<String>> {
    let scaled = |full: usize| (full * exchanges).div_ceil(FULL_SIZE);
    let (tcp, udp) = (back_ends::start_tcp()?, overload::Worker::new());
    let flags = format!("--forward tcp://{tcp} --forward {}", udp.address());
    let gateway = Gateway::on(State::made(DEFAULT, &["--hybrid"]), "127.0.0.1", &flags);
    // It inherits the limit on open files that the gateway has raised.
    let sshd = Sshd::start().context("this part needs OpenSSH's server and client")?;
    let (client, ssh) = (
        gateway.client("--listen tcp://127.0.0.1:0 --listen 127.0.0.1:0"),
        ssh::Forward::start(&sshd, sshd.address, tcp)?,
    );

    println!("\nTunnels, beside {}", ssh.describe()?);
    println!("{:56} {:>9} {:>9}  target", "", "ours", "ssh -L");
    let (mut table, entrances) = (Table::default(), [client.tcp(), ssh.address]);
    streams::bulk(&mut table, entrances, scaled(512) << 20)?;
    streams::many(&mut table, entrances)?;
    streams::first_echo(&mut table, &gateway, &sshd, tcp)?;
    overload::report(&mut table, &udp, client.udp());
    drop((client, ssh));
    memory::report(&mut table, &sshd, tcp, scaled(100_000))?;
    Ok(table.0)
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
