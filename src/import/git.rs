//! A GitOps repository's log as `replay` steps, read by calling `git`.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::{manifests::documents, render::Render};
use crate::{
    api::Text,
    json::Nested,
    objects::{Object, workload},
    recorder::replay::Step,
};

/// The fields of a kustomization that change settings.
const RENDERED: [&str; 5] = [
    "images",
    "patches",
    "patchesStrategicMerge",
    "configMapGenerator",
    "helmCharts",
];
const LARGEST_BLOB: u64 = 16 << 20;

pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
    Object::kinds().filter(|kind| *kind != "DeploymentExperience")
}

pub struct Commit {
    pub(super) id: String,
    time: Timestamp,
    subject: String,
    /// Each changed file, and its new blob unless it was deleted.
    files: Vec<(PathBuf, Option<String>)>,
}

impl Commit {
    pub fn step(&self, apply: Vec<Json>, gone: Vec<Key>) -> Step {
        let delete = gone.into_iter().map(|[kind, namespace, name]| json!({"kind": kind, "namespace": namespace, "name": name})).collect();
        let subject = crate::redact::excerpt(&self.subject, 300);
        Step {
            time: self.time,
            apply,
            delete,
            description: Some(format!("{subject} ({})", self.id).into()),
            ..Step::default()
        }
    }
}

/// A way to tell what each commit changed. It is given the commits in order.
pub trait Steps {
    fn step(&mut self, commit: &Commit) -> Result<Step>;
    /// What was passed over, and why.
    fn skipped(&self) -> Vec<String>;
}

/// The commits, oldest first. What is rendered may depend on any file in the repository.
pub fn open(
    directory: &Path,
    namespace: Text,
    render: Option<&str>,
) -> Result<(Vec<Commit>, Box<dyn Steps>)> {
    Ok(match render {
        Some(command) => (
            log(directory, &[":/"])?,
            Box::new(Render::new(directory, command, namespace)?),
        ),
        None => (
            log(
                directory,
                &[":(icase)*.yaml", ":(icase)*.yml", ":(icase)*.json"],
            )?,
            Box::new(Walk::new(directory, namespace)?),
        ),
    })
}

pub(super) fn git(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(directory);
    git
}

