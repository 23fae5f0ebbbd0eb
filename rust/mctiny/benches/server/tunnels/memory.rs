//! What a server holds for idle tunnels, before and after very many have come and gone.

use super::{Table, ssh, streams};
use crate::process::kib_in;
use anyhow::{Result, ensure};
use mctiny::params::DEFAULT;
use mctiny_testkit::crowd::Crowd;
use mctiny_testkit::sshd::Sshd;
use mctiny_testkit::{BackEnd, Metered, State};
use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::{fs, thread};

const IDLE: usize = 500;
const MOST_KIB: f64 = 40.0;
/// The first tenth of those that come and go brings the tables and the heap to their working size.
const MOST_GROWTH_PERCENT: f64 = 5.0;
/// Each has processes of its own, so a few tell what one takes.
const SSH_CONNECTIONS: usize = 10;

pub fn report(table: &mut Table, sshd: &Sshd, tcp: SocketAddr, visitors: usize) -> Result<()> {
    let (state, back_end) = (State::made(DEFAULT, &["--hybrid"]), BackEnd::new());
    let metered = Metered::start(&state, &["--forward", &back_end.address().to_string()]);
    let size = || kib_in(&metered.server.proc("status"), "RssAnon");
    let mut crowd = Crowd::new(&state, metered.server.address);
    thread::spawn(move || {
        while let Ok((_, source)) = back_end.0.recv_from(&mut [0; 16]) {
            let _ = back_end.0.send_to(b"answer", source);
        }
    });
    // Each is another client, and has carried a datagram each way in a flow that has ended.
    let join = |crowd: &mut Crowd, number: usize| {
        let source = Ipv4Addr::from_bits(0x7f01_0000 + number as u32);
        let mut member = crowd.order(source).map_err(anyhow::Error::msg)?;
        ensure!(crowd.ask_through(&mut member, b"question") == b"answer", "a wrong reply");
        Ok(member)
    };

    // The first pays for what all of them share.
    let first = join(&mut crowd, 0)?;
    crowd.dismiss(first);
    let (ssh, empty) = (of_ssh(sshd, tcp)?, size()?);
    let mut idle = (0..IDLE).map(|it| join(&mut crowd, it)).collect::<Result<VecDeque<_>>>()?;
    let (mut sizes, mut gone) = (Vec::new(), 0);
    for mark in [0, visitors / 10, visitors / 2, visitors] {
        for number in std::mem::replace(&mut gone, mark)..mark {
            idle.pop_front().into_iter().for_each(|oldest| crowd.dismiss(oldest));
            idle.push_back(join(&mut crowd, IDLE + number)?);
        }
        let each = (size()? - empty) / IDLE as f64;
        let (name, figures) = match sizes.is_empty() {
            true => (format!("a server's KiB for each of {IDLE} idle tunnels"), vec![each, ssh]),
            false => (format!("the same after {mark} have come and gone"), vec![each]),
        };
        table.row(&name, &figures, Some((&format!("at most {MOST_KIB}"), each <= MOST_KIB)));
        sizes.push(each);
    }
    let (growth, goal) =
        (100.0 * (sizes[3] / sizes[1] - 1.0), format!("at most {MOST_GROWTH_PERCENT}"));
    table.row(
        "its growth after the first tenth, %",
        &[growth],
        Some((&goal, growth <= MOST_GROWTH_PERCENT)),
    );

    // Otherwise a server that had lost its tunnels would look small.
    for member in &mut idle {
        ensure!(crowd.ask_through(member, b"question") == b"answer", "a wrong reply");
    }
    ensure!(metered.finish()["tunnel_refusals_total"] == 0.0, "the server has refused a client");
    Ok(())
}

/// The KiB of sshd's processes for each connection that has carried one byte each way.
fn of_ssh(sshd: &Sshd, back_end: SocketAddr) -> Result<f64> {
    let listener = sshd.process.proc("");
    let earlier = descendants(&listener)?;
    let start = |_| ssh::Forward::start(sshd, sshd.address, back_end);
    let forwards = (0..SSH_CONNECTIONS).map(start).collect::<Result<Vec<_>>>()?;
    forwards.iter().try_for_each(|it| streams::echoed(it.address).map(drop))?;
    let own =
        Vec::from_iter(descendants(&listener)?.into_iter().filter(|it| !earlier.contains(it)));
    ensure!(own.len() >= SSH_CONNECTIONS, "sshd's processes cannot be found");
    let sizes = own.iter().map(|process| kib_in(&process.join("status"), "RssAnon"));
    Ok(sizes.sum::<Result<f64>>()? / SSH_CONNECTIONS as f64)
}

/// The folders under /proc of a process's children, and of theirs.
fn descendants(process: &Path) -> Result<Vec<PathBuf>> {
    let id = process.file_name().unwrap_or_default().to_string_lossy();
    let (line, mut found) = (format!("\nPPid:\t{id}\n"), Vec::new());
    for folder in fs::read_dir("/proc")?.flatten().map(|entry| entry.path()) {
        if fs::read_to_string(folder.join("status")).is_ok_and(|status| status.contains(&line)) {
            found.extend(descendants(&folder)?.into_iter().chain([folder]));
        }
    }
    Ok(found)
}
