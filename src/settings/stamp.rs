//! Stamps: what tools write on a template at each deploy, and which sets nothing.
//!
//! Anything else is a setting. A setting that is taken for a stamp could fail unseen, whereas a stamp that is taken for
//! a setting only turns a hold into a warning.

use crate::{
    words,
    words::{among, listed},
};

/// A name made of these words alone is about the deploy. One other word, as in `proxy-version`, makes it a setting.
const ABOUT_THE_DEPLOY: &str = "app application at branch build by canonical cause change chart ci code commit config \
    date deploy deployed deployment flagger force git helm id job last name nonce num number octopus pipeline pod \
    recreate redeploy ref release released reload restart revision roll rollme rollout run sequence service sha source \
    task time timestamp trigger ts update updated url uuid version workflow";
/// And one of its words must say that it differs at each deploy.
const DIFFERS: &str = "build cause chart commit deployed flagger nonce pipeline recreate redeploy revision roll rollme \
    run sequence sha timestamp trigger version";
const OCCASIONS: &[&str] = &[
    "deploy",
    "deployment",
    "release",
    "rollout",
    "job",
    "workflow",
];
const TIMES: &str = "at date time timestamp ts restart restarted redeploy reload reloaded update updated deploy deployed";
/// Their annotations configure what they inject or run, so even a bare `version` is theirs, not the application's.
const INJECTORS: &[&str] = &[
    "admission.datadoghq.com",
    "linkerd.io",
    "sidecar.istio.io",
    "kuma.io",
    "hashicorp.com",
    "dapr.io",
    "instrumentation.opentelemetry.io",
    "dynatrace.com",
    "run.googleapis.com",
];

/// Whether a label or annotation of the template is a stamp.
pub fn is_stamp(key: &str, value: &str) -> bool {
    let (domain, name) = key.rsplit_once('/').unwrap_or(("", key));
    if is_checksum(key) || domain.ends_with("reloader.stakater.com") || is_time(name, value) {
        return true;
    }
    let has = |list| words::words(name).any(|word| listed(word, list));
    let numbers_occasion =
        words::words(name).any(|word| among(word, OCCASIONS)) && has("id num number uuid");
    // Datadog's `CONTAINER.version` is the version of the application in that container.
    (domain == "tags.datadoghq.com" && name.ends_with("version"))
        || (!INJECTORS.iter().any(|injector| domain.ends_with(injector))
            && words::words(name).all(|word| listed(word, ABOUT_THE_DEPLOY))
            && (has(DIFFERS) || numbers_occasion))
}

/// Whether a stamp moves when a ConfigMap or a Secret is written. The hash of a commit moves with the code.
pub fn shows_write(key: &str) -> bool {
    let is_of_code = words::words(key).any(|word| listed(word, "git commit revision build source"));
    let is_reloaders = key.starts_with("STAKATER_") || key.contains("reloader.stakater.com");
    is_reloaders || (is_checksum(key) && !is_of_code)
}

fn is_checksum(key: &str) -> bool {
    let is_of_image = words::words(key).any(|word| among(word, &["image"]));
    let is_digest = |word| listed(word, "hash md5 md5sum sha1 sha256 sha256sum digest sha");
    words::words(key).any(|word| among(word, &["checksum", "checksums"]))
        || (!is_of_image
            && (words::words(key).last().is_some_and(is_digest) || key.starts_with("hash/")))
}

/// What a checksum is of, as far as its name tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChecksumOf {
    Secret,
    ConfigMap,
    Either,
}

impl ChecksumOf {
    pub fn name(key: &str) -> Self {
        let has = |list| words::words(key).any(|word| listed(word, list));
        if has("secret secrets credentials password passwords") {
            Self::Secret
        } else if has("config configs configmap configmaps configuration conf cm") {
            Self::ConfigMap
        } else {
            Self::Either
        }
    }
}

/// A program can read a variable, so few of them are stamps.
pub fn is_stamp_variable(name: &str, value: &str) -> bool {
    let is_about_deploy =
        |word| listed(word, ABOUT_THE_DEPLOY) || listed(word, "restarted configmap checksum hash");
    let names_occasion = |word| {
        listed(
            word,
            "deploy deployed deployment redeploy restart restarted rollout build",
        )
    };
    name.starts_with("STAKATER_")
        || (words::words(name).all(is_about_deploy)
            && ((is_time(name, value) && words::words(name).any(names_occasion))
                || (is_checksum(name) && name.to_ascii_lowercase().contains("config"))))
}