/// Whether the folder is in a repository, and has workloads' manifests checked in.
pub fn tracks_workloads(directory: &Path) -> bool {
    let kinds = workload::KINDS.map(|shape| shape.resource.kind).join("|");
    let pattern = format!(r#"^kind: *"?({kinds}|ConfigMap)"?[[:space:]]*(#.*)?$"#);
    let search = ["grep", "-qE", &pattern, "HEAD", "--", "*.yaml", "*.yml"];
    directory.is_dir()
        && git(directory)
            .args(search)
            .output()
            .is_ok_and(|output| output.status.success())
}

fn is_shallow(directory: &Path) -> bool {
    git(directory)
        .args(["rev-parse", "--is-shallow-repository"])
        .output()
        .is_ok_and(|it| it.stdout.starts_with(b"true"))
}

/// The commits that reached the branch and touched these paths. A merge is one commit.
fn log(directory: &Path, paths: &[&str]) -> Result<Vec<Commit>> {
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
    let (mut fields, mut commits) = (text.split('\0'), Vec::<Commit>::new());
    while let Some(field) = fields.next() {
        let field = field.trim_start_matches('\n');
        if let Some(header) = field.strip_prefix('\u{1}') {
            let mut parts = header.splitn(3, ' ');
            let (id, seconds, subject) = (
                parts.next().unwrap_or_default(),
                parts.next().unwrap_or_default(),
                parts.next().unwrap_or_default(),
            );
            let time = Timestamp::from_second(seconds.parse()?)?
                .max(commits.last().map_or(Timestamp::MIN, |last| last.time));
            commits.push(Commit {
                id: id.chars().take(10).collect(),
                time,
                subject: subject.into(),
                files: Vec::new(),
            });
        } else if let ([_, mode, _, blob, _], Some(commit)) = (
            field.split(' ').collect::<Vec<_>>().as_slice(),
            commits.last_mut(),
        ) {
            commit.files.push((
                fields.next().unwrap_or_default().into(),
                mode.starts_with("100").then(|| (*blob).into()),
            ));
        }
    }
    Ok(commits)
}

/// An object's kind, namespace and name.
pub(super) type Key = [Text; 3];

/// Follows the repository's objects from commit to commit.
struct Walk {
    git: Child,
    blobs: BufReader<ChildStdout>,
    namespace: Text,
    /// The namespace that a folder's kustomization gives its objects.
    namespaces: BTreeMap<PathBuf, Text>,
    objects: BTreeMap<PathBuf, Vec<Key>>,
    owners: BTreeMap<Key, PathBuf>,
    /// For each file that was passed over, the first reason.
    skipped: BTreeMap<PathBuf, String>,
}

impl Walk {
    fn new(directory: &Path, namespace: Text) -> Result<Self> {
        let mut git = git(directory)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("could not run git")?;
        let blobs = BufReader::new(git.stdout.take().context("git has no output")?);
        let (namespaces, objects, owners) = Default::default();
        let shallow =
            "the commits that this shallow clone lacks; `git fetch --unshallow` brings them";
        let skipped = is_shallow(directory)
            .then(|| (".git".into(), shallow.into()))
            .into_iter()
            .collect();
        Ok(Self {
            git,
            blobs,
            namespace,
            namespaces,
            objects,
            owners,
            skipped,
        })
    }

    fn blob(&mut self, id: &str) -> Result<Option<String>> {
        self.git
            .stdin
            .as_mut()
            .context("git has no input")?
            .write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.blobs.read_line(&mut header)?;
        let size: u64 = header
            .trim()
            .rsplit(' ')
            .next()
            .and_then(|size| size.parse().ok())
            .with_context(|| format!("git has no blob {id}"))?;
        let (mut contents, mut bytes) = ((&mut self.blobs).take(size + 1), Vec::new());
        if size > LARGEST_BLOB {
            std::io::copy(&mut contents, &mut std::io::sink())?;
            return Ok(None);
        }
        contents.read_to_end(&mut bytes)?;
        bytes.pop();
        Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }
}

impl Steps for Walk {
    fn skipped(&self) -> Vec<String> {
        self.skipped.values().cloned().collect()
    }

    fn step(&mut self, commit: &Commit) -> Result<Step> {
        let mut read = Vec::new();
        for (path, blob) in &commit.files {
            let text = blob
                .as_ref()
                .map(|id| self.blob(id))
                .transpose()?
                .unwrap_or(Some(String::new()));
            let name = format!("{} at {}", path.display(), commit.id);
            let is_relevant =
                |text: &&String| kinds().any(|kind| text.contains(kind)) || is_kustomization(path);
            match text.as_ref().map(|text| {
                Some(text)
                    .filter(is_relevant)
                    .map_or(Ok(Vec::new()), |text| documents(text, &name))
            }) {
                Some(Ok(found)) => read.push((path, found)),
                Some(Err(error)) => drop(
                    self.skipped
                        .entry(path.clone())
                        .or_insert(error.to_string()),
                ),
                None => drop(
                    self.skipped
                        .entry(path.clone())
                        .or_insert(format!("{name}: larger than 16 MiB")),
                ),
            }
        }
        let mut gone: Vec<Key> = Vec::new();
        for (path, found) in &read {
            if let Some(folder) = path.parent().filter(|_| is_kustomization(path)) {
                if found
                    .iter()
                    .any(|(it, _)| RENDERED.iter().any(|field| it.get(field).is_some()))
                {
                    let reason = "its images, patches and generators, since nothing is rendered; pass --render 'kubectl kustomize FOLDER'";
                    self.skipped
                        .entry((*path).clone())
                        .or_insert(format!("{}:1: {reason}", path.display()));
                }
                self.namespaces.remove(folder);
                self.namespaces.extend(
                    found
                        .first()
                        .and_then(|(it, _)| it["namespace"].as_str())
                        .map(|name| (folder.into(), name.into())),
                );
            }
            gone.extend(
                self.objects
                    .remove(*path)
                    .into_iter()
                    .flatten()
                    .inspect(|key| drop(self.owners.remove(key))),
            );
        }
        let mut apply = Vec::new();
        for (path, found) in read {
            apply.extend(
                found
                    .into_iter()
                    .filter_map(|(manifest, line)| self.claim(path, manifest, line)),
            );
        }
        gone.retain(|key| !self.owners.contains_key(key));
        Ok(commit.step(apply, gone))
    }
}

impl Walk {
    /// The manifest with its namespace, unless another file already defines that object.
    fn claim(&mut self, path: &Path, mut manifest: Json, line: usize) -> Option<Json> {
        let kind = kinds().find(|kind| manifest.at(&["kind"]) == kind)?;
        let name = Text::from(manifest.at(&["metadata", "name"]).as_str()?);
        let by_folder = path
            .ancestors()
            .find_map(|folder| self.namespaces.get(folder))
            .cloned();
        let namespace = by_folder
            .or(manifest
                .at(&["metadata", "namespace"])
                .as_str()
                .map(Text::from))
            .unwrap_or(self.namespace.clone());
        manifest.put(&["metadata", "namespace"], namespace.as_str());
        let key = [kind.into(), namespace, name.clone()];
        let owner = self
            .owners
            .entry(key.clone())
            .or_insert_with(|| path.into());
        if owner != path {
            let reason = format!(
                "{}:{line}: {kind} {name} is also in {}, in the same namespace; import each folder with its own -n",
                path.display(),
                owner.display()
            );
            self.skipped.entry(path.into()).or_insert(reason);
            return None;
        }
        self.objects.entry(path.into()).or_default().push(key);
        Some(manifest)
    }
}

fn is_kustomization(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem == "kustomization")
}

impl Drop for Walk {
    fn drop(&mut self) {
        // Waiting closes its input, at which git ends.
        let _ = self.git.wait();
    }
}
