//! Mosquitto's broker and clients.

use crate::*;

pub struct Broker {
    process: Process,
    pub address: SocketAddr,
    folder: TempDir,
}

fn client(program: &str, entrance: SocketAddr, broker: &Broker) -> Command {
    let mut command = Command::new(program);
    command.args(["-h", "127.0.0.1", "-p", &entrance.port().to_string(), "-t", "news", "-q", "1"]);
    command.env("XDG_CONFIG_HOME", broker.folder.path());
    command
}

impl Broker {
    pub fn start() -> Option<Broker> {
        let [broker, ..] = programs(["mosquitto", "mosquitto_sub", "mosquitto_pub"])?;
        let (folder, address) = (TempDir::new().unwrap(), fixed_address());
        let (file, port) = (folder.path().join("settings"), address.port());
        let settings = "allow_anonymous true\nlog_type notice\nlog_type error\nlog_type subscribe";
        fs::write(&file, format!("listener {port} 127.0.0.1\n{settings}\n")).unwrap();
        let process = serving(Command::new(broker).arg("-c").arg(file), address);
        Some(Broker { process, address, folder })
    }

    pub fn subscriber(&self, entrance: SocketAddr) -> Process {
        let subscriber =
            Process::start(client("mosquitto_sub", entrance, self).args(["-i", "reader"]));
        self.process.logged("reader 1 news", 0);
        subscriber
    }

    /// Requires that a message of this size reaches the subscriber, by its first connection.
    pub fn assert_delivers(
        &self,
        entrance: SocketAddr,
        subscriber: &Process,
        seed: usize,
        bytes: usize,
    ) {
        let (message, file) =
            (hex::encode(noise(seed, bytes / 2)), self.folder.path().join("message"));
        let expected = format!("{}{message}\n", subscriber.output());
        fs::write(&file, message).unwrap();
        succeeds(client("mosquitto_pub", entrance, self).arg("-f").arg(file));
        wait_until(|| subscriber.output().len() >= expected.len());
        assert_whole(subscriber.output().as_bytes(), expected.as_bytes());
        assert_eq!(self.process.count(" as reader "), 1);
    }
}

#[test]
fn what_mosquitto_pub_sends_reaches_mosquitto_sub_at_another_client() {
    let Some(broker) = Broker::start() else { return };
    let gateway = Gateway::new(&format!("--forward tcp://{}", broker.address));
    let [reader, writer] = [(); 2].map(|()| gateway.client(LISTEN));
    let subscriber = broker.subscriber(reader.tcp());
    for bytes in [2, 10_000, 1_000_000] {
        broker.assert_delivers(writer.tcp(), &subscriber, bytes, bytes);
    }
}
