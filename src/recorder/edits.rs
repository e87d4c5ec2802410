//! The recent edits of one object that has no pods, and which of them are somebody's change.
//!
//! A controller may keep its state in such an object. So an edit is recorded only once the object has been left alone
//! for a moment, and not at all if its writer rewrites it far more often than anyone deploys.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::{api::Text, objects::OtherObject, time::Saturating};

/// Nobody deploys more often than this.
pub const MOST_EDITS_AN_HOUR: usize = 10;
const HOUR: SignedDuration = SignedDuration::from_hours(1);
/// A new leader looks this far back for edits that the last one did not get to.
const TAKEOVER: SignedDuration = SignedDuration::from_mins(5);
const MOST_KEPT: usize = 2 * MOST_EDITS_AN_HOUR;
/// How the field managers of the tools that people deploy with begin, in small letters.
const TOOLS: [&str; 9] = [
    "kubectl",
    "helm",
    "argocd",
    "kustomize-controller",
    "terraform",
    "pulumi",
    "kapp",
    "oc",
    "k9s",
];

/// Writes by one manager, with no pause between them.
#[derive(Clone, Debug)]
pub struct Edit {
    pub before: Option<Arc<OtherObject>>,
    pub after: Option<Arc<OtherObject>>,
    /// Of the last write.
    pub at: Timestamp,
    /// A deletion leaves no manager's name behind.
    manager: Option<Text>,
    writes: usize,
    is_churn: bool,
}

impl Edit {
    fn is_by_person(&self) -> bool {
        let is_tool = |manager: &Text| {
            let manager = manager.to_ascii_lowercase();
            TOOLS.iter().any(|tool| {
                let rest = manager.strip_prefix(tool);
                rest.is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
            })
        };
        self.manager.as_ref().is_none_or(is_tool)
    }

    /// When it can no longer grow.
    pub fn ends_at(&self) -> Timestamp {
        let pause = if self.is_by_person() { 3 } else { 10 };
        self.at.plus(SignedDuration::from_secs(pause))
    }

    /// A person's script may patch an object a few times over.
    fn is_rewritten(&self) -> bool {
        self.writes > if self.is_by_person() { 5 } else { 2 }
    }
}

/// Those of the last hour, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    all: Vec<Edit>,
    /// Those that had ended by then have been dealt with.
    done_at: Option<Timestamp>,
}

impl Edits {
    /// Adds one write. A creation has no `before`, and a deletion no `after`.
    pub fn add(
        &mut self,
        before: Option<Arc<OtherObject>>,
        after: Option<Arc<OtherObject>>,
        at: Timestamp,
    ) {
        let manager = after.as_ref().map(|object| object.manager.clone());
        let is_continued = |last: &mut Edit| {
            let is_same_writer =
                last.manager == manager || last.manager.is_none() || manager.is_none();
            at < last.ends_at() && is_same_writer && !(last.is_churn && after.is_none())
        };
        let (before, writes) = match self.all.pop_if(is_continued) {
            Some(last) => (last.before, last.writes + 1),
            None => (before, 1),
        };
        let mut edit = Edit {
            before,
            after,
            at,
            manager,
            writes,
            is_churn: false,
        };
        self.forget_old(at);
        edit.is_churn = edit.is_rewritten() || self.is_habit(&edit);
        self.all.push(edit);
        if self.all.len() > MOST_KEPT {
            self.all.remove(0);
        }
    }

    /// Whether its manager is a program, and has already written the object more often than anyone deploys.
    fn is_habit(&self, edit: &Edit) -> bool {
        let same = self
            .all
            .iter()
            .filter(|earlier| earlier.manager == edit.manager);
        !edit.is_by_person()
            && same.map(|earlier| earlier.writes).sum::<usize>() >= MOST_EDITS_AN_HOUR
    }

    /// Returns whether any is left.
    pub fn forget_old(&mut self, now: Timestamp) -> bool {
        self.all.retain(|edit| now.duration_since(edit.at) < HOUR);
        !self.all.is_empty()
    }

    pub fn acknowledge(&mut self, at: Timestamp) {
        self.done_at = Some(at);
    }

    /// Those that are somebody's change, or may yet turn out to be, and may have no record yet.
    pub(super) fn unrecorded(&self, now: Timestamp) -> impl Iterator<Item = &Edit> {
        let since = self.done_at.unwrap_or(now.minus(TAKEOVER));
        let all = self.all.iter();
        all.filter(move |edit| !edit.is_churn && edit.ends_at() > since)
    }
}
