//! Where a value stands in relation to a change that went badly.

use std::cmp::Ordering;

use crate::{
    api::{Change, Record, Symptom},
    change::{Amount, State, image, secret::REDACTED},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// At the value from before, on its far side, or not comparable.
    Clear,
    /// An amount between the value from before and the one that failed.
    Between,
    /// An amount further than the one that failed.
    Beyond,
    At,
}

/// Which way an amount moved: `Less` for down.
pub fn direction(change: &Change) -> Option<Ordering> {
    let amount = |value: &Option<_>| Amount::of(&change.setting, value.as_deref()?);
    let to = amount(&change.to)?;
    direction_between(&change.setting, amount(&change.from), to)
}

fn direction_between(setting: &str, from: Option<Amount>, to: Amount) -> Option<Ordering> {
    match from {
        Some(from) => to.partial_cmp(&from).filter(|order| order.is_ne()),
        // No limit is the highest limit, and no request the lowest request.
        None if setting.starts_with("resources.limits.") => Some(Ordering::Less),
        None if setting.starts_with("resources.requests.") => Some(Ordering::Greater),
        None => None,
    }
}

impl Position {
    pub fn of_value(change: &Change, value: Option<&str>) -> Self {
        if change.to.as_deref() == value {
            return if value == Some(REDACTED) { Self::Clear } else { Self::At };
        }
        let amount = |value: Option<&str>| Amount::of(&change.setting, value?);
        let (Some(value), Some(to)) = (amount(value), amount(change.to.as_deref())) else { return Self::Clear };
        let from = amount(change.from.as_deref());
        match (value.partial_cmp(&to), direction_between(&change.setting, from, to)) {
            (Some(Ordering::Equal), _) => Self::At,
            (Some(side), Some(direction)) if side == direction => Self::Beyond,
            (Some(_), Some(direction)) if from.and_then(|from| value.partial_cmp(&from)) == Some(direction) => {
                Self::Between
            }
            _ => Self::Clear,
        }
    }

    /// As `of_value`, for a change in `record`. An image is the same from any registry, unless that was the trouble.
    pub fn of(record: &Record, change: &Change, value: Option<&str>) -> Self {
        if change.setting == "image" && record.symptom() != Some(Symptom::ImagePull) {
            let [from, to, value] =
                [change.from.as_deref(), change.to.as_deref(), value].map(|it| it.map(image::without_registry));
            if from != to && to == value {
                return Self::At;
            }
        }
        Self::of_value(change, value)
    }

    /// Where the workload's state stands, in the worst of its containers if the change names none.
    pub fn in_state(record: &Record, change: &Change, state: &State) -> Self {
        let values = state.values(&change.setting, Self::container(record, change, state));
        values
            .map(|value| Self::of(record, change, Some(value)))
            .max()
            .unwrap_or_else(|| Self::of(record, change, None))
    }

    /// A lone container may go by another name elsewhere, but one of several is only ever itself.
    pub fn container<'a>(record: &Record, change: &'a Change, state: &State) -> Option<&'a crate::api::Text> {
        change.container.as_ref().filter(|name| state.has_container(name) || record.spec.images.len() > 1)
    }

    pub fn is_reached(self) -> bool {
        self >= Self::Beyond
    }
}
