//! What the API server fills in, which is no change.

use serde_json::Value as Json;

use crate::{json::Nested, model::image};

/// Defaults that are amounts or choices. They are filled in, so that lowering one reads `30 -> 5`.
pub const OF_POD: &[(&str, &str)] = &[("terminationGracePeriodSeconds", "30")];
pub const OF_PROBE: &[(&str, &str)] = &[
    ("timeoutSeconds", "1"),
    ("periodSeconds", "10"),
    ("failureThreshold", "3"),
];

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
        "readOnly" | "hostNetwork" | "hostPID" | "hostIPC" | "stdin" | "stdinOnce" | "tty"
        | "optional" => value == "false",
        _ => value.is_empty(),
    }
}

/// Takes out of a volume the defaults that only volumes of its kind have.
pub fn forget_of_volume(volume: &mut Json) {
    let policy = volume
        .at(&["image", "reference"])
        .as_str()
        .map_or("", pull_policy);
    for (parent, field, default) in [
        (
            "/ephemeral/volumeClaimTemplate/spec",
            "volumeMode",
            "Filesystem",
        ),
        ("/image", "pullPolicy", policy),
        ("/iscsi", "iscsiInterface", "default"),
    ] {
        if let Some(Json::Object(fields)) = volume
            .pointer_mut(parent)
            .filter(|source| source[field] == default)
        {
            fields.remove(field);
        }
    }
}

pub fn pull_policy(image: &str) -> &'static str {
    let is_latest = image::tag(image).map_or(!image.contains('@'), |tag| tag == "latest");
    if is_latest { "Always" } else { "IfNotPresent" }
}
