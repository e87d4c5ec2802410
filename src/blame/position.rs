//! Where a value stands in relation to a change that went badly.
//!
//! ```text
//! a timeout went 30 -> 8 and failed:      60, 30 | 29 ... 9 | 8  | 7 ... 1
//!                                         Clear  | Between  | At | Beyond
//! ```

use std::cmp::Ordering;

use crate::{
    api::{Change, Record, Symptom, Text},
    change::State,
    model::{Amount, Path, Value, image},
    settings::arguments,
};

/// From the least like the failure to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// At the value from before, on its far side, or not comparable.
    Clear,
    /// An amount between the value from before and the one that failed, or an image that is much like the failed one.
    Between,
    /// An amount further than the one that failed.
    Beyond,
    At,
}

impl Position {
    /// Whether the value is as bad as the one that failed.
    pub fn is_reached(self) -> bool {
        self >= Self::Beyond
    }

    /// `None` stands for a setting that is not there.
    pub fn of_value(failed: &Change, value: Option<&Value>) -> Self {
        if failed.to.as_ref() == value {
            return if failed.is_masked() {
                Self::Clear
            } else {
                Self::At
            };
        }
        let amounts = Amount::each_of(
            &failed.setting,
            [value, failed.from.as_ref(), failed.to.as_ref()],
        );
        let [Some(value), from, Some(to)] = amounts else {
            return Self::Clear;
        };
        if value == to {
            return Self::At;
        }
        let Some(direction) = direction_between(&failed.setting, from, to) else {
            return Self::Clear;
        };
        let is_past = |mark: Amount| value.partial_cmp(&mark) == Some(direction);
        if is_past(to) {
            Self::Beyond
        } else if from.is_some_and(is_past) {
            Self::Between
        } else {
            Self::Clear
        }
    }

    /// As [`Position::of_value`], but an image is the same under any of its names, unless pulling it was the trouble.
    pub fn of(failure: &Record, failed: &Change, value: Option<&Value>) -> Self {
        if failed.setting.is_image() && failure.symptom() != Some(Symptom::ImagePull) {
            let [from, to, value] = [failed.from.as_ref(), failed.to.as_ref(), value]
                .map(|image| image.map(|image| image::identity(image.text())));
            if from != to && to == value {
                return Self::At;
            }
        }
        Self::of_value(failed, value)
    }

    /// As [`Position::of`], for where `moved` ends.
    pub fn of_move(failure: &Record, failed: &Change, moved: &Change) -> Self {
        let position = Self::of(failure, failed, moved.to.as_ref());
        let did_run = failure.symptom() != Some(Symptom::ImagePull);
        if position == Self::Clear
            && failed.setting.is_image()
            && did_run
            && is_like_image(failed, moved)
        {
            return Self::Between;
        }
        position
    }

    /// Where a workload's state stands, in the worst of its containers if the change names none.
    pub fn in_state(failure: &Record, failed: &Change, state: &State) -> Self {
        let container = container_for(failure, failed, state);
        let mut values: Vec<&Value> = state
            .values_for(failed, container)
            .map(|(value, _)| value)
            .collect();
        if !failure.is_read_as_today() {
            values.extend(state.recognise(failed, container));
        }
        let worst = values
            .into_iter()
            .map(|value| Self::of(failure, failed, Some(value)))
            .max();
        worst.unwrap_or_else(|| Self::of(failure, failed, None))
    }
}

/// Whether `moved` brings what may be the failed image, or makes its move to another repository or major version again.
fn is_like_image(failed: &Change, moved: &Change) -> bool {
    let (Some(failed_image), Some(new)) = (&failed.to, &moved.to) else {
        return false;
    };
    let enters_series = |change: &Change| {
        let is_in_it = |image: &Value| image::are_of_one_series(image.text(), failed_image.text());
        change.from.as_ref().is_some_and(|from| !is_in_it(from))
            && change.to.as_ref().is_some_and(is_in_it)
    };
    let is_back = failed.from.as_ref() == Some(new);
    !is_back
        && (image::may_be_same(new.text(), failed_image.text())
            || (enters_series(failed) && enters_series(moved)))
}

/// What the state has for the setting of one of the record's changes.
pub fn value_in<'a>(record: &Record, change: &'a Change, state: &'a State) -> Option<&'a Value> {
    if record.is_read_as_today() {
        state.value_of(change)
    } else {
        state.recognise(change, change.container.as_ref())
    }
}

/// The container of `state` in which to look for a failed setting, or `None` for any.
///
/// A lone container may go by another name elsewhere, but one of several is only ever itself.
pub fn container_for<'a>(failure: &Record, failed: &'a Change, state: &State) -> Option<&'a Text> {
    let name = failed.container.as_ref()?;
    let was_one_of_several = failure.spec.images.len() > 1;
    (state.has_container(name) || was_one_of_several).then_some(name)
}

/// Which way an amount moved: `Less` for down. Any other value has no direction.
pub fn direction(change: &Change) -> Option<Ordering> {
    let [from, to] = Amount::each_of(&change.setting, [change.from.as_ref(), change.to.as_ref()]);
    direction_between(&change.setting, from, to?)
}

fn direction_between(setting: &Path, from: Option<Amount>, to: Amount) -> Option<Ordering> {
    match from {
        Some(from) => to.partial_cmp(&from).filter(|order| order.is_ne()),
        // No limit is the highest limit, and no request the lowest request.
        None if setting.is_resource_limit() => Some(Ordering::Less),
        None if setting.is_resource_request() => Some(Ordering::Greater),
        None => None,
    }
}

/// Whether pods failed on this value, and the state has it in another spelling, order or place, which may be the fix.
pub fn is_respelt(failure: &Record, failed: &Change, state: &State) -> bool {
    let Some(failed_value) = &failed.to else {
        return false;
    };
    if !failure.has_failed_pods() || failed.setting.is_quantity() {
        return false;
    }
    let unit = |value: &Value| Amount::unit(value.text());
    // Where an amount only moved, its old value had run well in that very spelling.
    let spelling_was_new = failed.respelt
        || failed
            .from
            .as_ref()
            .is_none_or(|from| unit(from) != unit(failed_value));
    let mut values = state.values_for(failed, container_for(failure, failed, state));
    values.any(|(value, written)| {
        let has_moved = failure.notes_spelling() && written != failed.written;
        match Position::of_value(failed, Some(value)) {
            Position::At => has_moved || value != failed_value,
            Position::Beyond => {
                // Where a flag stands may decide whether it is read at all, but not whether still more of it will do.
                let form = |written: Option<&Text>| {
                    arguments::without_place(written.map_or("", Text::as_str))
                };
                let has_new_form =
                    has_moved && form(written.as_ref()) != form(failed.written.as_ref());
                spelling_was_new && (has_new_form || unit(value) != unit(failed_value))
            }
            Position::Between | Position::Clear => false,
        }
    })
}
