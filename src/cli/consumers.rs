//! `depend` and `consumers`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Global, global::load, print};
use crate::{
    api::{DependencySpec, TargetRef, Text},
    desk::{self, Wanted},
    judge::consumers::{self, Consumer, declared_setting},
    text,
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  precedent depend configmap/course-api --consumer 'E-Learning App' --contact '#learning' \\
    --setting config.openapi.yaml:components.schemas.Course.properties.description")]
pub struct DependArgs {
    /// What is needed, as configmap/NAME or deploy/NAME
    target: TargetRef,
    /// Who needs it
    #[arg(long, value_name = "NAME")]
    consumer: Text,
    /// The setting that it needs, with all below it [default: every setting]
    #[arg(long)]
    setting: Option<Text>,
    /// Where to reach its owners
    #[arg(long)]
    contact: Option<Text>,
    /// Print the resource, to keep in git, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  precedent consumers configmap/course-api\n  precedent consumers configmap/settings --setting DATABASE_HOST"
)]
pub struct ListArgs {
    /// configmap/NAME or deploy/NAME
    target: TargetRef,
    /// Only those that need this setting or key
    #[arg(long)]
    setting: Option<Text>,
}

pub async fn depend(
    global: &Global,
    DependArgs { target, consumer, setting, contact, dry_run }: DependArgs,
) -> Result<()> {
    let desk = if dry_run { global.offline() } else { global.desk().await? };
    let object = target.within(&desk.namespace);
    let dependency =
        desk::dependency(&desk.namespace, DependencySpec { consumer, target_ref: target, setting, contact })?;
    if dry_run {
        let manifest = serde_saphyr::to_string(&dependency)?;
        return global.show(&dependency, |_| manifest);
    }
    desk.declare(&dependency).await?;
    // A misspelt setting would protect nothing, in silence.
    if let Ok(world) = desk.load(&Wanted::objects(&desk.namespace), &mut Vec::new()).await {
        match (world.inventory.own_state(&object), declared_setting(&dependency.spec)) {
            (None, _) => print::note(&format!("{object} does not exist in namespace {} yet", object.namespace)),
            (Some(state), Some(setting)) if !state.has_within(&setting) => {
                print::note(&format!("{object} has no setting {setting} now; check its spelling"));
            }
            _ => {}
        }
    }
    let needs = dependency.spec.setting.as_deref().unwrap_or("every setting");
    global.show(&dependency, |it| {
        text::line(&format!("{} needs {needs} of {object}. A change that removes it is held.", it.spec.consumer)) + "\n"
    })
}

pub async fn list(global: &Global, ListArgs { target, setting }: ListArgs) -> Result<()> {
    let desk = global.desk().await?;
    let only = (!global.looks_everywhere()).then_some(&desk.namespace);
    let inventory = load(&desk, &Wanted { objects_in: vec![only.cloned()], ..Wanted::records() }).await?.inventory;
    let namespaces: BTreeSet<_> = inventory.namespaces().filter(|it| only.is_none_or(|only| only == *it)).collect();
    let found: Vec<_> =
        namespaces.into_iter().flat_map(|it| consumers::of(&inventory, &target.within(it), setting.clone())).collect();
    let row = |it: &Consumer| {
        vec![
            it.object.namespace.to_string(),
            it.name.to_string(),
            it.needs.to_string(),
            if it.declared { "declared" } else { "discovered" }.into(),
            it.contact.as_deref().unwrap_or_default().into(),
        ]
    };
    let needed =
        setting.map(|it| format!("{it} of ")).unwrap_or_default() + &target.within(&desk.namespace).to_string();
    global.show(&found, |found| match found.as_slice() {
        [] => {
            text::line(&format!(
                "No known consumer of {needed} in {}. Declare one with `precedent depend`.",
                global.place(&desk)
            )) + "\n"
        }
        found => print::table(&["NAMESPACE", "CONSUMER", "NEEDS", "KNOWN AS", "CONTACT"], found.iter().map(row)),
    })
}
