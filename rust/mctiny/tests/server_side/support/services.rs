//! A UDP and a TCP service behind a server, and a flow and a stream to them.

use crate::*;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

pub struct Services(BackEnd, TcpListener);

/// Both ends of a flow, and of a stream.
pub struct Carried<'a> {
    wire: Wire,
    back_end: &'a BackEnd,
    pub near: TcpStream,
    pub far: TcpStream,
}

impl Services {
    pub fn new() -> Services {
        Services(BackEnd::new(), TcpListener::bind("127.0.0.1:0").unwrap())
    }

    /// `mctiny server --forward` to both.
    pub fn behind(&self, state: &State) -> Command {
        let mut command = self.0.behind(state);
        command.args(["--forward", &format!("tcp://{}", self.1.local_addr().unwrap())]);
        command
    }

    /// `mctiny client --listen` for both.
    pub fn client(state: &State, server: SocketAddr) -> Command {
        let mut command = state.client(state.key_name(), server);
        command.args(["--listen", "127.0.0.1:0", "--listen", "tcp://127.0.0.1:0"]);
        command
    }

    pub fn through(&self, client: &Daemon) -> Carried<'_> {
        let near = TcpStream::connect(client.logged("listening on tcp://", 0)).unwrap();
        self.1.set_nonblocking(true).unwrap();
        let (far, _) = eventually(|| self.1.accept().ok()).expect("a connection");
        [&near, &far].iter().for_each(|end| end.set_read_timeout(Some(PATIENCE)).unwrap());
        Carried { wire: client.wire(), back_end: &self.0, near, far }
    }
}

impl Carried<'_> {
    /// Sends a datagram, and so many bytes of the stream, in each direction. Returns them all.
    pub fn pass(&mut self, label: &str, bytes: usize) -> [Wanted; 4] {
        let text = |what, length| wanted(what, expand(&format!("{label}/{what}"), length));
        let texts = [
            text("a datagram", 2000),
            text("its reply", 300),
            text("what a stream sent", bytes),
            text("what a stream got", bytes),
        ];
        let [datagram, reply, up, down] = texts.each_ref().map(|(_, bytes)| bytes);
        self.wire.send(datagram);
        assert!(self.back_end.answer(reply) == *datagram && self.wire.receive() == *reply);
        for (mut from, mut to, sent) in [(&self.near, &self.far, up), (&self.far, &self.near, down)]
        {
            let mut got = vec![0; bytes];
            thread::scope(|scope| {
                scope.spawn(|| from.write_all(sent).unwrap());
                to.read_exact(&mut got).unwrap();
            });
            assert!(got == *sent);
        }
        texts
    }
}
