//! Reads `tests/fixtures/v1alpha1`, for the tests of `check` and of the gate. Its README says how it was made.

use serde::Deserialize;
use serde_json::Value as Json;

/// A day after the records were written.
pub const NOW: &str = "2027-01-01T10:00:00Z";
pub const RELEASES: [&str; 2] = ["e777632", "28b1b42"];

/// The first release denied these, and later ones only warn, because what else changes may be the fix.
const MAY_BE_FIXED: [(&str, &str); 5] = [
    ("back-config", "earlier"),
    ("back-template", "earlier"),
    ("nginx", "bad-and-more"),
    ("repeated-flag", "bad-and-more"),
    ("yaml-list", "bad-and-more"),
];

/// One object of a story's state, and what a release's gate answered to it.
#[derive(Debug, Deserialize)]
pub struct Case {
    pub story: String,
    pub state: String,
    pub kind: String,
    #[serde(flatten)]
    pub answer: Answer,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "answer")]
pub enum Answer {
    Denied { reason: String, token: String },
    Warned { reason: String },
    Admitted,
}

impl Case {
    pub fn may_be_fixed(&self) -> bool {
        MAY_BE_FIXED.contains(&(&self.story, &self.state))
    }

    pub fn is_about(&self, manifest: &Json) -> bool {
        manifest["kind"] == self.kind && manifest["metadata"]["name"] == self.story
    }

    pub fn manifest(&self) -> Json {
        let mut objects = manifests(&self.story, &self.state).into_iter();
        objects.find(|object| self.is_about(object)).unwrap()
    }
}

pub fn fixture(path: &str) -> String {
    let root = env!("CARGO_MANIFEST_DIR");
    std::fs::read_to_string(format!("{root}/tests/fixtures/v1alpha1/{path}")).unwrap()
}

pub fn cases(release: &str) -> Vec<Case> {
    serde_json::from_str(&fixture(&format!("{release}/answers.json"))).unwrap()
}

pub fn manifests(story: &str, state: &str) -> Vec<Json> {
    serde_saphyr::from_multiple(&fixture(&format!("stories/{story}/{state}.yaml"))).unwrap()
}

pub fn items(release: &str, file: &str) -> Vec<Json> {
    let list: Json = serde_json::from_str(&fixture(&format!("{release}/{file}"))).unwrap();
    list["items"].as_array().unwrap().clone()
}
