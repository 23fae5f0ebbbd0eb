//! Authorities, services and times, as people write them.

use mctiny::record::{Authority, Date, ServiceName};
use mctiny_testkit::assert_says;

/// The key of the bytes 0 to 31, as Python's `base64.b32encode` and `hashlib.shake_256` give it.
const TEXT: &str = "mctiny:aaaqeayeaudaocajbifqydiob4ibceqtcqkrmfyydenbwha5dypwt4d4";

fn refusal(text: &str) -> String {
    text.parse::<ServiceName>().unwrap_err().to_string()
}

#[test]
fn an_authority_reads_back_in_either_case_and_among_blanks() {
    let authority = Authority::from(std::array::from_fn(|at| at as u8));
    assert_eq!(authority.to_string(), TEXT);
    for text in [TEXT.into(), TEXT.to_uppercase(), format!("\u{feff} {TEXT}\r\n")] {
        assert_eq!(text.parse(), Ok(authority));
        assert_eq!(text.parse(), ServiceName::new(authority, "default"));
        assert!(ServiceName::is_meant_by(&text));
    }
    let mail: ServiceName = format!("\u{feff} Mail.EU-1@{TEXT}\n").parse().unwrap();
    assert_eq!(mail.to_string(), format!("mail.eu-1@{TEXT}"));
    assert_eq!(format!("default@{TEXT}").parse::<ServiceName>().unwrap().to_string(), TEXT);
}

#[test]
fn every_wrong_or_swapped_character_is_an_error() {
    for at in "mctiny:".len()..TEXT.len() {
        let (start, (here, rest)) = (&TEXT[..at], TEXT[at..].split_at(1));
        for other in ('a'..='z').chain('2'..='7').filter(|&other| !here.contains(other)) {
            assert_says(&refusal(&format!("{start}{other}{rest}")), &["typing error"]);
        }
        if let Some((next, rest)) = rest.split_at_checked(1).filter(|(next, _)| *next != here) {
            assert_says(&refusal(&format!("{start}{next}{here}{rest}")), &["typing error"]);
        }
        assert_says(&refusal(&format!("{start}{rest}")), &["55 characters"]);
    }
    assert_says(&refusal(&TEXT.replace('a', "0")), &["'0'", "a-z and 2-7"]);
    assert_says(&refusal(&TEXT[7..]), &["does not begin with"]);
    for service in ["", "a b", "ä", "a/b", &"s".repeat(65)] {
        assert_says(&refusal(&format!("{service}@{TEXT}")), &["not the name of a service"]);
    }
}

#[test]
fn a_hash_or_a_file_is_not_taken_for_a_service() {
    for text in [&"ab".repeat(32), "server.pk", "me@host.pk", &format!("./{TEXT}"), "mctiny", ""] {
        assert!(!ServiceName::is_meant_by(text), "{text}");
    }
    assert!(ServiceName::is_meant_by(&format!("mail@{}", &TEXT[..20])));
}

#[test]
fn dates_are_those_of_the_calendar() {
    // As `date -u` gives them.
    let known = [
        (0, "1970-01-01T00:00:00Z"),
        (951_868_799, "2000-02-29T23:59:59Z"),
        (4_107_542_400, "2100-03-01T00:00:00Z"),
        (253_402_300_799, "9999-12-31T23:59:59Z"),
    ];
    for (seconds, text) in known {
        assert_eq!(Date(seconds).to_string(), text);
        for form in [text.into(), text.to_lowercase(), format!(" @{seconds}\n")] {
            assert_eq!(form.parse(), Ok(Date(seconds)));
        }
    }
    assert_eq!("2100-03-01".parse(), Ok(Date(4_107_542_400)));
    assert_eq!(Date(u64::MAX).to_string(), "584554051223-11-09T07:00:15Z");
    let wrong = "2030 20300131 2100-02-29 2030-13-01 2030-01-00 1969-12-31 10000-01-01 31-01-2030 \
                 2030-01-31T12:00:00 2030-01-31T24:00:00Z 2030-01-31T12:00:00+01:00 @-1";
    for text in wrong.split(' ') {
        assert_says(&text.parse::<Date>().unwrap_err().to_string(), &["is not a time", "UTC"]);
    }
}
