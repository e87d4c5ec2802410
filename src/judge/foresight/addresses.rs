//! An address in a setting no longer reaches a Service's port.

use super::{Problem, nearest};
use crate::{
    api::{Kind, Target, Text, is_name},
    change::{Bundle, State, Transition},
    settings::path,
    words,
};

/// A place in the cluster that a setting may name. Whether it does depends on the Services that exist.
#[derive(Debug, PartialEq)]
pub struct Address {
    pub service: Target,
    pub port: Option<Text>,
}

/// `stock`, `stock.shop` or `stock.shop.svc`, with any cluster's domain after it.
fn service_at(host: &str, namespace: &Text) -> Option<Target> {
    let mut parts = host.split('.');
    let (name, within) = (parts.next()?, parts.next());
    let is_service = is_name(host)
        && name != "localhost"
        && name.starts_with(char::is_alphabetic)
        && parts.next().is_none_or(|it| it == "svc");
    is_service.then(|| {
        Target::new(
            Kind::Service,
            within.map_or(namespace.clone(), Text::from),
            name,
        )
    })
}

/// As in `http://stock/v2` and `stock:80`. A bare name counts under a name such as `DB_HOST`, with `DB_PORT` beside it.
pub fn addresses(state: &State, setting: &str, value: &str, namespace: &Text) -> Vec<Address> {
    let names_host = || {
        words::words(words::leaf(setting))
            .any(|word| words::listed(word, "host hostname hosts addr address endpoint server"))
    };
    let port_beside = || {
        state
            .values(&sibling(setting, HOST, PORT)?, None)
            .next()
            .map(Text::from)
    };
    let address = |word: &str| {
        let (scheme, rest) = word
            .rsplit_once("://")
            .map_or((None, word), |(scheme, rest)| (Some(scheme), rest));
        let place = rest.split(['/', '?']).next()?.rsplit('@').next()?;
        let (host, port) = match (place.split_once(':'), scheme) {
            (Some((host, port)), _) => (host, Some(port.parse::<u16>().ok().map(|_| port.into())?)),
            (None, Some("http")) => (place, Some("80".into())),
            (None, Some("https")) => (place, Some("443".into())),
            (None, Some(_)) => (place, None),
            (None, None) => (
                Some(place).filter(|_| word == value && names_host())?,
                port_beside(),
            ),
        };
        Some(Address {
            service: service_at(host, namespace)?,
            port,
        })
    };
    value
        .split(|c: char| c.is_whitespace() || ",;=\"'".contains(c))
        .filter_map(address)
        .collect()
}

const HOST: [&str; 3] = ["HOST", "Host", "host"];
const PORT: [&str; 3] = ["PORT", "Port", "port"];

/// The setting whose name has the other word at its end.
fn sibling(setting: &str, from: [&str; 3], to: [&str; 3]) -> Option<Text> {
    from.into_iter().zip(to).find_map(|(from, to)| {
        Some(smol_str::format_smolstr!(
            "{}{to}",
            setting.strip_suffix(from)?
        ))
    })
}

impl Address {
    pub fn is_reached(&self, bundle: &Bundle<'_>, afterwards: bool) -> bool {
        let service = bundle.service(&self.service, afterwards);
        service.is_some_and(|it| {
            it.exposed
                .as_ref()
                .zip(self.port.as_ref())
                .is_none_or(|(exposed, port)| exposed.contains(port))
        })
    }
}

pub fn unreached<'a>(
    bundle: &'a Bundle<'a>,
    transition: &'a Transition,
    same_tenant: &'a dyn Fn(&str) -> bool,
) -> impl Iterator<Item = Problem> + 'a {
    let namespace = &transition.target.namespace;
    let moved = transition
        .changes
        .iter()
        .filter(|it| it.from.is_some() && path::is_told(&it.setting));
    let problem = move |change: &crate::api::Change| {
        let setting =
            sibling(&change.setting, PORT, HOST).unwrap_or_else(|| change.setting.clone());
        let named = |state: &State| {
            Some(addresses(
                state,
                &setting,
                state.values(&setting, change.container.as_ref()).next()?,
                namespace,
            ))
        };
        let before = named(transition.before.as_ref()?)
            .filter(|all| all.iter().any(|it| it.is_reached(bundle, false)))?;
        let is_lost = |it: &Address| {
            !before.contains(it)
                && !it.is_reached(bundle, true)
                && same_tenant(&it.service.namespace)
        };
        let Address {
            service: target,
            port,
        } = named(&transition.after)?.into_iter().find(is_lost)?;
        let (name, key) = (
            &target.name,
            (target.namespace.clone(), "Service", target.name.clone()),
        );
        let fact = match bundle.service(&target, true) {
            _ if bundle.neighbours.contains_key(&key) => return None,
            Some(service) => {
                format!(
                    "port {} of Service {name}, which has only {}",
                    port?,
                    service.exposed.as_ref()?.join(", ")
                )
            }
            // A name with a dot in it may be outside the cluster.
            None if target.namespace != *namespace => return None,
            None => format!(
                "Service {name}, which does not exist{}",
                nearest(name, bundle.services_in(namespace).map(|it| &it.meta.name))
            ),
        };
        let sentence = format!(
            "{} names {fact}: its calls will fail, unless this release brings it too",
            change.setting
        );
        Some(Problem {
            lacks: Some(key),
            ..Problem::new(setting.as_str(), sentence)
        })
    };
    moved
        .filter(|_| bundle.inventory.listed.contains("Service"))
        .filter_map(problem)
        .take(super::MOST_OF_ONE_CHECK)
}
