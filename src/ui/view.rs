//! The records as last read, with whatever a page would otherwise work out from all of them.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::App;
use crate::{
    api::{Action, Elapsed, OutcomeResult, Record, Text, Verdict},
    commands::{Backend, Source, Wanted, report::Review},
    history::{World, prose::Corpus},
    import::{files_in, manifests::is_manifest},
    time::Saturating,
};

/// Only the overview may lag, and only if the history takes longer than this to read.
const SLOW_LOAD: Duration = Duration::from_secs(3);
/// Files that have not changed are read again this often, since the figures move with the clock.
const FILES_FRESH_FOR: Duration = Duration::from_mins(10);
const SHOWN: usize = 6;
pub const PERIODS: usize = 30;

pub struct View {
    pub world: World,
    pub notes: Vec<String>,
    /// Newest first, each with its words in small letters.
    pub records: Vec<(Arc<Record>, String)>,
    corpus: std::sync::OnceLock<Corpus>,
    pub namespaces: Vec<Text>,
    pub figures: Figures,
    pub week: Review,
    pub started: Instant,
    took: Duration,
    files: Option<Vec<FileStamp>>,
}

type FileStamp = (std::path::PathBuf, u64, std::time::SystemTime);

/// What tells whether the history's files have changed. A cluster has no such thing.
fn stamps(backend: &Backend) -> Option<Vec<FileStamp>> {
    let Source::Files(paths) = &backend.source else {
        return None;
    };
    let files = paths
        .iter()
        .map(|path| files_in(path, is_manifest).ok())
        .collect::<Option<Vec<_>>>()?;
    let stamp = |file: std::path::PathBuf| {
        file.metadata()
            .ok()
            .and_then(|it| Some((file, it.len(), it.modified().ok()?)))
    };
    files.into_iter().flatten().map(stamp).collect()
}

/// All that a search of the list looks in, in small letters.
fn words_of(record: &Record) -> String {
    let spec = &record.spec;
    let people = [&spec.changed_by, &spec.dismissed_by]
        .into_iter()
        .chain(spec.decision.iter().flat_map(|it| [&it.by, &it.reason]));
    let texts = people
        .chain([&spec.root_cause_class, &spec.document])
        .flatten()
        .chain(spec.changes.iter().map(|it| &it.setting));
    let texts = texts.map(Text::as_str).collect::<Vec<_>>().join(" ");
    format!(
        "{} {} {texts} {}",
        record.name,
        spec.outcome,
        crate::commands::ask::story(record)
    )
    .to_lowercase()
}

#[derive(Default)]
pub struct Figures {
    /// The start of each period, and how many changes succeeded, were rolled back, failed, or did none of these.
    pub periods: Vec<(Timestamp, [usize; 4])>,
    pub all: Track,
    pub median_recovery: Option<Elapsed>,
    pub pending: Vec<Arc<Record>>,
    pub holds: Vec<Arc<Record>>,
    pub overridden: Track,
    pub warned: Track,
    pub silent: Track,
}

/// Changes with a known outcome, and those of them that failed or were rolled back.
#[derive(Clone, Copy, Default)]
pub struct Track {
    pub known: usize,
    pub bad: usize,
}

impl View {
    pub fn corpus(&self) -> &Corpus {
        self.corpus
            .get_or_init(|| Corpus::of(self.records.iter().map(|(record, _)| record)))
    }

    pub async fn load(backend: &Backend) -> Result<Self> {
        let (started, files, mut notes) = (Instant::now(), stamps(backend), Vec::new());
        let world = backend.load(&Wanted::records(), &mut notes).await?;
        let newest: Vec<_> = world.history.newest_first().into_iter().cloned().collect();
        let namespaces: std::collections::BTreeSet<_> = newest
            .iter()
            .map(|record| &record.namespace)
            .chain(world.inventory.namespaces())
            .cloned()
            .collect();
        Ok(Self {
            records: newest
                .iter()
                .map(|record| (record.clone(), words_of(record)))
                .collect(),
            corpus: std::sync::OnceLock::new(),
            namespaces: namespaces.into_iter().collect(),
            figures: Figures::of(&newest, backend.now()),
            week: Review::of(
                &world.history,
                |_| true,
                backend.now().minus(SignedDuration::from_hours(7 * 24)),
                backend.now(),
            ),
            world,
            notes,
            started,
            files,
            took: started.elapsed(),
        })
    }
}

