//! A change in one line.

use smol_str::format_smolstr;

use super::{readable, with_container};
use crate::{
    api::{Change, ExperienceSpec, Text},
    model::{Value, image},
};

const WIDTH: usize = 80;
const LONGEST_NAME: usize = 50;

pub fn summarise(changes: &[Change]) -> Text {
    summarise_in(changes, 1)
}

/// For a workload that has this many containers.
pub fn summarise_in(changes: &[Change], containers: usize) -> Text {
    leading_with(changes, containers, |_| true)
}

/// Names the record's first change that `leads` picks.
pub fn summarise_by(spec: &ExperienceSpec, leads: impl Fn(&Change) -> bool) -> Text {
    leading_with(&spec.changes, spec.images.len(), leads)
}

fn leading_with(changes: &[Change], containers: usize, leads: impl Fn(&Change) -> bool) -> Text {
    let changes = readable(changes);
    let leading = changes.iter().find(|change| leads(change));
    let Some(first) = leading.or(changes.first()) else {
        return "no settings changed".into();
    };
    let written = with_container(&brief(first), containers);
    let mut line = written.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() > WIDTH {
        line.truncate(line.floor_char_boundary(WIDTH));
        line.push('…');
    }
    match changes.len() - 1 {
        0 => line.into(),
        others => format_smolstr!("{line} (+{others} more)"),
    }
}

/// The same change, with a new tag of the same image shown as the tags alone, and a long name without its middle.
pub fn brief(change: &Change) -> Change {
    let mut brief = change.clone();
    if let Some((old, new)) = tags(change) {
        brief.from = Some(Value::plain(old));
        brief.to = Some(Value::plain(new));
    }
    let setting = &change.setting;
    if setting.as_str().len() > LONGEST_NAME
        && setting.within_file().is_some()
        && !setting.is_line()
    {
        brief.setting = format_smolstr!("{}:…{}", setting.origin(), setting.leaf()).into();
    }
    brief
}

fn tags(change: &Change) -> Option<(&str, &str)> {
    let (from, to) = (change.from.as_ref()?.text(), change.to.as_ref()?.text());
    let (old, new) = (image::tag(from)?, image::tag(to)?);
    let is_retagged =
        change.setting.is_image() && old != new && image::repository(from) == image::repository(to);
    is_retagged.then_some((old, new))
}
