//! A review in words, for every form but JSON.

use super::{Entry, Review, Warnings};
use crate::text::{self, counted};

pub struct Section<'a> {
    pub heading: String,
    /// Changes are listed oldest first.
    pub lines: Vec<Line<'a>>,
}

pub enum Line<'a> {
    Text(String),
    Change(&'a Entry),
}

impl Line<'_> {
    pub fn sentence(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Change(entry) => format!(
                "{}: {}{} ({})",
                entry.record,
                text::clipped(&entry.change, 90),
                entry.circumstances(),
                entry.result
            ),
        }
    }
}

impl Entry {
    /// As in ", by admin, because “it is a hotfix”".
    pub fn circumstances(&self) -> String {
        let by = self.by.as_ref().map(|user| format!(", by {user}"));
        let reason = match &self.reason {
            Some(reason) if self.is_concern => format!("; {reason}"),
            Some(reason) => format!(", because “{reason}”"),
            None => String::new(),
        };
        by.unwrap_or_default() + &reason
    }
}

impl Warnings {
    fn share(self) -> String {
        format!("{} of {}", self.came_true, counted(self.given, "warning"))
    }
}

fn listing(heading: String, entries: &[Entry]) -> Section<'_> {
    let lines = entries.iter().map(Line::Change).collect();
    Section { heading, lines }
}

fn saying<'a>(heading: String, lines: impl IntoIterator<Item = String>) -> Section<'a> {
    let lines = lines.into_iter().map(Line::Text).collect();
    Section { heading, lines }
}

impl Review {
    pub fn sections(&self) -> Vec<Section<'_>> {
        let results = self.results.iter();
        let results = results.map(|(result, count)| format!("{count} {result:?}"));
        let dismissed = (self.dismissed > 0).then(|| format!("{} dismissed", self.dismissed));
        let foreseen = self.foreseen.iter();
        let foreseen =
            foreseen.map(|(subject, warnings)| format!("{} about {subject}", warnings.share()));
        let warned = format!(
            "{} only warned about, which enforce mode would have held",
            self.would_have_held.len()
        );
        let rollbacks = format!(
            "{}, of which {} automatic",
            counted(self.rollbacks, "rollback"),
            self.automatic_rollbacks
        );
        let mended = counted(self.recovered, "failure") + " mended";
        let unexplained = &self.failures_without_lesson;
        let no_lesson = counted(unexplained.len(), "failure") + " with no lesson yet";
        let mut sections = vec![
            saying(
                counted(self.changes, "change") + " applied",
                results.chain(dismissed),
            ),
            listing(format!("{} held", self.holds.len()), &self.holds),
            listing(warned, &self.would_have_held),
            listing(counted(self.overrides.len(), "override"), &self.overrides),
            saying(self.warnings.share() + " came true", foreseen),
            saying(rollbacks, []),
            saying(mended, self.recovery_times()),
            listing(no_lesson, unexplained),
        ];

        let concerns = counted(self.concerns.len(), "change") + " raised a concern";
        let unseen = counted(self.not_reviewed.len(), "repeat")
            + " of a failure that the gate did not review";
        let pruned = "Records of these were pruned or deleted, so the counts may be too low";
        let gaps = self.incomplete.iter();
        let gaps = gaps.map(|target| format!("{target} in {}", target.namespace));
        let rare = [
            listing(concerns, &self.concerns),
            listing(unseen, &self.not_reviewed),
            saying(pruned.into(), gaps),
        ];
        sections.extend(rare.into_iter().filter(|section| !section.lines.is_empty()));
        sections
    }

    fn recovery_times(&self) -> Option<String> {
        let (median, longest) = (self.median_recovery?, self.longest_recovery?);
        Some(if self.recovered == 1 {
            format!("From the failure to its fix took {median}")
        } else {
            format!(
                "From the failure to its fix, the median was {median} and the longest {longest}"
            )
        })
    }
}
