//! What a namespace's labels say: its tenant, its environment and its mode.

use std::collections::BTreeMap;

use crate::{
    api::{Origin, Record, Text, ThinText, names},
    objects::Meta,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    Warn,
    Off,
}

impl std::str::FromStr for Mode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "enforce" => Ok(Self::Enforce),
            "warn" => Ok(Self::Warn),
            "off" => Ok(Self::Off),
            _ => Err("expected enforce, warn or off"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub tenant: Option<Text>,
    pub environment: Option<Text>,
    /// As written, which may be no mode at all.
    pub mode: Option<Text>,
    pub rollback: Option<Text>,
}

impl From<&Meta> for Scope {
    fn from(Meta { labels, .. }: &Meta) -> Self {
        Self {
            tenant: labels.tenant.clone(),
            environment: labels.environment.clone(),
            mode: labels.mode.clone(),
            rollback: labels.rollback.clone(),
        }
    }
}

impl Scope {
    /// A Namespace with these labels and nothing else.
    pub fn manifest(&self, name: &str) -> serde_json::Value {
        let labels = [
            (names::ENVIRONMENT, &self.environment),
            (names::TENANT, &self.tenant),
            (names::MODE, &self.mode),
        ];
        let labels: BTreeMap<_, _> = labels
            .into_iter()
            .filter(|(_, value)| value.is_some())
            .collect();
        serde_json::json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
    }
}

#[derive(Clone, Debug, Default)]
pub struct Scopes {
    namespaces: BTreeMap<Text, Scope>,
    default_environment: Option<Text>,
    /// The operator's namespace, which keeps other clusters' records.
    home: Option<Text>,
    trusted_clusters: Vec<Text>,
    /// Log lines may go to notices, Hindsight and pull requests.
    pub shares_logs: bool,
}

fn spelt_out(environment: &Text) -> Text {
    match smol_str::StrExt::to_ascii_lowercase_smolstr(environment.as_str()) {
        short if short == "prod" || short == "prd" => "production".into(),
        other => other,
    }
}

impl Scopes {
    pub fn new(default_environment: Option<Text>) -> Self {
        Self {
            default_environment: default_environment.filter(|name| !name.is_empty()),
            ..Self::default()
        }
    }

    pub fn in_fleet(self, home: Text, trusted_clusters: Vec<Text>) -> Self {
        Self {
            home: Some(home),
            trusted_clusters,
            ..self
        }
    }

    pub fn home(&self) -> Option<&Text> {
        self.home.as_ref()
    }

    /// Anyone who can write a record could claim any origin, so one counts only where the operator alone writes.
    pub fn origin<'a>(&self, record: &'a Record) -> Option<&'a Origin> {
        record
            .spec
            .origin
            .as_deref()
            .filter(|_| self.home.as_ref() == Some(&record.namespace))
    }

    /// The trusted clusters, if `namespace` is the one that keeps their records.
    pub fn trusted_from(&self, namespace: &Text) -> Option<&[Text]> {
        (self.home.as_ref() == Some(namespace)).then_some(&self.trusted_clusters)
    }

    /// Whether the record may hold a change in another namespace.
    pub fn trusts(&self, record: &Record) -> bool {
        record.spec.origin.is_none()
            || self.origin(record).is_some_and(|origin| {
                origin.is_this_cluster() || self.trusted_clusters.contains(&origin.cluster)
            })
    }

    pub fn get(&self, namespace: &str) -> Option<&Scope> {
        self.namespaces.get(namespace)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = (&Text, &Scope)> {
        self.namespaces.iter()
    }

    pub(super) fn set(&mut self, namespace: &Text, scope: Option<Scope>) {
        match scope {
            Some(scope) => self.namespaces.insert(namespace.clone(), scope),
            None => self.namespaces.remove(namespace),
        };
    }

    pub fn tenant(&self, namespace: &str) -> Option<&Text> {
        self.get(namespace)?.tenant.as_ref()
    }

    /// Namespaces with no tenant count as one tenant.
    pub fn same_tenant(&self, namespace: &str, other: &str) -> bool {
        namespace == other || self.tenant(namespace) == self.tenant(other)
    }

    pub fn environment(&self, namespace: &str) -> Option<Text> {
        self.get(namespace)
            .and_then(|scope| scope.environment.as_ref())
            .or(self.default_environment.as_ref())
            .map(spelt_out)
    }

    /// A record's own word counts only where its namespace cannot be read, since its writer could claim any tenant.
    pub fn tenant_of<'a>(&'a self, record: &'a Record) -> Option<&'a Text> {
        if let Some(origin) = self.origin(record) {
            return origin.tenant.as_ref();
        }
        self.get(&record.namespace)
            .map_or(record.spec.tenant.as_ref().map(ThinText::text), |scope| {
                scope.tenant.as_ref()
            })
    }

    pub fn environment_of(&self, record: &Record) -> Option<Text> {
        if let Some(origin) = self.origin(record) {
            return origin.environment.as_ref().map(spelt_out);
        }
        match self.get(&record.namespace) {
            Some(_) => self.environment(&record.namespace),
            None => record
                .spec
                .environment
                .as_ref()
                .map(|name| spelt_out(name.text())),
        }
    }

    /// Whether evidence from `record` may be used in `namespace`.
    pub fn shares(&self, namespace: &str, record: &Record) -> bool {
        (record.namespace == namespace && record.spec.origin.is_none())
            || self.tenant(namespace) == self.tenant_of(record)
    }
}
