//! A repository's commits, each turned into manifests by the user's own command.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;

use super::{
    Steps,
    key::{
        Key, {self},
    },
    log::{Commit, git},
};
use crate::{api::Text, import::manifests::documents, recorder::replay::Step, redact, text};

pub struct Render {
    command: String,
    directory: PathBuf,
    /// Where `directory` is within its repository.
    prefix: PathBuf,
    /// An index and a working tree of our own, so that the user's are never touched.
    scratch: tempfile::TempDir,
    namespace: Text,
    objects: BTreeMap<Key, Json>,
    failures: Vec<String>,
}

/// What a command printed, or the last thing that it said as it failed.
fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .context("could not start it")?;
    let said = String::from_utf8_lossy(&output.stderr);
    let last = said
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .map_or_else(|| output.status.to_string(), redact::scrub);
    ensure!(output.status.success(), text::clipped(&last, 300));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Render {
    pub fn new(directory: &Path, command: &str, namespace: Text) -> Result<Self> {
        let prefix = output(git(directory).args(["rev-parse", "--show-prefix"]))?
            .trim_end_matches('\n')
            .into();
        let scratch = tempfile::tempdir().context("could not make a folder to render in")?;
        std::fs::create_dir(scratch.path().join("tree"))?;
        let directory = output(git(directory).args(["rev-parse", "--absolute-git-dir"]))?
            .trim_end_matches('\n')
            .into();
        Ok(Self {
            command: command.into(),
            directory,
            prefix,
            scratch,
            namespace,
            objects: BTreeMap::new(),
            failures: Vec::new(),
        })
    }

    fn render(&self, commit: &Commit) -> Result<BTreeMap<Key, Json>> {
        let tree = self.scratch.path().join("tree");
        let places = [
            ("GIT_DIR", self.directory.clone()),
            ("GIT_WORK_TREE", tree.clone()),
            ("GIT_INDEX_FILE", self.scratch.path().join("index")),
        ];
        output(git(&tree).envs(places).args([
            "read-tree",
            "--reset",
            "-u",
            "--no-sparse-checkout",
            &commit.id,
        ]))?;
        let folder = tree.join(&self.prefix);
        ensure!(folder.is_dir(), "the folder did not exist");
        let text = output(
            Command::new("sh")
                .args(["-c", &self.command])
                .current_dir(folder),
        )?;
        let mut objects = BTreeMap::new();
        for (mut manifest, _) in documents(&text, "its output")? {
            let namespace = key::namespace_of(&manifest).unwrap_or(self.namespace.clone());
            if let Some(key) = key::place(&mut manifest, namespace) {
                objects.insert(key, manifest);
            }
        }
        ensure!(!objects.is_empty(), "it printed no Kubernetes object");
        Ok(objects)
    }
}

impl Steps for Render {
    /// A commit that cannot be rendered could not be deployed either, so it changes nothing.
    fn step(&mut self, commit: &Commit) -> Result<Step> {
        let objects = match self.render(commit) {
            Ok(objects) => objects,
            Err(error) => {
                self.failures.push(format!("{}: {error:#}", commit.id));
                return Ok(commit.step(Vec::new(), &[]));
            }
        };
        let mut before = std::mem::replace(&mut self.objects, objects);
        let mut changed = Vec::new();
        for (key, manifest) in &self.objects {
            if before.remove(key).as_ref() != Some(manifest) {
                changed.push(manifest.clone());
            }
        }
        let gone: Vec<_> = before.into_keys().collect();
        Ok(commit.step(changed, &gone))
    }

    fn skipped(&self) -> Vec<String> {
        let Some(last) = self.failures.last() else {
            return Vec::new();
        };
        let count = text::counted(self.failures.len(), "commit");
        vec![format!(
            "{count} that --render failed on; the last was {last}"
        )]
    }
}
