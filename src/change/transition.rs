//! One workload's move from one state to another.

use std::sync::Arc;

use super::{Identity, State};
use crate::{
    api::{Change, MovedChecksum, Record, Target, Text},
    objects::{Meta, OtherObject, Release, Workload},
    redact,
    text::first_bytes,
};

#[derive(Clone, Debug)]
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
    /// The objects whose edits make up the change.
    pub causes: Vec<Target>,
    pub edited: Edited,
    pub intent: Intent,
    /// The workload's pods are failing now, whatever its records say.
    pub is_failing: bool,
    /// Another resource manages the object that is edited, so nobody could read a denial or write an override.
    pub is_owned: bool,
    /// The object goes altogether, perhaps with its namespace.
    pub is_deletion: bool,
    /// Records that a search by meaning found for it.
    pub recalled: Vec<Arc<Record>>,
}

/// Through which object a change reaches the workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edited {
    /// Its template changes, if only in its stamps. That replaces its pods, unless only the strategy differs.
    Template,
    /// Its manifest is at hand, and its template stays as it is.
    SameTemplate,
    /// Only a ConfigMap is at hand. The workload's own manifest may be about to follow.
    ConfigMap,
    /// A newly generated ConfigMap is at hand, which the workload gets only once it is pointed at it.
    NextConfigMap,
}

/// What is to become of a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Intent {
    #[default]
    Apply,
    /// It will not be stored, and nor will any other object of its release.
    DryRun,
    /// There is a description, and no manifest.
    Describe,
}

impl Transition {
    /// The state before, if there is one, and the state after.
    pub fn states(&self) -> Vec<Arc<State>> {
        self.before.iter().chain([&self.after]).cloned().collect()
    }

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
            causes: Vec::new(),
            edited: Edited::SameTemplate,
            intent: Intent::Apply,
            is_failing: false,
            is_owned: meta.controller().is_some(),
            is_deletion: false,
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
        if old.is_none_or(|old| old.template != now.template) {
            transition.edited = Edited::Template;
        }
        transition.identity.fill_from_pods(&now.template);
        transition.is_failing = old.is_some_and(|old| old.progress.is_stuck);
        transition.describe(old.map(|old| &old.meta), &now.meta);
        transition
    }

    /// Of an object that has no pods. Its creation and its deletion are moves from and to no settings.
    pub fn of_other(before: Option<&OtherObject>, after: Option<&OtherObject>) -> Option<Self> {
        let object = after.or(before)?;
        let [old, new] = [before, after].map(|side| Arc::new(State::of_other(side)));
        let mut transition = Self::new(object.target.clone(), &object.meta, Some(old), new);
        transition.describe(before.map(|old| &old.meta), &object.meta);
        transition.causes.push(object.target.clone());
        transition.is_deletion = after.is_none();
        Some(transition)
    }

    pub fn changes_template(&self) -> bool {
        self.edited == Edited::Template
    }

    /// Whether the workload's own manifest was not among the objects judged.
    pub fn is_config_map_alone(&self) -> bool {
        matches!(self.edited, Edited::ConfigMap | Edited::NextConfigMap)
    }

    /// Whether no setting changes, but their order or spelling does, or a comment.
    pub fn only_respells(&self) -> bool {
        let Some(before) = &self.before else {
            return false;
        };
        self.changes.is_empty() && before.text_digest() != self.after.text_digest()
    }

    /// The template's checksums that have a new value.
    pub fn moved_checksums(&self) -> Vec<MovedChecksum> {
        let old = self
            .before
            .as_ref()
            .and_then(|before| before.template.as_ref());
        let Some((old, new)) = old.zip(self.after.template.as_ref()) else {
            return Vec::new();
        };
        let mut moved = Vec::new();
        for (name, value) in &new.checksums {
            if old.checksum(name) != Some(*value) {
                moved.push(MovedChecksum {
                    name: name.clone(),
                    bits: Some(value.sixteen_bits()),
                    always_moves: false,
                });
            }
        }
        moved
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

    /// Takes the object's change-cause for a description. One that was there before describes an earlier change.
    pub fn describe(&mut self, old: Option<&Meta>, new: &Meta) {
        let earlier = old.and_then(|old| old.annotations.change_cause.as_ref());
        if let Some(cause) = &new.annotations.change_cause
            && Some(cause) != earlier
        {
            self.description = Some(redact::scrub(first_bytes(cause, 1024)).into());
        }
    }
}
