//! `mctiny server --forward` and `mctiny client --listen`, as processes.

use crate::installed::fixed_address;
use crate::{Daemon, Process, State};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::borrow::BorrowMut;
use std::net::SocketAddr;
use std::process::Command;

/// A server that forwards.
pub struct Gateway {
    pub server: Daemon,
    pub state: State,
    command: Command,
}

impl Gateway {
    /// With a new hybrid identity of the small set. `flags` has blanks between its words.
    #[track_caller]
    pub fn new(flags: &str) -> Gateway {
        Gateway::on(State::master(&["--hybrid"]), "127.0.0.1", flags)
    }

    #[track_caller]
    pub fn on(state: State, host: &str, flags: &str) -> Gateway {
        let command = Gateway::command(&state, host, flags);
        Gateway::by(state, command)
    }

    /// It names a port, on which a restart finds it again.
    pub fn command(state: &State, host: &str, flags: &str) -> Command {
        let mut command = state.command("server", &[host, &fixed_address().port().to_string()]);
        command.args(flags.split_whitespace());
        command
    }

    #[track_caller]
    pub fn by(state: State, mut command: Command) -> Gateway {
        // Many tests hold more sockets than the usual 1,024.
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        Gateway { server: Daemon::of(&mut command), state, command }
    }

    /// Starts the server again, once it has ended.
    #[track_caller]
    pub fn restart(&mut self) {
        self.server.wait();
        self.server = Daemon::of(&mut self.command);
    }

    /// `mctiny client` for this server's key, which looks for it at `server`.
    pub fn client_command(&self, server: SocketAddr, flags: &str) -> Command {
        let mut command = self.state.client(self.state.key_file(), server);
        command.args(flags.split_whitespace());
        command
    }

    /// A client with an open tunnel.
    #[track_caller]
    pub fn client(&self, flags: &str) -> Entrance {
        self.client_by(self.server.address, flags)
    }

    /// The same through a relay, or at another of the server's addresses.
    #[track_caller]
    pub fn client_by(&self, server: SocketAddr, flags: &str) -> Entrance {
        let client = Entrance::of(self.client_command(server, flags));
        client.logged("tunnel open to ", 0);
        client
    }
}

/// A client that listens.
pub struct Entrance(Process);

impl Entrance {
    #[track_caller]
    pub fn of(command: impl BorrowMut<Command>) -> Entrance {
        Entrance(Process::start(command))
    }

    /// Where it listens for the first service whose flag starts so, as `web=tcp://` or `tcp://` do.
    #[track_caller]
    pub fn at(&self, prefix: &str) -> SocketAddr {
        let port = self.logged(&format!("listening on {prefix}127.0.0.1:"), 0);
        ([127, 0, 0, 1], port.parse().unwrap()).into()
    }

    /// That for the unnamed TCP service.
    #[track_caller]
    pub fn tcp(&self) -> SocketAddr {
        self.at("tcp://")
    }

    /// That for the unnamed UDP service.
    #[track_caller]
    pub fn udp(&self) -> SocketAddr {
        self.at("")
    }
}

impl std::ops::Deref for Entrance {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.0
    }
}
