//! The namespaces, workloads and people that a question may name.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::{Record, Text, ThinText},
    commands::Refusal,
    history::{Scopes, prose},
    text,
    words::listed,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Namespace,
    Workload,
    Person,
}

impl Sort {
    pub const ALL: [Self; 3] = [Self::Namespace, Self::Workload, Self::Person];

    fn noun(self) -> &'static str {
        match self {
            Self::Namespace => "namespace",
            Self::Workload => "workload",
            Self::Person => "person",
        }
    }
}

/// Each row has the spellings of one environment.
const ENVIRONMENTS: [&str; 3] = [
    "production prod prd",
    "staging stage stg",
    "development dev",
];
/// An error lists this many names where none is near.
const MOST_LISTED: usize = 5;

/// From each spelling, in small letters, to the names that it stands for.
type Spellings = BTreeMap<(Sort, String), BTreeSet<Text>>;

/// Made only of what the asker may see, so that neither an answer nor an error tells of another tenant.
#[derive(Debug, Default)]
pub struct Names {
    whole: Spellings,
    /// A first name, or an environment. These count only where nothing has that very name.
    short: Spellings,
    records: BTreeSet<Text>,
}

fn add(spellings: &mut Spellings, sort: Sort, spelling: &str, name: &Text) {
    let names = spellings
        .entry((sort, spelling.to_lowercase()))
        .or_default();
    names.insert(name.clone());
}

/// The workload or other object that was changed, and the ConfigMaps that it was changed through.
pub fn objects_of(record: &Record) -> impl Iterator<Item = &Text> {
    let changes = record.spec.changes.iter();
    let config_maps = changes.filter_map(|change| change.config_map.as_ref());
    config_maps.chain([&record.spec.target_ref.name])
}

/// Whoever made the change, or decided on it.
pub fn people_of(record: &Record) -> impl Iterator<Item = &Text> {
    let decision = record.spec.decision.as_ref();
    let decider = decision.and_then(|decision| decision.by.as_ref());
    record
        .spec
        .changed_by
        .iter()
        .map(ThinText::text)
        .chain(decider)
}

/// Where it happened, which for another cluster's record is not where it is kept.
pub fn namespace_of(record: &Record) -> &Text {
    let origin = record.spec.origin.as_ref();
    origin.map_or(&record.namespace, |origin| &origin.namespace)
}

impl Names {
    /// `namespaces` may have no records.
    pub fn of<'a>(
        records: impl Iterator<Item = &'a Record>,
        namespaces: impl Iterator<Item = &'a Text>,
        scopes: &Scopes,
    ) -> Self {
        let mut names = Self::default();
        let mut namespaces: BTreeSet<_> = namespaces.collect();
        let (mut objects, mut people) = (BTreeSet::new(), BTreeSet::new());
        for record in records {
            names.records.insert(record.name.clone());
            namespaces.insert(namespace_of(record));
            objects.extend(objects_of(record));
            people.extend(people_of(record));
        }
        for namespace in namespaces {
            names.add_namespace(namespace, scopes.environment(namespace).as_deref());
        }
        for object in objects {
            add(&mut names.whole, Sort::Workload, object, object);
        }
        for person in people {
            names.add_person(person);
        }
        names
    }

    fn add_namespace(&mut self, namespace: &Text, environment: Option<&str>) {
        add(&mut self.whole, Sort::Namespace, namespace, namespace);
        let hints = namespace.split('-').chain(environment);
        let rows = hints.filter_map(|hint| ENVIRONMENTS.iter().find(|row| listed(hint, row)));
        for spelling in rows.flat_map(|row| row.split(' ')).chain(environment) {
            add(&mut self.short, Sort::Namespace, spelling, namespace);
        }
    }

    /// `oidc:ann.lee@example.com` is also `ann.lee`, `ann` and `lee`. A service account goes by its first word too.
    fn add_person(&mut self, person: &Text) {
        add(&mut self.whole, Sort::Person, person, person);
        let account = person.rsplit([':', '/', '#']).next().unwrap_or(person);
        let login = account.split('@').next().unwrap_or(account);
        let first_word = login.split('-').take(1);
        for spelling in [account, login]
            .into_iter()
            .chain(login.split(['.', '_']))
            .chain(first_word)
        {
            add(&mut self.short, Sort::Person, spelling, person);
        }
    }

    pub fn has_record(&self, name: &str) -> bool {
        self.records.contains(name)
    }

    /// What a word stands for, among these sorts of name.
    pub fn get(&self, sorts: &[Sort], word: &str) -> Option<(Sort, Vec<Text>)> {
        [&self.whole, &self.short]
            .into_iter()
            .find_map(|spellings| {
                sorts.iter().find_map(|sort| {
                    let names = spellings.get(&(*sort, word.to_owned()))?;
                    Some((*sort, names.iter().cloned().collect()))
                })
            })
    }

    fn spellings(&self) -> impl Iterator<Item = (Sort, &str)> {
        let keys = self.whole.keys().chain(self.short.keys());
        keys.map(|(sort, spelling)| (*sort, spelling.as_str()))
    }

    /// The sort of name that the word is a misspelling of. Unless `is_expected`, it must be an unmistakable one.
    pub fn misspelt(&self, word: &str, is_expected: bool) -> Option<Sort> {
        let most_slips = 1 + usize::from(word.len() > 5);
        let is_near =
            |name: &str| is_slip(word, name) || (is_expected && distance(word, name) <= most_slips);
        let mut spellings = self.spellings().filter(|_| word.len() > 3);
        spellings
            .find(|(_, name)| is_near(name))
            .map(|(sort, _)| sort)
    }

    pub fn unknown(&self, sort: Sort, word: &str) -> Refusal {
        let spellings = self
            .spellings()
            .filter(|(own, _)| *own == sort)
            .map(|(_, name)| name);
        let whole = self.whole.keys().filter(|(own, _)| *own == sort);
        let all: Vec<_> = whole.map(|(_, name)| name.as_str()).collect();
        // People go by their first names, and a namespace by its own.
        let nearest = match sort {
            Sort::Person => text::nearest(word, spellings),
            _ => {
                text::nearest(word, all.iter().copied()).or_else(|| text::nearest(word, spellings))
            }
        };
        let hint = match nearest {
            None if (1..=MOST_LISTED).contains(&all.len()) => {
                format!("; they have {}", all.join(", "))
            }
            nearest => text::did_you_mean(nearest),
        };
        let (noun, word) = (sort.noun(), text::clipped(word, 80));
        Refusal::NotFound(format!("the records have no {noun} named {word}{hint}"))
    }
}

/// People seldom get a first letter wrong.
fn distance(word: &str, other: &str) -> usize {
    let is_comparable =
        word.chars().next() == other.chars().next() && word.len().abs_diff(other.len()) < 3;
    if is_comparable {
        strsim::damerau_levenshtein(word, other)
    } else {
        usize::MAX
    }
}

/// Whether one slip of the fingers parts the two. Another letter or another ending more often makes another word, as
/// with "shopping" and "shipping", or "mailed" and "mailer".
pub fn is_slip(word: &str, name: &str) -> bool {
    if distance(word, name) != 1 {
        return false;
    }
    let is_swap = strsim::levenshtein(word, name) > 1;
    let is_other_length = word.len() != name.len() && word.len() > 4;
    is_swap || (is_other_length && !name.starts_with(prose::stem(word).as_str()))
}
