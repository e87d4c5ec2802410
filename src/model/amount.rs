//! Numbers, durations and quantities, compared exactly by value.

use std::{borrow::Cow, cmp::Ordering};

use super::{Field, Path, Value};
use crate::{
    text::split_before,
    words::{among, leaf, listed, words},
};

/// A positive value in billionths of its unit, so that `0.25Gi` equals `256Mi` with no rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Amount {
    dimension: Dimension,
    billionths: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Dimension {
    Number,
    Time,
    Percent,
}

const ONE: u128 = 1_000_000_000;

/// A number under such a name picks something out, and more or less of it means nothing.
const IDENTIFIERS: &[&str] = &[
    "ports", "ids", "ver", "tag", "revision", "release", "build", "image", "user", "group",
    "groups", "mode", "code", "index", "db", "account", "date", "year", "zone", "sha", "commit",
    "seed", "schema", "phone", "listen", "p",
];
/// So does a number under a word that is, or ends in, one of these: `PORT`, `PGPORT`, `UID`.
const IDENTIFIER_ENDINGS: &[&str] = &["port", "id", "version"];
/// These end the name of an amount, whatever comes before: `USER_LIMIT`, `DB_POOL_SIZE`.
const MEASURES: &[&str] = &[
    "count", "size", "limit", "max", "min", "timeout", "ttl", "ms", "seconds", "interval",
];
/// Such a name ends in what it picks out: `PG_MAJOR`, `REDIS_DATABASE`. Its number is still compared by value.
const PICKED: &str = "major minor patch addr address bind database shard partition owner chown tls ssl protocol \
    migration java jdk compiler channel device region tenant project";
const SIZES: &[&str] = &[
    "memory", "mem", "heap", "size", "bytes", "buffer", "buffers", "xmx", "xms", "xss", "xmn",
];

impl Amount {
    /// The value as an amount, if it is one under this setting's name.
    pub fn of(setting: &Path, value: &str) -> Option<Self> {
        let amount = Self::spelt(setting, value)?;
        (!identifies(setting)).then_some(amount)
    }

    /// Several values of one setting, if more or less of it means something. Its name is the slow part to read.
    pub fn each_of<const N: usize>(
        setting: &Path,
        values: [Option<&Value>; N],
    ) -> [Option<Self>; N] {
        let amounts = values.map(|value| Self::spelt(setting, value?.text()));
        if amounts.iter().any(Option::is_some) && (identifies(setting) || picks(setting)) {
            [None; N]
        } else {
            amounts
        }
    }

    fn spelt(setting: &Path, value: &str) -> Option<Self> {
        let value = value.trim();
        if value.len() > 40 || !value.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return None;
        }
        if !value.starts_with('0')
            && let Ok(whole) = value.parse::<u64>()
        {
            return Some(Self {
                dimension: Dimension::Number,
                billionths: u128::from(whole) * ONE,
            });
        }
        let (number, unit) = split_number(value)?;
        let (dimension, billionths) = match scale(setting, unit.trim_start()) {
            Some((dimension, scale)) => (dimension, number.checked_mul(scale)? / ONE),
            None => (Dimension::Time, compound_duration(value)?),
        };
        (billionths > 0).then_some(Self {
            dimension,
            billionths,
        })
    }

    pub fn billionths(self) -> u128 {
        self.billionths
    }

    /// One spelling for each amount, and anything else as it stands.
    pub fn canonical<'a>(setting: &Path, value: &'a str) -> Cow<'a, str> {
        // Most amounts are whole numbers, which have no other spelling to be given.
        let is_whole = value
            .strip_suffix('%')
            .unwrap_or(value)
            .bytes()
            .all(|byte| byte.is_ascii_digit());
        if !is_whole && let Some(amount) = Self::of(setting, value) {
            return amount.spelling().into();
        }
        value.into()
    }

    /// What is left of an amount without its digits: `Mi` of `600Mi`. The point stays, as a program may want a whole number.
    pub fn unit(value: &str) -> String {
        value.replace(|c: char| c.is_ascii_digit(), "")
    }

    fn spelling(self) -> String {
        let unit = match self.dimension {
            Dimension::Number => "",
            Dimension::Time => "s",
            Dimension::Percent => "%",
        };
        match (self.billionths / ONE, self.billionths % ONE) {
            (whole, 0) => format!("{whole}{unit}"),
            (whole, part) => format!("{whole}.{part:09}{unit}"),
        }
    }
}

