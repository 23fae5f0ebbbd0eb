//! `--config`.

use crate::*;

/// 32 times the byte 201, and the same with its last byte 0.
const KEY: &str = "ycnJycnJycnJycnJycnJycnJycnJycnJycnJycnJyck=";
const OTHER_KEY: &str = "ycnJycnJycnJycnJycnJycnJycnJycnJycnJycnJyQA=";
const SERVER: &str = "[server]\nstate = \"STATE\"\nhost = \"127.0.0.1\"\nport = 0\n";

/// A private file beside the state directory, whose name takes the place of `STATE`.
fn file(state: &State, text: &str) -> PathBuf {
    let name = state.path.file_name().unwrap().to_str().unwrap();
    state.psk_file("mctiny.toml", text.replace("STATE", name).replace("HASH", &state.key_name()))
}

/// It runs in another folder than the file's.
fn with_config(subcommand: &str, file: &Path) -> Command {
    let mut command = mctiny(subcommand, "--config");
    command.arg(file).current_dir("/").env("XDG_CACHE_HOME", file.with_file_name("cache"));
    command
}

fn client_table(server: &Daemon) -> String {
    format!("[client]\nkey = \"HASH\"\nhost = \"127.0.0.1\"\nport = {}\n", server.address.port())
}

#[test]
fn one_file_runs_a_server_its_check_and_a_client_with_paths_that_start_at_its_folder() {
    let state = State::master(&[]);
    let server_table =
        format!("{SERVER}workers = 2\nrotate = true\nmetrics = \"m\"\npsk = \"p\"\n");
    state.psk_file("p", KEY);
    let server = Daemon::of(with_config("server", &file(&state, &server_table)));
    server.logged("workers: 2", 0);
    assert!(state.beside("m").exists());

    let client = format!("{}preshared-key = \"{KEY}\"\nkey-out = \"z\"\n", client_table(&server));
    let by_file = client.replace("HASH", "STATE/public/HASH");
    for client in [client, by_file] {
        let path = file(&state, &format!("{server_table}{client}"));
        assert_says(&succeeds(with_config("client", &path)), &["exchange finished"]);
        assert_eq!(fs::read(state.beside("z")).unwrap().len(), 32);
        fs::remove_file(state.beside("z")).unwrap();
        assert_says(&output_of(with_config("check", &path)), &[&state.key_name()]);
    }
}

#[test]
fn the_command_line_overrides_the_file() {
    let state = State::master(&[]);
    let text = "[server]\nstate = \"none\"\nhost = \"127.0.0.1\"\nport = 0\nworkers = 2\n\
                forward = [\"a=127.0.0.1:1\", \"b=127.0.0.1:2\"]\n";
    let path = file(&state, &format!("{text}preshared-key = \"{OTHER_KEY}\"\n"));
    let key = state.psk_file("p", KEY);
    let mut command = with_config("server", &path);
    command.args(["--workers", "3", "--forward", "c=127.0.0.1:3", "--psk"]).arg(&key);
    let server = Daemon::of(command.arg("--").arg(&state.path));
    assert_says(&server.log(), &["workers: 3", "127.0.0.1:3"]);
    assert_eq!(server.count("forwarding to"), 1);
    succeeds(state.client(state.key_file(), server.address).arg("--psk").arg(&key));

    let conflict = is_misused(with_config("server", &path).args(["--psk-dir", "x"]));
    assert_says(&conflict, &["line 7: preshared-key cannot be used with --psk-dir"]);
    for (flags, cause) in [(&["--wokers"][..], "--workers"), (&["--workers", "0"], "1 to 256")] {
        let message = is_misused(with_config("server", &path).args(flags));
        assert!(message.contains(cause) && !message.contains("line"), "{message}");
    }
}

#[test]
fn every_argument_in_the_help_is_a_key() {
    let state = State::master(&[]);
    for table in ["server", "client"] {
        let help = output_of(mctiny(table, "-h"));
        let flags = help.lines().filter_map(|line| line.trim_start().strip_prefix("--"));
        let flags = Vec::from_iter(flags.map(|rest| rest.split(' ').next().unwrap()));
        assert!(flags.len() > 7, "{help}");
        for flag in flags.into_iter().filter(|&flag| flag != "config") {
            let path = file(&state, &format!("[{table}]\n{flag} = 1979-05-27\n"));
            let message = is_misused(with_config(table, &path));
            assert_says(&message, &[&format!("line 2: {flag} takes"), "not a date"]);
        }
    }
}

