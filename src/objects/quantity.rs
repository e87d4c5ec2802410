//! Kubernetes' resource quantities, as numbers to add up.

use std::{collections::BTreeMap, fmt};

use k8s_openapi::apimachinery::pkg::api::resource::Quantity as Written;

use crate::model::{Amount, Path};

const ONE: u128 = 1_000_000_000;
const MEBIBYTE: u128 = (1 << 20) * ONE;

/// In billionths of its unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(pub u128);

/// By the resource's name.
pub type Quantities = BTreeMap<String, Quantity>;

impl Quantity {
    pub const ONE: Self = Self(ONE);

    pub fn parse(text: &str) -> Option<Self> {
        let is_zero = text.starts_with('0') && !text.contains(|c: char| matches!(c, '1'..='9'));
        if is_zero {
            return Some(Self(0));
        }
        let amount = Amount::of(&Path::MEMORY_LIMIT, text)?;
        Some(Self(amount.billionths()))
    }

    /// Those that can be read.
    pub fn all(written: Option<&BTreeMap<String, Written>>) -> Quantities {
        written
            .into_iter()
            .flatten()
            .filter_map(|(name, amount)| Some((name.clone(), Self::parse(&amount.0)?)))
            .collect()
    }

    pub fn times(self, count: u32) -> Self {
        Self(self.0.saturating_mul(count.into()))
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    pub fn and_a_tenth(self) -> Self {
        self.plus(Self(self.0 / 10))
    }

    /// Rounded up to whole mebibytes.
    pub fn in_mebibytes(self) -> String {
        format!("{}Mi", self.0.div_ceil(MEBIBYTE))
    }

    /// As a person would write this much of `resource`.
    pub fn of(self, resource: &str) -> impl fmt::Display {
        let is_bytes = ["memory", "storage", "hugepages"]
            .iter()
            .any(|word| resource.contains(word));
        match self.0 {
            bytes if is_bytes && bytes > 0 && bytes.is_multiple_of(1024 * MEBIBYTE) => {
                format!("{}Gi", bytes / 1024 / MEBIBYTE)
            }
            bytes if is_bytes && bytes >= MEBIBYTE => self.in_mebibytes(),
            whole if whole.is_multiple_of(ONE) => (whole / ONE).to_string(),
            part => format!("{}m", part.div_ceil(ONE / 1000)),
        }
    }
}
