//! An address in a setting no longer reaches a Service's port.

use super::view::{Hazard, nearest};
use crate::{
    api::{Change, Target, Text},
    change::{Bundle, State, Transition},
    model::{
        Path, Value,
        address::{scheme_and_place, service_at},
    },
    objects::Service,
};

/// A place in the cluster that a setting may name. Whether it does depends on the Services that exist.
#[derive(Debug, PartialEq)]
pub struct Address {
    pub service: Target,
    pub port: Option<Text>,
}

impl Address {
    pub fn is_reached_now(&self, bundle: &Bundle<'_>) -> bool {
        bundle
            .service(&self.service, false)
            .is_some_and(|service| self.is_taken_by(service))
    }

    pub fn is_reached_afterwards(&self, bundle: &Bundle<'_>) -> bool {
        bundle
            .service(&self.service, true)
            .is_some_and(|service| self.is_taken_by(service))
    }

    fn is_taken_by(&self, service: &Service) -> bool {
        match (&service.exposed, &self.port) {
            (Some(exposed), Some(port)) => exposed.contains(port),
            _ => true,
        }
    }
}

pub fn unreached<'a>(
    bundle: &'a Bundle<'a>,
    transition: &'a Transition,
    same_tenant: &'a dyn Fn(&str) -> bool,
) -> impl Iterator<Item = Hazard> + 'a {
    let knows_services = bundle.inventory.listed.contains("Service");
    transition.changes.iter().filter_map(move |change| {
        if !knows_services || !may_move_address(change) {
            return None;
        }
        lost_by(change, bundle, transition, same_tenant)
    })
}

fn may_move_address(change: &Change) -> bool {
    change.from.is_some() && change.setting.field().is_read_by_program()
}

fn lost_by(
    change: &Change,
    bundle: &Bundle<'_>,
    transition: &Transition,
    same_tenant: &dyn Fn(&str) -> bool,
) -> Option<Hazard> {
    let namespace = &transition.target.namespace;
    // A change to `DB_PORT` moves the address that `DB_HOST` names.
    let setting = change
        .setting
        .host_of_port()
        .unwrap_or_else(|| change.setting.clone());
    let named_in = |state: &State| {
        let value = state.values(&setting, change.container.as_ref()).next()?;
        Some(addresses(state, &setting, value, namespace))
    };
    let before = named_in(transition.before.as_ref()?)?;
    if !before.iter().any(|address| address.is_reached_now(bundle)) {
        return None;
    }
    let lost = named_in(&transition.after)?.into_iter().find(|address| {
        !before.contains(address)
            && !address.is_reached_afterwards(bundle)
            && same_tenant(&address.service.namespace)
    })?;

    let service = (
        lost.service.namespace.clone(),
        "Service",
        lost.service.name.clone(),
    );
    // A look-up that failed leaves only this mark, and then nothing is concluded.
    if bundle.neighbours.contains_key(&service) {
        return None;
    }
    let fact = format!(
        "{} names {}",
        change.setting,
        described(&lost, bundle, namespace)?
    );
    let sentence = format!("{fact}: its calls will fail, unless this release brings it too");
    Some(Hazard::new(setting.as_str(), sentence).resting_on(service))
}

/// What an address that reaches nothing names, as seen from `namespace`.
fn described(lost: &Address, bundle: &Bundle<'_>, namespace: &Text) -> Option<String> {
    let name = &lost.service.name;
    if let Some(service) = bundle.service(&lost.service, true) {
        let (port, exposed) = (lost.port.as_ref()?, service.exposed.as_ref()?.join(", "));
        return Some(format!(
            "port {port} of Service {name}, which has only {exposed}"
        ));
    }
    // A name with a dot in it may be outside the cluster.
    if lost.service.namespace != *namespace {
        return None;
    }
    let hint = nearest(
        name,
        bundle
            .services_in(namespace)
            .map(|service| &service.meta.name),
    );
    Some(format!("Service {name}, which does not exist{hint}"))
}

/// As in `http://stock/v2` and `stock:80`. A bare name counts under a name such as `DB_HOST`, with `DB_PORT` beside it.
pub fn addresses(state: &State, setting: &Path, value: &Value, namespace: &Text) -> Vec<Address> {
    let value = value.text();
    let address_in = |word: &str| {
        let (scheme, place) = scheme_and_place(word)?;
        let (host, port) = match (place.split_once(':'), scheme) {
            (Some((host, port)), _) if port.parse::<u16>().is_ok() => (host, Some(port.into())),
            (None, Some("http")) => (place, Some("80".into())),
            (None, Some("https")) => (place, Some("443".into())),
            (None, Some(_)) => (place, None),
            (None, None) if word == value && setting.is_host_name() => {
                (place, port_beside(state, setting))
            }
            _ => return None,
        };
        Some(Address {
            service: service_at(host, namespace)?,
            port,
        })
    };
    value
        .split(|c: char| c.is_whitespace() || ",;=\"'".contains(c))
        .filter_map(address_in)
        .collect()
}

fn port_beside(state: &State, host: &Path) -> Option<Text> {
    let setting = host.port_of_host()?;
    state
        .values(&setting, None)
        .next()
        .map(|port| port.text().into())
}
