//! What a change has in common with others, so that their fate says something of it.

use std::fmt;

use crate::{
    api::{Change, Target},
    model::image,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trait<'a> {
    Creation,
    Object(&'a Target),
    /// To objects of this name, in any of the tenant's namespaces.
    Name(&'a str),
    /// A verb for all the settings of one field, such as `env`.
    Sort(&'a str, Verb),
    Setting(&'a str),
    Repository(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    Add,
    Alter,
    Remove,
}

impl<'a> Trait<'a> {
    /// A creation has no `edits`. One trait may come several times.
    pub fn all(target: &'a Target, edits: Option<&'a [Change]>) -> impl Iterator<Item = Self> {
        let of_object = match edits {
            Some(_) => [Some(Self::Object(target)), Some(Self::Name(&target.name))],
            None => [Some(Self::Creation), None],
        };
        let of_edits = edits.unwrap_or_default().iter().flat_map(Self::of_edit);
        // A Service often has its workload's name, and their edits say nothing of each other.
        let is_tallied = !target.kind.is_other_object();
        let all = of_object.into_iter().flatten().chain(of_edits);
        all.take_while(move |_| is_tallied)
    }

    fn of_edit(change: &'a Change) -> impl Iterator<Item = Self> {
        let verb = match (&change.from, &change.to) {
            (None, _) => Verb::Add,
            (_, None) => Verb::Remove,
            _ => Verb::Alter,
        };
        let setting = &change.setting;
        // The lines of a file count as one setting, as the items of a list do.
        let name = setting.without_items().trim_end_matches(":line");
        let image = change.to.as_ref().filter(|_| setting.is_image());
        [Self::Setting(name), Self::Sort(setting.head(), verb)]
            .into_iter()
            .chain(image.map(|image| Self::Repository(image::repository(image.text()))))
    }
}

/// Completes "of the ..., 2 in 9 failed".
impl fmt::Display for Trait<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Creation => write!(f, "new objects"),
            Self::Object(target) => write!(f, "changes to {} here", target.reference().shortest()),
            Self::Name(name) => write!(f, "changes to anything named {name}"),
            Self::Sort(sort, Verb::Add) => write!(f, "changes that add {sort} settings"),
            Self::Sort(sort, Verb::Alter) => write!(f, "changes that alter {sort} settings"),
            Self::Sort(sort, Verb::Remove) => write!(f, "changes that remove {sort} settings"),
            Self::Setting(setting) => write!(f, "changes to {setting}"),
            Self::Repository(repository) => write!(f, "new images of {repository}"),
        }
    }
}
