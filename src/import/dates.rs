//! Dates as people write them. One with no zone is in UTC.

use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    tz::Offset,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    /// 06/03/2026 is in March
    Dmy,
    /// 03/06/2026 is in March
    Mdy,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DateError {
    #[error(
        "the date could be day first or month first; write it as 2026-03-06, or pass --date-order"
    )]
    Ambiguous,
    #[error("expected a date such as 2026-03-06, 6 March 2026 or 2026-03-06T17:40:00Z")]
    Unreadable,
    #[error("the time zone is unknown, or has several meanings; write its offset, such as +05:30")]
    Zone,
}

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
/// The common names that mean one thing, with their hours from UTC.
const ZONES: &[(&str, i32)] = &[
    ("PST", -8),
    ("PDT", -7),
    ("MST", -7),
    ("MDT", -6),
    ("CDT", -5),
    ("EST", -5),
    ("EDT", -4),
    ("BST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("SGT", 8),
    ("JST", 9),
    ("AEST", 10),
    ("AEDT", 11),
];

pub fn parse(text: &str, order: Option<Order>) -> Result<Timestamp, DateError> {
    let text = &text
        .trim()
        .to_owned()
        .replace("a.m.", "am")
        .replace("p.m.", "pm")
        .replace("A.M.", "am")
        .replace("P.M.", "pm");
    // Trackers count seconds or milliseconds from 1970.
    match (text.len(), text.parse()) {
        (10, Ok(seconds)) => {
            return Timestamp::from_second(seconds).map_err(|_| DateError::Unreadable);
        }
        (13, Ok(milliseconds)) => {
            return Timestamp::from_millisecond(milliseconds).map_err(|_| DateError::Unreadable);
        }
        _ => {}
    }
    if let Ok(time) = text
        .parse()
        .or_else(|_| jiff::fmt::rfc2822::parse(text).map(|zoned| zoned.timestamp()))
    {
        return Ok(time);
    }
    let civil = match text.parse::<DateTime>() {
        Ok(civil) => civil,
        Err(_) => date(text, order)?.to_datetime(time(text).unwrap_or_default()),
    };
    offset(text)?
        .to_timestamp(civil)
        .map_err(|_| DateError::Unreadable)
}

/// The first date in a text or a file's name that has its year in full, and can be read in only one way.
pub fn first_in(text: &str) -> Option<String> {
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let is_year =
        |word: &str| word.len() == 4 && (word.starts_with("20") || word.starts_with("19"));
    let is_month = |word: &str| {
        word.len() <= 9
            && MONTHS
                .iter()
                .any(|month| word.to_lowercase().starts_with(month))
    };
    let words: Vec<_> = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let candidate = |at: usize| match *words.get(at..)? {
        [year, month, day, ..]
            if is_year(year) && is_number(month) && month.len() == 2 && is_number(day) =>
        {
            Some(format!("{year}-{month}-{}", day.get(..2)?))
        }
        [one, other, year, ..]
            if is_year(year)
                && (is_number(one) && is_month(other) || is_month(one) && is_number(other)) =>
        {
            Some(format!("{one} {other} {year}"))
        }
        [compact, ..] if compact.len() == 8 && compact.starts_with("20") => Some(compact.into()),
        _ => None,
    };
    (0..words.len())
        .filter_map(candidate)
        .find(|date| parse(date, None).is_ok())
}

/// The zone that follows the time of day: `-0800`, `UTC+2` or `CET`.
fn offset(text: &str) -> Result<Offset, DateError> {
    let mut after_clock = text
        .split([' ', ',', '(', ')'])
        .skip_while(|word| !word.contains(':'))
        .skip(1);
    let Some(zone) =
        after_clock.find(|word| !matches!(word.to_lowercase().as_str(), "" | "am" | "pm"))
    else {
        return Ok(Offset::UTC);
    };
    let shift = zone.trim_start_matches("UTC").trim_start_matches("GMT");
    let minutes = match shift.split_at_checked(1) {
        Some((sign @ ("+" | "-"), digits)) => {
            let number: i32 = format!("{sign}{}", digits.replace(':', ""))
                .parse()
                .map_err(|_| DateError::Zone)?;
            if digits.len() <= 2 {
                number * 60
            } else {
                number / 100 * 60 + number % 100
            }
        }
        _ if (3..=4).contains(&shift.len())
            && shift.ends_with('T')
            && shift.bytes().all(|byte| byte.is_ascii_uppercase()) =>
        {
            ZONES
                .iter()
                .find(|(name, _)| *name == shift)
                .ok_or(DateError::Zone)?
                .1
                * 60
        }
        _ => 0,
    };
    Offset::from_seconds(minutes.saturating_mul(60)).map_err(|_| DateError::Zone)
}

/// The first three parts that are not a time of day: each a number with its count of digits, or a month's name.
fn parts(text: &str) -> (Vec<(i16, usize)>, Option<i16>) {
    let words = text
        .split([' ', ',', '\t'])
        .filter(|word| !word.contains(':'))
        .flat_map(|word| word.split(['/', '.', '-', '_']));
    let (mut numbers, mut month) = (Vec::new(), None);
    for word in words.map(str::to_lowercase) {
        let digits = word.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']);
        match digits.parse() {
            _ if numbers.len() + usize::from(month.is_some()) == 3 => break,
            Ok(number) => numbers.push((number, digits.len())),
            Err(_) => {
                month = month.or((1..)
                    .zip(MONTHS)
                    .find(|(_, name)| word.starts_with(name))
                    .map(|(number, _)| number));
            }
        }
    }
    (numbers, month)
}

/// The order that this date alone proves, as 25/03/2026 does.
pub fn order_of(text: &str) -> Option<Order> {
    let (numbers, named_month) = parts(text);
    match (numbers.as_slice(), named_month) {
        ([(13.., ..=2), _, _], None) => Some(Order::Dmy),
        ([(_, ..=2), (13.., _), _], None) => Some(Order::Mdy),
        _ => None,
    }
}

fn date(text: &str, order: Option<Order>) -> Result<Date, DateError> {
    let (numbers, named) = parts(text);
    let (year, month, day) = match (numbers.as_slice(), named) {
        (&[(year, 4), (day, _)] | &[(day, _), (year, 2 | 4)], Some(month))
        | (&[(year, 4), (month, _), (day, _)], None) => (year, month, day),
        (&[(first, _), (second, _), (year, 2 | 4)], None) => {
            // Nobody writes the month first with dots.
            let by_dots = (text.matches('.').count() == 2 || first == second).then_some(Order::Dmy);
            match order_of(text)
                .or(order)
                .or(by_dots)
                .ok_or(DateError::Ambiguous)?
            {
                Order::Dmy => (year, second, first),
                Order::Mdy => (year, first, second),
            }
        }
        _ => return Err(DateError::Unreadable),
    };
    let small = |number: i16| i8::try_from(number).map_err(|_| DateError::Unreadable);
    Date::new(
        if year < 100 { year + 2000 } else { year },
        small(month)?,
        small(day)?,
    )
    .map_err(|_| DateError::Unreadable)
}

fn time(text: &str) -> Option<Time> {
    let lower = text.to_lowercase();
    let clock = lower.split([' ', ',']).find(|word| word.contains(':'))?;
    let mut fields = clock
        .trim_end_matches(char::is_alphabetic)
        .split(':')
        .map(str::parse::<i8>);
    let (hour, minute, second) = (
        fields.next()?.ok()?,
        fields.next()?.ok()?,
        fields.next().and_then(Result::ok).unwrap_or(0),
    );
    let half = |name| {
        lower
            .split([' ', ','])
            .any(|word| word.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':') == name)
    };
    let hour = if half("pm") {
        hour % 12 + 12
    } else if half("am") {
        hour % 12
    } else {
        hour
    };
    Time::new(hour, minute, second, 0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_day_agree() {
        for text in [
            "2026-03-06",
            "2026/3/6",
            "20260306",
            "6 March 2026",
            "Friday, March 6th, 2026",
            "06-Mar-26",
            "06.03.2026",
        ] {
            assert_eq!(
                parse(text, None).unwrap().to_string(),
                "2026-03-06T00:00:00Z",
                "{text}"
            );
        }
        for text in [
            "2026-03-06 17:40",
            "2026-03-06 17:40 UTC",
            "Mar 6 2026 5:40 PM",
            "2026-03-06T18:40:00+01:00",
            "2026-03-06 09:40:00 -0800",
            "6 March 2026, 9:40 am PST",
            "2026-03-06 19:40 UTC+2",
            "2026-03-06 23:10 +05:30",
        ] {
            assert_eq!(
                parse(text, None).unwrap().to_string(),
                "2026-03-06T17:40:00Z",
                "{text}"
            );
        }
    }

    #[test]
    fn a_date_that_reads_two_ways_is_not_guessed() {
        assert_eq!(parse("03/06/2026", None), Err(DateError::Ambiguous));
        assert_eq!(
            parse("03/06/2026", Some(Order::Mdy)),
            parse("2026-03-06", None)
        );
        assert_eq!(parse("25/03/2026", None), parse("2026-03-25", None));
        assert_eq!(parse("2026-03-06 17:40 IST", None), Err(DateError::Zone));
        assert_eq!(parse("last week", None), Err(DateError::Unreadable));
    }
}
