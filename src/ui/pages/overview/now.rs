//! What is failing, in doubt or rolling out.

use std::sync::Arc;

use jiff::Timestamp;
use maud::{Markup, html};

use crate::{
    api::{Record, Trigger},
    commands::incident::{Lately, Trouble},
    history::History,
    text::{clipped, counted},
    ui::html as part,
};

const TROUBLES_SHOWN: usize = 4;
const NAMED_IN_TROUBLE: usize = 4;
const ROLLOUTS_SHOWN: usize = 6;

pub fn troubles(history: &History, lately: &Lately, now: Timestamp) -> Markup {
    // A change whose dependents are failing is counted with them.
    let each = lately.troubles.iter();
    let doubts = each.clone().filter(|trouble| trouble.failing.is_empty());
    let (failing, in_doubt) = (lately.failing.len(), doubts.count());
    let class = match (failing, in_doubt) {
        (0, 0) if !lately.is_stale => "good",
        (0, _) => "warn",
        _ => "bad",
    };
    html! { section.card.status.(class) #now {
        h2 {
            @if failing == 0 { "Nothing is recorded as failing" } @else { (failing) " failing now" }
            @if in_doubt > 0 { ", and " (counted(in_doubt, "change")) " in doubt" } @else if failing == 0 { " or in doubt" }
        }
        @if lately.is_stale { p.alert { (Lately::STALE) } }
        (part::first_few(TROUBLES_SHOWN, each.map(|one| trouble(history, one, now))))
    } }
}

fn trouble(history: &History, trouble: &Trouble, now: Timestamp) -> Markup {
    let Trouble { failing, cause, .. } = trouble;
    let last_words = failing
        .iter()
        .chain(cause)
        .find_map(|record| record.spec.last_words().last());
    let good = history.way_back(&trouble.target);
    let cited: Vec<_> = failing.iter().chain(cause).chain(good).collect();
    html! { article.trouble {
        div {
            h3 {
                @for (position, failure) in failing.iter().take(NAMED_IN_TROUBLE).enumerate() {
                    @if position > 0 { br; }
                    (part::workload_link(&failure.target())) " " (failure.past_tense())
                }
                @if failing.len() > NAMED_IN_TROUBLE { br; "and " (failing.len() - NAMED_IN_TROUBLE) " more" }
                @if failing.is_empty() { (part::workload_link(&trouble.target)) " is in doubt" }
                " " small { (part::ago(trouble.since, now)) }
            }
            @if let Some(cause) = cause { (probable_cause(trouble, cause, now)) } @else { p { "No change on record is known to be the cause." } }
            @if let Some(line) = last_words { pre.log { (clipped(line, 200)) } }
        }
        div {
            (part::next_step(&trouble.next_step, &cited))
            p { a href=(part::incident_href(&trouble.target)) { "Investigate" } }
        }
    } }
}

fn probable_cause(trouble: &Trouble, cause: &Arc<Record>, now: Timestamp) -> Markup {
    let spec = &cause.spec;
    let open = cause.open_concerns().next();
    if cause.trigger() == Some(Trigger::Created) && !cause.passed_soak() {
        return html! { p { (cause.target()) " has not run well since it was " (part::record_link(cause)) "." } };
    }
    html! {
        p {
            "Probable cause: " (part::record_link(cause)) br;
            small { @if let Some(edited) = trouble.edited() { "A change to " (edited) ", " } (part::ago(spec.changed_at, now)) (part::author(cause)) }
        }
        @if let Some(concern) = open.filter(|_| trouble.failing.is_empty()) { p { "Concern: " (concern.sentence(&cause.namespace)) "." } }
    }
}

pub fn rolling_out(lately: &Lately, now: Timestamp) -> Markup {
    let rollout = |record: &Arc<Record>| {
        let said = record.spec.assessment.as_ref();
        html! {
            (part::change_link(record)) " "
            @if let Some(said) = said.filter(|said| said.verdict.is_risky()) { (part::verdict(said.verdict)) " " }
            small {
                (part::ago(record.spec.changed_at, now))
                (part::author(record))
                @if let Some(how) = record.how_it_got_in() { ", " (how) }
                @if record.is_only_stored() { "; no pod has run this edit yet" }
            }
        }
    };
    let count = lately.rolling_out.len();
    html! { section.card.status #rolling {
        h2 { @if count == 0 { "Nothing is rolling out" } @else { (counted(count, "change")) " rolling out" } }
        (part::first_few(ROLLOUTS_SHOWN, lately.rolling_out.iter().map(rollout)))
    } }
}
