use std::process::ExitCode;

use anstyle::AnsiColor;
use anyhow::{Result, ensure};

use super::{Global, print};
use crate::{
    commands::doctor::{Finding, Status, examine},
    text,
};

pub async fn run(global: &Global) -> Result<ExitCode> {
    ensure!(
        global.history.is_empty(),
        "doctor examines a cluster, and takes no --history"
    );
    let findings = examine(&global.cluster("").await?).await?;
    global.show(&findings, |findings| findings.iter().map(line).collect())?;
    Ok(
        if findings
            .iter()
            .any(|finding| finding.status == Status::Failed)
        {
            2.into()
        } else {
            ExitCode::SUCCESS
        },
    )
}

fn line(finding: &Finding) -> String {
    let (word, colour) = match finding.status {
        Status::Ok => ("ok", AnsiColor::Green),
        Status::Warning => ("warning", AnsiColor::Yellow),
        Status::Failed => ("FAILED", AnsiColor::Red),
    };
    let remedy = finding
        .remedy
        .as_ref()
        .map(|remedy| format!("{:22}{}\n", "", text::line(remedy)))
        .unwrap_or_default();
    format!(
        "{}{:gap$}{:<13}{}\n{remedy}",
        print::paint(colour.on_default(), word),
        "",
        finding.check,
        text::line(&finding.detail),
        gap = 9 - word.len()
    )
}
