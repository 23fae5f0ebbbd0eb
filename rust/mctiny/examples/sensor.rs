//! A sensor that sends each line of its input to a gateway: `sensor HASH KEY_FILE HOST PORT`.

use mctiny::PresharedKey;
use mctiny::client::{Connection, Fetch, Options};
use std::net::ToSocketAddrs;

#[global_allocator]
static ALLOCATOR: mctiny::memory::ErasingAllocator = mctiny::memory::ErasingAllocator;

fn main() -> anyhow::Result<()> {
    mctiny::memory::protect()?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [hash, key_file, host, port] = &arguments[..] else {
        anyhow::bail!("usage: sensor HASH KEY_FILE HOST PORT");
    };
    let warn = |fault| eprintln!("{fault}");
    let psk = Some(PresharedKey::read(key_file.as_ref(), warn)?);
    let addresses: Vec<_> = (host.as_str(), port.parse()?).to_socket_addrs()?.collect();
    let (params, key) = Fetch::default().key(&mctiny::text::parse_hash(hash)?, &addresses, warn)?;
    let gateway = Connection::connect(&key, &addresses, &Options { psk, ..Options::new(params) })?;

    for reading in std::io::stdin().lines() {
        // The request is padded for a reply of up to 16 bytes.
        let reply = gateway.request(reading?.as_bytes(), 16)?;
        println!("{}", reply.escape_ascii());
    }
    Ok(())
}
