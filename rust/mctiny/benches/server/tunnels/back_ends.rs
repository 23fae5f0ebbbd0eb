//! The TCP program that both kinds of tunnel lead to. A connection's first byte says what it wants.

use anyhow::Result;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;

/// Each byte comes back, this one too.
pub const ECHO: u8 = 0;
/// All is read, and its length is the reply.
pub const SINK: u8 = 1;
/// A length follows, and so many bytes are the reply.
pub const SOURCE: u8 = 2;

const BLOCK_BYTES: usize = 256 << 10;

/// It runs until this process ends.
pub fn start_tcp() -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    rustix::net::listen(&listener, 4096)?;
    let address = listener.local_addr()?;
    // A failure shows at the connection's other end.
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|it| _ = thread::spawn(|| serve(it)))
    });
    Ok(address)
}

fn serve(mut stream: TcpStream) -> io::Result<()> {
    let (mut wanted, mut length) = ([0], [0; size_of::<usize>()]);
    stream.set_nodelay(true)?;
    stream.read_exact(&mut wanted)?;
    match wanted {
        [SINK] => drain(&stream).and_then(|count| stream.write_all(&count.to_le_bytes())),
        [SOURCE] => {
            stream.read_exact(&mut length)?;
            pour(&stream, usize::from_le_bytes(length))
        }
        _ => io::copy(&mut wanted.chain(&stream), &mut &stream).map(drop),
    }
}

/// Reads to the end, and returns the length.
pub fn drain(mut stream: &TcpStream) -> io::Result<usize> {
    let (mut block, mut total) = (vec![0; BLOCK_BYTES], 0);
    loop {
        match stream.read(&mut block)? {
            0 => return Ok(total),
            count => total += count,
        }
    }
}

pub fn pour(mut stream: &TcpStream, bytes: usize) -> io::Result<()> {
    let block = vec![0x5a; BLOCK_BYTES];
    let mut starts = (0..bytes).step_by(BLOCK_BYTES);
    starts.try_for_each(|done| stream.write_all(&block[..BLOCK_BYTES.min(bytes - done)]))
}
