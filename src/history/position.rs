//! Where a value stands in relation to a change that went badly.

use std::cmp::Ordering;

use crate::{
    api::{Change, Reading, Record, Symptom},
    change::State,
    redact::is_masked,
    settings::{Amount, image},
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
    let [from, to] = Amount::each_of(
        &change.setting,
        [change.from.as_deref(), change.to.as_deref()],
    );
    direction_between(&change.setting, from, to?)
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

/// Whether pods failed on this value, and the state has it in another spelling, order or place, which may be the fix.
pub fn is_respelt(failure: &Record, blamed: &Change, state: &State) -> bool {
    let Some(failed) = &blamed.to else {
        return false;
    };
    if !failure.symptom().is_some_and(Symptom::is_from_pods) || Amount::is_quantity(&blamed.setting)
    {
        return false;
    }
    // Where an amount only moved, its old value had run well in that very spelling.
    let was_new = blamed.respelt
        || blamed
            .from
            .as_deref()
            .is_none_or(|from| Amount::unit(from) != Amount::unit(failed));
    let is_moved =
        |written| failure.reading() == Some(Reading::CURRENT) && written != blamed.written;
    let state = state.as_read(failure.reading().unwrap_or(Reading::CURRENT));
    state
        .values_for(blamed, Position::container(failure, blamed, state))
        .any(
            |(value, written)| match Position::of_value(blamed, Some(value)) {
                Position::At => value != failed || is_moved(written),
                Position::Beyond => {
                    was_new && (Amount::unit(value) != Amount::unit(failed) || is_moved(written))
                }
                Position::Between | Position::Clear => false,
            },
        )
}

impl Position {
    pub fn of_value(change: &Change, value: Option<&str>) -> Self {
        if change.to.as_deref() == value {
            return if value.is_some_and(is_masked) {
                Self::Clear
            } else {
                Self::At
            };
        }
        let amounts = Amount::each_of(
            &change.setting,
            [value, change.to.as_deref(), change.from.as_deref()],
        );
        let [Some(value), Some(to), from] = amounts else {
            return Self::Clear;
        };
        match (
            value.partial_cmp(&to),
            direction_between(&change.setting, from, to),
        ) {
            (Some(Ordering::Equal), _) => Self::At,
            (Some(side), Some(direction)) if side == direction => Self::Beyond,
            (Some(_), Some(direction))
                if from.and_then(|from| value.partial_cmp(&from)) == Some(direction) =>
            {
                Self::Between
            }
            _ => Self::Clear,
        }
    }

    /// As `of_value`, for a change in `record`. An image is the same from any registry, unless that was the trouble.
    pub fn of(record: &Record, change: &Change, value: Option<&str>) -> Self {
        if change.setting == "image" && record.symptom() != Some(Symptom::ImagePull) {
            let [from, to, value] = [change.from.as_deref(), change.to.as_deref(), value]
                .map(|it| it.map(image::without_registry));
            if from != to && to == value {
                return Self::At;
            }
        }
        Self::of_value(change, value)
    }

    /// Where the workload's state stands, in the worst of its containers if the change names none.
    pub fn in_state(record: &Record, change: &Change, state: &State) -> Self {
        let state = state.as_read(record.reading().unwrap_or(Reading::CURRENT));
        (state.values_for(change, Self::container(record, change, state)))
            .map(|(value, _)| Self::of(record, change, Some(value)))
            .max()
            .unwrap_or_else(|| Self::of(record, change, None))
    }

    /// A lone container may go by another name elsewhere, but one of several is only ever itself.
    pub fn container<'a>(
        record: &Record,
        change: &'a Change,
        state: &State,
    ) -> Option<&'a crate::api::Text> {
        change
            .container
            .as_ref()
            .filter(|name| state.has_container(name) || record.spec.images.len() > 1)
    }

    pub fn is_reached(self) -> bool {
        self >= Self::Beyond
    }
}
