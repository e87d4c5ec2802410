//! Changes as people read them: the most telling first, and each edit as one line.
//!
//! The rules compare each line of a file and each item of a list by itself, so to them an edit is a removal and an
//! addition. Only what is shown is put together again.

use std::collections::BTreeMap;

use super::renamed_files::with_renamed_files;
use crate::{
    Map,
    api::{Change, Excerpt},
    model::{Field, Path, Value},
};

/// Longer values are shown by the part that differs.
const LONGEST_WHOLE: usize = 60;
/// Two lines that share this much of their text are taken for one that was edited.
const LEAST_LIKENESS: f64 = 0.5;
/// More lines than this on either side are a rewrite.
const MOST_PAIRED: usize = 20;

/// One line for each change to a workload that has this many containers.
pub fn in_words(changes: &[Change], containers: usize) -> Vec<String> {
    let lines = readable(changes).into_iter();
    lines
        .map(|change| with_container(&change, containers))
        .collect()
}

pub fn with_container(change: &Change, containers: usize) -> String {
    let comes_or_goes = change.setting.is_image() && (change.from.is_none() || change.to.is_none());
    match &change.container {
        Some(name) if containers > 1 && !comes_or_goes => format!("{change} in container {name}"),
        _ => change.to_string(),
    }
}

/// For showing only, since no state has these values.
pub fn readable(changes: &[Change]) -> Vec<Change> {
    let mut changes = as_edits(with_renamed_files(changes));
    sort_by_weight(&mut changes);
    changes
}

/// The `most` changes that tell most, in the order of their names.
pub fn most_telling(changes: &[Change], most: usize) -> Vec<Change> {
    let mut kept = changes.to_vec();
    if kept.len() > most {
        sort_by_weight(&mut kept);
        kept.truncate(most);
        kept.sort_by(|one, other| one.setting.cmp(&other.setting));
    }
    kept
}

/// The likeliest to matter come first. A file with few changes comes before one with many, such as a dashboard.
pub fn sort_by_weight(changes: &mut [Change]) {
    let mut in_file = Map::<Path, usize>::default();
    for change in changes
        .iter()
        .filter(|change| change.setting.field() == Field::File)
    {
        *in_file.entry(change.setting.origin()).or_default() += 1;
    }
    changes.sort_by_cached_key(|change| {
        (rank(change), in_file.get(&change.setting.origin()).copied())
    });
}

/// 0 for what is likeliest to matter.
pub fn rank(change: &Change) -> u8 {
    let is_broken = change.breaks_reference()
        || matches!(change.to, Some(Value::Unparsed(_) | Value::Unbalanced));
    match change.setting.field() {
        Field::Image => 0,
        _ if is_broken => 1,
        Field::Resources => 2,
        Field::Command | Field::Flag => 3,
        Field::Variable | Field::SecretVariables => 4,
        Field::File => 6,
        Field::Label | Field::Annotation => 7,
        _ => 5,
    }
}

/// Joins each removed line or item to the added one that is most like it, and cuts long values to what differs.
pub fn as_edits(mut changes: Vec<Change>) -> Vec<Change> {
    let mut lists: BTreeMap<_, (Vec<usize>, Vec<usize>)> = BTreeMap::new();
    for (position, change) in changes.iter().enumerate() {
        let whole = match &change.setting {
            line if line.is_line() => line.origin(),
            setting if change.item => setting.clone(),
            _ => continue,
        };
        let (lost, gained) = lists.entry((whole, change.container.clone())).or_default();
        match (&change.from, &change.to) {
            (Some(_), None) => lost.push(position),
            (None, Some(_)) => gained.push(position),
            _ => {}
        }
    }
    for (lost, gained) in lists.into_values() {
        if lost.len().max(gained.len()) <= MOST_PAIRED {
            join(&mut changes, lost, &gained);
        }
    }
    changes.retain(|change| change.last_value().is_some());
    changes.iter_mut().for_each(cut_to_difference);
    changes
}

/// Moves each joined removal's old value to its addition.
fn join(changes: &mut [Change], mut lost: Vec<usize>, gained: &[usize]) {
    let is_only_pair = lost.len() == 1 && gained.len() == 1;
    for &new in gained {
        let text = |at: usize| {
            changes
                .get(at)
                .and_then(Change::last_value)
                .map_or("", Value::text)
        };
        let likeness = |old: usize| strsim::sorensen_dice(text(old), text(new));
        let nearest = lost
            .iter()
            .copied()
            .max_by(|one, other| likeness(*one).total_cmp(&likeness(*other)));
        let Some(old) = nearest.filter(|old| is_only_pair || likeness(*old) >= LEAST_LIKENESS)
        else {
            continue;
        };
        lost.retain(|other| *other != old);
        if let Ok([old, new]) = changes.get_disjoint_mut([old, new]) {
            new.from = old.from.take();
        }
    }
}

