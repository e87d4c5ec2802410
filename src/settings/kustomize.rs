//! The names that Kustomize gives to the ConfigMaps that it generates.

/// The name without the hash that Kustomize appends.
pub fn base_name(name: &str) -> &str {
    let is_hash = |suffix: &str| {
        suffix.len() == 10
            && suffix
                .bytes()
                .all(|byte| b"bcdfghkmt2456789".contains(&byte))
    };
    name.rsplit_once('-')
        .filter(|(_, suffix)| is_hash(suffix))
        .map_or(name, |(base, _)| base)
}
