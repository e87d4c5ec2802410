//! Label and annotation names.

/// On a namespace: `enforce`, `warn` or `off`.
pub const MODE: &str = "precedent.dev/mode";
/// On a namespace: `production`, `preview`, or any other name.
pub const ENVIRONMENT: &str = "precedent.dev/environment";
/// On a namespace: those that differ in it share no evidence.
pub const TENANT: &str = "precedent.dev/tenant";
/// On a held object, as `TOKEN: reason`: admits that change.
pub const OVERRIDE: &str = "precedent.dev/override";
/// Written on a risky object that was admitted.
pub const VERDICT: &str = "precedent.dev/verdict";
/// Written beside [`VERDICT`]: the record that made it risky.
pub const EXPERIENCE: &str = "precedent.dev/experience";
/// On a workload while Precedent rolls it back: the failure's record. Only who may write the workload can set it.
pub const ROLLING_BACK: &str = "precedent.dev/rolling-back";
/// On a pod template, to restart pods that read a restored value.
pub const RESTARTED_AT: &str = "precedent.dev/restartedAt";
/// On a kept copy of a ConfigMap.
pub const COPY: &str = "precedent.dev/copy";
/// On a kept copy: the labels and annotations of the original, as JSON.
pub const ORIGINAL: &str = "precedent.dev/original";
/// The field manager of everything that Precedent writes.
pub const MANAGER: &str = "precedent";

/// On the operator's Service, for the command line: the chart's values.
pub const DEFAULT_MODE: &str = "precedent.dev/default-mode";
pub const DEFAULT_ENVIRONMENT: &str = "precedent.dev/default-environment";
pub const SHARE_LOGS: &str = "precedent.dev/share-logs";
pub const SIGNALS: &str = "precedent.dev/signals";
pub const EXCLUDED_NAMESPACES: &str = "precedent.dev/excluded-namespaces";
pub const KINDS: &str = "precedent.dev/kinds";
pub const OBJECTS: &str = "precedent.dev/objects";
/// An export also puts this on the operator's namespace.
pub const TRUSTED_CLUSTERS: &str = "precedent.dev/trusted-clusters";
pub const ROLLBACK: &str = "precedent.dev/rollback";
pub const ROLLBACK_ENABLED: &str = "precedent.dev/rollback-enabled";

/// Whether the namespace is Kubernetes' or OpenShift's own. The chart keeps these from the gate too.
pub fn is_platforms(namespace: &str) -> bool {
    namespace == "kube-system" || namespace.starts_with("openshift-")
}