fn cut_to_difference(change: &mut Change) {
    let (Some(from), Some(to)) = (&change.from, &change.to) else {
        return;
    };
    let is_long = from.text().len().max(to.text().len()) > LONGEST_WHOLE;
    if !is_long || change.setting.is_image() || from == to {
        return;
    }
    let excerpt = match change.excerpt.take() {
        Some(kept) => *kept,
        None => Excerpt::of(from.text(), to.text()),
    };
    change.from = Some(Value::plain(excerpt.from));
    change.to = Some(Value::plain(excerpt.to));
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::testing::{App, Story, app, config_map};

    fn shown(before: (App, Json), after: (App, Json)) -> Vec<String> {
        let release =
            |(app, data): (App, Json)| [app.mounts("files").json(), config_map("files", data)];
        let answer = Story::new().ran(release(before)).ask(release(after)).0;
        let transition = &answer.judgements[0].transition;
        in_words(&transition.changes, transition.after.containers.len())
    }

    fn edit(before: Json, after: Json) -> Vec<String> {
        shown((app(), before), (app(), after))
    }

    #[test]
    fn the_image_comes_first_and_a_large_file_last_and_a_record_keeps_them_in_that_order() {
        let release = |n: u32| {
            let board: serde_json::Map<_, _> =
                (0..200).map(|key| (format!("t{key}"), n.into())).collect();
            let data =
                json!({"a.json": Json::from(board).to_string(), "z.yaml": format!("pool: {n}")});
            (app().tag(&n.to_string()).memory(&format!("{n}Gi")), data)
        };
        let lines = shown(release(1), release(2));
        let first = lines.iter().map(|line| line.split(' ').next().unwrap());
        let expected = ["image", "resources.limits.memory", "config.z.yaml:pool"];
        assert_eq!(first.take(3).collect::<Vec<_>>(), expected);

        let manifests =
            |(app, data): (App, Json)| [app.mounts("files").json(), config_map("files", data)];
        let mut story = Story::new()
            .ran(manifests(release(1)))
            .ran(manifests(release(2)));
        let spec = &story.history().newest_first()[0].spec;
        let is_kept = |name: &&str| {
            spec.changes
                .iter()
                .any(|change| change.setting.as_str() == *name)
        };
        assert!(spec.truncated && expected.iter().all(is_kept));
    }

    #[test]
    fn a_long_value_is_shown_where_it_differs_however_far_in_that_is() {
        for padding in [30, 400] {
            let value =
                |tier| json!({"TAGS": format!("{0}tier={tier}{0}", "ä, ".repeat(padding) + "b")});
            let [line] = edit(value("gold"), value("bronze")).try_into().unwrap();
            assert!(
                line.contains("tier=gold") && line.contains("tier=bronze") && line.len() < 200,
                "{line}"
            );
        }
    }

    #[test]
    fn an_edited_line_or_item_is_one_change_and_shows_no_digest() {
        let script = |text: &str| json!({"run.sh": format!("cd /app\n{text}\n")});
        assert_eq!(
            edit(
                script("migrate --all\nserve --port 80"),
                script("serve --port 81\nsleep 5")
            ),
            [
                "config.run.sh gains sleep 5",
                "config.run.sh loses migrate --all",
                "config.run.sh serve --port 80 -> serve --port 81",
            ]
        );
        let saves = |text: &str| json!({"redis.conf": format!("save 900 1\n{text}\n")});
        assert_eq!(
            edit(saves("save 60 100"), saves("save 60 5")),
            ["config.redis.conf:save 60 100 -> 60 5"]
        );
    }

    #[test]
    fn a_renamed_file_keeps_its_settings() {
        assert_eq!(
            edit(
                json!({"a.yml": "{x: 1, y: 2, z: 3}"}),
                json!({"a.yaml": "{x: 1, y: 2, z: 4}"})
            ),
            ["config a.yml -> a.yaml", "config.a.yaml:z 3 -> 4"]
        );
    }

    #[test]
    fn the_container_is_named_where_there_are_several() {
        let pod = |level: &str| {
            let container = |name| json!({"name": name, "image": "a:1", "env": [{"name": "LEVEL", "value": level}]});
            (
                app().pod(json!({"containers": [container("app"), container("ship")]})),
                json!({}),
            )
        };
        assert_eq!(
            shown(pod("a"), pod("b")),
            [
                "env.LEVEL a -> b in container app",
                "env.LEVEL a -> b in container ship"
            ]
        );
    }
}
