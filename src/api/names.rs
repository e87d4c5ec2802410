//! Label and annotation names.

/// On a namespace: `enforce`, `warn` or `off`.
pub const MODE: &str = "precedent.dev/mode";
/// On a namespace: `production`, `preview`, or any other name.
pub const ENVIRONMENT: &str = "precedent.dev/environment";
/// On a namespace: those that differ in it share no evidence.
pub const TENANT: &str = "precedent.dev/tenant";
/// On a workload: those that agree in it are one service.
pub const SERVICE: &str = "precedent.dev/service";
/// On a held object, as `TOKEN: reason`: admits that change.
pub const OVERRIDE: &str = "precedent.dev/override";
/// Written on a risky object that was admitted.
pub const VERDICT: &str = "precedent.dev/verdict";
/// Written beside [`VERDICT`]: the record that made it risky.
pub const EXPERIENCE: &str = "precedent.dev/experience";
/// The field manager of everything that Precedent writes.
pub const MANAGER: &str = "precedent";