impl Figures {
    fn of(newest_first: &[Arc<Record>], now: Timestamp) -> Self {
        let latest = |result| {
            newest_first
                .iter()
                .filter(|record| record.result() == result)
                .take(SHOWN)
                .cloned()
                .collect()
        };
        let mut figures = Self {
            pending: latest(OutcomeResult::Pending),
            holds: latest(OutcomeResult::Held),
            ..Self::default()
        };
        let applied: Vec<_> = newest_first
            .iter()
            .filter(|it| {
                it.result().was_applied() && it.trigger() != Some(crate::api::Trigger::Found)
            })
            .collect();
        let hours = applied.last().map_or(0, |oldest| {
            now.duration_since(oldest.spec.changed_at).as_hours()
        });
        let period = [1, 6, 24, 168, 720]
            .into_iter()
            .find(|period| hours / period < 30)
            .unwrap_or(720);
        let mut counts: BTreeMap<i64, [usize; 4]> = BTreeMap::new();
        let mut recoveries = Vec::new();
        for record in applied {
            let spec = &record.spec;
            let column = [
                OutcomeResult::Succeeded,
                OutcomeResult::RolledBack,
                OutcomeResult::Failed,
            ]
            .iter()
            .position(|it| *it == record.result());
            let bar = counts
                .entry(now.duration_since(spec.changed_at).as_hours().max(0) / period)
                .or_default();
            if let Some(count) = bar.get_mut(column.unwrap_or(3)) {
                *count += 1;
            }
            let track = match (
                spec.decision.as_ref().map(|it| it.action),
                spec.assessment.as_ref().map(|it| it.verdict),
            ) {
                (Some(Action::Overridden), _) => Some(&mut figures.overridden),
                (_, Some(Verdict::Hold | Verdict::Canary)) => Some(&mut figures.warned),
                (_, Some(_)) => Some(&mut figures.silent),
                (_, None) => None,
            };
            for track in track
                .into_iter()
                .chain([&mut figures.all])
                .filter(|_| column.is_some())
            {
                *track = Track {
                    known: track.known + 1,
                    bad: track.bad + usize::from(column != Some(0)),
                };
            }
            let ended = spec
                .outcome
                .undone_at
                .or(spec.cleared.as_ref().map(|cleared| cleared.at))
                .filter(|_| record.symptom().is_some());
            recoveries.extend(ended.map(|ended| ended.duration_since(spec.changed_at)));
        }
        recoveries.sort_unstable();
        figures.median_recovery = recoveries
            .get(recoveries.len() / 2)
            .copied()
            .map(Elapsed::whole_seconds);
        let bar = |ago: i64| {
            (
                now.minus(SignedDuration::from_hours((ago + 1) * period)),
                counts.get(&ago).copied().unwrap_or_default(),
            )
        };
        figures.periods = (0..).take(PERIODS).map(bar).collect();
        figures.periods.reverse();
        figures
    }
}

pub struct Cache {
    current: Mutex<Arc<View>>,
    loading: tokio::sync::Mutex<()>,
}

impl Cache {
    pub fn new(view: View) -> Self {
        Self {
            current: Mutex::new(Arc::new(view)),
            loading: tokio::sync::Mutex::default(),
        }
    }

    pub fn last(&self) -> Arc<View> {
        self.current.lock().clone()
    }
}

impl App {
    /// The records as they are now, so that a page never answers otherwise than the gate. Requests share a reading.
    pub(super) async fn view(&self) -> Result<Arc<View>> {
        let asked = Instant::now();
        let _turn = self.views.loading.lock().await;
        let last = self.views.last();
        let is_unchanged = || {
            last.files.is_some()
                && last.files == stamps(&self.backend)
                && last.started.elapsed() < FILES_FRESH_FOR
        };
        if last.started >= asked || is_unchanged() {
            return Ok(last);
        }
        let view = Arc::new(View::load(&self.backend).await?);
        *self.views.current.lock() = view.clone();
        Ok(view)
    }

    /// For browsing: a cluster's large history is shown as last read, with how long ago, and read again meanwhile.
    pub(super) async fn recent_view(self: &Arc<Self>) -> Result<(Arc<View>, Option<Duration>)> {
        let last = self.views.last();
        let age = last.started.elapsed();
        if last.took < SLOW_LOAD || last.files.is_some() || age > last.took * 20 {
            return Ok((self.view().await?, None));
        }
        if self.views.loading.try_lock().is_ok() {
            let app = self.clone();
            tokio::spawn(async move { app.view().await });
        }
        Ok((last, Some(age)))
    }
}
