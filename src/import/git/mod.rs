//! A GitOps repository's log as `replay` steps, read by calling `git`.

mod key;
mod log;
mod render;
mod walk;

use std::path::Path;

use anyhow::Result;
pub use log::Commit;
#[cfg(any(test, feature = "fuzz"))]
pub use log::read_log;

use self::{
    log::{git, log},
    render::Render,
    walk::Walk,
};
use crate::{api::Text, objects::workload, recorder::replay::Step};

/// A way to tell what each commit changed. It is given the commits in order.
pub trait Steps {
    fn step(&mut self, commit: &Commit) -> Result<Step>;
    /// What was passed over, and why.
    fn skipped(&self) -> Vec<String>;
}

/// The commits, oldest first. What is rendered may depend on any file in the repository.
pub fn open(
    directory: &Path,
    namespace: Text,
    render: Option<&str>,
) -> Result<(Vec<Commit>, Box<dyn Steps>)> {
    if let Some(command) = render {
        let commits = log(directory, &[":/"])?;
        return Ok((
            commits,
            Box::new(Render::new(directory, command, namespace)?),
        ));
    }
    let commits = log(
        directory,
        &[":(icase)*.yaml", ":(icase)*.yml", ":(icase)*.json"],
    )?;
    Ok((commits, Box::new(Walk::new(directory, namespace)?)))
}

/// Whether the folder is in a repository, and has workloads' manifests checked in.
pub fn tracks_workloads(directory: &Path) -> bool {
    let kinds = workload::KINDS.map(|kind| kind.resource.kind).join("|");
    let pattern = format!(r#"^kind: *"?({kinds}|ConfigMap)"?[[:space:]]*(#.*)?$"#);
    let search = ["grep", "-qE", &pattern, "HEAD", "--", "*.yaml", "*.yml"];
    directory.is_dir()
        && git(directory)
            .args(search)
            .output()
            .is_ok_and(|output| output.status.success())
}