#[test]
fn each_fault_is_named_by_its_line_and_none_repeats_a_key() {
    let state = State::master(&[]);
    let client = "[client]\nkey = \"HASH\"\nhost = \"127.0.0.1\"\nport = 1\n";
    let on_server = [
        ("wokers = 2", "5: [server] has no key \"wokers\"; did you mean workers?"),
        ("Rotate = true", "5: [server] has no key \"Rotate\"; did you mean rotate?"),
        ("--rotate = true", "did you mean rotate?"),
        ("presharedkey = \"KEY\"", "did you mean preshared-key?"),
        ("config = \"other.toml\"", "5: [server] has no key \"config\""),
        ("\"KEY\" = 1", "5: [server] has no key (not shown"),
        ("preshared-key = KEY", "5: this is not TOML"),
        ("\nKEY", "6: this is not TOML"),
        ("preshared-key = \"KEY", "5: this is not TOML"),
        ("preshared-key = \"KEYx\"", "5: preshared-key is not a key"),
        ("preshared-key = [\"KEY\"]", "5: preshared-key is not a key"),
        ("psk = \"KEY\"", "5: psk: it holds a pre-shared key itself; that belongs under"),
        ("psk = \"ycnJycnJycnJ/cut\"", "5: psk: no file has that name, which is not shown"),
        ("workers = \"KEY\"", "5: workers: it holds a pre-shared key itself"),
        ("workers\u{a0}= 1", "the line has the character U+00A0"),
        ("metrics = \u{201c}m\u{201d}", "the line has the character U+201C"),
        ("port = 1", "5: this is not TOML: duplicate key"),
        ("psk-dir = \"a\"\npsk_dir = \"b\"", "6: \"psk-dir\" is set on line 5 already"),
        ("rotate = \"yes\"", "5: rotate takes true or false, without quotes, not text"),
        ("metrics = true", "5: metrics takes text in quotes, not true or false"),
        ("metrics = \"\"", "5: metrics: it is empty"),
        ("metrics = \"~/m\"", "5: metrics: only a shell knows ~"),
        ("workers = [1]", "5: workers takes one number, or text in quotes, not a list"),
        ("workers = -1", "5: workers: \"-1\" is not valid; give a number from 1 to 256"),
        ("forward = [\n\"a:1\",\n7,\n]", "7: forward takes text in quotes, not a number"),
        ("forward = [\n\"a:1\",\n\"http://a:1\"]", "7: forward: \"http\" is not tcp or udp"),
        ("forward = [\n\"a:1\",\n\"b:1\"]", "7: forward: the unnamed UDP service is on line 6"),
        ("psk = \"mctiny.toml\"\npsk-dir = \"b\"", "6: psk-dir cannot be used with psk on line 5"),
        (
            "psk = \"mctiny.toml\"\npreshared-key = \"KEY\"",
            "6: preshared-key cannot be used with psk on",
        ),
        ("rotate = true\nallow-anyone = true", "6: allow-anyone needs forward"),
        ("[sever]", "5: \"sever\" is not a table that is read; did you mean [server]?"),
        ("[[client]]", "5: client must be one table"),
    ];
    let on_client = [
        ("renewal = 60", "5: renewal needs listen or stdio"),
        ("key-out = \"z\"\nstdio = true", "6: stdio cannot be used with key-out on line 5"),
        ("listen = \"a:1\"\nstdio = \"a\"", "6: stdio cannot be used with listen on line 5"),
        ("listen = \"8080\"", "5: listen: \"8080\" is not a host and a port"),
        ("every = 60", "5: every needs key-out or wireguard"),
        ("wireguard = \"KEY\"", "5: wireguard: (not shown, as it may be a key) is not valid"),
        ("wireguard = \"wg0:KEY\"\nstdio = true", "6: stdio cannot be used with wireguard on"),
        ("params = \"none\"", "5: params: \"none\" is not valid; no parameter set"),
    ];
    let mut cases = vec![
        ("server", SERVER.replace("127.0.0.1", "::1,a:80"), "3: host: \"a:80\" is not a host"),
        ("server", SERVER.replace("= 0", "= 65536"), "4: port: \"65536\" is not valid; a port"),
        ("server", SERVER.replace("host", "#"), "line 1: [server] lacks the key host"),
        ("check", "\n[server]".into(), "line 2: [server] lacks the key state"),
        ("server", SERVER.replace("[server]", ""), "2: \"state\" is outside a table"),
        ("client", SERVER.into(), "has no table [client]"),
        ("client", client.replace("HASH", "KEY"), "2: key: it holds a pre-shared key itself"),
        ("client", client.replace("HASH", "HASH0"), "2: key: "),
        ("client", client.replace("HASH", "web@mctiny:abc"), "2: key: "),
        ("client", "#".repeat(1 << 20), "has over 256 KiB"),
        ("client", format!("a = {}", "[".repeat(100_000)), "line 1: this is not TOML"),
    ];
    for (line, fault) in on_server {
        cases.extend(["server", "check"].map(|it| (it, format!("{SERVER}{line}"), fault)));
    }
    cases.extend(on_client.map(|(line, fault)| ("client", format!("{client}{line}"), fault)));
    for (subcommand, text, fault) in cases {
        let path = file(&state, &text.replace("KEY", KEY));
        let message = is_misused(with_config(subcommand, &path));
        assert_says(&message, &[&format!("{path:?}"), fault]);
        assert!(message.lines().count() == 1 && !message.contains(&KEY[..12]), "{message}");
    }
}