impl Value {
    /// The value as an amount, if it is one under this setting's name.
    pub fn amount(&self, setting: &Path) -> Option<Amount> {
        Amount::of(setting, self.text())
    }

    /// One spelling for each amount, and anything else as it stands.
    pub fn canonical(&self, setting: &Path) -> Cow<'_, str> {
        Amount::canonical(setting, self.text())
    }
}

/// Whether two values of a setting mean the same. A secret matches nothing.
pub fn same_value(setting: &Path, one: Option<&Value>, other: Option<&Value>) -> bool {
    match (one, other) {
        (Some(Value::Masked(_)), _) => false,
        (Some(one), Some(other)) if one != other => {
            let [one, other] = [one, other].map(|value| Amount::spelt(setting, value.text()));
            one.is_some() && one == other && !identifies(setting)
        }
        _ => one == other,
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self.dimension == other.dimension).then(|| self.billionths.cmp(&other.billionths))
    }
}

/// Whether the name ends in one of [`PICKED`], and does not count such things as `WORKERS_PER_SHARD` does.
fn picks(setting: &Path) -> bool {
    let is_telling = |word: &&str| !listed(word, "number min max target value");
    let mut parts = setting.as_str().rsplit(['_', '.', '-']);
    let last = parts.find_map(|part| words(part).filter(is_telling).last());
    let is_count = || words(setting.leaf()).any(|word| listed(word, "per num"));
    last.is_some_and(|last| listed(last, PICKED)) && !is_count()
}

/// Whether a number under this name is compared as text, so that version `1.10` is not version `1.1`.
fn identifies(setting: &Path) -> bool {
    if setting.is_line() || matches!(setting.field(), Field::Label | Field::NodeSelector) {
        return true;
    }
    let name = setting.leaf();
    let noun = last_noun(name);
    if among(noun, MEASURES) {
        return false;
    }
    let ends_in = |ending: &&str| {
        let end = noun.get(noun.len().saturating_sub(ending.len())..);
        end.is_some_and(|end| end.eq_ignore_ascii_case(ending))
    };
    let whole = setting.as_str();
    let above = whole.strip_suffix(name);
    let parent = above
        .or_else(|| Some(whole.rsplit_once(name)?.0))
        .map_or("", leaf);
    among(noun, IDENTIFIERS)
        || IDENTIFIER_ENDINGS.iter().any(ends_in)
        || words(name).any(|word| among(word, &["port", "version"]))
        || among(parent, &["ports", "ids", "versions", "tags", "images"])
}

/// The word that says what a name is of. In `BUILD_NUMBER` and `WORKER_NUMBER`, that is the one before the last.
fn last_noun(name: &str) -> &str {
    let last_of = |part| words(part).filter(|word| !among(word, &["number"])).last();
    let (head, tail) = name.rsplit_once('_').unwrap_or(("", name));
    last_of(tail).or_else(|| last_of(head)).unwrap_or_default()
}

/// The leading decimal in billionths, and what follows it.
fn split_number(text: &str) -> Option<(u128, &str)> {
    let (number, rest) = split_before(text, |c| !c.is_ascii_digit() && c != '.');
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    // `007` and `0644` are codes, however much they look like numbers.
    if number.trim_matches('.').is_empty()
        || fraction.contains('.')
        || (whole.len() > 1 && whole.starts_with('0'))
    {
        return None;
    }
    let missing = 9_u32.checked_sub(u32::try_from(fraction.len()).ok()?)?;
    let mut digits = whole.bytes().chain(fraction.bytes());
    let joined = digits.try_fold(0_u128, |sum, digit| {
        sum.checked_mul(10)?.checked_add(u128::from(digit - b'0'))
    })?;
    Some((joined.checked_mul(10_u128.pow(missing))?, rest))
}

