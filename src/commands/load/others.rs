//! The objects of the kinds that the installation records, as far as the user may list them.

use super::{Wanted, lister::Lister};
use crate::{
    api::Kind,
    cluster::{kinds::Reader, others::discover},
    objects::ObjectResource,
};

pub(super) async fn load(lister: &mut Lister<'_>, recorded: &[ObjectResource], wanted: &Wanted) {
    // A Role reaches workloads through its bindings.
    let binds = |kind: &Kind| kind.name() == "RoleBinding";
    let is_wanted = |kind: Kind| {
        let mut asked = wanted.other_kinds.iter();
        asked.any(|asked| *asked == kind || (asked.name() == "Role" && binds(&kind)))
    };
    for listed in recorded {
        if !wanted
            .other_kinds
            .iter()
            .any(|kind| kind.group() == listed.group)
        {
            continue;
        }
        let Ok(Some(resource)) = discover(lister.client, listed).await else {
            continue;
        };
        let kind = Kind::of(&resource.group, &resource.kind);
        if !is_wanted(kind) {
            continue;
        }
        let mut result = Ok(());
        for namespace in wanted.objects_in.iter().map(Option::as_deref) {
            result = result.and(
                lister
                    .list(Reader::of_listed(resource.clone()), namespace)
                    .await,
            );
        }
        match result {
            Ok(()) => _ = lister.world.inventory.other_kinds.insert(kind),
            Err(_) => lister
                .notes
                .push(format!("you may not list {listed}, so none is looked at")),
        }
    }
}
