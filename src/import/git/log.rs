//! The commits of a branch, and the files that each one changed.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::key::Key;
use crate::{recorder::replay::Step, redact};

pub struct Commit {
    pub(in crate::import) id: String,
    time: Timestamp,
    subject: String,
    /// Each changed file, and its new blob unless it was deleted.
    pub(super) files: Vec<(PathBuf, Option<String>)>,
}

impl Commit {
    /// Reads "ID SECONDS SUBJECT". Committers' clocks disagree, so no commit is dated before `earliest`.
    fn parse(header: &str, earliest: Timestamp) -> Result<Self> {
        let (id, rest) = header.split_once(' ').unwrap_or((header, ""));
        let (seconds, subject) = rest.split_once(' ').unwrap_or((rest, ""));
        Ok(Self {
            id: id.chars().take(10).collect(),
            time: Timestamp::from_second(seconds.parse()?)?.max(earliest),
            subject: subject.into(),
            files: Vec::new(),
        })
    }

    pub fn step(&self, apply: Vec<Json>, gone: &[Key]) -> Step {
        let subject = redact::excerpt(&self.subject, 300);
        Step {
            time: self.time,
            apply,
            delete: gone.iter().map(|key| json!(key)).collect(),
            description: Some(format!("{subject} ({})", self.id).into()),
            ..Step::default()
        }
    }
}

pub(super) fn git(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(directory);
    git
}

/// The commits that reached the branch and touched these paths. A merge is one commit.
pub(super) fn log(directory: &Path, paths: &[&str]) -> Result<Vec<Commit>> {
    let output = git(directory)
        .args([
            "log",
            "--first-parent",
            "--diff-merges=first-parent",
            "--reverse",
            "--root",
            "--raw",
            "--no-renames",
            "--no-abbrev",
        ])
        .args(["--no-show-signature", "-z", "--format=%x01%H %ct %s", "--"])
        .args(paths)
        .output()
        .context("could not run git")?;
    if !output.status.success() {
        bail!(
            "git could not read {}: {}",
            directory.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    read_log(&String::from_utf8_lossy(&output.stdout))
}

/// What [`log`] has git print.
pub fn read_log(text: &str) -> Result<Vec<Commit>> {
    let mut commits: Vec<Commit> = Vec::new();
    let mut fields = text.split('\0');
    while let Some(field) = fields.next() {
        let field = field.trim_start_matches('\n');
        if let Some(header) = field.strip_prefix('\u{1}') {
            let earliest = commits.last().map_or(Timestamp::MIN, |last| last.time);
            commits.push(Commit::parse(header, earliest)?);
        } else if let [_, mode, _, blob, _] = field.split(' ').collect::<Vec<_>>()[..]
            && let Some(commit) = commits.last_mut()
        {
            let path = fields.next().unwrap_or_default();
            let is_regular_file = mode.starts_with("100");
            commit
                .files
                .push((path.into(), is_regular_file.then(|| blob.into())));
        }
    }
    Ok(commits)
}
