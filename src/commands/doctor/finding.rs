//! What a check found, and what to do about it.

use anyhow::Result;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

/// A finding before it is given the name of its check.
pub(super) struct Diagnosis {
    pub status: Status,
    detail: String,
    remedy: Option<String>,
}

pub(super) fn ok(detail: impl Into<String>) -> Diagnosis {
    Diagnosis {
        status: Status::Ok,
        detail: detail.into(),
        remedy: None,
    }
}

pub(super) fn warning(detail: impl Into<String>, remedy: impl Into<String>) -> Diagnosis {
    Diagnosis {
        status: Status::Warning,
        detail: detail.into(),
        remedy: Some(remedy.into()),
    }
}

pub(super) fn failed(detail: impl Into<String>, remedy: impl Into<String>) -> Diagnosis {
    Diagnosis {
        status: Status::Failed,
        detail: detail.into(),
        remedy: Some(remedy.into()),
    }
}

impl Diagnosis {
    pub fn of(self, check: &'static str) -> Finding {
        Finding {
            check,
            status: self.status,
            detail: self.detail,
            remedy: self.remedy,
        }
    }
}

impl Finding {
    pub(super) fn tried(check: &'static str, result: Result<Diagnosis>) -> Self {
        match result {
            Ok(diagnosis) => diagnosis.of(check),
            Err(error) => Self::unchecked(check, &error),
        }
    }

    pub(super) fn unchecked(check: &'static str, error: &anyhow::Error) -> Self {
        let remedy = "Run this as someone who may read the operator's namespace.";
        warning(format!("could not be checked: {error}"), remedy).of(check)
    }
}
