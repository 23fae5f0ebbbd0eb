//! `mctiny client --stdio`.

use crate::client::{Target, Tunnel};
use crate::tunnel::{Title, check_name};
use crate::{Error, Protocol, Result, Stream, console};
use mctiny_core::kernels::secrecy::wipe;
use mctiny_tunnel::MAX_WRITE_BYTES;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

/// How often it looks for a signal, and for a reset that neither direction is waiting for.
const TICK: Duration = Duration::from_millis(100);

/// Runs until both directions have ended, or either has failed.
pub fn run(name: &str, target: Target) -> Result<()> {
    check_name(name)?;
    // These copies have no buffer, which would hold back a line's start and keep its bytes.
    let own = |it: BorrowedFd| it.try_clone_to_owned().map(File::from);
    let files = own(io::stdin().as_fd()).and_then(|it| Ok((it, own(io::stdout().as_fd())?)));
    let (input, output) =
        files.map_err(|cause| Error::io("use standard input and output", cause))?;
    let tunnel = Tunnel::to(target, console::warn)?;
    let (stop, stream) = (super::signals::stop_on_termination()?, Arc::new(tunnel.open(name)?));

    let (report, outcomes) = mpsc::channel();
    let upward = |stream: &Stream| copy(input, stream).and_then(|()| stream.finish());
    let downward = |stream: &Stream| copy(stream, &output).and_then(|()| end_output(output));
    let mut outcome = spawn(&stream, &report, upward).and(spawn(&stream, &report, downward));
    let mut open = 2;
    while open > 0 && outcome.is_ok() {
        outcome = match outcomes.recv_timeout(TICK) {
            Ok(outcome) => outcome.inspect(|()| open -= 1),
            Err(_) if stop.load(Relaxed) => Err(io::Error::other("a signal has ended it")),
            // Whatever has come before a reset is written first.
            Err(_) if open == 1 && stream.has_ended() => stream.check(),
            // ssh has gone, for example. Nothing more can come in, and nobody waits for an answer.
            Err(_) if open == 1 && is_unread(io::stdout()) => break,
            Err(_) => Ok(()),
        };
    }
    if outcome.is_err() {
        stream.abort();
    }
    // A thread may wait for input for ever, so the tunnel cannot be left to the last drop.
    let closed = tunnel.close();
    let (outcome, service) = (outcome.and_then(|()| stream.check()), Title(Protocol::Tcp, name));
    outcome.map_err(|cause| Error::io(format_args!("use {service}"), cause)).and(closed)
}

/// Whether the reader of a pipe or a socket has closed it.
fn is_unread(output: impl AsFd) -> bool {
    let mut events = [PollFd::new(&output, PollFlags::empty())];
    poll(&mut events, Some(&Timespec::default())).is_ok_and(|count| count > 0)
}

fn spawn(
    stream: &Arc<Stream>,
    report: &mpsc::Sender<io::Result<()>>,
    work: impl FnOnce(&Stream) -> io::Result<()> + Send + 'static,
) -> io::Result<()> {
    let (stream, report) = (stream.clone(), report.clone());
    thread::Builder::new().spawn(move || report.send(work(&stream))).map(drop)
}

/// Unlike `io::copy`, it leaves no bytes in its buffer while it waits.
fn copy(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; MAX_WRITE_BYTES];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => {
                to.write_all(&buffer[..count])?;
                wipe(&mut buffer[..count]);
            }
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}

/// Gives its reader an end of file, while this process goes on.
fn end_output(output: File) -> io::Result<()> {
    // It fails unless that is a socket, which standard input may share.
    let _ = rustix::net::shutdown(&output, rustix::net::Shutdown::Write);
    Ok(rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?)
}
