//! All that an import has read, from any mix of sources.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::{
    Flags, display, extension, files_in,
    git::{Commit, Steps},
    manifests::{Manifests, documents, is_manifest},
    postmortem::{
        Draft, Postmortem, {self},
    },
    proposal::{
        Proposal, Proposals, {self},
    },
    read_text,
    spreadsheet::{
        Sheet, {self},
    },
};
use crate::{
    Map,
    api::{ConsumerDependency, Digest, ExperienceSpec, Record, Source, Text, names},
    json::Nested,
    objects::Object,
    recorder::replay::Replay,
};

#[derive(Debug, Default)]
pub struct Harvest {
    pub records: Vec<Record>,
    pub dependencies: Vec<ConsumerDependency>,
    /// With Precedent's labels alone.
    pub namespaces: Vec<Json>,
    pub drafts: Vec<Draft>,
    /// Each postmortem's record and text, for a model to read.
    pub postmortems: Vec<(Record, String)>,
    /// What a person has accepted of a model's proposals, and the file that says so.
    pub accepted: Vec<(String, Proposal)>,
    /// What could not be read, each with its file and line.
    pub skipped: Vec<String>,
    /// For each file, what was read and what was left.
    pub account: Vec<String>,
    /// Where in `records` each incident is, by its id.
    pub incidents: Map<Text, usize>,
}

/// A site's generator may add an extension of its own, as in `outage.html.md.erb`.
fn is_markdown(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_known = |part| crate::words::listed(part, "md markdown mdown mkd mdx qmd rmd txt");
    !is_manifest(path) && name.split('.').skip(1).any(is_known)
}

fn is_sheet(path: &Path) -> bool {
    matches!(extension(path).as_str(), "csv" | "tsv")
}

