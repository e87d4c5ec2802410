//! Each rule, as a short history and the verdicts that follow from it.

mod advice;
mod blame;
mod by_error;
mod circumstances;
mod clearing;
mod consumers;
mod files;
mod going_back;
mod images;
mod lessons;
mod other_release;
mod pins;
mod repeats;
mod resemblance;
mod score;
mod the_fix;
mod weak_evidence;

use serde_json::json;

use crate::{
    api::{Effect, Symptom::*, Verdict::*},
    testing::{App, Story, app, config_map, helm},
};

fn timeout(ms: u32) -> App {
    app().env("GATEWAY_TIMEOUT_MS", ms)
}

fn staging(app: App) -> App {
    app.within("staging")
}

fn file(name: &str, text: &str) -> serde_json::Value {
    config_map("settings", json!({name: text}))
}

fn broke_file(name: &str, good: &str, bad: &str) -> Story {
    Story::new()
        .ran([app().mounts("settings")])
        .broke(CrashLoop, file(name, good), file(name, bad))
}
