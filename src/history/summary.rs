//! A change in one line.

use crate::{
    api::{Change, Text},
    settings::image,
};

const WIDTH: usize = 72;

pub fn summarise(changes: &[Change]) -> Text {
    summarise_by(changes, |change| change.setting == "image")
}

/// Names the first change that `leads` picks.
pub fn summarise_by(changes: &[Change], leads: impl Fn(&Change) -> bool) -> Text {
    let Some(first) = changes
        .iter()
        .find(|change| leads(change))
        .or(changes.first())
    else {
        return "no settings changed".into();
    };
    let mut line = brief(first)
        .to_string()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    if line.len() > WIDTH {
        line.truncate(line.floor_char_boundary(WIDTH));
        line.push('…');
    }
    if changes.len() > 1 {
        smol_str::format_smolstr!("{line} (+{} more)", changes.len() - 1)
    } else {
        line.into()
    }
}

/// The same change, with a new tag of the same image shown as the tags alone.
pub fn brief(change: &Change) -> Change {
    let tags = || {
        let (from, to) = (change.from.as_ref()?, change.to.as_ref()?);
        let (old, new) = (image::tag(from)?, image::tag(to)?);
        (change.setting == "image"
            && old != new
            && image::repository(from) == image::repository(to))
        .then_some((old, new))
    };
    tags().map_or_else(
        || change.clone(),
        |(old, new)| Change {
            from: Some(old.into()),
            to: Some(new.into()),
            ..change.clone()
        },
    )
}
