//! Follows the manifests that are checked in, from commit to commit.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Stdio},
};

use anyhow::{Context, Result};
use serde_json::Value as Json;

use super::{
    Steps,
    key::{
        Key, {self},
    },
    log::{Commit, git},
};
use crate::{api::Text, import::manifests::documents, recorder::replay::Step};

/// The fields of a kustomization that change settings.
const RENDERED: [&str; 5] = [
    "images",
    "patches",
    "patchesStrategicMerge",
    "configMapGenerator",
    "helmCharts",
];
const LARGEST_BLOB: u64 = 16 << 20;

/// A file's documents, each with its line.
type Documents = Vec<(Json, usize)>;

pub struct Walk {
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

impl Steps for Walk {
    fn skipped(&self) -> Vec<String> {
        self.skipped.values().cloned().collect()
    }

    fn step(&mut self, commit: &Commit) -> Result<Step> {
        let mut files = Vec::new();
        for (path, blob) in &commit.files {
            if let Some(documents) = self.read(commit, path, blob.as_deref())? {
                files.push((path, documents));
            }
        }
        // Every changed file gives its objects up before any claims them, since an object may move between files.
        let mut gone = Vec::new();
        for (path, documents) in &files {
            if is_kustomization(path) {
                self.follow_kustomization(path, documents);
            }
            gone.extend(self.release(path));
        }
        let mut apply = Vec::new();
        for (path, documents) in files {
            for (manifest, line) in documents {
                apply.extend(self.claim(path, manifest, line));
            }
        }
        gone.retain(|key| !self.owners.contains_key(key));
        Ok(commit.step(apply, &gone))
    }
}

impl Walk {
    pub fn new(directory: &Path, namespace: Text) -> Result<Self> {
        let mut git = git(directory)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("could not run git")?;
        let blobs = BufReader::new(git.stdout.take().context("git has no output")?);
        let mut walk = Self {
            git,
            blobs,
            namespace,
            namespaces: BTreeMap::new(),
            objects: BTreeMap::new(),
            owners: BTreeMap::new(),
            skipped: BTreeMap::new(),
        };
        if is_shallow(directory) {
            let reason =
                "the commits that this shallow clone lacks; `git fetch --unshallow` brings them";
            walk.skip(Path::new(".git"), reason.into());
        }
        Ok(walk)
    }

    fn skip(&mut self, path: &Path, reason: String) {
        self.skipped.entry(path.into()).or_insert(reason);
    }

    /// A deleted file has no documents. A file that cannot be read is skipped, and keeps the objects that it had.
    fn read(
        &mut self,
        commit: &Commit,
        path: &Path,
        blob: Option<&str>,
    ) -> Result<Option<Documents>> {
        let Some(id) = blob else {
            return Ok(Some(Vec::new()));
        };
        let name = format!("{} at {}", path.display(), commit.id);
        let Some(text) = self.blob(id)? else {
            self.skip(path, format!("{name}: larger than 16 MiB"));
            return Ok(None);
        };
        if !is_kustomization(path) && !key::kinds().any(|kind| text.contains(kind)) {
            return Ok(Some(Vec::new()));
        }
        match documents(&text, &name) {
            Ok(documents) => Ok(Some(documents)),
            Err(error) => {
                self.skip(path, error.to_string());
                Ok(None)
            }
        }
    }

    fn follow_kustomization(&mut self, path: &Path, documents: &Documents) {
        let Some(folder) = path.parent() else {
            return;
        };
        let needs_rendering =
            |document: &Json| RENDERED.iter().any(|field| document.get(field).is_some());
        if documents
            .iter()
            .any(|(document, _)| needs_rendering(document))
        {
            let reason = "its images, patches and generators, since nothing is rendered; pass --render 'kubectl kustomize FOLDER'";
            self.skip(path, format!("{}:1: {reason}", path.display()));
        }
        self.namespaces.remove(folder);
        if let Some((kustomization, _)) = documents.first()
            && let Some(namespace) = kustomization["namespace"].as_str()
        {
            self.namespaces.insert(folder.into(), namespace.into());
        }
    }

    /// Forgets the objects that a file defined, and returns them.
    fn release(&mut self, path: &Path) -> Vec<Key> {
        let keys = self.objects.remove(path).unwrap_or_default();
        for key in &keys {
            self.owners.remove(key);
        }
        keys
    }

    /// The manifest with its namespace, unless another file already defines that object.
    fn claim(&mut self, path: &Path, mut manifest: Json, line: usize) -> Option<Json> {
        let by_folder = path
            .ancestors()
            .find_map(|folder| self.namespaces.get(folder));
        let namespace = by_folder.cloned().or_else(|| key::namespace_of(&manifest));
        let key = key::place(&mut manifest, namespace.unwrap_or(self.namespace.clone()))?;
        let owner = self
            .owners
            .entry(key.clone())
            .or_insert_with(|| path.into());
        if owner != path {
            let Key { kind, name, .. } = key;
            let reason = format!(
                "{}:{line}: {kind} {name} is also in {}, in the same namespace; import each folder with its own -n",
                path.display(),
                owner.display()
            );
            self.skip(path, reason);
            return None;
        }
        self.objects.entry(path.into()).or_default().push(key);
        Some(manifest)
    }

    /// A blob's text, unless it is too large.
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

impl Drop for Walk {
    fn drop(&mut self) {
        // Waiting closes its input, at which git ends.
        let _ = self.git.wait();
    }
}

fn is_kustomization(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem == "kustomization")
}

fn is_shallow(directory: &Path) -> bool {
    let output = git(directory)
        .args(["rev-parse", "--is-shallow-repository"])
        .output();
    output.is_ok_and(|output| output.stdout.starts_with(b"true"))
}