impl Harvest {
    pub fn add_files(&mut self, path: &Path, flags: &Flags) -> Result<()> {
        if path != Path::new("-") && !path.exists() {
            return Err(anyhow!("{} does not exist", path.display()));
        }
        for file in files_in(path, |_| true)? {
            if file != path && !is_markdown(&file) && !is_sheet(&file) && !is_manifest(&file) {
                self.skipped.push(format!(
                    "{}: only Markdown, CSV, YAML and JSON are read",
                    display(&file)
                ));
            } else if let Err(error) = self.add_file(&file, flags) {
                self.skipped.push(format!("{error:#}"));
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, flags: &Flags) -> Result<()> {
        let (text, file) = (read_text(path)?, display(path));
        if text.trim().is_empty() {
            bail!("{file}:1: it is empty");
        }
        let is_proposals = |line: &str| line.strip_prefix("kind: ") == Some(proposal::KIND);
        if is_sheet(path) {
            self.add_sheet(spreadsheet::read(&text, &file, flags)?);
        } else if is_markdown(path) {
            self.add_postmortem(postmortem::read(&text, &file, flags)?, text);
        } else if text.lines().any(is_proposals) {
            self.add_proposals(&text, &file)?;
        } else {
            self.add_manifests(&text, &file, &flags.namespace)?;
        }
        Ok(())
    }

    fn add_sheet(&mut self, sheet: Sheet) {
        self.account.extend(sheet.account);
        for row in sheet.rows {
            match row {
                Ok(record) => {
                    self.add_incident(record);
                }
                Err(error) => self.skipped.push(error.to_string()),
            }
        }
    }

    fn add_postmortem(&mut self, postmortem: Postmortem, text: String) {
        match postmortem {
            Postmortem::New(record, account) => {
                let record = self.add_incident(*record).clone();
                self.account.extend(account);
                self.postmortems.push((record, text));
            }
            Postmortem::Draft(draft) => self.drafts.push(*draft),
        }
    }

    fn add_proposals(&mut self, text: &str, file: &str) -> Result<()> {
        for (document, line) in documents(text, file)? {
            let Proposals { proposals, .. } = serde_path_to_error::deserialize(document)
                .map_err(|error| anyhow!("{file}:{line}: {error}"))?;
            for proposal in proposals {
                if proposal.accept {
                    self.accepted.push((file.into(), proposal));
                }
            }
        }
        Ok(())
    }

    fn add_manifests(&mut self, text: &str, file: &str, namespace: &str) -> Result<()> {
        let mut manifests = Manifests::default();
        manifests.add(text, file, namespace)?;
        self.account.extend(manifests.remarks);
        for place in manifests.strays {
            self.skipped.push(format!("{place}: it has no kind"));
        }
        for (object, place) in manifests.objects {
            self.add_object(object, &place);
        }
        Ok(())
    }

    /// Two incidents may share their service, day and title. The later is then named by all that it says.
    fn add_incident(&mut self, mut record: Record) -> &Record {
        let namesake = self
            .incidents
            .get(&record.id())
            .and_then(|at| self.records.get(*at));
        if namesake.is_some_and(|namesake| namesake.spec != record.spec) {
            record.name = record
                .target()
                .resource_name(Digest::of([json!(record.spec).to_string()]));
        }
        self.incidents.insert(record.id(), self.records.len());
        self.records.push_mut(record)
    }

    fn add_object(&mut self, object: Object, place: &super::Place) {
        match object {
            Object::Record(record) => self.records.push(Record {
                version: None,
                ..*record
            }),
            Object::Dependency {
                namespace,
                name,
                spec,
            } => {
                let mut dependency = ConsumerDependency::new(&name, spec);
                dependency.metadata.namespace = Some(namespace.into());
                self.dependencies.push(dependency);
            }
            Object::Namespace(namespace) => {
                let scope = crate::history::Scope::from(&namespace.meta);
                let mut manifest = scope.manifest(&namespace.meta.name);
                if let Some(trusted) = &namespace.meta.annotations.trusted_clusters {
                    manifest.put(
                        &["metadata", "annotations"],
                        json!({names::TRUSTED_CLUSTERS: trusted}),
                    );
                }
                self.namespaces.push(manifest);
            }
            other => self.skipped.push(format!("{place}: {other} is no record")),
        }
    }

    /// Learns from the commits as `replay` would: a change that is undone within a week is `RolledBack`.
    pub fn add_commits<'a>(
        &mut self,
        directory: &Path,
        commits: impl Iterator<Item = &'a Commit>,
        walk: &mut dyn Steps,
        flags: &Flags,
        now: Timestamp,
    ) -> Result<()> {
        let mut replay = Replay::new(crate::history::World::default(), flags.namespace.clone());
        let mut malformed = std::collections::BTreeSet::new();
        for commit in commits {
            malformed.extend(
                replay
                    .play(walk.step(commit)?)
                    .skipped
                    .iter()
                    .map(|error| format!("{}: {error}", display(directory))),
            );
        }
        replay.settle(now);
        for record in replay.world.history.newest_first() {
            // The cluster will have observed the same states, under names made the same way.
            let renamed = |name: &Text| record.target().resource_name(Digest::of(["git", name]));
            let mut spec = ExperienceSpec {
                source: Source::Imported,
                ..record.spec.clone()
            };
            if let Some(rollout) = &mut spec.rollout {
                rollout.undoes = rollout
                    .undoes
                    .as_ref()
                    .map(|name| renamed(name.text()).into());
            }
            let blamed_by = spec.blame.iter_mut().map(|blame| &mut blame.by);
            for link in blamed_by.chain(spec.cleared.iter_mut().map(|cleared| &mut cleared.record))
            {
                *link = link.as_ref().map(renamed);
            }
            self.records.push(Record {
                namespace: record.namespace.clone(),
                name: renamed(&record.name),
                version: None,
                spec,
            });
        }
        self.skipped
            .extend(walk.skipped().into_iter().chain(malformed));
        Ok(())
    }
}
