//! A short count, size or duration is no secret, even under a name such as `MAX_TOKENS`.

use crate::text::split_before;

const LONGEST: usize = 6;
/// What an amount must come to. Beyond this, `12e345` is more likely hexadecimal.
const RANGE: std::ops::Range<f64> = 0.999e-9..3.402e20;
const TIME_UNITS: [&str; 17] = [
    "us", "µs", "ms", "s", "sec", "secs", "m", "min", "mins", "h", "hr", "hour", "hours", "d",
    "day", "days", "w",
];

/// Whether the value is as `4096`, `1.5Gi`, `80%` or `1h30m`. Zero is not, nor is a code such as `007`.
pub fn is_short_amount(value: &str) -> bool {
    if value.len() > LONGEST {
        return false;
    }
    let value = value.trim();
    let Some((number, unit)) = split_number(value) else {
        return false;
    };
    if is_size_unit(unit.trim_start()) {
        return number > 0.0 && number * scale(unit.trim_start()) < RANGE.end;
    }
    if let Some(exponent) = exponent(unit.trim_start()) {
        return exponent >= -9 && RANGE.contains(&(number * 10_f64.powi(exponent)));
    }
    is_duration(value)
}

/// The leading decimal, and what follows it.
fn split_number(text: &str) -> Option<(f64, &str)> {
    let (number, rest) = split_before(text, |c| !c.is_ascii_digit() && c != '.');
    if matches!(number.as_bytes(), [b'0', b'0'..=b'9', ..]) {
        return None;
    }
    Some((number.parse().ok()?, rest))
}

fn is_size_unit(unit: &str) -> bool {
    let suffix = unit.strip_prefix(|c: char| "KMGTPE".contains(c.to_ascii_uppercase()));
    matches!(unit, "" | "B" | "%") || matches!(suffix, Some("" | "i" | "iB" | "B" | "b"))
}

/// Only the largest prefix can take a short number out of range.
fn scale(unit: &str) -> f64 {
    let base: f64 = if unit.contains('i') { 1024.0 } else { 1000.0 };
    if unit.starts_with(['E', 'e']) {
        base.powi(6)
    } else {
        1.0
    }
}

fn exponent(unit: &str) -> Option<i32> {
    unit.strip_prefix(['e', 'E'])?.parse().ok()
}

pub fn is_duration(mut text: &str) -> bool {
    let mut is_positive = false;
    while !text.is_empty() {
        let Some((number, rest)) = split_number(text) else {
            return false;
        };
        let (unit, rest) = split_before(rest, |c| c.is_ascii_digit());
        match unit.trim() {
            "ns" => is_positive |= number >= 1.0,
            unit if TIME_UNITS.contains(&unit) => is_positive |= number > 0.0,
            _ => return false,
        }
        text = rest;
    }
    is_positive
}