#[test]
fn so_is_a_fault_that_only_the_command_finds() {
    let state = State::master(&[]);
    for (text, parts) in [
        (SERVER.replace("STATE", "none"), ["line 2: ", "No such file"]),
        (SERVER.replace("127.0.0.1", "192.0.2.77"), ["line 3: ", "cannot listen"]),
        (format!("{SERVER}psk = \"STATE/secret/settings\""), ["line 5: ", "does not hold a"]),
        (format!("{SERVER}\nmetrics = \"none/m\""), ["line 6: ", "cannot write the metrics"]),
    ] {
        fails(with_config("server", &file(&state, &text)), &parts);
    }
}

#[test]
fn files_as_people_save_them_read_like_clean_ones_or_name_the_cause() {
    let (state, server) = State::served(&[]);
    let port = format!("= {}", server.address.port());
    let clean = format!("{}key-out = \"z\"\ntimeout = 600\n", client_table(&server));
    for text in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace("key-out", "key_out").replace('"', "'").replace("600", "600.5"),
        clean.replace(&port, &format!("= \"{}\"", server.address.port())),
        clean.replace(&port, &format!("=\t{:#x} # a remark", server.address.port())),
        clean.replace("HASH", " HASH ").trim_end().into(),
    ] {
        succeeds(with_config("client", &file(&state, &text)));
        fs::remove_file(state.beside("z")).unwrap();
    }
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let latin = [clean.as_bytes(), b"# caf\xe9"].concat();
    for (bytes, line) in [(wide(&clean), 1), (wide(&format!("\u{feff}{clean}")), 1), (latin, 7)] {
        let message = is_misused(with_config("client", &state.psk_file("wide.toml", bytes)));
        assert_says(&message, &[&format!("line {line}: this is not UTF-8"), "save the file as"]);
    }
}

#[test]
fn only_a_private_file_may_hold_a_key() {
    let state = State::master(&[]);
    let public = file(&state, SERVER);
    chmod(&public, 0o644);
    succeeds(with_config("check", &public));
    for table in ["", "[client]\n"] {
        let path = file(&state, &format!("{SERVER}{table}preshared_key = \"{KEY}\""));
        chmod(&path, 0o644);
        fails(with_config("check", &path), &["holds a key", "world-readable", "chmod 600"]);
        chmod(&path, 0o660);
        assert_says(&succeeds(with_config("check", &path)), &["can be changed by its group"]);
    }
}

#[test]
fn a_file_that_only_root_can_open_is_read_from_standard_input_if_it_is_that() {
    use std::os::unix::process::CommandExt;
    let state = State::master(&[]);
    if !state.give_to(4321, 4321) {
        return;
    }
    let (path, program) = (file(&state, SERVER), state.beside("mctiny"));
    succeeds(Command::new("cp").arg(binary()).arg(&program));
    for (input, status) in [(&path, Some(0)), (&state.psk_file("other", SERVER), Some(111))] {
        let mut check = Command::new(&program);
        check.args(["check", "--config"]).arg(&path).uid(4321).gid(4321);
        let output = check.stdin(File::open(input).unwrap()).output().unwrap();
        assert_eq!(output.status.code(), status, "{output:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_key_in_the_file_is_the_one_that_is_used_and_its_text_is_erased() {
    let state = State::master(&[]);
    let line = format!("preshared-key = \"{KEY}\"\n");
    let path = file(&state, &format!("{SERVER}forward = \"127.0.0.1:9\"\n{line}"));
    let Some((server, of_server)) = watched(with_config("server", &path)) else { return };
    let key = state.psk_file("p", [201; 32]);
    succeeds(state.client(state.key_file(), server.address).arg("--psk").arg(key));
    let path = file(&state, &format!("{}listen = \"127.0.0.1:0\"\n{line}", client_table(&server)));
    let Some((client, of_client)) = watched(with_config("client", &path)) else { return };
    client.logged("tunnel open to", 0);
    for (process, memory) in [(&server, of_server), (&client, of_client)] {
        memory.assert_live(&[wanted("the file's name", path.to_str().unwrap())]);
        memory.assert_gone(process, &[wanted("the key's text", KEY)]);
    }
}
