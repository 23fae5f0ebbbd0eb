use super::*;
use mctiny_params::search;
use mctiny_reference::workspace_root;

const FILE: &str = "# A comment.\nkem = \"mceliece348864\"\nx = 248\ny = 18\nv = 2\nmtu = 728\n";

fn fault(text: impl AsRef<[u8]>) -> String {
    parse(text.as_ref()).unwrap_err().to_string()
}

#[test]
fn the_example_sets_are_the_best_for_their_mtu() {
    for (mtu, xyv, packets, interval) in
        [(728, [248, 18, 2], 497, 60), (9000, [5416, 13, 119], 122, 30)]
    {
        let set = read(&workspace_root().join(format!("docs/sets/mtu{mtu}.toml"))).unwrap();
        assert_eq!(([set.x, set.y, set.v], set.total_packets()), (xyv, packets));
        assert_eq!(search::best(set.kem, mtu).unwrap().shape(), set.shape());
        assert_eq!(set.cookie_interval, interval);
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let set = parse(FILE.as_bytes()).unwrap();
    assert_eq!((set.name, set.shape()), ("mctiny348864-248-18-2", [12, 3488, 64, 248, 18, 2]));
    let windows = FILE.replace('\n', "\r\n");
    for variant in [
        format!("\u{feff}{FILE}"),
        format!("\u{feff}{windows}"),
        FILE.trim_end().to_owned(),
        FILE.replace(" = ", "\t=\t").replace('"', "'").replace("248", "0xf8"),
        windows,
    ] {
        assert_eq!(parse(variant.as_bytes()).unwrap(), set, "{variant:?}");
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (from, to, expected) in [
        ("mtu", "mut", "line 6: there is no key \"mut\"; the keys are name, kem, x"),
        ("x =", "X =", "line 3: there is no key \"X\""),
        ("# A comment.", "[set]", "line 1: there is no key \"set\""),
        ("y = 18", "y = 18\ny = 19", "line 5: \"y = 19\" is not TOML: duplicate key"),
        ("y = 18", "y: 18", "line 4: \"y: 18\" is not TOML"),
        ("\"mceliece348864\"", "mceliece348864", "line 2: \"kem = mceliece348864\" is not TOML"),
        ("\"mceliece348864\"", "348864", "line 2: kem is 348864, but must be a text in quotes"),
        ("348864", "348864pc", "line 2: kem is \"mceliece348864pc\", but no standard KEM"),
        ("248", "\"248\"", "line 3: x is \"248\", but must be a whole number"),
        ("248", "248.0", "line 3: x is 248.0, but must be a whole number"),
        ("248", "-248", "line 3: x is -248, but must be positive"),
        ("248", "99999999999999999999", "line 3: x is 99999999999999999999, but must be positive"),
        ("248", "250", "line 3: x is 250, but must be a positive multiple of 8"),
        ("248", "80", "line 3: x = 80 cuts 2720 columns into 34 block columns"),
        ("18", "5", "line 4: y = 5 cuts 768 rows into 154 block rows"),
        ("v = 2", "v = 0", "line 5: v is 0"),
        ("v = 2", "v = 3", "line 5: query 2 has 781 bytes, 829 with IPv6 and UDP"),
        ("728", "727", "line 6: query 0 has 680 bytes"),
        ("mtu = 728", "cookie_interval = 0", "line 6: cookie_interval is 0"),
        ("mtu = 728", "cookie_interval = 4294967296", "line 6: cookie_interval is 4294967296, but"),
        ("mtu = 728", "name = \"../up\"", "line 6: name is \"../up\", but must be"),
        ("mtu = 728", "name = \"\"", "line 6: name is \"\", but must be"),
        ("mtu = 728", "name = \"mctiny348864\"", "line 6: the name \"mctiny348864\" is taken"),
        ("mtu = 728", "name = \"primitives\"", "line 6: the name \"primitives\" is taken"),
        ("v = 2\n", "", "the key v is missing"),
    ] {
        let text = FILE.replace(from, to);
        for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
            assert!(fault(&text).starts_with(expected), "{}", fault(&text));
        }
    }
}

#[test]
fn a_box_longer_than_the_kernels_seal_is_refused() {
    let file = |y: usize| format!("kem = 'mceliece348864'\nx = 2552\ny = {y}\nv = 1\n");
    assert_eq!(parse(file(32).as_bytes()).unwrap().block_bytes(), 10208);
    let expected =
        "line 2: the box of query 1 holds 10527 bytes, but the kernels seal at most 10208";
    assert!(fault(file(33)).starts_with(expected));
}

#[test]
fn what_is_not_a_set_file_is_refused_without_echoing_control_characters() {
    let utf16: Vec<u8> = FILE.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(fault(utf16).contains("save the file as UTF-8"));
    assert!(fault(b"\n# caf\xe9\n").starts_with("line 2: this is not UTF-8"));
    assert!(fault("").starts_with("the key kem is missing"));
    assert!(read(Path::new("/dev/zero")).unwrap_err().to_string().contains("at most 65536 bytes"));
    for text in
        ["\x1b[2J = 1", "\"\\u001b[2J\" = 1", "kem = \"\\u001b[2J\"", "kem = ['\u{9b}',\n1]"]
    {
        assert!(!fault(text).contains(char::is_control), "{:?}", fault(text));
    }
}
