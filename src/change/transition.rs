//! One workload's move from one state to another.

use std::sync::Arc;

use super::State;
use crate::{
    api::{Change, ExperienceSpec, Kind, Record, Target, Text},
    objects::{Meta, Release, Workload},
    redact,
    settings::{base_name, image},
    text::first_bytes,
};

#[derive(Clone, Debug)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a separate fact, and any may hold with any other"
)]
pub struct Transition {
    pub target: Target,
    pub identity: Identity,
    /// A new workload has none.
    pub before: Option<Arc<State>>,
    pub after: Arc<State>,
    pub changes: Arc<[Change]>,
    /// The state before an edit of a ConfigMap that is stored, and may not be recorded yet.
    pub before_edit: Option<Arc<State>>,
    pub description: Option<Text>,
    pub release: Option<Release>,
    /// Whether the pod template changed, if only in its stamps, so that the pods are replaced.
    pub replaces_pods: bool,
    /// The objects whose edits make up the change.
    pub causes: Vec<Target>,
    /// The workload's own manifest was not among the objects judged, and may be about to follow.
    pub config_alone: bool,
    /// The workload will get this change only once it is pointed at a newly generated ConfigMap.
    pub anticipated: bool,
    /// There is a description, and no manifest.
    pub is_only_described: bool,
    /// It will not be stored, and nor will any other object of its release.
    pub is_dry_run: bool,
    /// The workload's pods are failing now, whatever its records say.
    pub is_failing: bool,
    /// Another resource manages the object that is edited, so nobody could read a denial or write an override.
    pub is_owned: bool,
    /// Records that a search by meaning found for it.
    pub recalled: Vec<Arc<Record>>,
}

impl Transition {
    pub fn new(target: Target, meta: &Meta, before: Option<Arc<State>>, after: Arc<State>) -> Self {
        Self {
            identity: Identity::new(&target, meta, &after),
            changes: before
                .as_deref()
                .unwrap_or(&State::default())
                .changes_to(&after),
            before_edit: None,
            description: None,
            release: meta.release(),
            replaces_pods: false,
            causes: Vec::new(),
            config_alone: false,
            anticipated: false,
            is_only_described: false,
            is_dry_run: false,
            is_failing: false,
            is_owned: meta.controller().is_some(),
            recalled: Vec::new(),
            target,
            before,
            after,
        }
    }

    pub fn of_workload(
        was: Option<(&Workload, Arc<State>)>,
        now: &Workload,
        after: Arc<State>,
    ) -> Self {
        let (old, before) = was.unzip();
        let mut transition = Self::new(now.target(), &now.meta, before, after);
        transition.replaces_pods = old.is_none_or(|old| old.template != now.template);
        // Some charts put these labels on the pods alone.
        let label = |key: &str| {
            now.template
                .labels
                .iter()
                .find(|(name, _)| name == key)
                .map(|(_, value)| value)
        };
        let Identity { service, app, .. } = &mut transition.identity;
        *service = service
            .take()
            .or_else(|| label("precedent.dev/service").cloned());
        *app = app.take().or_else(|| {
            app_name(
                label("app.kubernetes.io/name"),
                label("app.kubernetes.io/component"),
            )
        });
        transition.is_failing = old.is_some_and(|old| old.progress.is_stuck);
        transition.describe(old.map(|old| &old.meta), &now.meta);
        transition
    }

    /// Whether no setting changes, but their order or spelling does.
    pub fn only_respells(&self) -> bool {
        self.changes.is_empty()
            && self
                .before
                .as_ref()
                .is_some_and(|before| before.spelling() != self.after.spelling())
    }

    /// Whether a checksum shows that one of the workload's Secrets has just changed.
    pub fn changes_secret(&self) -> bool {
        let checksums = |state: &State| Some(state.template.as_ref()?.secret_checksums);
        let before = self.before.as_deref().and_then(checksums);
        before
            .zip(checksums(&self.after))
            .is_some_and(|(before, after)| before != after)
    }

    /// The same move from further back, so that these edits, which are stored already, are part of it.
    pub fn bringing_in(&self, edits: &[Change]) -> Self {
        let undone: Vec<Change> = edits.iter().map(Change::reversed).collect();
        let before = self
            .before
            .as_ref()
            .map(|stored| Arc::new(stored.supposing(&undone)));
        let mut changes = [&self.changes, edits].concat();
        changes.sort_by(|one, other| one.setting.cmp(&other.setting));
        Self {
            before,
            changes: changes.into(),
            before_edit: None,
            ..self.clone()
        }
    }

    /// The same move as the first release read it.
    pub fn as_first_read(&self) -> Self {
        let reread = |state: &Arc<State>| state.as_first_read().clone();
        let (before, after) = (self.before.as_ref().map(reread), reread(&self.after));
        let changes = before
            .as_deref()
            .unwrap_or(&State::default())
            .changes_to(&after);
        Self {
            before,
            after,
            changes,
            before_edit: self.before_edit.as_ref().map(reread),
            ..self.clone()
        }
    }

    /// A change-cause that was there before describes an earlier change.
    pub fn describe(&mut self, old: Option<&Meta>, new: &Meta) {
        let cause = new.annotations.change_cause.as_ref();
        if let Some(cause) =
            cause.filter(|_| old.and_then(|old| old.annotations.change_cause.as_ref()) != cause)
        {
            self.description = Some(redact::scrub(first_bytes(cause, 1024)).into());
        }
    }
}

fn app_name(name: Option<&Text>, component: Option<&Text>) -> Option<Text> {
    let name = name?;
    Some(component.map_or_else(
        || name.clone(),
        |component| smol_str::format_smolstr!("{name}/{component}"),
    ))
}

/// What tells whether two workloads are the same service.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identity {
    pub kind: Kind,
    pub name: Text,
    pub service: Option<Text>,
    pub app: Option<Text>,
    pub images: Vec<Text>,
}

impl Identity {
    fn new(target: &Target, meta: &Meta, state: &State) -> Self {
        let app = app_name(meta.labels.app.as_ref(), meta.labels.component.as_ref());
        let images = state.images().cloned().collect();
        Self {
            kind: target.kind,
            name: base_name(&target.name).into(),
            service: meta.labels.service.clone(),
            app,
            images,
        }
    }

    pub fn is_service_of(&self, record: &ExperienceSpec) -> bool {
        if let (Some(ours), Some(theirs)) = (&self.service, &record.service) {
            return ours == theirs;
        }
        let same_name = self.name == record.target_ref.name;
        let same_app = self.app.is_some() && self.app == record.app;
        // A server and its nightly job often share a name and an image, and what breaks one need not break the other.
        if !self.kind.is_workload() || record.target_ref.kind != self.kind {
            return false;
        }
        // A record that a person wrote may name no image.
        if self.images.is_empty() || record.images.is_empty() {
            return same_name;
        }
        // One side may have a sidecar more, but a shared sidecar alone makes no service.
        let within = |some: &[Text], all: &[Text]| {
            some.iter().all(|one| {
                all.iter()
                    .any(|other| image::repository(one) == image::repository(other))
            })
        };
        (same_name || same_app)
            && (within(&self.images, &record.images) || within(&record.images, &self.images))
    }
}
