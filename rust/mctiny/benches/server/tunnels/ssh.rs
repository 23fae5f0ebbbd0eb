//! `ssh -L` with its default settings, and a long path for it.

use anyhow::{Context, Result};
use mctiny_testkit::Process;
use mctiny_testkit::installed::fixed_address;
use mctiny_testkit::sshd::{HOST, Sshd};
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

pub struct Forward {
    process: Process,
    /// Where it listens.
    pub address: SocketAddr,
}

impl Forward {
    /// It looks for `sshd` at `server`.
    pub fn start(sshd: &Sshd, server: SocketAddr, back_end: SocketAddr) -> Result<Forward> {
        let (mut command, address) = (sshd.client("ssh"), fixed_address());
        command.args(["-v", "-N", "-o", "ExitOnForwardFailure=yes"]);
        command.args([
            "-p",
            &server.port().to_string(),
            "-L",
            &format!("{address}:{back_end}"),
            HOST,
        ]);
        let process = Process::try_start(&mut command)?;
        process.logged("Entering interactive session", 0);
        Ok(Forward { process, address })
    }

    /// Its version and its cipher.
    pub fn describe(&self) -> Result<String> {
        let [version, cipher] = ["Local version string SSH-2.0-", "client->server cipher: "];
        let [version, cipher] = [version, cipher].map(|marker| self.process.logged(marker, 0));
        Ok(format!("{} with {}", version.trim(), cipher.split(' ').next().context("no cipher")?))
    }
}

/// The address of a relay for one TCP connection, which holds its bytes back for `delay` each way.
pub fn delayed(server: SocketAddr, delay: Duration) -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        let (near, far) = (listener.accept()?.0, TcpStream::connect(server)?);
        thread::scope(|scope| {
            scope.spawn(|| carry(&near, &far, delay));
            carry(&far, &near, delay)
        })
    });
    Ok(address)
}

fn carry(mut from: &TcpStream, mut to: &TcpStream, delay: Duration) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, travelling) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut block = [0; 1 << 14];
            while let Ok(count @ 1..) = from.read(&mut block) {
                let _ = sender.send((Instant::now() + delay, block[..count].to_vec()));
            }
        });
        for (arrival, bytes) in travelling {
            thread::sleep(arrival.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    })
}
