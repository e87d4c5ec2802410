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
/// The field manager of everything that Precedent writes.
pub const MANAGER: &str = "precedent";

/// On the operator's Service, for the command line: the chart's values.
pub const DEFAULT_MODE: &str = "precedent.dev/default-mode";
pub const DEFAULT_ENVIRONMENT: &str = "precedent.dev/default-environment";
/// An export also puts this on the operator's namespace.
pub const TRUSTED_CLUSTERS: &str = "precedent.dev/trusted-clusters";
