//! What Debian's programs logged for requests that worked and for requests that failed.

use std::path::Path;

use serde::Deserialize;

/// What a program logs for a request.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recorded {
    pub works: Vec<String>,
    pub fails: Vec<String>,
    pub fails_otherwise: Vec<String>,
}

/// Each fixture, with the lines that it logs for a request that works and the errors for each kind that fails.
pub const PROGRAMS: [(&str, u32, [u32; 2]); 8] = [
    ("apache", 1, [3, 1]),
    ("caddy", 1, [2, 2]),
    ("gunicorn", 2, [2, 2]),
    ("haproxy", 1, [1, 1]),
    ("kubectl", 5, [1, 1]),
    ("logback", 1, [1, 1]),
    ("nginx", 1, [2, 2]),
    ("registry", 2, [1, 1]),
];

impl Recorded {
    pub fn of(program: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/logs");
        let json = std::fs::read(folder.join(program).with_extension("json")).unwrap();
        serde_json::from_slice(&json).unwrap()
    }
}
