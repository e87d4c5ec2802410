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
    desk::{Desk, Wanted},
    history::prose::Corpus,
    replay::World,
};

const FRESH_FOR: Duration = Duration::from_secs(2);
/// A history that loads faster than this is read again before a page is shown, and a larger one behind it.
const QUICK_LOAD: Duration = Duration::from_millis(150);
const SHOWN: usize = 6;
pub const PERIODS: usize = 30;

pub struct View {
    pub world: World,
    pub notes: Vec<String>,
    /// Newest first, each with its words in small letters.
    pub records: Vec<(Arc<Record>, String)>,
    pub corpus: Corpus,
    pub namespaces: Vec<Text>,
    pub figures: Figures,
    loaded: Instant,
    took: Duration,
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
    pub async fn load(desk: &Desk) -> Result<Self> {
        let (started, mut notes) = (Instant::now(), Vec::new());
        let world = desk.load(&Wanted::records(), &mut notes).await?;
        let newest: Vec<_> = world.history.newest_first().into_iter().cloned().collect();
        let searchable = |record: &Arc<Record>| {
            let settings =
                record.spec.changes.iter().take(8).map(|change| change.setting.as_str()).collect::<Vec<_>>().join(" ");
            (record.clone(), format!("{} {settings} {}", record.name, crate::desk::ask::story(record)).to_lowercase())
        };
        let namespaces: std::collections::BTreeSet<_> =
            newest.iter().map(|record| &record.namespace).chain(world.inventory.namespaces()).cloned().collect();
        Ok(Self {
            records: newest.iter().map(searchable).collect(),
            corpus: Corpus::of(&newest),
            namespaces: namespaces.into_iter().collect(),
            figures: Figures::of(&newest, desk.now()),
            world,
            notes,
            loaded: Instant::now(),
            took: started.elapsed(),
        })
    }
}

impl Figures {
    fn of(newest_first: &[Arc<Record>], now: Timestamp) -> Self {
        let latest =
            |result| newest_first.iter().filter(|record| record.result() == result).take(SHOWN).cloned().collect();
        let mut figures =
            Self { pending: latest(OutcomeResult::Pending), holds: latest(OutcomeResult::Held), ..Self::default() };
        let applied: Vec<_> = newest_first
            .iter()
            .filter(|it| it.result().was_applied() && it.trigger() != Some(crate::api::Trigger::Found))
            .collect();
        let hours = applied.last().map_or(0, |oldest| now.duration_since(oldest.spec.changed_at).as_hours());
        let period = [1, 6, 24, 168, 720].into_iter().find(|period| hours / period < 30).unwrap_or(720);
        let mut counts: BTreeMap<i64, [usize; 4]> = BTreeMap::new();
        let mut recoveries = Vec::new();
        for record in applied {
            let spec = &record.spec;
            let column = [OutcomeResult::Succeeded, OutcomeResult::RolledBack, OutcomeResult::Failed]
                .iter()
                .position(|it| *it == record.result());
            counts.entry(now.duration_since(spec.changed_at).as_hours().max(0) / period).or_default()
                [column.unwrap_or(3)] += 1;
            let track =
                match (spec.decision.as_ref().map(|it| it.action), spec.assessment.as_ref().map(|it| it.verdict)) {
                    (Some(Action::Overridden), _) => Some(&mut figures.overridden),
                    (_, Some(Verdict::Hold | Verdict::Canary)) => Some(&mut figures.warned),
                    (_, Some(_)) => Some(&mut figures.silent),
                    (_, None) => None,
                };
            for track in track.into_iter().chain([&mut figures.all]).filter(|_| column.is_some()) {
                *track = Track { known: track.known + 1, bad: track.bad + usize::from(column != Some(0)) };
            }
            let ended = spec
                .outcome
                .undone_at
                .or(spec.cleared.as_ref().map(|cleared| cleared.at))
                .filter(|_| record.symptom().is_some());
            recoveries.extend(ended.map(|ended| ended.duration_since(spec.changed_at)));
        }
        recoveries.sort_unstable();
        figures.median_recovery = recoveries.get(recoveries.len() / 2).copied().map(Elapsed::whole_seconds);
        let bar = |ago: i64| {
            (now - SignedDuration::from_hours((ago + 1) * period), counts.get(&ago).copied().unwrap_or_default())
        };
        figures.periods = (0..).take(PERIODS).map(bar).collect();
        figures.periods.reverse();
        figures
    }
}

pub struct Cache {
    current: Mutex<Arc<View>>,
    loading: Arc<tokio::sync::Mutex<()>>,
    /// The last reading failed, so the next page must wait for one and show its error.
    has_failed: std::sync::atomic::AtomicBool,
}

impl Cache {
    pub fn new(view: View) -> Self {
        Self { current: Mutex::new(Arc::new(view)), loading: Arc::default(), has_failed: false.into() }
    }
}

impl App {
    pub(super) async fn view(self: &Arc<Self>) -> Result<Arc<View>> {
        let view = self.views.current.lock().clone();
        if view.loaded.elapsed() < FRESH_FOR.max(view.took * 20) {
            return Ok(view);
        }
        if view.took < QUICK_LOAD || self.views.has_failed.load(std::sync::atomic::Ordering::Relaxed) {
            return self.reload().await;
        }
        if self.views.loading.try_lock().is_ok() {
            let app = self.clone();
            tokio::spawn(async move { app.reload().await });
        }
        Ok(view)
    }

    pub(super) async fn reload(&self) -> Result<Arc<View>> {
        let _turn = self.views.loading.lock().await;
        let view = View::load(&self.desk).await;
        self.views.has_failed.store(view.is_err(), std::sync::atomic::Ordering::Relaxed);
        let view = Arc::new(view?);
        *self.views.current.lock() = view.clone();
        Ok(view)
    }
}
