//! What the API server fills in, and what tools stamp on a template. Neither is a change.

use super::{image, path};

/// Defaults that are amounts or choices. They are filled in, so that lowering one reads `30 -> 5`.
pub const OF_POD: &[(&str, &str)] = &[("terminationGracePeriodSeconds", "30"), ("strategy.type", "RollingUpdate")];
pub const OF_ROLLING_UPDATE: &[(&str, &str)] =
    &[("strategy.rollingUpdate.maxSurge", "25%"), ("strategy.rollingUpdate.maxUnavailable", "25%")];
pub const OF_PROBE: &[(&str, &str)] = &[("timeoutSeconds", "1"), ("periodSeconds", "10"), ("failureThreshold", "3")];

/// Whether leaving the field out would mean the same.
pub fn is_default(field: &str, value: &str) -> bool {
    match field {
        "dnsPolicy" => value == "ClusterFirst",
        "schedulerName" => value == "default-scheduler",
        "terminationMessagePath" => value == "/dev/termination-log",
        "terminationMessagePolicy" => value == "File",
        "protocol" => value == "TCP",
        "scheme" => value == "HTTP",
        "path" => value == "/",
        "apiVersion" => value == "v1",
        "defaultMode" => value == "420",
        "expirationSeconds" => value == "3600",
        "successThreshold" => value == "1",
        "initialDelaySeconds" | "divisor" | "hostPort" => value == "0",
        "enableServiceLinks" => value == "true",
        "readOnly" | "hostNetwork" | "hostPID" | "hostIPC" | "stdin" | "stdinOnce" | "tty" | "optional" => {
            value == "false"
        }
        _ => value.is_empty(),
    }
}

pub fn pull_policy(image: &str) -> &'static str {
    let is_latest = image::tag(image).map_or(!image.contains('@'), |tag| tag == "latest");
    if is_latest { "Always" } else { "IfNotPresent" }
}

/// Whether a label or annotation of the template only restarts pods, or says what made them.
pub fn is_stamp(key: &str) -> bool {
    const WORDS: &[&str] = &[
        "restarted",
        "restart",
        "redeploy",
        "reloaded",
        "rollme",
        "timestamp",
        "date",
        "version",
        "revision",
        "commit",
        "chart",
        "build",
    ];
    let name = key.rsplit('/').next().unwrap_or(key);
    is_checksum(key)
        || key.contains("reloader.stakater.com")
        || path::words(name).any(|word| path::among(word, WORDS))
        || path::words(name).last().is_some_and(|word| path::among(word, &["at", "time"]))
}

pub fn is_checksum(key: &str) -> bool {
    key.starts_with("checksum")
        || path::words(key)
            .last()
            .is_some_and(|word| path::among(word, &["checksum", "hash", "sha", "sha256", "digest"]))
}

pub fn is_stamp_variable(name: &str) -> bool {
    name.starts_with("STAKATER_")
}
