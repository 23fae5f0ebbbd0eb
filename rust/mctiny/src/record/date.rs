//! The times in a record, as people read and write them.

use crate::escape::shown;
use crate::text::trimmed;
use crate::{Error, Result};
use std::fmt;
use std::str::FromStr;
use std::time::UNIX_EPOCH;

/// The calendar repeats after 400 years.
const CYCLE_DAYS: u64 = 146_097;

/// Seconds since 1970. It displays as `2030-01-31T12:00:00Z`, and parses from that, from a day alone,
/// which means its start in UTC, and from `@` and the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(pub u64);

impl Date {
    /// The seconds of a day.
    pub const DAY: u64 = 24 * 60 * 60;

    /// What this machine's clock says.
    pub fn now() -> Date {
        Date(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs())
    }

    fn from_calendar(text: &str) -> Option<Date> {
        let (day, time) = text.split_once(['T', ' ']).unwrap_or((text, "00:00:00Z"));
        let [year, month, day] = three_numbers(day, '-')?;
        let [hour, minute, second] = three_numbers(time.strip_suffix('Z')?, ':')?;
        let mut days = 0;
        for (its_year, its_month, length) in months().take_while(|it| it.0 <= year.min(9999)) {
            if (its_year, its_month) == (year, month) {
                let exists = (1..=length).contains(&day) && hour < 24 && minute.max(second) < 60;
                let seconds = || (days + day - 1) * Date::DAY + (hour * 60 + minute) * 60 + second;
                return exists.then(seconds).map(Date);
            }
            days += length;
        }
        None
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (days, time) = (self.0 / Date::DAY, self.0 % Date::DAY);
        let mut day = days % CYCLE_DAYS;
        for (year, month, length) in months() {
            if day < length {
                write!(f, "{}-{month:02}-{:02}", year + days / CYCLE_DAYS * 400, day + 1)?;
                break;
            }
            day -= length;
        }
        write!(f, "T{:02}:{:02}:{:02}Z", time / 3600, time / 60 % 60, time % 60)
    }
}

impl FromStr for Date {
    type Err = Error;

    fn from_str(given: &str) -> Result<Date> {
        let text = trimmed(given).to_ascii_uppercase();
        // The mark keeps a year, or a day without its dashes, from passing for a time in 1970.
        let seconds = text.strip_prefix('@').and_then(|number| number.parse().ok());
        seconds.map(Date).or_else(|| Date::from_calendar(&text)).ok_or_else(|| {
            Error::argument(format_args!("{} is not a time", shown(given))).advise(
                "give it in UTC, as 2030-01-31 or 2030-01-31T12:00:00Z, or as @ and the seconds \
                 since 1970",
            )
        })
    }
}

/// The year, the number and the days of each month from 1970 on.
fn months() -> impl Iterator<Item = (u64, u64, u64)> {
    (1970..).flat_map(|year: u64| {
        let is_leap = year.is_multiple_of(if year.is_multiple_of(100) { 400 } else { 4 });
        let lengths = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        (1..).zip(lengths).map(move |(month, length)| (year, month, length))
    })
}

fn three_numbers(text: &str, separator: char) -> Option<[u64; 3]> {
    let numbers: Option<Vec<u64>> = text.split(separator).map(|it| it.parse().ok()).collect();
    numbers?.try_into().ok()
}