/// The unit's worth in billionths. `m` is a thousandth, a minute or a mebibyte, as the name has it.
fn scale(setting: &Path, unit: &str) -> Option<(Dimension, u128)> {
    let named = |list| words(setting.leaf()).any(|word| among(word, list));
    let is_quantity = setting.is_quantity();
    let power = |letter: &str| {
        "KMGTPE"
            .find(&letter.to_ascii_uppercase())
            .and_then(|at| u32::try_from(at + 1).ok())
    };
    let number = |scale| Some((Dimension::Number, scale));
    match unit {
        "" | "B" => number(ONE),
        "%" => Some((Dimension::Percent, ONE)),
        "m" if is_quantity || named(&["cpu"]) => number(ONE / 1_000),
        "k" | "m" | "g" | "K" | "M" | "G" if !is_quantity && named(SIZES) => {
            number(1024_u128.pow(power(unit)?) * ONE)
        }
        _ => {
            if let Some(scale) = time_scale(unit) {
                return Some((Dimension::Time, scale));
            }
            if let Some(exponent) = unit
                .strip_prefix(['e', 'E'])
                .and_then(|digits| digits.parse::<i32>().ok())
            {
                return number(10_u128.checked_pow(u32::try_from(exponent.checked_add(9)?).ok()?)?);
            }
            let (letter, suffix) = unit.split_at_checked(1)?;
            match suffix {
                "i" | "iB" => number(1024_u128.pow(power(letter)?) * ONE),
                "" | "B" | "b" => number(1000_u128.pow(power(letter)?) * ONE),
                _ => None,
            }
        }
    }
}

fn time_scale(unit: &str) -> Option<u128> {
    Some(match unit {
        "ns" => 1,
        "us" | "µs" => 1_000,
        "ms" | "millis" | "milliseconds" => 1_000_000,
        "s" | "sec" | "secs" | "second" | "seconds" => ONE,
        "m" | "min" | "mins" | "minute" | "minutes" => 60 * ONE,
        "h" | "hr" | "hour" | "hours" => 3_600 * ONE,
        "d" | "day" | "days" => 86_400 * ONE,
        "w" => 604_800 * ONE,
        _ => return None,
    })
}

/// As in `1h30m`.
fn compound_duration(mut text: &str) -> Option<u128> {
    let mut sum = 0_u128;
    while !text.is_empty() {
        let (number, rest) = split_number(text)?;
        let (unit, rest) = split_before(rest, |c| c.is_ascii_digit());
        sum = sum.checked_add(number.checked_mul(time_scale(unit.trim())?)? / ONE)?;
        text = rest;
    }
    Some(sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (setting, one, other) in [
            ("env.TIMEOUT", "8s", "8000ms"),
            ("env.TIMEOUT", "1h30m", "90m"),
            ("env.TIMEOUT", "30 seconds", "0.5m"),
            ("resources.limits.memory", "0.25Gi", "256Mi"),
            ("resources.limits.memory", "129e6", "129M"),
            ("resources.limits.cpu", "500m", "0.5"),
            ("args.-Xmx", "2g", "2048m"),
            ("env.DB_POOL_SIZE", "10", "10.0"),
        ] {
            assert_eq!(
                Amount::of(&setting.into(), one).unwrap(),
                Amount::of(&setting.into(), other).unwrap(),
                "{one}"
            );
        }
    }

    #[test]
    fn ports_ids_versions_and_no_limit_are_not_amounts() {
        for (setting, value) in [
            ("env.PORT", "8080"),
            ("env.PORT_HTTP", "8080"),
            ("env.PGPORT", "5432"),
            ("env.PUID", "1000"),
            ("env.BUILD_NUMBER", "41"),
            ("config.a.yaml:ports.http", "8080"),
            ("env.POSTGRES_VERSION", "16"),
            ("config.a.yaml:clientId", "7"),
            ("securityContext.runAsUser", "1000"),
            ("env.LIMIT", "0"),
            ("env.LIMIT", "-1"),
            ("env.HOST", "10.0.0.1"),
            ("env.LIMIT", "99999999999999999999999999999999999Ei"),
            ("env.LIMIT", "1e2147483647"),
        ] {
            assert_eq!(
                Amount::of(&setting.into(), value),
                None,
                "{setting}={value}"
            );
        }
    }

    #[test]
    fn a_number_that_picks_something_out_has_no_more_or_less() {
        let is_ordered =
            |setting: &str| Amount::each_of(&setting.into(), [Some(&"3".into())]) != [None];
        for setting in [
            "env.PG_MAJOR",
            "env.REDIS_DATABASE",
            "args.--shard",
            "config.a.yaml:migration.target",
        ] {
            assert!(!is_ordered(setting), "{setting}");
        }
        for setting in [
            "env.SHARDS",
            "env.SHARD_COUNT",
            "env.WORKERS_PER_SHARD",
            "config.a.yaml:database.pool",
        ] {
            assert!(is_ordered(setting), "{setting}");
        }
    }

    #[test]
    fn a_duration_is_neither_more_nor_less_than_a_number() {
        assert_eq!(
            Amount::of(&"env.T".into(), "30")
                .unwrap()
                .partial_cmp(&Amount::of(&"env.T".into(), "30s").unwrap()),
            None
        );
    }
}