/// A moment, as opposed to a length of time such as `shutdown-time: 30s`.
fn is_time(name: &str, value: &str) -> bool {
    const DIGITS_OF_A_DATE: usize = 8;
    name.eq_ignore_ascii_case("restartedAt")
        || (value.bytes().filter(u8::is_ascii_digit).count() >= DIGITS_OF_A_DATE
            && words::words(name)
                .last()
                .is_some_and(|word| listed(word, TIMES)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_at_each_deploy_is_a_stamp() {
        for (key, value) in [
            ("kubectl.kubernetes.io/restartedAt", "2026-03-06T17:40:00Z"),
            ("cattle.io/timestamp", "2026-03-06T17:40:00Z"),
            ("keel.sh/update-time", "2026-03-06 17:40:00 +0000 UTC"),
            ("deployedAt", "1772818800"),
            ("date", "20260306174000"),
            ("rollme", "x7Kq2"),
            ("checksum/config", "9f3a"),
            ("checksum-secrets", "9f3a"),
            ("prometheus-operator-input-hash", "9f3a"),
            ("configmap-md5", "9f3a"),
            ("helm.sh/chart", "redis-20.1.0"),
            ("chart", "redis-20.1.0"),
            ("app.kubernetes.io/version", "2.5.0"),
            ("version", "v2"),
            ("tags.datadoghq.com/version", "2.5.0"),
            ("tags.datadoghq.com/web.version", "2.5.0"),
            ("service.istio.io/canonical-revision", "2.5.0"),
            ("resource.opentelemetry.io/service.version", "2.5.0"),
            ("flagger-id", "0b1e6c52-7d0a-4c39-9a55-3f2d8e41c7a0"),
            ("skaffold.dev/run-id", "0b1e6c52"),
            ("client.knative.dev/nonce", "abc"),
            ("Octopus.Deployment.Id", "deployments-41"),
            ("moniker.spinnaker.io/sequence", "12"),
            ("ci.werf.io/commit", "3f2a9c1"),
            ("git-sha", "3f2a9c1"),
            ("example.com/pipeline-url", "https://ci.example/41"),
            ("kubernetes.io/change-cause", "Release 41"),
            ("reloader.stakater.com/last-reloaded-from", "{}"),
        ] {
            assert!(is_stamp(key, value), "{key}");
        }
        assert!(
            is_stamp_variable("DEPLOY_TIMESTAMP", "1772818800")
                && is_stamp_variable("CONFIG_CHECKSUM", "9f3a")
        );
    }

    #[test]
    fn what_an_injector_or_a_program_acts_on_is_a_setting() {
        for (key, value) in [
            ("config.linkerd.io/proxy-version", "stable-2.14.10"),
            ("config.linkerd.io/init-image-version", "v2.2.3"),
            ("admission.datadoghq.com/java-lib.version", "v1.31.0"),
            ("consul.hashicorp.com/service-meta-version", "2"),
            ("vault.hashicorp.com/agent-image", "vault:1.18"),
            ("istio.io/rev", "1-24"),
            ("sidecar.example/image-digest", "sha256:ab"),
            ("example.com/tls-min-version", "1.3"),
            ("example.com/shutdown-time", "30s"),
            ("example.com/restart-policy", "always"),
            ("example.com/date-format", "iso"),
            (
                "azure.workload.identity/client-id",
                "0b1e6c52-7d0a-4c39-9a55-3f2d8e41c7a0",
            ),
            ("dapr.io/app-id", "payments"),
            ("dapr.io/config", "tracing"),
            ("release", "shop"),
            ("app", "payments"),
            ("app.kubernetes.io/name", "payments"),
        ] {
            assert!(!is_stamp(key, value), "{key}");
        }
        for (name, value) in [
            ("START_DATE", "2026-03-06"),
            ("APP_VERSION", "2.5.0"),
            ("DEPLOYMENT_ID", "chat"),
        ] {
            assert!(!is_stamp_variable(name, value), "{name}");
        }
    }
}
