//! The Services that a text may name. Whether it does depends on the Services that exist.

use super::{Path, Text};
use crate::api::{Kind, Target, is_name};

/// A list of blocked hosts has thousands, and no program calls that many.
const MOST_HOSTS: usize = 256;

/// `redis` and `cache:6379`, of `redis://user@cache:6379/0`.
pub fn scheme_and_place(word: &str) -> Option<(Option<&str>, &str)> {
    let (scheme, rest) = match word.rsplit_once("://") {
        Some((scheme, rest)) => (Some(scheme), rest),
        None => (None, word),
    };
    let authority = rest.split(['/', '?']).next()?;
    Some((scheme, authority.rsplit('@').next()?))
}

/// `stock`, `stock.shop` or `stock.shop.svc`, with any cluster's domain after it.
pub fn service_at(host: &str, own_namespace: &Text) -> Option<Target> {
    let host = host.trim_end_matches('.');
    let mut parts = host.split('.');
    let name = parts.next()?;
    let namespace = parts.next().unwrap_or(own_namespace);
    let is_service = is_name(host)
        && name != "localhost"
        && name.starts_with(char::is_alphabetic)
        && matches!(parts.next(), None | Some("svc"));
    is_service.then(|| Target::new(Kind::Service, namespace, name))
}

/// `db` of `db-0.db`, which is how a StatefulSet's pod is named. That may as well be Service `db-0` in namespace `db`.
fn service_of_pod(host: &str, own_namespace: &Text) -> Option<Target> {
    let (pod, service) = host.split_once('.')?;
    let (_, ordinal) = pod.rsplit_once('-')?;
    ordinal.parse::<u16>().ok()?;
    service_at(service, own_namespace)
}

/// Those that a variable, a command line or a whole file names. `name` is what the text is the value of.
///
/// It reads the text as it is written, so it also finds the host of an address that is masked for its password.
pub fn services_named(name: &str, text: &str, namespace: &Text) -> Vec<Target> {
    let mut services = Vec::new();
    for line in text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
    {
        let words = line.split(|c: char| c.is_whitespace() || ",;=\"'()[]{}<>".contains(c));
        // Only the first line of a file could be taken for the value of its name.
        let mut before = if line == text.trim_end() { name } else { "" };
        for word in words.filter(|word| !matches!(*word, "" | ":")) {
            if let Some(host) = host_in(word, before) {
                let readings = [service_at, service_of_pod].map(|read| read(&host, namespace));
                for service in readings.into_iter().flatten() {
                    if services.len() < MOST_HOSTS && !services.contains(&service) {
                        services.push(service);
                    }
                }
            }
            before = word;
        }
    }
    services
}

/// A bare word is a host only after a name such as `DB_HOST`, `--server` or `host:`.
fn host_in(word: &str, before: &str) -> Option<Text> {
    // The kubelet gives each container such a variable for every Service in its namespace.
    if let Some(service) = word.trim_start_matches('$').strip_suffix("_SERVICE_HOST") {
        return Some(service.to_ascii_lowercase().replace('_', "-").into());
    }
    let (scheme, place) = scheme_and_place(word)?;
    let host = match place.split_once(':') {
        Some((host, port)) if scheme.is_some() || port.parse::<u16>().is_ok() => host,
        None if scheme.is_some() || place.contains(".svc") => place,
        None if Path::from(before.trim_end_matches(':')).is_host_name() => place,
        _ => return None,
    };
    Some(host.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_services_as_people_write_them() {
        for (name, text, expected) in [
            ("DB_URL", "http://db:8080", "prod/db"),
            ("DSN", "postgres://app:hunter2@db.data/orders", "data/db"),
            ("JDBC", "jdbc:postgresql://db:5432/orders", "prod/db"),
            ("REDIS_HOST", "cache", "prod/cache"),
            (
                "BROKERS",
                "kafka-0.kafka:9092,kafka-1.kafka:9092",
                "kafka/kafka-0 prod/kafka kafka/kafka-1",
            ),
            ("PEER", "db-0.db.data.svc.cluster.local", "data/db"),
            (
                "",
                "run --db-host db --cache=cache:6379",
                "prod/db prod/cache",
            ),
            ("", "wget http://$(MY_DB_SERVICE_HOST):80", "prod/my-db"),
            (
                "app.yaml",
                "db:\r\n  host: db\r\n  # host: old\r\n  user: app\r\n",
                "prod/db",
            ),
            ("app.json", r#"{"host": "db", "name": "orders"}"#, "prod/db"),
            (
                "nginx.conf",
                "location / {\n  proxy_pass http://api.shop.svc;\n}",
                "shop/api",
            ),
            ("URL", "http://redis-1.data", "data/redis-1 prod/data"),
            ("NAME", "db", ""),
            (
                "URL",
                "https://api.example.com http://localhost:80 http://10.0.0.1:80",
                "",
            ),
        ] {
            let found = services_named(name, text, &"prod".into());
            let found: Vec<_> = found
                .iter()
                .map(|service| format!("{}/{}", service.namespace, service.name))
                .collect();
            assert_eq!(found.join(" "), expected, "{text}");
        }
    }
}
