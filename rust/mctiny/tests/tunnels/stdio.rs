//! `--stdio`.

use crate::*;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

/// Starts a program whose standard input and output are the other end of the socket.
pub fn on_socket(command: &Command) -> (Process, UnixStream) {
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(PATIENCE)).and(ours.set_write_timeout(Some(PATIENCE))).unwrap();
    // A command holds its streams open, so this one is dropped at once.
    let mut own = Command::new(command.get_program());
    own.args(command.get_args()).stdin(OwnedFd::from(theirs.try_clone().unwrap()));
    (Process::with_log(own.stdout(OwnedFd::from(theirs))), ours)
}

fn joined() -> (Gateway, Process, UnixStream, TcpStream) {
    let back_ends = BackEnds::new();
    let gateway = Gateway::new(&back_ends.flags());
    let (client, near) = on_socket(&gateway.client_command(gateway.server.address, "--stdio"));
    let far = back_ends.accept();
    assert_passes(&near, &far, b"question");
    assert_passes(&far, &near, b"answer");
    (gateway, client, near, far)
}

#[test]
fn the_output_goes_on_after_the_input_has_ended() {
    let (_gateway, client, near, far) = joined();
    near.shutdown(Shutdown::Write).unwrap();
    assert_eq!(rest_of(&far), b"");
    assert_passes(far, &near, &noise(0, 1 << 20));
    assert_eq!(rest_of(&near), b"");
    client.ends_with(0);
}

#[test]
fn the_input_goes_on_after_the_output_has_ended_and_all_of_it_arrives() {
    let ((_gateway, client, mut near, far), bytes) = (joined(), noise(0, 1 << 20));
    far.shutdown(Shutdown::Write).unwrap();
    assert_eq!(rest_of(&near), b"");
    thread::scope(|scope| {
        scope.spawn(|| near.write_all(&bytes).and(near.shutdown(Shutdown::Write)).unwrap());
        assert_whole(&rest_of(&far), &bytes);
    });
    client.ends_with(0);
}

#[test]
fn it_ends_when_its_parent_has_gone_even_if_the_service_never_does() {
    let back_ends = BackEnds::new();
    let gateway = Gateway::new(&back_ends.flags());
    let command = gateway.client_command(gateway.server.address, "--timeout 5 --stdio");
    let ((client, near), far) = (on_socket(&command), back_ends.accept());
    drop(near);
    assert_eq!(rest_of(&far), b"");
    assert_says(&client.ends_with(111), &["the tunnel has ended"]);
}

#[test]
fn a_reset_or_the_end_of_the_server_is_a_failure() {
    let (_gateway, client, _near, far) = joined();
    reset(far);
    assert_says(&client.ends_with(111), &["has reset the connection"]);

    let (gateway, client, _near, _far) = joined();
    gateway.server.stop();
    assert_says(&client.ends_with(111), &["the tunnel has ended"]);
}

#[test]
fn a_signal_resets_the_back_ends_connection() {
    for signal in [Signal::TERM, Signal::INT] {
        let (_gateway, client, _near, far) = joined();
        client.signal(signal);
        assert_is_reset(far);
        assert!(!client.wait().success());
    }
}

#[test]
fn an_unknown_service_is_a_failure_that_names_it() {
    let gateway = Gateway::new(&BackEnds::new().flags());
    let client = gateway.client_command(gateway.server.address, "--stdio mail");
    fails(client, &["\"mail\"", "forwards no service of this name"]);
}
